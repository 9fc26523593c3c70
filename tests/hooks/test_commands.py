"""`morrow: yes` and its kin."""

from contextlib import closing

import pytest

from morrow_tui.connect.hooks import teaching
from morrow_tui.morrow import Morrow
from tests.hooks.driving import Chat, always
from tests.support.commands import run

BRIEF = "always be brief"


@pytest.fixture
def chat(core, tmp_path):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    return Chat(core, folder=tmp_path / "shop")


def lessons(core):
    return {entry.rule: entry.status for entry in core.catalog.list_lessons(None)}


def test_a_correction_says_what_it_will_do_and_yes_makes_it_act(chat, core, monkeypatch):
    monkeypatch.setattr(teaching, "DEADLINE_SECONDS", 600)
    offer = chat.say("morrow: use pnpm, not npm").message
    assert "“use pnpm, not npm” for shop" in offer and "Stops: npm" in offer
    assert chat.run("npm install") == {}
    answer = chat.say("Morrow: Yes.")
    assert "is live for shop" in answer.message and "use pnpm, not npm" in answer.context
    assert chat.run("npm install").decision == "deny"
    assert "Stops: npm" in chat.say("morrow: why").message
    assert "no longer apply" in chat.say("morrow: undo").context
    assert chat.run("npm install") == {}


def test_yes_means_only_this_conversations_draft_and_no_drops_it(chat, core):
    chat.say(f"morrow: {BRIEF}")
    assert "No draft" in chat.say("morrow: yes", session_id="another").message
    chat.say("<teammate-message>morrow: yes</teammate-message>")
    assert lessons(core) == {BRIEF: "draft"}
    chat.say("morrow: no")
    assert lessons(core) == {}


def test_a_draft_whose_examples_run_out_of_time_is_still_offered_and_told(chat, core, monkeypatch):
    monkeypatch.setattr(teaching, "in_time", lambda *arguments, **options: False)
    assert "`morrow: yes`" in chat.say("morrow: give recipes in grams").message
    assert "is live" in chat.say("morrow: yes").message
    assert "grams" in Chat(core, session="next", folder=chat.fields["cwd"]).say("Hello").context


@pytest.mark.parametrize("order", [("yes", "everywhere"), ("everywhere", "yes")])
def test_everywhere_widens_a_draft_or_a_lesson(chat, core, order):
    for said in (BRIEF, *order):
        chat.say(f"morrow: {said}")
    assert BRIEF in Chat(core, session="other", folder="/elsewhere").say("Hello").context


def test_undo_goes_back_step_by_step(chat, core):
    for said in (BRIEF, "yes", "everywhere", "pause"):
        chat.say(f"morrow: {said}")
    states = []
    for _ in range(4):
        [entry] = core.catalog.list_lessons(None)
        states.append((entry.status, bool(entry.workspace)))
        last = chat.say("morrow: undo")
    assert states == [("paused", False), ("live", False), ("live", True), ("paused", True)]
    assert "nothing" in last.message


def test_pause_takes_a_rules_words_and_never_guesses(chat, core):
    for rule in ("Use British spelling.", "Use metric units."):
        always(core, rule)
    assert "Say which" in chat.say("morrow: pause").message
    assert "could be" in chat.say("morrow: pause use").message
    assert "“Use metric units”" in chat.say("morrow: pause the metric rule").message
    assert "Paused: “Use metric units”" in chat.say("morrow: status").message
    assert "saved the draft" in chat.say("morrow: pause before you delete a file").message
    assert [*lessons(core).values()] == ["live", "paused", "draft"]


@pytest.mark.parametrize(("answer", "rules"), [("yes", 1), ("replace", 1), ("both", 2)])
def test_a_reversal_takes_a_word_of_its_own(chat, core, answer, rules):
    chat.say("morrow: use pnpm, not npm")
    chat.say("morrow: yes")
    assert "`morrow: replace`" in chat.say("morrow: actually use npm, not pnpm").message
    said = chat.say(f"morrow: {answer}")
    assert [*lessons(core).values()].count("live") == rules
    assert ("use npm, not pnpm" in said.context) == (answer != "yes")
    assert ("only the wording below applies" in said.context) == (answer == "replace")
    chat.say("morrow: undo")
    assert [rule for rule, status in lessons(core).items() if status == "live"] == ["use pnpm, not npm"]


def test_a_projects_correction_overrides_the_global_rule_there_alone(chat, core, tmp_path):
    for said in ("everywhere, use pnpm, not npm", "yes", "in this repo use npm, not pnpm", "yes"):
        chat.say(f"morrow: {said}")
    other = Chat(core, session="other", folder=tmp_path)
    assert [chat.run(line).decision for line in ("npm ci", "pnpm i")] == [None, "deny"]
    assert [other.run(line).decision for line in ("npm ci", "pnpm i")] == ["deny", None]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("use pnpm, not npm", "run pnpm test before every commit"),
        ("use pnpm, not npm", "never use yarn"),
        ("STOP using npm", "never publish to npm"),
        ("my son is allergic to peanuts", "my son is allergic to shellfish"),
    ],
)
def test_a_yes_only_adds(chat, core, first, second):
    for said in (first, "yes", second, "yes"):
        chat.say(f"morrow: {said}")
    assert lessons(core) == {first: "live", second: "live"}


