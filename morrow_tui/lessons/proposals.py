"""Taking a writer's proposal in: its lessons become drafts and meet the gates. Only the user ever approves one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import canonical, one_line, rule_name
from morrow_tui.domain import BANK, CAPTURED, GLOBAL, Draft, Entry, GuardExample, Lesson, stops_calls
from morrow_tui.guards.cases import GuardTrial, case_from
from morrow_tui.guards.catalogue import telling
from morrow_tui.guards.literal import read_rule
from morrow_tui.language.corrections import lost_values, refers_back
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts, with_reading, without_reading
from morrow_tui.lessons.review import Review, Reviewer
from morrow_tui.lessons.writer.proposal import Proposal, ProposedLesson
from morrow_tui.models.chat import UnusableReplyError
from morrow_tui.models.structured import parsed
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.store import drafts as stored

ASSISTANT = "assistant"
"""The source of what an assistant writes, and the origin of what it proposes unasked."""
MAX_WAITING = 50


@dataclass(frozen=True)
class Submission:
    reviews: list[Review] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What is wrong with the proposal itself."""
    known: list[Entry] = field(default_factory=list)
    """The lessons and drafts that say the same as one of its own, which is therefore left out."""
    declined: int = 0
    """How many of its lessons the user has declined before."""
    question: str = ""

    @property
    def drafts(self) -> list[Draft]:
        return [review.draft for review in self.reviews]

    @property
    def failures(self) -> list[str]:
        """What the writer must mend."""
        found = [*self.problems]
        for review in self.reviews:
            which = f"{rule_name(review.draft.lesson.rule)}: " if len(self.reviews) > 1 else ""
            found += [f"{which}{failure}" for failure in review.failures]
        return found

    @property
    def no_lesson(self) -> str:
        """Why there is no draft, if nothing failed."""
        if self.known:
            return f"Morrow has that lesson already: {rule_name(self.known[0].rule)}."
        if self.declined:
            return "The user has declined this lesson before, so it is not proposed again."
        return "The writer found no rule in that. What should the assistant do, and when?"


