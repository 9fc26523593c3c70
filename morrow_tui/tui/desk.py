"""Writing and approving drafts. The work goes on whichever page is open, so its state is kept here."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.content import Content

from morrow_tui.common.errors import CancelledError, MorrowError, NotFoundError
from morrow_tui.common.text import counted
from morrow_tui.domain import ActivityRow, Draft, Entry, Lesson
from morrow_tui.lessons.review import Review
from morrow_tui.lessons.teaching import UnclearError
from morrow_tui.scopes import names_this_project, scope_for
from morrow_tui.tui.dialogs import Field, Form, confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.pickers import with_writer
from morrow_tui.tui.shell import CAUSE, Done, Shell
from morrow_tui.tui.text import MUTED, WARN, lines, named, paragraphs, plain
from morrow_tui.tui.wording import revised, scope_words, sharing_note

_ALL = "write all"
About = ActivityRow | list[str] | None
"""What a correction answers: a row of the log, or the lines of a conversation that is not logged."""


class Desk:
    def __init__(self, shell: Shell) -> None:
        self._shell, self._morrow = shell, shell.morrow
        self.writing: dict[str, str] = {}
        """The drafts that the writer has, each with the step that it is at."""
        self.armed: set[str] = set()
        """Those of them that are to go live if their gates pass."""
        self.problems: dict[str, str] = {}
        """Why the writer stopped."""
        self.became: dict[str, list[str]] = {}
        """The drafts that the writer has made of one, for its sheet to go on with."""

    def teach(self, correction: str, about: About, then: Callable[[], object]) -> None:
        def created(draft: Draft) -> None:
            then()
            self._start(draft, about)

        if not self._shell.jobs.running("create"):
            self._shell.jobs.run(lambda job: self._create(about, correction), created, group="create")

    def write(
        self,
        draft_id: str,
        *,
        more: bool = False,
        conditional: bool = False,
        about: About = None,
    ) -> None:
        shell, morrow = self._shell, self._morrow

        def work(job: Job) -> list[Draft] | None:
            def progress(label: str, done: int, total: int) -> None:
                job.progress(label, done, total)
                job.send(self._at_step, draft_id, label)

            with shell.undoable([draft_id] if more or conditional else ()):
                morrow.inspector.make_editable(draft_id, origin=CAUSE)
                correction = morrow.catalog.get_draft(draft_id).lesson.correction
                try:
                    return morrow.teacher.write_draft(
                        draft_id, more=more, conditional=conditional, progress=progress, cancel=job.cancel
                    )
                except UnclearError as error:
                    job.send(self._ask_again, str(error), correction, about)
                    return None

        def done(drafts: list[Draft] | None) -> None:
            ids = self.became[draft_id] = [draft.id for draft in drafts or ()]
            if ids and draft_id in self.armed:
                self.approve_if_clear(ids)
            elif ids and shell.page != "Review":
                shell.tell(f"The writer has finished. {counted(len(ids), 'draft')} to review.")
            self._ended([draft_id])

        def failed(error: MorrowError) -> None:
            if not isinstance(error, CancelledError | NotFoundError):
                self.problems[draft_id] = str(error)
                if shell.page != "Review":
                    shell.report_error(error)
            self._ended([draft_id])

        def start() -> None:
            self._begin([draft_id], "Waiting for the writer")
            shell.jobs.run(work, done, group=f"write {draft_id}", failed=failed)

        with_writer(shell, start)

    def write_all(self, draft_ids: Sequence[str]) -> None:
        shell = self._shell

        def work(job: Job) -> dict[str, str]:
            return self._morrow.teacher.write_queue(draft_ids, progress=job.progress, cancel=job.cancel)[1]

        def done(failures: dict[str, str]) -> None:
            self.problems |= failures
            if failures:
                shell.tell(
                    f"{counted(len(failures), 'draft')} failed. {next(iter(failures.values()))}", "error"
                )
            elif armed := [draft_id for draft_id in draft_ids if draft_id in self.armed]:
                self.approve_if_clear(armed)
            self._ended(draft_ids)

        def failed(error: MorrowError) -> None:
            shell.report_error(error)
            self._ended(draft_ids)

        def start() -> None:
            self._begin(draft_ids, "The writer is working through the drafts")
            shell.jobs.run(work, done, group=_ALL, failed=failed)

        with_writer(shell, start)

    def stop(self) -> None:
        """What is written so far is kept."""
        for group in (_ALL, "accept", *(f"write {draft_id}" for draft_id in self.writing)):
            self._shell.jobs.stop(group)

    def approve(
        self, shown: Sequence[Lesson], *, force: bool = False, replacing: Entry | None = None
    ) -> None:
        """Exactly what the user has seen."""
        self._shell.change(partial(self._approve, shown, force=force, replacing=replacing))

    def approve_if_clear(self, draft_ids: Sequence[str], shown: Lesson | None = None) -> None:
        """For a yes that came before the gates' result. One that they refuse, or that has a rival, waits."""

        def work(job: Job) -> Done:
            reviews = self._reviews(draft_ids, job)
            clear = [shown or review.draft.lesson for review in reviews if _is_clear(review)]
            done = self._approve(clear, job) if clear else Done()
            for review in (review for review in reviews if not _is_clear(review)):
                why = review.conflicts[0].reason if review.passed else "The gates refused it."
                done = Done(f"{done.said} {named(review.draft.lesson)} was not approved. {why}", warns=True)
            return done

        self._shell.change(work, group="approve")

    def approve_all(self, draft_ids: Sequence[str]) -> None:
        """Run the gates of all, show what each would do, and approve those with one key."""
        shell, is_waiting = self._shell, self._shell.undisturbed()

        def ask(found: tuple[list[Lesson], Content]) -> None:
            clear, text = found
            if not clear:
                shell.tell("Each of them is refused, or close to another lesson. Open one to see.", "warning")
            elif not is_waiting():
                shell.tell("Their gates have run. A on the drafts now shows them.")
            else:
                title = f"Approve {counted(len(clear), 'draft')}?"
                shell.push_screen(confirm(title, text, "approve", partial(self.approve, clear)))

        def work(job: Job) -> tuple[list[Lesson], Content]:
            reviews = self._reviews(draft_ids, job)
            clear = [review for review in reviews if _is_clear(review)]
            held = len(reviews) - len(clear)
            note = f"{held} held back, for being refused or close to another lesson." * bool(held)
            return [r.draft.lesson for r in clear], paragraphs(plain(note, WARN), *map(self._in_full, clear))

        shell.jobs.run(work, ask, group="approve all")

    def mend(self, row: ActivityRow, lesson: Entry, *, should_act: bool) -> None:
        """A wrong stop is excused at once. A large writer then mends the guard, in a draft, for calls like it."""
        morrow, to_write = self._morrow, []

        def work(job: Job) -> Done:
            job.progress("Running the gates", 0, 0)
            is_call = morrow.feed.is_call(row)
            outcome = morrow.feed.mend(row, lesson.id, should_act=should_act, cause=CAUSE)
            does = ("stays quiet on this prompt", "fires on this prompt", "lets this through", "stops this")
            done = revised(outcome, f"{named(lesson)} now {does[2 * is_call + should_act]}")
            has_edit = any(draft.id == lesson.id for draft in morrow.catalog.list_drafts(None))
            if is_call and not (should_act or has_edit) and morrow.teacher.large_writer():
                to_write.append(morrow.guard_editor.open_for_mending(lesson.id, origin=CAUSE).id)
                return Done(f"{done.said} The writer is mending its guard, in a draft.")
            return done

        self._shell.change(work, [lesson.id], then=lambda: [*map(self.write, to_write)])

    def _create(self, about: About, correction: str) -> Draft:
        """A correction about a row belongs to that row's project."""
        shell = self._shell
        place = shell.workspace or (shell.project if names_this_project(correction) else "")
        if isinstance(about, list):
            return self._morrow.drafts.create_draft(
                correction, origin=CAUSE, workspace=scope_for(correction, place), occasion=about
            )
        if about and about.workspace:
            place = self._morrow.scopes.workspace_for(about.workspace)
        return self._morrow.feed.correct(
            correction, about, workspace=scope_for(correction, place), origin=CAUSE
        )

    def _start(self, draft: Draft, about: About) -> None:
        self._shell.check_store()
        self._shell.open_sheet(draft.id)
        self.write(draft.id, about=about)

    def _ask_again(self, question: str, correction: str, about: About) -> None:
        save, then = partial(self._create, about), partial(self._start, about=about)
        self._shell.push_screen(
            Form("That gives no rule yet", [Field(question, correction)], save, verb="teach", then=then)
        )

    def _begin(self, draft_ids: Sequence[str], step: str) -> None:
        for draft_id in draft_ids:
            self.problems.pop(draft_id, None)
            self.writing[draft_id] = step
        self._shell.changed.publish(None)

    def _at_step(self, draft_id: str, step: str) -> None:
        if self.writing.get(draft_id, step) != step:
            self._begin([draft_id], step)

    def _ended(self, draft_ids: Sequence[str]) -> None:
        for draft_id in draft_ids:
            self.writing.pop(draft_id, None)
            self.armed.discard(draft_id)
        self._shell.changed.publish(None)
        self._shell.check_store()

    def _reviews(self, draft_ids: Sequence[str], job: Job) -> list[Review]:
        reviews = []
        for done, draft_id in enumerate(draft_ids):
            job.progress("Running the gates", done, len(draft_ids) if len(draft_ids) > 1 else 0)
            reviews.append(self._morrow.reviewer.review(draft_id, cancel=job.cancel))
        return reviews

    def _in_full(self, review: Review) -> Content:
        lesson = review.draft.lesson
        facts = [
            f"It applies {scope_words(lesson.workspace)}.",
            *review.lines(),
            sharing_note(self._morrow, lesson.id),
        ]
        return lines(plain(lesson.rule, "bold"), *(plain(fact, MUTED) for fact in facts))

    def _approve(
        self, shown: Sequence[Lesson], job: Job, *, force: bool = False, replacing: Entry | None = None
    ) -> Done:
        morrow, by_id = self._morrow, {lesson.id: lesson for lesson in shown}
        with self._shell.undoable([*by_id, *([replacing.id] if replacing else [])]):
            outcomes = morrow.teacher.approve(
                [*by_id], cause=CAUSE, force=force, replacing=replacing.id if replacing else "", shown=by_id
            )
        follow_with_heads(self._shell)
        live = [outcome for outcome in outcomes if outcome.passed]
        if len(live) < len(outcomes):
            return Done(
                f"{len(live)} approved, and the gates refused {len(outcomes) - len(live)}.", warns=True
            )
        if len(live) > 1:
            return Done(f"{len(live)} approved.")
        [outcome] = live
        state = f"{outcome.status}{f', as revision {outcome.revision}' * (outcome.revision > 1)}"
        said = f"{named(shown[0])} is {state}{', but weak' * outcome.report.weak}."
        return Done(f"{said} {sharing_note(morrow, outcome.id)}", outcome.report.weak)


def follow_with_heads(shell: Shell) -> None:
    """For a job. A demo's store goes when the app does, so no other process may fit its heads."""
    approver = shell.morrow.approver
    if shell.demo:
        shell.call_later(shell.jobs.run, lambda job: approver.finish_heads(cancel=job.cancel), shell.report)
    else:
        approver.finish_heads_in_background()


def _is_clear(review: Review) -> bool:
    return review.passed and not review.conflicts
