"""The user's own past prompts that a lesson is least sure of, and their answers: should it have fired?"""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from morrow_tui.activity import Activity
from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import canonical
from morrow_tui.domain import BANK, PAST_PROMPT, Example, Lesson
from morrow_tui.lessons.approval import Approver, Outcome
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.examples import with_examples
from morrow_tui.lessons.regression import is_in_sight
from morrow_tui.lessons.teaching import Teacher
from morrow_tui.models.providers import open_chat_model
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import without_injections
from morrow_tui.selection.scoring import Scorer, logit, read_prompts
from morrow_tui.selection.views import leans_on_history
from morrow_tui.store import drafts, weights
from morrow_tui.store.weights import Head

USUAL_NUMBER = 10
_MOST_PROMPTS, _LONGEST = 1500, 4000
_STEP = 50
_LEAST_SURE = 0.8
"""As a logit. A little above the threshold, where about half of the prompts that fire are mistakes."""


class NeedsConsentError(InputError):
    """The writer is hosted, and the user has not agreed that their prompts leave the machine."""


@dataclass(frozen=True)
class UnsurePrompt:
    prompt: str
    context: str = ""
    """The turn before it, for a follow-up."""
    score: float = 0.0


class Questions:
    """`morrow.questions`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._activity = Activity(runtime)
        self._approver = Approver(runtime)
        self._catalog = Catalog(runtime)
        self._drafts = Drafts(runtime)
        self._teacher = Teacher(runtime)

    def least_sure(
        self,
        lesson_id: str,
        chats: Sequence[str | os.PathLike[str]] = (),
        *,
        number: int = USUAL_NUMBER,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[UnsurePrompt]:
        """From the newest prompts of `chats`, or else of the activity log. Those already answered are passed over."""
        lesson, head = self._with_head(lesson_id)
        known = {canonical(example.text) for example in lesson.examples}
        found = _in_chats(chats) if chats else self._in_log(lesson)
        prompts = list({canonical(p[0]): p for p in found if canonical(p[0]) not in known}.values())
        scorer, space = Scorer([head]), background_of(self._runtime).space
        questions: list[UnsurePrompt] = []
        for start in range(0, len(prompts), _STEP):
            stop_if_cancelled(cancel)
            progress("Reading your prompts", start, len(prompts))
            batch = prompts[start : start + _STEP]
            reading = read_prompts(batch, self._runtime.embed, space)
            scores = scorer.scores(reading)[:, 0].tolist()
            questions += [
                UnsurePrompt(batch[at][0], batch[at][1], scores[at]) for at in np.unique(reading.owners)
            ]
        return sorted(questions, key=lambda question: abs(logit(question.score) - _LEAST_SURE))[:number]

    def answer(
        self, lesson_id: str, answers: Sequence[tuple[UnsurePrompt, bool]], *, cause: str
    ) -> Outcome | None:
        """Pin each prompt on its side. A live lesson goes through the gates at once, and a draft when approved."""
        examples = [
            Example(q.prompt, fires, PAST_PROMPT, pinned=True, context=q.context) for q, fires in answers
        ]
        if not examples:
            return None
        with self._runtime.store.read() as connection:
            is_draft = drafts.get(connection, lesson_id) is not None
        if not is_draft:
            return self._approver.pin(lesson_id, examples, cause=cause)
        self._drafts.edit_lesson(lesson_id, lambda lesson: with_examples(lesson, examples))
        return None

    def writer_answers(
        self,
        lesson_id: str,
        questions: Sequence[UnsurePrompt],
        *,
        writer: str = "",
        may_leave_machine: bool = False,
        cancel: threading.Event | None = None,
    ) -> list[tuple[UnsurePrompt, bool]]:
        """What the writer would answer, for `answer`. Questions that it cannot decide are left out."""
        from morrow_tui.lessons.writer.requests import applies_to

        if (spec := writer or self._teacher.current_writer()) == BANK:
            raise InputError("No model is chosen as the writer, so only you can answer.")
        model = open_chat_model(spec, self._runtime.settings)
        if model.hosted and not may_leave_machine:
            raise NeedsConsentError(
                f"{model.name} is hosted, so these {len(questions)} prompts would leave this machine."
            )
        prompts = [f"{question.context}\n{question.prompt}".strip() for question in questions]
        verdicts = applies_to(model, self._with_head(lesson_id)[0], prompts, cancel)
        return [(q, verdict) for q, verdict in zip(questions, verdicts, strict=True) if verdict is not None]

    def _with_head(self, lesson_id: str) -> tuple[Lesson, Head]:
        """The draft if there is one, with the head that it would get."""
        from morrow_tui.lessons.heads.fit import Blend
        from morrow_tui.lessons.heads.material import prepare

        with self._runtime.store.read() as connection:
            draft, head = drafts.get(connection, lesson_id), weights.get_head(connection, lesson_id)
        lesson = draft.lesson if draft else self._catalog.get_lesson(lesson_id)
        if not lesson.has_head:
            raise InputError(f"{lesson_id} is always on or has only patterns, so no prompt is in doubt.")
        if draft or head is None:
            head = Blend(prepare(lesson, {}, self._runtime.embed, background_of(self._runtime))).head
        return lesson, head

    def _in_log(self, lesson: Lesson) -> Iterator[tuple[str, str]]:
        for row in self._activity.recent(_MOST_PROMPTS):
            if row.prompt and not row.fault and is_in_sight(row, lesson.workspace):
                yield row.prompt, row.context


def _in_chats(chats: Sequence[str | os.PathLike[str]]) -> deque[tuple[str, str]]:
    from morrow_tui.transcripts import read_turns

    found: deque[tuple[str, str]] = deque(maxlen=_MOST_PROMPTS)
    conversation, before = "", ""
    for turn in (turn for path in chats for turn in read_turns(path) if turn.role == "user"):
        text = hidden(without_injections(turn.text).strip()[:_LONGEST])
        found.append((text, before if turn.conversation == conversation and leans_on_history(text) else ""))
        conversation, before = turn.conversation, text
    return found
