"""Approving a batch of imported rules with one key."""

from collections.abc import Callable, Mapping

from morrow_tui.cli.shared import CAUSE, Scope, agrees, show_progress, warn
from morrow_tui.cli.teaching import pick_writer
from morrow_tui.common.text import counted
from morrow_tui.projects.rulefiles import batch_approval, importer

Tell = Callable[[str], None]


def settle(
    scope: Scope, subjects: Mapping[str, str], writer: str, *, yes: bool, asking: bool, tell: Tell
) -> batch_approval.Failures:
    """Write these drafts' examples, then approve them if the user agrees."""
    morrow = scope.morrow
    if waiting := sum(not morrow.catalog.get_draft(draft_id).written for draft_id in subjects):
        if asking and not writer and not morrow.settings.writer:
            pick_writer(scope)
        name = writer or morrow.teacher.current_writer()
        warn(f"Writing examples for {counted(waiting, 'rule')}. Writer: {name}")
        warn("You can stop with Ctrl+C. The same command goes on from there.")
    written = batch_approval.write_batch(morrow, subjects, writer=writer, progress=show_progress)
    for line in (*written.conflicts, *importer.enforcement(morrow, written.ready)):
        warn(line)
    failed, question = written.failed, f"Approve {counted(len(written.ready), 'rule')}?"
    if written.ready and not (yes or (asking and agrees(question, default=True))):
        tell(f"Kept {counted(len(subjects), 'draft')}. Run this again with --yes to approve the batch.")
    elif subjects:
        failed |= batch_approval.approve_batch(morrow, written.ready, cause=CAUSE, progress=show_progress)
        tell(importer.result_of(morrow, subjects, failed).summary)
    for draft_id, reason in failed.items():
        tell(f"{draft_id}: {reason}")
    return failed
