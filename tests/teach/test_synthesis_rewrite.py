import pytest

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.language.literals import literal_values, lost_values
from morrow_tui.lessons.writer.synthesis import Rewrite, plain_rewrite, rewrite_correction
from tests.support.fake_models import ScriptedModel

PAGING = "when I ask for a Heron alert, use heron.page(team, level=2)"


def small(*script):
    return ScriptedModel(*script, name="ollama:tiny:1b", hosted=False)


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
def test_plain_rewrite_finds_a_stated_trigger(correction, when):
    assert plain_rewrite(f" {correction}\n") == Rewrite(correction, when, always=False)


@pytest.mark.parametrize("correction", ["be brief", "Stop apologizing!", "No emoji, ever.", "Call me Wren"])
def test_a_correction_about_manner_is_always_on(correction):
    assert plain_rewrite(correction) == Rewrite(correction, "", always=True)


@pytest.mark.parametrize(
    "correction", ["Always pin Docker images.", "Be brief when I am", "レシピはグラムで", "42"]
)
def test_a_possible_subject_is_not_always_on(correction):
    assert not plain_rewrite(correction).always


@pytest.mark.parametrize("correction", ["", " \n", "\x1b"])
def test_an_empty_correction_reaches_no_model(correction):
    model = ScriptedModel("unused")
    with pytest.raises(InputError, match="empty"):
        rewrite_correction(model, correction)
    assert not model.calls


def test_a_faithful_rewrite_is_taken():
    rule = "Call heron.page(team, level=2)."
    model = ScriptedModel({"rule": rule, "when": "When sending a Heron alert.", "always": False})
    assert rewrite_correction(model, PAGING) == Rewrite(rule, "sending a Heron alert")


def test_a_lost_value_brings_back_the_users_words():
    model = ScriptedModel({"rule": "Call heron.page('team', level=2).", "when": "Heron", "always": False})
    rewrite = rewrite_correction(model, PAGING)
    assert rewrite.rule == PAGING and "heron.page(team, level=2)" in rewrite.notes[0]


def test_a_stated_trigger_outranks_the_models_always():
    model = ScriptedModel({"rule": PAGING, "when": "", "always": True})
    assert rewrite_correction(model, PAGING) == Rewrite(PAGING, "I ask for a Heron alert")
    model = ScriptedModel({"rule": "Avoid puns.", "when": "any", "always": True})
    assert rewrite_correction(model, "no more puns") == Rewrite("Avoid puns.", "", always=True)


@pytest.mark.parametrize("reply", ["I cannot.", '{"rule": "Call', {"rule": "…", "when": "", "always": False}])
def test_junk_brings_back_the_users_words(reply):
    rewrite = rewrite_correction(ScriptedModel(reply), PAGING)
    assert (rewrite.rule, rewrite.when) == (PAGING, "I ask for a Heron alert")
    assert "no usable rewrite" in rewrite.notes[0]


def test_a_model_that_is_down_is_reported():
    with pytest.raises(ModelError, match="down"):
        rewrite_correction(ScriptedModel(ModelError("down")), PAGING)


def test_a_small_model_only_supplies_a_missing_trigger():
    model = small({"when": "asking for a toast"})
    assert rewrite_correction(model, PAGING) == plain_rewrite(PAGING) and not model.calls
    assert rewrite_correction(model, "Toasts stay short.") == Rewrite(
        "Toasts stay short.", "asking for a toast"
    )
