"""A run's questions: what each mode sends with a task, and putting them to the models one saved trial at a time."""

import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from typing import Any

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.settings import DEFAULT_BUDGET, Profile
from morrow_tui.lab.grading import ANSWER, SELECTION, Check, grade_answer, grade_selection
from morrow_tui.lab.record import LabRecord, Slot, Trial, content_hash
from morrow_tui.models.chat import ChatModel, Message

ORDINARY, INJECT_ALL = "ordinary", "inject-all"
RETRIEVAL, CALIBRATED = "retrieval", "retrieval-calibrated"
ADAPTIVE: Mapping[str, Profile] = {"adaptive-precise": "precise", "adaptive-generous": "generous"}
MODES = (ORDINARY, INJECT_ALL, RETRIEVAL, CALIBRATED, *ADAPTIVE)
MAX_FAILING_TASKS = 3


def budget_of(mode: str) -> int:
    """Pasting every rule is measured as people do it, with none left out."""
    return sys.maxsize if mode == INJECT_ALL else DEFAULT_BUDGET


@dataclass(frozen=True)
class LabQuestion:
    """One task in one mode."""

    mode: str
    task: str
    text: str
    max_tokens: int
    checks: Sequence[Check]
    details: Mapping[str, Any] = field(default_factory=dict)
    """With `selected`, `expect` and `allow`, the selection is graded too."""

    @property
    def messages(self) -> list[Message]:
        return [{"role": "user", "content": self.text}]


def ask_all(
    record: LabRecord,
    run_id: int,
    models: Sequence[ChatModel],
    questions: Sequence[LabQuestion],
    *,
    repetitions: int = 1,
    temperature: float = 0.0,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> None:
    """Questions keep their order, so a server can reuse the start that neighbouring prompts share."""
    done, planned = record.answered(run_id), record.run(run_id).plan.trials
    heard = {_request(slot, trial.messages): trial for slot, trial in reversed(done.items())}
    by_mode = [(mode, list(batch)) for mode, batch in groupby(questions, lambda question: question.mode)]
    for model, (mode, batch) in product(models, by_mode):
        failing: set[str] = set()
        for question, repetition in product(batch, range(repetitions)):
            slot = Slot(model.name, mode, question.task, repetition)
            if slot in done:
                continue
            stop_if_cancelled(cancel)
            progress(f"{model.name}, {mode}", len(done), planned)
            request = _request(slot, question.messages)
            # At temperature 0, asking again what another mode has asked could only add noise.
            twin = heard.get(request) if temperature == 0 else None
            trial = _shared(twin, slot) if twin else _asked(model, question, slot, temperature, cancel)
            record.save(run_id, _graded(trial, question))
            if not trial.error:
                done[slot] = trial
                heard.setdefault(request, trial)
            failing = failing | {question.task} if trial.error else set()
            # Only this mode is given up: a context too short for every rule still fits the others.
            if len(failing) == MAX_FAILING_TASKS:
                break


def _request(slot: Slot, messages: Sequence[Mapping[str, str]]) -> str:
    return content_hash([slot.model, slot.task, slot.repetition, messages])


def _asked(
    model: ChatModel, question: LabQuestion, slot: Slot, temperature: float, cancel: threading.Event | None
) -> Trial:
    messages, seed = question.messages, slot.repetition + 1
    started = time.perf_counter()
    try:
        reply = model.complete(
            messages, max_tokens=question.max_tokens, temperature=temperature, seed=seed, cancel=cancel
        )
    except ModelError as error:
        return Trial(slot, messages, error=str(error), seconds=time.perf_counter() - started)
    details = {"seed": seed, "cut_off": reply.cut_off, "prompt_tokens": reply.prompt_tokens}
    return Trial(slot, messages, reply.text, seconds=time.perf_counter() - started, details=details)


def _shared(twin: Trial, slot: Slot) -> Trial:
    details = {key: twin.details[key] for key in ("seed", "cut_off", "prompt_tokens")}
    details["same_request_as"] = twin.slot.mode
    return Trial(slot, twin.messages, twin.answer, details=details)


def _graded(trial: Trial, question: LabQuestion) -> Trial:
    grades, about = {}, question.details
    if "selected" in about:
        grades[SELECTION] = grade_selection(about["selected"], about["expect"], about["allow"])
    if not trial.error:
        grades[ANSWER] = grade_answer(question.checks, trial.answer)
    return replace(trial, grades=grades, details={**about, "checks": question.checks, **trial.details})
