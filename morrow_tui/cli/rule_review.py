"""Approving a batch of imported rules with one key, and going through those that failed."""

from collections.abc import Callable, Mapping, Sequence

import click

from morrow_tui.cli.shared import CAUSE, Scope, agrees, ask_key, show_progress, warn
from morrow_tui.cli.teaching import pick_writer
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import Draft
from morrow_tui.rulefiles import batch_approval
from morrow_tui.service.lessons import catalog, draft_writer, erasure

Tell = Callable[[str], None]
_WAYS_OUT = """  1-3 take that situation's examples   e type examples   a make it always-on   y approve as it is
  x discard the draft   Enter keep it   q keep all the rest"""


def settle(
    scope: Scope, subjects: Mapping[str, str], writer: str, *, yes: bool, asking: bool, tell: Tell
) -> batch_approval.Failures:
    """Write these drafts' examples, then approve them if the user agrees."""
    runtime = scope.runtime
    if waiting := sum(not catalog.get_draft(runtime, draft_id).written for draft_id in subjects):
        if asking and not writer and not runtime.settings.writer:
            pick_writer(scope)
        name = writer or draft_writer.current_writer(runtime)
        warn(f"Writing examples for {counted(waiting, 'rule')}. Writer: {name}")
        warn("You can stop with Ctrl+C. The same command goes on from there.")
    written = batch_approval.write_batch(runtime, subjects, writer=writer, progress=show_progress)
    for conflict in written.conflicts:
        warn(conflict)
    question = f"Approve {counted(len(written.ready), 'rule')}?"
    if written.ready and not (yes or (asking and agrees(question, default=True))):
        tell(f"Kept {counted(len(subjects), 'draft')}. Run this again with --yes to approve the batch.")
        # Only a writer that broke down makes this a failure: drafts were all that was asked for.
        listed = _listed(written.failed, tell)
        return {i: reason for i, reason in listed.items() if not catalog.get_draft(runtime, i).written}
    failed = written.failed | batch_approval.approve_batch(
        runtime, written.ready, cause=CAUSE, progress=show_progress
    )
    if subjects:
        tell(f"Live: {len(subjects) - len(failed)}. To review: {len(failed)}.")
    return _reviewed(scope, failed) if asking else _listed(failed, tell)


def _listed(failed: batch_approval.Failures, tell: Tell) -> batch_approval.Failures:
    for draft_id, reason in failed.items():
        tell(f"{draft_id}: {reason}")
    return failed


def _reviewed(scope: Scope, failed: batch_approval.Failures) -> batch_approval.Failures:
    left = dict(failed)
    for draft_id in failed:
        while draft_id in left:
            draft = catalog.get_draft(scope.runtime, draft_id)
            situations = batch_approval.nearest_situations(scope.runtime, draft)
            _show_failure(draft, left[draft_id], situations)
            key = ask_key("Which?", "123eayxq")
            if key == "q":
                return left
            if not key:
                break
            del left[draft_id]
            if key == "x":
                erasure.discard_draft(scope.runtime, draft_id, cause=CAUSE)
                continue
            chosen = situations[int(key) - 1] if key.isdigit() else ""
            batch_approval.mend(
                scope.runtime, draft_id, always=key == "a", situation=chosen, prompts=_typed(key)
            )
            left |= batch_approval.approve_batch(
                scope.runtime, [draft_id], cause=CAUSE, progress=show_progress
            )
            if draft_id not in left:
                warn(f"{draft_id} is live.")
    return left


def _typed(key: str) -> list[str]:
    def ask() -> str:
        return str(click.prompt("A prompt that should get it (Enter ends)", "", show_default=False, err=True))

    return list(iter(ask, "")) if key == "e" else []


def _show_failure(draft: Draft, reason: str, situations: Sequence[str]) -> None:
    warn(f"\n{draft.id}: {one_line(draft.lesson.rule, 300)}\n  {reason}")
    for case in (draft.report.misplaced or draft.report.held_out_errors)[:3] if draft.report else ():
        warn(
            f"  {case.score:.2f}  should {'fire' if case.positive else 'not fire'}: {one_line(case.text, 90)}"
        )
    for prompt in draft.lesson.texts(positive=True)[:3] if not draft.report else ():
        warn(f"  + {one_line(prompt, 100)}")
    warn("  Nearest situations: " + ", ".join(f"{at} {name}" for at, name in enumerate(situations, 1)))
    warn(_WAYS_OUT)
