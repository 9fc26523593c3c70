"""Checking a draft before it is approved, heads that follow their lessons, and the regression gate."""

import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from morrow_tui.common.errors import CancelledError, InputError, StoreError
from morrow_tui.domain import Example, Guard
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.morrow import Morrow
from morrow_tui.store import heads
from morrow_tui.upkeep.tasks import EXAMPLE_PACK
from tests.support.commands import files_holding, run, run_json, selected
from tests.support.packs import SOURDOUGH, contents

LESSONS = {lesson.id: lesson for lesson in read_pack(EXAMPLE_PACK)}
SOUP, SKY = "Give me a recipe for mushroom soup", "Why is the sky blue?"
BAN = Guard("command", patterns=("pip install",))


def drafted(core, correction, **content):
    draft = core.drafts.create_draft(correction, origin="test", always=False, written=True)
    return core.drafts.edit_lesson(draft.id, lambda lesson: replace(lesson, **content)).id


def sourdough(core):
    sides = ((True, SOURDOUGH["positives"]), (False, SOURDOUGH["negatives"]))
    examples = tuple(Example(text, side) for side, texts in sides for text in texts)
    return drafted(core, SOURDOUGH["correction"], examples=examples)


def states(core):
    return {entry.id: entry.head for entry in core.snapshot().entries.values()}


def no_encoder(monkeypatch):
    monkeypatch.setattr(Morrow, "open_encoder", lambda *_: pytest.fail("The encoder was opened."))


def test_a_check_approves_nothing_and_leaves_its_report_on_the_draft(taught):
    for prompt in (SOUP, SKY, "My sourdough starter has gone flat"):
        taught.select(prompt)
    draft_id = sourdough(taught)
    before = contents(taught)
    (checked,) = taught.approver.check([draft_id])
    assert contents(taught) | {"drafts": []} == before | {"drafts": []}
    assert checked.passed and taught.catalog.get_draft(draft_id).report == checked.report
    assert checked.regression.would_fire_on == ("My sourdough starter has gone flat",)
    separation, held_out, regression = checked.report.lines
    assert (separation.verdict, separation.text) == ("pass", "12 of 12")
    assert "misses" in held_out.text and "wrongly fires on" in held_out.text
    assert (regression.verdict, regression.text) == ("pass", "6 other lessons unchanged on 3 past prompts")
    margins = [abs(case.score - (not case.positive)) for case in checked.report.cases]
    assert len(margins) == 12 and margins == sorted(margins)


def test_another_process_approves_a_checked_draft_without_the_encoder(taught, monkeypatch):
    (checked,) = taught.approver.check([sourdough(taught)])
    with monkeypatch.context() as patch, Morrow() as other:
        no_encoder(patch)
        (outcome,) = other.approver.approve([checked.draft_id], cause="test")
    assert outcome.report == checked.report
    assert outcome.id in selected("How do I feed a sourdough starter?")


def test_what_a_check_made_goes_with_the_draft(taught, home):
    draft_id = sourdough(taught)
    taught.approver.check([draft_id])
    taught.sheets.edit(draft_id, Example(SOURDOUGH["positives"][0], True), None)
    with taught.store.read() as connection:
        assert heads.draft_fit(connection, draft_id) is None
    taught.approver.check([draft_id])
    taught.eraser.discard_draft(draft_id, cause="test")
    assert not files_holding(home, "thrandlewick")


def test_a_yes_approves_only_what_was_shown(core):
    draft_id = drafted(core, "be brief", always=True)
    shown = {draft_id: core.catalog.get_draft(draft_id).lesson}
    core.drafts.set_wording(draft_id, "Be long.", "")
    with pytest.raises(InputError, match="changed since you saw it"):
        core.approver.approve([draft_id], cause="test", shown=shown)
    assert not states(core)


