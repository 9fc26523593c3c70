"""After an erase, no text that only that lesson held is in any of Morrow's files."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morrow_tui.common.settings import Settings
from morrow_tui.domain import Example, Guard, GuardExample, Lesson
from morrow_tui.erasure.traces import Traces
from morrow_tui.morrow import Morrow
from tests.facts.helpers import distilled, stored
from tests.support.commands import files_holding, run, run_json, selected, statuses
from tests.support.packs import EXAMPLES, SOURDOUGH, always, write_pack

ID = SOURDOUGH["id"]
# Cut short, so that their stems are found too.
OWN_WORDS = ["zyxqor", "quillbrand", "vexmoor", "wumbleton", "glimmerpuf", "thrandlewick"]


@pytest.fixture(scope="module")
def lending_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lending")
    with closing(Morrow(folder / "lessons.db", settings=Settings())) as building:
        assert not building.packs.import_pack(
            write_pack(folder, EXAMPLES["grams"], SOURDOUGH), cause="test"
        ).refused
    return folder / "lessons.db"


@pytest.fixture
def lent(lending_store, home):
    """An open store with `grams` and its near neighbour, the sourdough lesson."""
    home.mkdir()
    shutil.copy(lending_store, home / "lessons.db")
    with closing(Morrow()) as opened:
        opened.selector.select(SOURDOUGH["positives"][0], source="test")
        yield opened


def traces(home, words=OWN_WORDS):
    return {word: files for word in words if (files := files_holding(home, word))}


def stale(core):
    with core.store.read() as connection:
        return [name for (name,) in connection.execute("SELECT lesson FROM unfitted WHERE state = 'pending'")]


def learn_from_its_prompt(core):
    """`grams` then holds a past prompt that goes with the sourdough lesson."""
    answer = Example(SOURDOUGH["positives"][0], False, "history", pinned=True)
    assert core.approver.pin("grams", [answer], cause="test").passed


@contextmanager
def reader_of(path, monkeypatch):
    monkeypatch.setattr("morrow_tui.erasure.eraser._READER_WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sqlite_master").fetchall()
        yield


def test_nothing_is_left_of_revisions_feedback_drafts_or_activity(lent, home):
    pinned = "  Plorvanth needs feeding. " + "The jar has been on the shelf for days. " * 300
    lent.selector.select(pinned, source="test")
    lent.selector.select(f"Remember: {SOURDOUGH['correction'].upper()}!", source="test")
    lent.selector.select("An unrelated prompt that stays", source="test")
    run("feedback", ID, pinned, "--fire")
    run("pause", ID)
    lent.drafts.open_for_editing(ID, origin="app")
    lent.sheets.edit(ID, None, Example("Is Snorkwhistle hungry?", True))
    words = [*OWN_WORDS, "plorvanth", "snorkwhistl"]
    assert list(traces(home, words)) == words

    assert run("erase", ID, "--yes").stdout == "Erased.\n"
    assert traces(home, words) == {}
    assert statuses() == {"grams": "live"}
    assert [row.prompt for row in lent.activity.recent()] == ["An unrelated prompt that stays"]
    newest = lent.catalog.audit_events()[0]
    assert (newest.action, newest.subject, newest.detail) == ("erase", "", "")


def test_a_head_that_learned_from_an_erased_prompt_ends_as_if_it_never_had(lent):
    prompt = "How do I bake a rye loaf with my starter?"
    before = run_json("select", prompt)["scores"]["grams"]
    learn_from_its_prompt(lent)
    assert run_json("select", prompt)["scores"]["grams"] != pytest.approx(before, abs=0.001)
    run("erase", ID, "--yes")
    assert run_json("select", prompt)["scores"]["grams"] == pytest.approx(before, abs=0.001)
    assert stale(lent) == []


@pytest.mark.parametrize("suffix", ["", ".activity"])
@pytest.mark.parametrize("later", [["pause", "grams"], ["doctor"]], ids=["next change", "doctor"])
def test_a_reader_in_the_way_is_reported_and_the_job_finished_later(lent, home, monkeypatch, suffix, later):
    with reader_of(f"{lent.store.path}{suffix}", monkeypatch):
        assert "another program is reading" in run("erase", ID, "--yes", status=1).stderr
        assert ID not in statuses() and traces(home, ["glimmerpuf"])
    run(*later)
    assert traces(home) == {}


@pytest.mark.parametrize("settings", ['encoder = "ollama:gone"', "not toml"])
def test_erasing_works_without_an_encoder_or_settings(lent, home, monkeypatch, tmp_path, settings):
    learn_from_its_prompt(lent)
    (home / "settings.toml").write_text(settings)
    with monkeypatch.context() as cold:
        cold.setenv("MORROW_CACHE", str(tmp_path / "empty"))
        cold.setattr("morrow_tui.lessons.bank.background._latest", [])
        cold.setattr("morrow_tui.lessons.bank.vectors._shipped", lambda identity: None)
        run("erase", ID, "--yes")
    assert traces(home) == {} and stale(lent) == ["grams"]
    (home / "settings.toml").unlink()
    run("doctor")
    assert stale(lent) == [] and selected("Give me a recipe for lentil soup") == ["grams"]


@pytest.mark.parametrize("intact_bytes", [0, 4096])
def test_a_damaged_activity_log_does_not_stop_an_erase(lent, home, intact_bytes):
    lent.close()
    lent.log.path.write_bytes(lent.log.path.read_bytes()[:intact_bytes] + b"glimmerpuff " * 3000)
    run("erase", ID, "--yes")
    assert traces(home) == {}


def test_a_draft_and_a_short_correction_are_erased_too(core, home):
    draft = run_json("teach", "say zorp")["id"]
    core.selector.select("From now on, say zorp please", source="test")
    run("erase", draft, "--yes")
    assert statuses() == {} and not files_holding(home, "zorp")


def test_a_short_correction_takes_no_unrelated_prompts_with_it(core, tmp_path):
    run("import", write_pack(tmp_path, always("word", "no"), always("phrase", "be brief")))
    for prompt in ("I have no idea", "Describe briefcases"):
        core.selector.select(prompt, source="test")
    for lesson_id in ("word", "phrase"):
        run("erase", lesson_id, "--yes")
    assert len(core.activity.recent()) == 2


def test_what_a_replacement_said_goes_with_the_lesson_it_replaced(home, tmp_path):
    run("import", write_pack(tmp_path, always("tone", "Be quillish.")))
    run("teach", "be vexmoorish", "--always", "--replace", "tone", "--yes")
    run("erase", "tone", "--yes")
    assert traces(home, ["quillish", "vexmoor"]) == {}


RULE = "Never ship to Quillbrand on a Friday."


@pytest.mark.parametrize(
    "prompt",
    [
        "Remember: never ship to\nQuillbrand on a Friday",
        "never\tship  to\xa0Quill\u200bbrand on a\r\nFRIDAY!",
        "You wrote:\n> Never ship to **Quillbrand**\n> on a Friday.",
        '{"rule": "Never ship to\\nQuillbrand on a Friday."}',
        "x" * 3967 + f" {RULE} " + "y" * 6000,
    ],
    ids=["line break", "odd spaces", "quoted", "in JSON", "cut by the log"],
)
def test_a_rule_is_erased_from_the_log_however_it_was_laid_out(core, home, tmp_path, prompt):
    run("import", write_pack(tmp_path, always("ship", RULE)))
    for text in (prompt, "Never ship on a Monday"):
        core.selector.select(text, source="test")
    run("erase", "ship", "--yes")
    assert [row.prompt for row in core.activity.recent()] == ["Never ship on a Monday"]
    assert not files_holding(home, "quill")


def test_an_erased_turn_that_a_client_sends_again_is_not_logged_as_context(lent, home):
    def follow_up(turn):
        lent.selector.select("another one", history=[{"role": "user", "content": turn}], source="test")
        return lent.activity.recent()[0].context

    run("erase", ID, "--yes")
    assert follow_up(SOURDOUGH["positives"][0]) == "" and traces(home) == {}
    lent.selector.select("Give me a soup recipe", source="test")
    assert follow_up("Give me a soup recipe") == "Give me a soup recipe"


@pytest.mark.parametrize("kind", ["lesson", "fact"])
def test_a_past_prompt_that_another_lesson_learned_from_goes_too(lent, home, tmp_path, monkeypatch, kind):
    text = "My aunt lives in Plorvanth"
    run("facts", "add", text) if kind == "fact" else run("import", write_pack(tmp_path, always("aunt", text)))
    lent.drafts.open_for_editing("grams", origin="app")
    for prompt in (f"{text}. Give me a recipe for her", "Give me a recipe for snorkwhistle pie"):
        lent.sheets.edit("grams", None, Example(prompt, True, "history"))
    assert lent.approver.approve(["grams"], cause="test", force=True)[0].passed
    lent.drafts.open_for_editing("grams", origin="app")
    with monkeypatch.context() as without_encoder:
        without_encoder.setattr(
            "morrow_tui.lessons.approval.Approver.finish_outdated_heads", lambda core: None
        )
        erase = (
            ["facts", "erase", run_json("facts", "list")[0]["id"]] if kind == "fact" else ["erase", "aunt"]
        )
        run(*erase, "--yes")
    assert list(traces(home, ["plorvanth", "snorkwhistl"])) == ["snorkwhistl"]
    assert stale(lent) == ["grams"] and selected("Give me a recipe for lentil soup") == ["grams"]
    run("doctor")
    assert stale(lent) == [] and not traces(home, ["plorvanth"])


@pytest.mark.parametrize("fault", [MemoryError(), RuntimeError("std::bad_alloc")], ids=["Python", "native"])
def test_a_refit_that_runs_out_of_memory_does_not_hold_an_erasure_up(lent, home, monkeypatch, fault):
    learn_from_its_prompt(lent)
    monkeypatch.setattr("morrow_tui.lessons.heads.fitter.Fitter.fit", mock.Mock(side_effect=fault))
    run("erase", ID, "--yes")
    assert traces(home) == {} and stale(lent) == ["grams"]


def test_erasing_a_fact_bars_its_repeats_and_no_other(tmp_path):
    run("facts", "import", write_pack(tmp_path, {"id": "old", "text": "I write C++."}))
    run("facts", "erase", "old", "--yes")
    again = [{"id": "same", "text": "i  write c++"}, {"id": "other", "text": "I write C#."}]
    run("facts", "import", write_pack(tmp_path, *again))
    assert [fact["id"] for fact in run_json("facts", "list")] == ["other"]


def test_a_fact_leaves_every_prompt_and_call_that_morrow_captured(lent, home):
    run("facts", "add", fact := "My aunt lives in Plorvanth")
    prompt = f"{fact}. Give me a recipe for her"
    assert lent.approver.pin("grams", [Example(prompt, True, pinned=True)], cause="test").passed
    assert not lent.feedback("grams", "A recipe for snorkwhistle pie", should_fire=True).refused
    draft = lent.drafts.create_draft("be warmer", origin="hook", always=True)
    lent.drafts.update_draft(draft.id, lambda old: replace(old, occasion=(f"user: {prompt}", "user: stays")))
    excused = GuardExample("command", f"echo '{fact}'", False, source="feedback")
    guarded = Lesson("npm", "x", "No npm.", always=True, guards=(Guard("command", "deny", ("npm",)),))
    assert not lent.packs.import_lessons([replace(guarded, guard_examples=(excused,))], cause="test").refused
    run("facts", "erase", run_json("facts", "list")[0]["id"], "--yes")
    assert list(traces(home, ["plorvanth", "snorkwhistl"])) == ["snorkwhistl"]
    assert lent.catalog.get_draft(draft.id).occasion == ("user: stays",)


def test_a_stored_turn_that_says_more_goes_only_once_it_is_shown(core, tmp_path):
    distilled(core, tmp_path, f"User: {(turn := 'I use pnpm at work and my boss is Ole')}")
    pack = write_pack(tmp_path, always("pnpm", "use pnpm"))
    run("import", pack)
    assert "still in the stored turn" in run("erase", "pnpm", "--yes").stderr
    assert stored(core, "turn") == [turn]
    run("import", pack)
    shown = core.eraser.preview("pnpm")
    assert turn in shown.lines()[0] and stored(core, "turn") == [turn]
    assert not core.eraser.erase("pnpm", cause="test", shown=shown).left and stored(core, "turn") == []


def test_another_lessons_feedback_on_the_same_prompt_stays(lent):
    assert not lent.feedback("grams", SOURDOUGH["positives"][1], should_fire=False).refused
    run("erase", ID, "--yes")
    assert SOURDOUGH["positives"][1] in run("export").stdout


_PIECES = [
    "never ship",
    "on a Friday",
    "hi",
    "é",
    "ß",
    "SS",
    "周五不要发布",
    "?",
    ".",
    " ",
    "\n> ",
    "\\n",
    "\u200b",
    "e\u0301",
    "\x1b[1m",
    "ｈｉ",
    "’",
]
_TEXTS = st.lists(st.lists(st.sampled_from(_PIECES), max_size=4).map("".join), max_size=6)


@given(_TEXTS, _TEXTS, _TEXTS)
def test_searching_many_texts_at_once_finds_what_asking_about_each_does(passages, wording, texts):
    found, texts = Traces(passages, wording), [*texts, *(f"so {text}" for text in wording), *passages]
    assert found.among(texts) == [at for at, text in enumerate(texts) if found(text)]
