"""Throwing a draft away."""

from morrow_tui.domain import Draft
from morrow_tui.erasure.eraser import BLOCKED, Erasure
from morrow_tui.tui.dialogs.prompts import Confirm
from morrow_tui.tui.shell import CAUSE, Shell
from morrow_tui.tui.text import MUTED, line, paragraphs, plain


def ask_to_discard(shell: Shell, draft: Draft) -> None:
    def done(result: Erasure) -> None:
        shell.check_store()
        if not result.scrubbed:
            shell.tell(BLOCKED, severity="warning")

    def discard() -> None:
        shell.jobs.run(lambda job: shell.morrow.eraser.discard_draft(draft.id, cause=CAUSE), done)

    effect = "The lesson stays as it was approved." if draft.base_revision else "Its examples go with it."
    question = paragraphs(line(draft.lesson.rule, "bold"), plain(effect, MUTED))
    title = "Discard this edit?" if draft.base_revision else "Discard this draft?"
    shell.push_screen(Confirm(title, question, "Discard", discard))