def test_an_edit_shows_which_of_its_own_past_decisions_would_flip(taught):
    assert taught.select(SOUP).selected == ["grams"] and not taught.select(SKY).selected
    taught.drafts.open_for_editing("grams", origin="test")
    taught.sheets.edit("grams", None, Example(SOUP, False, pinned=True))
    (checked,) = taught.approver.check(["grams"])
    assert [(flip.prompt, flip.fires) for flip in checked.regression.flips] == [(SOUP, False)]
    assert checked.report.lines[-1].verdict == "warn" and selected(SOUP) == ["grams"]


def test_a_replacement_prints_each_flip_once_and_counts_lessons_without_a_head(taught):
    others = len(taught.snapshot().entries)
    run("teach", "be brief", "--always", "--yes")
    taught.select(SOUP)
    printed = run("teach", "poems should never rhyme", "--replace", "grams", "--yes").output
    assert printed.count(SOUP) == 1 and f"{others} other lessons unchanged" in printed


def test_a_ban_without_a_head_has_one_line_for_each_gate(taught):
    gates = run_json("teach", "never run git clean", "--yes")["gates"]
    assert [line["gate"] for line in gates] == ["Separation", "Held-out", "Regression"]


def test_feedback_prints_the_past_decision_that_it_flips(taught):
    taught.select(SOUP)
    assert f"no longer fires on: {SOUP}" in run("feedback", "grams", SOUP, "--no-fire").stdout


def test_teaching_editing_and_erasing_leave_every_other_head_as_it_was(taught):
    before = contents(taught)["heads"]
    (outcome,) = taught.approver.approve([sourdough(taught)], cause="test")
    taught.approver.give_feedback(outcome.id, SOUP, should_fire=True, cause="test")
    assert [head for head in contents(taught)["heads"] if head[0] != outcome.id] == before
    taught.erase(outcome.id)
    assert contents(taught)["heads"] == before


def test_a_change_that_disturbs_another_lesson_is_not_saved(taught, monkeypatch):
    def careless(db, lesson_id, fit, put=heads.put_fit):
        put(db, lesson_id, fit)
        heads.put_head(db, "grams", fit.head)

    draft_id = sourdough(taught)
    before = contents(taught)
    monkeypatch.setattr(heads, "put_fit", careless)
    with pytest.raises(StoreError, match="another lesson, grams"):
        taught.approver.approve([draft_id], cause="test")
    assert contents(taught) == before


def test_a_rule_is_told_and_a_ban_acts_until_their_heads_follow(core, monkeypatch):
    rule, ban = drafted(core, "give recipes in grams"), drafted(core, "use uv, never pip", guards=(BAN,))
    with monkeypatch.context() as patch:
        no_encoder(patch)
        assert all(o.passed for o in core.approver.approve([rule, ban], cause="test", heads_later=True))
        assert states(core) == {rule: "pending", ban: "pending"}
        assert core.selector.select(SKY).selected == [rule] and not core.selector.select(SKY).sure
        assert core.check_call("pip install rich").stopped
    assert core.approver.finish_heads().keys() == {rule, ban}
    assert states(core)[rule] == "fitted" and len(core.catalog.revisions(rule)) == 1
    assert core.selector.select(SKY).selected == [] and core.selector.select(SOUP).selected == [rule]
    assert core.check_call("pip install rich").stopped and core.approver.finish_heads() == {}


def test_a_late_head_that_its_gates_refuse_never_selects_and_its_rule_is_still_told(core):
    torn = (Example("How do I tune my guitar?", True), Example("how do i tune my guitar", False))
    (outcome,) = core.approver.approve([drafted(core, "drop D", examples=torn)], cause="t", heads_later=True)
    assert not core.approver.finish_heads()[outcome.id].passed
    assert states(core) == {outcome.id: "refused"} and selected(SKY) == [outcome.id]


