"""Many passages or past messages put to a writer at once, numbered, and its answer taken in piece by piece."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import Progress
from morrow_tui.common.secrets import hidden
from morrow_tui.domain import Draft
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.teaching import ask_and_mend
from morrow_tui.runtime import Runtime

if TYPE_CHECKING:
    from morrow_tui.lessons.writer.proposal import Proposal, ProposedLesson
    from morrow_tui.models.chat import ChatModel

MAX_PIECE_BYTES = 6000
"""A longer one would not fit in a hook's answer. It is not cut short, since its end may hold an exception."""
_MOST_PIECES, _MOST_BYTES = 20, 8500
_ANSWER_TOKENS = 8000
"""A guarded lesson takes about 350, and one that is only told 30."""
_FAILED_IN_A_ROW = 10
_NUMBERED = (
    'Give each lesson the number that it comes from, as in "passage": 3. Give no positives, negatives, facts or '
    "question."
)
MEND = "give again all the lessons of those numbers, and of no others"


@dataclass(frozen=True)
class Piece:
    """A passage, or a past message."""

    key: str
    workspace: str
    heading: str
    text: str
    take: "Callable[[list[ProposedLesson], str], list[str]]"
    """Saves what the named writer made of it, which may be nothing. If any of that fails, it only says what."""
    give_up: Callable[[], None]


@dataclass
class Batch:
    brief: str
    """What the writer is to do with such pieces."""
    pieces: dict[int, Piece]
    """By number, those that have no good answer yet."""

    @classmethod
    def first_of(cls, brief: str, pieces: Sequence[Piece], room: int = _MOST_BYTES) -> "Batch":
        """As many of one project's as fit in `room` bytes, and as will give an answer that fits."""
        batch = cls(brief, {})
        for number, piece in enumerate(pieces[:_MOST_PIECES], 1):
            batch.pieces[number] = piece
            if piece.workspace != pieces[0].workspace or len(batch.text().encode()) > room:
                del batch.pieces[number]
                break
        return batch

    def text(self) -> str:
        from morrow_tui.lessons.writer.requests import ready_for

        lines, heading = [], None
        for number, piece in self.pieces.items():
            if piece.heading != heading:
                heading = piece.heading
                lines.append(f"\n# {heading}")
            lines.append(f"[{number}] {piece.text}")
        ready = ready_for(*(piece.text for piece in self.pieces.values()))
        return "\n".join(filter(None, [f"{self.brief} {_NUMBERED}", ready, hidden("\n".join(lines))]))

    def take(self, proposal: "Proposal", writer: str) -> list[str]:
        """Returns what the writer must mend. Only those pieces stay in the batch."""
        lessons = defaultdict(list)
        for lesson in proposal.lessons:
            lessons[lesson.passage].append(lesson)
        if 0 in lessons:
            return [f"Each lesson needs `passage`. These numbers wait: {', '.join(map(str, self.pieces))}."]
        failures = []
        for number, piece in [*self.pieces.items()]:
            found = piece.take(lessons[number], writer)
            failures += [f"[{number}] {failure}" for failure in found]
            if not found:
                del self.pieces[number]
        return failures

    def give_up(self) -> None:
        while self.pieces:
            self.pieces.pop(min(self.pieces)).give_up()


def write_in_batches(
    model: "ChatModel",
    brief: str,
    pieces: Sequence[Piece],
    progress: Progress,
    cancel: threading.Event | None,
) -> list[str]:
    """Returns why any are left. What a batch gave is saved at once, so that a second run asks only for the rest."""
    problems, failed, done = [], 0, 0
    while done < len(pieces) and failed < _FAILED_IN_A_ROW:
        progress(f"{model.name} is writing lessons", done, len(pieces))
        batch = Batch.first_of(brief, pieces[done:])
        batch.pieces.setdefault(1, pieces[done])
        done += len(batch.pieces)
        try:
            _answer(model, batch, cancel)
            failed = 0
        except ModelError as error:
            problems.append(str(error))
            failed += 1
    return problems[-1:]


def tried(
    runtime: Runtime,
    asked: Draft,
    lessons: "Iterable[ProposedLesson]",
    writer: str,
    *,
    offended: bool = False,
) -> tuple[list[Draft], list[str]]:
    """The drafts that take the place of the `asked` one. If any fails the gates, none is kept, and these say why."""
    from morrow_tui.lessons.proposals import Proposals
    from morrow_tui.lessons.writer.proposal import Proposal

    submission = Proposals(runtime).take(Proposal(lessons=[*lessons]), asked, writer, offended=offended)
    if submission.failures:
        Drafts(runtime).swap(submission.drafts or [asked], [])
        return [], submission.failures
    return submission.drafts, []


def _answer(model: "ChatModel", batch: Batch, cancel: threading.Event | None) -> None:
    from morrow_tui.lessons.writer import requests

    answers = []

    def take(proposal: "Proposal") -> list[str]:
        answers.append(proposal)
        return batch.take(proposal, model.name)

    messages = requests.asking(requests.project_digest(batch.pieces[1].workspace), batch.text())
    ask_and_mend(model, messages, take, again=MEND, max_tokens=_ANSWER_TOKENS, cancel=cancel)
    if not answers:
        raise ModelError(f"{model.name} did not answer in the JSON form that was asked for.")
    batch.give_up()
