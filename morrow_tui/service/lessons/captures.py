"""Corrections typed in an assistant as `morrow: ...`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from morrow_tui.common.errors import InputError, MorrowError, NotFoundError
from morrow_tui.domain import Draft, Example
from morrow_tui.language.triggers import has_no_trigger
from morrow_tui.select.selection import previous_turn
from morrow_tui.select.views import views_of
from morrow_tui.service.lessons import catalog, draft_editor
from morrow_tui.service.projects.scopes import workspace_for
from morrow_tui.service.runtime import Runtime

ORIGIN = "hook"


def capture(runtime: Runtime, correction: str, earlier: Sequence[str], place: str) -> Draft:
    """Save a draft, with the last of the `earlier` prompts as a pinned positive. A repeat makes no second one."""
    correction = draft_editor.checked_text(correction, "correction")
    # Never the global workspace: what is said in one project must not reach the others unasked.
    if not (workspace := workspace_for(runtime, place)):
        raise InputError("The assistant did not say which folder it works in.")
    pinned = [_pinned(earlier)] if earlier else []
    for draft in catalog.list_drafts(runtime, workspace):
        if (draft.origin, draft.lesson.workspace, draft.lesson.correction) == (ORIGIN, workspace, correction):
            return draft_editor.add_example(runtime, draft.id, pinned[0]) if pinned else draft
    always = has_no_trigger(correction)
    return draft_editor.create_draft(
        runtime, correction, origin=ORIGIN, workspace=workspace, always=always, examples=pinned
    )


def write_captured(runtime: Runtime) -> None:
    """Try once for each captured draft, with the writer that the user chose. A failure becomes a note on it."""
    from filelock import FileLock

    if not runtime.store.path.exists():
        return
    with FileLock(f"{runtime.store.path}.writing.lock", mode=0o600):
        for draft in catalog.list_drafts(runtime, None):
            if draft.origin == ORIGIN and not (draft.written or draft.writer or draft.notes):
                with suppress(NotFoundError):  # Approved or discarded meanwhile.
                    _write(runtime, draft.id)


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