@pytest.mark.parametrize("between", ["always be polite", "why did you do that??"])
def test_a_yes_never_means_a_draft_that_another_correction_has_followed(chat, core, between):
    always(core, "always be polite")
    for said in (BRIEF, between, "yes"):
        chat.say(f"morrow: {said}")
    assert lessons(core)[BRIEF] == "draft" and [*lessons(core).values()].count("live") == 1


def test_why_names_what_was_sent_and_what_was_not(precise):
    chat = Chat(precise)
    chat.say("Give me a recipe for lentil soup")
    sent, *rest = chat.say("morrow: why").message.splitlines()
    assert sent.startswith("Sent") and "grams" in sent
    assert "Use pnpm, not npm" in " ".join(line for line in rest if line.startswith("Not sent"))


def test_where_the_user_sees_no_messages_the_model_is_asked_to_pass_them_on(core):
    assert "0 live lessons" in Chat(core, "cursor").say("morrow: status").context


def test_a_teams_changes_are_noticed_once_and_act_only_when_accepted(chat, core, tmp_path):
    with closing(Morrow(tmp_path / "theirs.db")) as theirs:
        always(theirs, "Name tables in the plural.", tmp_path / "shop")
        theirs.team.share(str(tmp_path / "shop"), cause="test")
        noticed = chat.say("Hello")
        assert "1 new" in noticed.message and "plural" not in str(noticed)
        assert chat.say("Hello") == {}
        always(theirs, "Write dates as ISO 8601.", tmp_path / "shop")
        theirs.team.incoming(str(tmp_path / "shop"))
    chat.say("morrow: ok")
    assert "ISO 8601" in chat.say("morrow: accept").message  # They have only been counted so far.
    assert lessons(core) == {}
    assert "plural" in chat.say("morrow: accept").context


def test_a_correction_that_begins_with_everywhere_is_global(chat, core):
    assert "for every project" in chat.say(f"morrow: everywhere, {BRIEF}").message
    [draft] = core.catalog.list_drafts(None)
    assert (draft.lesson.rule, draft.lesson.workspace) == (BRIEF, "")


def test_pause_alone_means_the_rule_that_the_last_prompt_selected(precise):
    chat = Chat(precise)
    chat.say("Give me a recipe for lentil soup")
    assert "paused “Give recipe quantities" in chat.say("morrow: pause").message
    chat.say("Please greet me")
    assert "resumed “Give recipe quantities" in chat.say("morrow: resume").message


def test_undo_returns_a_widened_lesson_to_its_own_project(chat, core, tmp_path):
    for said in ("never run rm -rf", "yes", "everywhere"):
        chat.say(f"morrow: {said}")
    (tmp_path / "blog" / ".git").mkdir(parents=True)
    assert "for shop only" in chat.say("morrow: undo", cwd=str(tmp_path / "blog")).message
    assert chat.run("rm -rf a").decision == "deny"


def test_what_replaces_a_paused_rule_is_live(chat, core):
    for said in ("never run rm -rf", "yes", "pause", "never force push", "replace rm"):
        chat.say(f"morrow: {said}")
    assert lessons(core) == {"never force push": "live"}
    chat.say("morrow: undo")
    assert lessons(core) == {"never run rm -rf": "paused"}


@pytest.mark.parametrize("word", ["yes", "yes everywhere"])
def test_no_yes_takes_a_draft_that_has_changed_since_it_was_shown(chat, core, word):
    chat.say("morrow: never run rm -rf")
    run("guards", "add", "never-run-rm", "command", "ls", "--workspace", chat.fields["cwd"])
    assert "has changed" in chat.say(f"morrow: {word}").message
    assert lessons(core) == {"never run rm -rf": "draft"}


def test_a_rule_that_overrides_a_global_one_is_not_widened_to_clash_with_it(chat, core, tmp_path):
    for said in ("everywhere, use pnpm, not npm", "yes", "in this repo use npm, not pnpm", "yes"):
        chat.say(f"morrow: {said}")
    assert "would clash" in chat.say("morrow: everywhere repo").message
    assert Chat(core, session="other", folder=tmp_path).run("pnpm i").decision is None


def test_wrong_and_its_undo_lose_nothing_that_was_done_elsewhere(chat, core):
    for said in ("never run rm -rf", "yes"):
        chat.say(f"morrow: {said}")
    chat.run("rm -rf build")
    chat.say("morrow: wrong")
    chat.finish("Sorry.")
    run("guards", "add", "never-run-rm", "command", "shred", "--workspace", chat.fields["cwd"])
    chat.say("morrow: undo")
    assert [chat.run(line).decision for line in ("shred a", "rm -rf build")] == ["deny", "deny"]
    core.drafts.open_for_editing("never-run-rm", origin="app")
    core.drafts.set_wording("never-run-rm", "never run rm -rf, ever", "")
    chat.say("morrow: wrong")
    chat.finish("Sorry.")
    assert core.catalog.get_draft("never-run-rm").lesson.rule == "never run rm -rf, ever"