def test_fitting_goes_on_where_it_was_stopped(core, monkeypatch):
    monkeypatch.setattr("morrow_tui.lessons.pending_heads._SAVED_TOGETHER", 1)
    ids = [drafted(core, LESSONS[i].rule, examples=LESSONS[i].examples) for i in ("grams", "pnpm")]
    core.approver.approve(ids, cause="test", heads_later=True)
    cancel, steps = threading.Event(), []
    with pytest.raises(CancelledError):
        core.approver.finish_heads(lambda label, done, total: done and cancel.set(), cancel)
    assert [states(core)[lesson_id] for lesson_id in ids] == ["fitted", "pending"]
    assert list(core.approver.finish_heads(lambda label, *step: steps.append(step))) == ids[1:]
    assert steps == [(0, 1), (1, 1)]


def test_a_script_that_selects_finds_its_few_pending_heads_fitted(core):
    core.approver.approve([rule := drafted(core, "give recipes in grams")], cause="test", heads_later=True)
    assert selected(SKY) == [] and selected(SOUP) == [rule]


def test_a_process_in_the_background_fits_what_is_pending(core, monkeypatch):
    monkeypatch.delenv("MORROW_NO_BACKGROUND")
    assert not core.approver.finish_heads_in_background()
    core.approver.approve([rule := drafted(core, "give recipes in grams")], cause="test", heads_later=True)
    assert core.approver.finish_heads_in_background()
    deadline = time.monotonic() + 300
    while states(core)[rule] == "pending" and time.monotonic() < deadline:
        time.sleep(0.2)
    assert states(core)[rule] == "fitted"


def heavy_imports(*lines):
    """What the lines print in a process of their own, and the heavy libraries that it has loaded by then."""
    start = ["import sys", "from morrow_tui import Morrow", "morrow = Morrow()"]
    end = ["print(*sorted({'numpy', 'onnxruntime', 'scipy', 'sklearn'} & sys.modules.keys()))"]
    program = [sys.executable, "-c", "\n".join([*start, *lines, *end])]
    *said, loaded = subprocess.run(program, capture_output=True, text=True, check=True).stdout.split("\n")[
        :-1
    ]
    return said, set(loaded.split())


def test_a_ban_and_an_always_on_rule_go_live_with_no_encoder_or_download(core, monkeypatch, tmp_path):
    ban, rule = drafted(core, "use uv, never pip", guards=(BAN,)), drafted(core, "be brief", always=True)
    monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "empty"))
    monkeypatch.delenv("MORROW_NO_BACKGROUND")
    said, loaded = heavy_imports(
        f"morrow.approver.approve({[ban, rule]}, cause='test', heads_later=True)",
        "print(morrow.check_call('pip install rich').stopped, morrow.select('Hello').selected)",
        "print(morrow.approver.finish_heads_in_background())",
    )
    assert said == [f"True {[rule]}", "False"] and loaded <= {"numpy"}  # sqlite-utils loads that.
    assert not (tmp_path / "empty").exists()


def test_a_process_that_only_judges_calls_loads_no_numpy(taught):
    taught.approver.approve([drafted(taught, "never pip", guards=(BAN,))], cause="test")
    assert heavy_imports("print(morrow.check_call('pip install rich').stopped)") == (["True"], set())


def test_a_released_stores_heads_stay_as_they_were_beside_a_new_lesson(home, core):
    home.mkdir()
    released = shutil.copy(
        Path(__file__).parents[1] / "store" / "released" / "format-7.db", home / "lessons.db"
    )
    with closing(sqlite3.connect(released)) as connection:
        before = connection.execute(
            "SELECT lesson, bias, dense, term_weights FROM heads ORDER BY 1"
        ).fetchall()
    (outcome,) = core.approver.approve([sourdough(core)], cause="test")
    assert [head for head in contents(core)["heads"] if head[0] != outcome.id] == before
    assert not core.snapshot().space.reads_excerpts
    assert selected("How do I feed a sourdough starter?") == [outcome.id]
