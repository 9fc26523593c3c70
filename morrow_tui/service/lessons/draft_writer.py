"""Filling drafts with examples, from a model or from the bank."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.settings import save_settings
from morrow_tui.domain import BANK, Draft, Lesson
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.json_reply import UnusableReplyError
from morrow_tui.models.providers import is_large, open_chat_model
from morrow_tui.service.lessons import triggers
from morrow_tui.service.lessons.catalog import get_draft
from morrow_tui.service.lessons.draft_editor import edit_lesson, update_draft
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach import examples as edits
from morrow_tui.teach.bank.matching import (
    Match,
    Trigger,
    fitting_situations,
    rank_situations,
    stops_calls,
    suggest_trigger,
)
from morrow_tui.teach.writer.synthesis import rewrite_correction, write_examples

if TYPE_CHECKING:
    from morrow_tui.models.discovery import ModelChoice

NOTHING_FITS = (
    "Nothing in the bank fits, so it has only its own words. Add a few prompts on which it should fire."
)
_EXHAUSTED = "The bank has nothing more that fits. Widen it, add examples, or choose a model to write them."
_APPROVED_UNSEEN = ("rules", "hook")
"""The user approves these without seeing the writer's work, so they keep their wording and its guards only hold."""
_ENOUGH = 8
_SEEDS = 4


def writer_choices(runtime: Runtime) -> "list[ModelChoice]":
    """What is at hand, for the first-run picker. The bank is always there."""
    from morrow_tui.models.discovery import ModelChoice, find_models

    bank = ModelChoice(BANK, "No model: the built-in example bank", False, False)
    return [*find_models(runtime.settings), bank]


def choose_writer(runtime: Runtime, spec: str) -> None:
    if spec != BANK:
        open_chat_model(spec, runtime.settings)
    save_settings({"writer": spec})


def current_writer(runtime: Runtime) -> str:
    """Until the user chooses, the bank: nothing leaves the machine."""
    return runtime.settings.writer or BANK