class Proposals:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog, self._drafts, self._reviewer = Catalog(runtime), Drafts(runtime), Reviewer(runtime)

    def read(
        self, text: str, *, workspace: str, answering: Draft | None = None, instead_of: Sequence[Draft] = ()
    ) -> tuple[Submission, list[tuple[str, str]]]:
        """An assistant's JSON: what became of its lessons, and its facts with their dates."""
        try:
            proposal = parsed(text, Proposal)
        except UnusableReplyError as error:
            return Submission(problems=[*error.problems]), []
        if answering:
            submission = self.take(proposal, answering, ASSISTANT, instead_of=instead_of)
        else:
            submission = self.propose(proposal, workspace=workspace, instead_of=instead_of)
        return replace(submission, question=proposal.question), [
            (fact.text, fact.date) for fact in proposal.facts
        ]

    def propose(
        self,
        proposal: Proposal,
        *,
        workspace: str = GLOBAL,
        origin: str = ASSISTANT,
        instead_of: Sequence[Draft] = (),
    ) -> Submission:
        """For one that answers no saved correction. A repeat changes nothing, so no draft alters as it is read."""
        home = Scopes(self._runtime).workspace_for(workspace)
        waiting = self._catalog.list_drafts(home)
        if sum(draft.origin == origin for draft in waiting) >= MAX_WAITING:
            raise InputError(
                f"{MAX_WAITING} proposals are waiting already. The user must review those first."
            )
        sound = {
            canonical(d.lesson.rule): d
            for d in waiting
            if d not in instead_of and (not d.report or d.report.passed)
        }
        mended = [d for d in waiting if d.origin == origin and d.report and not d.report.passed]
        new, known, declined = [], [], 0
        for proposed in proposal.lessons:
            said = canonical(proposed.rule)
            entry = self._reviewer.repeat_of(proposed.rule, home)
            if entry and not _stops_more(proposed, entry):
                known.append(entry)
            elif said in sound:
                known.append(Entry(sound[said].id, sound[said].lesson.rule, "", "draft"))
            elif self._is_declined(proposed):
                declined += 1
            else:
                new.append(proposed)
                instead_of = [*instead_of, *(d for d in mended if canonical(d.lesson.rule) == said)]
        base = Draft(Lesson("", "", "", workspace=Scopes(self._runtime).home_for_new(home)), origin)
        taken = self.take(Proposal(lessons=new), base, ASSISTANT, instead_of=instead_of)
        return replace(taken, known=known, declined=declined)

    def take(
        self,
        proposal: Proposal,
        asked: Draft,
        writer: str,
        *,
        instead_of: Sequence[Draft] = (),
        conditional: bool = False,
        offended: bool = False,
        progress: Progress = no_progress,
    ) -> Submission:
        """Its lessons take the place of the `asked` draft, and of those that an earlier round made of it.

        With `offended`, as for any complaint, guards must stop something of the draft's occasion.
        """
        if asked.written and not asked.base_revision:
            asked = _unwritten(asked)
        try:
            lessons = [
                self._lesson(proposed, asked, writer, len(proposal.lessons)) for proposed in proposal.lessons
            ]
        except InputError as error:
            return Submission(problems=[str(error)])
        if not lessons:
            return Submission()
        if asked.base_revision:
            lessons = lessons[:1]
        elif offended or (asked.lesson.correction and refers_back(asked.lesson.correction)):
            lessons = _with_the_offence(lessons, asked.occasion)
        if conditional or asked.lesson.always:
            lessons = [replace(lesson, always=not conditional) for lesson in lessons]
        typed = asked.lesson.correction
        drafts = [
            replace(asked, lesson=lesson, written=True, writer=writer, report=None, notes=(), typed=typed)
            for lesson in lessons
        ]
        if not asked.base_revision:
            drafts = [self._widening(draft, [asked, *instead_of]) for draft in drafts]
        saved = self._drafts.swap([asked, *instead_of], drafts)
        problems = [problem for proposed in proposal.lessons for problem in _lacks(proposed)]
        return Submission([self._reviewer.review(draft.id, progress=progress) for draft in saved], problems)

    def note_declined(self, draft: Draft) -> None:
        """So that an assistant cannot bring it up again. The user can still teach it."""
        if draft.writer == ASSISTANT and not draft.base_revision:
            with self._runtime.store.write() as db:
                stored.mark_declined(db, _marks(draft.lesson))

    def _widening(self, draft: Draft, going: Sequence[Draft]) -> Draft:
        """More guards for a rule that is live in the same place are an edit of that lesson, and no second one."""
        new = draft.lesson
        entry = self._reviewer.repeat_of(new.rule, new.workspace) if draft.origin != "rules" else None
        if not (entry and entry.workspace == new.workspace and {*new.guards} - {*entry.guards}):
            return draft
        if entry.id in {d.id for d in self._catalog.list_drafts(None)} - {d.id for d in going}:
            return draft  # The user's own edit is not a writer's to write over.
        live = self._catalog.get_lesson(entry.id)
        guards = tuple(dict.fromkeys((*live.guards, *new.guards)))
        trial = GuardTrial([replace(live, guards=guards)])
        cases = dict.fromkeys((*filter(trial.is_right, live.guard_examples), *new.guard_examples))
        lesson = replace(live, guards=guards, guard_examples=tuple(cases), unenforced=new.unenforced)
        return replace(draft, lesson=lesson, base_revision=entry.revision)

    def _is_declined(self, proposed: ProposedLesson) -> bool:
        try:
            lesson = proposed.lesson(Lesson("", "", ""), ASSISTANT)
        except InputError:
            return False
        with self._runtime.store.read() as connection:
            return stored.is_declined(connection, _marks(lesson))

    def _lesson(self, proposed: ProposedLesson, asked: Draft, writer: str, of: int) -> Lesson:
        said = asked.lesson
        if asked.base_revision:
            return _mended(proposed, asked, writer)
        base = replace(
            without_reading(said),
            always=False,
            topics=(),
            examples=tuple(e for e in said.examples if e.source in ("user", *CAPTURED)),
        )
        lesson = proposed.lesson(base, writer)
        if lesson.always or not lesson.when:
            # The prompt that a correction follows is no reason to give a lesson a head.
            lesson = proposed.lesson(
                replace(base, examples=tuple(e for e in base.examples if not e.pinned)), writer
            )
        if not said.correction or of > 1 or refers_back(said.correction):
            # Heads are fitted on the correction too, and an id is made from it.
            return replace(lesson, id="", correction=lesson.rule)
        if said.rule != said.correction or lost_values(said.rule, f"{lesson.rule} {lesson.when}"):
            lesson = replace(lesson, rule=said.rule)
        reading = read_rule(said.rule)
        if reading.is_whole and not any(guard.stops for guard in lesson.guards):
            lesson = with_reading(lesson, reading)
        return lesson


