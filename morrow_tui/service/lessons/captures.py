"""Corrections typed in an assistant as `morrow: ...`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from morrow_tui.common.errors import InputError, MorrowError, NotFoundError
from morrow_tui.common.text import canonical
from morrow_tui.domain import GLOBAL, Draft, Example
from morrow_tui.language.triggers import has_no_trigger
from morrow_tui.select.selection import previous_turn
from morrow_tui.select.views import views_of
from morrow_tui.service.lessons import catalog, draft_editor
from morrow_tui.service.projects.scopes import workspace_for
from morrow_tui.service.runtime import Runtime

ORIGIN = "hook"


def capture(
    runtime: Runtime, correction: str, earlier: Sequence[str], place: str, *, everywhere: bool = False
) -> Draft:
    """Save a draft, with the last of the `earlier` prompts as a pinned positive. A repeat makes no second one."""
    correction = draft_editor.checked_text(correction, "correction")
    # What is said in one project must not reach the others unasked.
    workspace = GLOBAL if everywhere else workspace_for(runtime, place)
    if not (workspace or everywhere):
        raise InputError("The assistant did not say which folder it works in.")
    pinned = [_pinned(earlier)] if earlier else []
    for draft in catalog.list_drafts(runtime, workspace):
        repeats = canonical(draft.lesson.correction) == canonical(correction)
        if repeats and (draft.origin, draft.lesson.workspace) == (ORIGIN, workspace):
            return draft_editor.add_example(runtime, draft.id, pinned[0]) if pinned else draft
    always = has_no_trigger(correction)
    return draft_editor.create_draft(
        runtime, correction, origin=ORIGIN, workspace=workspace, always=always, examples=pinned
    )


def write_captured(runtime: Runtime) -> None:
    """Try once for each captured draft, with the writer that the user chose. A failure becomes a note on it."""
    if not runtime.store.path.exists():
        return
    with _writing(runtime):
        for draft in catalog.list_drafts(runtime, None):
            if draft.origin == ORIGIN and not (draft.written or draft.notes):
                with suppress(NotFoundError):  # Approved or discarded meanwhile.
                    _write(runtime, draft.id)


def make_live(runtime: Runtime, draft_id: str, replacing: str = "") -> None:
    """Finish a draft's examples and put it through the gates. If they refuse, it stays a draft, with their report."""
    from morrow_tui.domain import BANK
    from morrow_tui.service.lessons import approval, draft_writer

    with _writing(runtime):
        draft = next((d for d in catalog.list_drafts(runtime, None) if d.id == draft_id), None)
        if draft is None:  # Another process got there first.
            return
        if not draft.written and not draft.notes:
            _write(runtime, draft_id)
        if not catalog.get_draft(runtime, draft_id).written:  # The user's writer has failed.
            draft_writer.write_draft(runtime, draft_id, writer=BANK)
        approval.approve(runtime, [draft_id], cause=ORIGIN, replacing=replacing)


def _writing(runtime: Runtime) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(f"{runtime.store.path}.writing.lock", mode=0o600)


def _write(runtime: Runtime, draft_id: str) -> None:
    from morrow_tui.service.lessons import draft_writer

    try:
        draft_writer.write_draft(runtime, draft_id)
    except MorrowError as error:
        note = f"Its examples could not be written. {error}"
        draft_editor.update_draft(runtime, draft_id, lambda draft: replace(draft, notes=(*draft.notes, note)))


def _pinned(earlier: Sequence[str]) -> Example:
    *before, prompt = earlier
    context = previous_turn([{"role": "user", "content": turn} for turn in before])
    follows_up = any(view.kind == "follow-up" for view in views_of(prompt, context))
    return Example(prompt, True, pinned=True, context=context if follows_up else "")
