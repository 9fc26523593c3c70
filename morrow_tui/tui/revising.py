"""Changes that go straight through the gates: feedback and rolling back."""

from collections.abc import Callable

from morrow_tui.domain import Entry, GuardExample
from morrow_tui.lessons.approval import Outcome
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.messages import OpenLesson
from morrow_tui.tui.shell import CAUSE, Shell
from morrow_tui.tui.text import named


def give_feedback(shell: Shell, lesson: Entry, prompt: str, previous: str, *, should_fire: bool) -> None:
    revise(
        shell,
        lambda: shell.morrow.approver.give_feedback(
            lesson.id, prompt, should_fire=should_fire, previous=previous, cause=CAUSE
        ),
        f"{named(lesson)} now {'fires' if should_fire else 'stays quiet'} on this prompt",
    )


def give_call_feedback(shell: Shell, lesson: Entry, call: GuardExample) -> None:

    revise(
        shell,
        lambda: shell.morrow.guard_editor.give_feedback(lesson.id, call, cause=CAUSE),
        f"{named(lesson)} now {'stops this' if call.positive else 'lets this through'}",
    )


def revise(shell: Shell, change: Callable[[], Outcome], success: str) -> None:
    """A refused change opens as a draft, where the ways out are."""

    def work(job: Job) -> Outcome:
        job.progress("Refitting", 0, 0)
        return change()

    shell.jobs.run(work, lambda outcome: report_revision(shell, outcome, success), group="revise", queue=True)


def report_revision(shell: Shell, outcome: Outcome | None, success: str) -> None:
    """There is no outcome for a change to a draft."""
    shell.check_store()
    if outcome is None:
        shell.tell(f"{success}.")
    elif outcome.passed:
        shell.tell(f"{success} (revision {outcome.revision}).")
    else:
        shell.tell("The gates refused the change, so the lesson is as it was.", severity="warning")
        shell.post_message(OpenLesson(outcome.draft_id))