def _stops_more(proposed: ProposedLesson, live: Entry) -> bool:
    try:
        cases = proposed.lesson(Lesson("", "", ""), ASSISTANT).guard_examples
    except InputError:
        return False
    trial = GuardTrial([live])
    return live.status == "live" and not all(trial.is_right(case) for case in cases if case.positive)


def _unwritten(draft: Draft) -> Draft:
    """Nothing that the bank or an earlier round wrote may stay beside the new proposal."""
    said = draft.lesson.correction if draft.writer == BANK else draft.typed
    lesson = replace(
        draft.lesson, correction=said, rule=said, when="", always=False, guards=(), guard_examples=()
    )
    return replace(draft, lesson=lesson)


def _mended(proposed: ProposedLesson, asked: Draft, writer: str) -> Lesson:
    """Only the guards change. The call that was excused must now pass on their merits."""
    live = asked.lesson
    own = [e for e in live.guard_examples if e.source in ("user", *CAPTURED)]
    wrong = live.excused[-1:]
    cases = tuple(replace(e, source="history") if e in wrong else e for e in own)
    written = proposed.lesson(replace(live, guards=(), guard_examples=cases), writer)
    return replace(
        live, guards=written.guards, guard_examples=written.guard_examples, unenforced=written.unenforced
    )


def _with_the_offence(lessons: list[Lesson], occasion: Sequence[str]) -> list[Lesson]:
    """What the user complained of becomes a case to stop. If no guard stops any of it, that case fails the gate."""
    cases = [
        case_from([*occasion[:at], line.removeprefix("failed ")], positive=True, source="history")
        for at, line in reversed([*enumerate(occasion)])
        if not line.startswith(("user:", "branch ", "file "))
    ]
    for at, lesson in enumerate(lessons):
        trial = GuardTrial([lesson])
        for case in filter(trial.is_right, cases):
            # The less of the conversation is kept, the better.
            calls_only = tuple(line for line in case.before if not line.startswith(("user:", "reply:")))
            shortest = next(
                filter(trial.is_right, (replace(case, before=()), replace(case, before=calls_only), case))
            )
            return [*lessons[:at], _with_case(lesson, shortest), *lessons[at + 1 :]]
    calls = [case for case in cases if case.kind != "reply"]
    for at, lesson in enumerate(lessons):
        if calls and stops_calls(lesson.guards):
            return [*lessons[:at], _with_case(lesson, replace(calls[0], before=())), *lessons[at + 1 :]]
    return lessons


def _with_case(lesson: Lesson, case: GuardExample) -> Lesson:
    others = (other for other in lesson.guard_examples if replace(other, source=case.source) != case)
    return replace(lesson, guard_examples=(case, *others))


def _lacks(proposed: ProposedLesson) -> list[str]:
    stops = any(guard.effect in ("ask", "deny") for guard in proposed.guards)
    if stops and not (any(proposed.stop) and any(proposed.allow)):
        return [f"{one_line(proposed.rule, 60)}: its guards need cases in both `stop` and `allow`."]
    return []


def _marks(lesson: Lesson) -> list[str]:
    """By which it is known again, though reworded a little."""
    triggers = sorted(
        (guard.kind, guard.patterns) for guard in lesson.guards if guard.stops and not guard.check
    )
    return [" ".join(sorted(telling(lesson.rule))) or lesson.rule, *([repr(triggers)] if triggers else [])]