def write_draft(
    runtime: Runtime,
    draft_id: str,
    *,
    writer: str = "",
    more: bool = False,
    conditional: bool = False,
    on_change: Callable[[Draft], None] = lambda draft: None,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Draft:
    """Word the rule and write its examples, saving each as it comes. After a failure or a cancel, call again.

    `more` makes a further attempt: the held-out examples join the training ones, and fresh ones judge it.
    `conditional` keeps a rule that seems meant for every reply from becoming always-on.
    """
    spec = writer or current_writer(runtime)
    model = None if spec == BANK else open_chat_model(spec, runtime.settings)

    def save(change: Callable[[Draft], Draft]) -> Draft:
        on_change(saved := update_draft(runtime, draft_id, change))
        return saved

    draft = save(lambda d: replace(d, writer=spec, notes=()))
    untouched = draft.lesson.rule == draft.lesson.correction and draft.origin not in _APPROVED_UNSEEN
    if model and untouched and not more and not draft.written:
        progress("Wording the rule", 0, 0)
        draft = save(_rewording(model, draft.lesson, conditional, cancel))
    trigger = Trigger(always=True)
    if more or not draft.lesson.always:
        open_to_all = not (conditional or more or draft.written or draft.origin == "rules")
        trigger = _suggested(
            runtime, draft.lesson, open_to_all and not (model and is_large(spec, model.hosted))
        )
    if trigger.always:
        save(_guarding(model, draft, cancel))
        return save(lambda d: replace(d, written=True, lesson=replace(d.lesson, always=True)))
    stop_if_cancelled(cancel)
    if more:
        draft = save(
            lambda d: replace(d, attempts=d.attempts + 1, lesson=edits.with_held_out_released(d.lesson))
        )
    if model:
        written = write_examples(
            model,
            draft.lesson,
            embed=runtime.embed,
            seeds=_seeds(runtime, draft.lesson),
            attempt=draft.attempts,
            cancel=cancel,
            progress=progress,
        )
        try:
            for example in written:
                on_change(edit_lesson(runtime, draft_id, partial(edits.with_written, written=[example])))
        except UnusableReplyError as error:
            note = f"{error} The built-in bank stands in."
            save(lambda d: replace(d, notes=(*d.notes, note)))
    draft = save(_guarding(model, draft, cancel))
    # A small model's positives are too much alike to teach a head alone.
    varied = model and is_large(spec, model.hosted) and len(draft.lesson.texts(positive=True)) >= _ENOUGH
    return save(_from_bank(runtime, draft, replace(trigger, situations=()) if varied else trigger))


def write_queue(
    runtime: Runtime,
    draft_ids: Sequence[str],
    *,
    writer: str = "",
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> dict[str, str]:
    """Write the drafts that still lack examples. Returns the model's error for each one that failed."""
    waiting = [draft_id for draft_id in draft_ids if not get_draft(runtime, draft_id).written]
    failures, started = {}, time.monotonic()

    def report(drafts_done: int, label: str, done: int, total: int) -> None:
        share = (drafts_done + (done / total if total else 0)) / len(waiting)
        left = (time.monotonic() - started) * (1 - share) / share if share else 0
        estimate = f"{left / 60:.0f} min" if left > 90 else f"{left:.0f} s"
        progress(f"Writing examples, about {estimate} left" if share else label, drafts_done, len(waiting))

    for done, draft_id in enumerate(waiting):
        report(done, "Writing examples", 0, 0)
        try:
            write_draft(runtime, draft_id, writer=writer, progress=partial(report, done), cancel=cancel)
        except ModelError as error:
            failures[draft_id] = str(error)
    progress("Writing examples", len(waiting), len(waiting))
    return failures


def match_situations(runtime: Runtime, lesson: Lesson) -> list[Match]:
    """All the bank's situations, the best fit first."""
    return rank_situations(lesson, runtime.embed, runtime.background())


def set_situations(runtime: Runtime, draft_id: str, situation_ids: Sequence[str]) -> Draft:
    """Swap the bank's examples for those of other situations. Examples from elsewhere stay."""
    return triggers.choose(runtime, draft_id, situation_ids)


def _rewording(
    model: ChatModel, lesson: Lesson, conditional: bool, cancel: threading.Event | None
) -> Callable[[Draft], Draft]:
    rewrite = rewrite_correction(model, lesson.correction, cancel=cancel)

    def change(draft: Draft) -> Draft:
        now = draft.lesson
        if (now.rule, now.when, now.always) != (lesson.rule, lesson.when, lesson.always):
            return draft  # The user's own edit, made while the model was thinking, wins.
        always = now.always or (rewrite.always and not (conditional or now.examples or now.when or now.globs))
        return replace(
            draft,
            lesson=replace(now, rule=rewrite.rule, when=rewrite.when or now.when, always=always),
            notes=rewrite.notes,
        )

    return change


def _guarding(
    model: ChatModel | None, draft: Draft, cancel: threading.Event | None
) -> Callable[[Draft], Draft]:
    """The writer's guards, the first time that a new lesson is written."""
    if model is None or draft.written or not draft.lesson.holds:
        return lambda d: d
    from morrow_tui.teach.guards.writing import with_written_guards, written_guards

    trusted = is_large(model.name, model.hosted) and draft.origin not in _APPROVED_UNSEEN
    try:
        written = (
            written_guards(model, draft.lesson.correction, cancel)
            if trusted or not draft.lesson.guards
            else []
        )
    except ModelError as error:
        note = f"The writer added no guards. {error}"
        return lambda d: replace(d, notes=(*d.notes, note))
    return lambda d: replace(
        d, lesson=with_written_guards(d.lesson, written, writer=model.name, trusted=trusted)
    )


def _suggested(runtime: Runtime, lesson: Lesson, open_to_all: bool) -> Trigger:
    narrowed = lesson.when or lesson.globs or lesson.commands or any(not e.pinned for e in lesson.examples)
    may_be_always = open_to_all and not (narrowed or stops_calls(lesson))
    return suggest_trigger(lesson, runtime.embed, runtime.background(), may_be_always=may_be_always)


def _seeds(runtime: Runtime, lesson: Lesson) -> list[str]:
    ranked = match_situations(runtime, lesson)
    return [
        prompt for match in ranked[: len(fitting_situations(ranked))] for prompt in match.situation.prompts
    ][:_SEEDS]


def _from_bank(runtime: Runtime, draft: Draft, trigger: Trigger) -> Callable[[Draft], Draft]:
    """A trigger that the draft has already is the user's choice, and stays."""
    held = triggers.chosen_ids(draft.lesson)
    ids = held or [*trigger.topics, *trigger.situations]
    filled = draft.lesson if held else triggers.with_trigger(runtime, draft.lesson, ids)
    added = [example for example in filled.examples if example not in draft.lesson.examples]
    notes = (
        []
        if draft.writer != BANK or (ids and not held) or not filled.has_head
        else [_EXHAUSTED if held else NOTHING_FITS]
    )
    return lambda d: replace(
        d,
        lesson=edits.with_written(replace(d.lesson, topics=filled.topics), added),
        situations=tuple(name for name in ids if name not in filled.topics),
        notes=(*d.notes, *notes),
        written=True,
    )
