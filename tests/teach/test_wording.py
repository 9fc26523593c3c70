"""What is read from a correction's words with no model."""

import pytest

from morrow_tui.language.corrections import literal_values, lost_values
from tests.support.commands import run, statuses

PAGING = "when I ask for a Heron alert, use heron.page(team, level=2)"


@pytest.fixture
def wording(core):
    def read(correction):
        lesson = core.drafts.create_draft(correction, origin="test").lesson
        return lesson.rule, lesson.when, lesson.always

    return read


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('Reply "Sleep tight, Wren" and stop.', ["Sleep tight, Wren"]),
        ("Don't say 'it's fine' to my kids' questions.", ["it's fine"]),
        ("Sign off with “À bientôt”", ["À bientôt"]),
        ("At night, reply: Sleep tight, Wren.", ["Sleep tight, Wren"]),
        (PAGING, ["Heron", "heron.page(team, level=2)"]),
        ('Call log(f(x), tag="a b") first', ['log(f(x), tag="a b")', "a b"]),
        ("Run `make -j4` with --dry-run in src/app.py.", ["make -j4", "--dry-run", "src/app.py"]),
        ("Use:\n```sh\nset -eu\n```", ["set -eu"]),
        (
            "Link https://example.org/a?b=1, then mail jo@example.org.",
            ["https://example.org/a?b=1", "jo@example.org"],
        ),
        ("Stay under 1,500 words, 2.5% or $40.", ["1,500", "2.5%", "$40"]),
        ("Tell Ada Quill's team in UTC. Prefer C++ and camelCase.", ["Ada Quill", "UTC", "C++", "camelCase"]),
        ("NEVER pad the answer(s), e.g. when I'm busy. Be brief.", []),
    ],
)
def test_literal_values(text, values):
    assert literal_values(text) == values


def test_a_value_must_be_kept_whole():
    assert lost_values("keep 17 days", "Keep 170 or 17.5 or 2.17 days") == ["17"]
    assert lost_values("keep 17 days", "The number of days is 17.") == []


@pytest.mark.parametrize(
    ("correction", "when"),
    [
        (PAGING, "I ask for a Heron alert"),
        ("Give three options whenever I ask you to name a pet.", "I ask you to name a pet"),
        ("If I mention rain, snow or hail, add the forecast.", "I mention rain, snow or hail"),
        ("When I paste a poem just count its lines", "I paste a poem"),
        ('When I say "well, then": stop.', 'I say "well, then"'),
        ("From now on, when editing main.py, keep the header.", "editing main.py"),
        ("In wedding toasts, skip the jokes.", "in wedding toasts"),
        ("Warn me when I sound rude.", "I sound rude"),
        ('Say "call when ready" at the end of each invoice.', ""),
        ("Use the Oxford comma if possible.", ""),
        ("when planning trips remember I travel with a toddler and don't drive", "planning trips"),
        ("when planning trips I travel with a toddler and don't drive", ""),
        ("in this repo use pnpm, not npm", ""),
        ("Pin images by digest, even when it is slower.", ""),
    ],
)
def test_a_stated_trigger_is_found(wording, correction, when):
    assert wording(f" {correction}\n") == (correction, when, False)


@pytest.mark.parametrize("correction", ["be brief", "Stop apologizing!", "No emoji, ever.", "Call me Wren"])
def test_a_correction_about_manner_is_always_on(wording, correction):
    assert wording(correction) == (correction, "", True)


@pytest.mark.parametrize(
    "correction", ["Always pin Docker images.", "Be brief when I am", "レシピはグラムで", "42"]
)
def test_a_possible_subject_is_not_always_on(wording, correction):
    assert not wording(correction)[2]


@pytest.mark.parametrize(
    "complaint",
    [
        "why did you push??",
        "no, shorter than that",
        "not like that, use the table",
        "wrong",
        "undo that",
        "why cups?? never do that",
        "tabs again ? I said spaces",
        "that was wrong",
        "too long",
        "I never asked for a commit",
        "ugh",
    ],
)
def test_a_complaint_that_does_not_stand_alone_gets_a_question_and_never_goes_live(complaint):
    assert "What should the rule be?" in run("teach", complaint, "--yes", status=1).stderr
    assert statuses() == {}


@pytest.mark.parametrize(
    ("correction", "lessons"),
    [
        ("use ?? not ||", 1),
        ("In Rust handle errors with the ? operator", 1),
        ("use pounds and metric, and never call me mum", 2),
        ("stop rambling, Ole hates it", 1),
        ("when I paste a poem, count its lines and number them", 1),
    ],
)
def test_separate_rules_become_separate_lessons(correction, lessons):
    run("teach", correction)
    assert len(statuses()) == lessons
