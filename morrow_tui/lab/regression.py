"""Scoring the store's held-out and pinned cases again, to see whether any that was right is now wrong."""

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, source_name
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import Case, Example, GateReport, Lesson
from morrow_tui.morrow import Morrow
from morrow_tui.selection.scoring import Scorer, read_prompts
from morrow_tui.store import lessons, weights

CaseKey = tuple[str, str, str, bool]
"""The lesson, the prompt, the turn before it, and whether the lesson should fire."""


class _EarlierCase(BaseModel):
    lesson: str
    text: str
    context: str
    positive: bool
    right: bool


class _EarlierCheck(BaseModel):
    cases: list[_EarlierCase]


@dataclass(frozen=True)
class Checked:
    lesson: str
    text: str
    context: str
    positive: bool
    kind: str
    """`pinned`, `held-out`, or `training` for a lesson with nothing held out."""
    score: float
    right: bool
    fell: bool


@dataclass(frozen=True)
class StoreCheck:
    cases: Sequence[Checked]
    lost_lessons: Sequence[str]
    """Lessons that had a case right in the baseline, and have no head now."""

    @property
    def falls(self) -> list[Checked]:
        return [case for case in self.cases if case.fell]

    @property
    def passed(self) -> bool:
        return not self.falls and not self.lost_lessons

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}


def read_baseline(path: str | os.PathLike[str]) -> dict[CaseKey, bool]:
    try:
        cases = _EarlierCheck.model_validate(read_json(path)).cases
    except ValidationError:
        raise InputError(f"{source_name(path)} is not the output of `morrow check --json`.") from None
    return {(case.lesson, case.text, case.context, case.positive): case.right for case in cases}


def check_store(
    morrow: Morrow,
    workspace: str | None = None,
    baseline: Mapping[CaseKey, bool] | None = None,
    progress: Progress = no_progress,
) -> StoreCheck:
    """Live and paused lessons, of every workspace unless one is named. Changes nothing."""
    snapshot, baseline = morrow.snapshot(), baseline or {}
    entries = list(snapshot.entries.values()) if workspace is None else snapshot.in_sight(workspace)
    cases: list[Checked] = []
    for done, entry in enumerate(entries):
        progress("Checking", done, len(entries))
        # Read together, so that a refit by another process cannot set a new head against an old report.
        with morrow.store.read() as connection:
            lesson, report = lessons.get(connection, entry.id), lessons.report(connection, entry.id)
            head = weights.get_head(connection, entry.id)
        if lesson and head and snapshot.space:
            examples = _cases_of(lesson)
            prompts = [(example.text, example.context) for example in examples]
            reading = read_prompts(prompts, morrow.encoder_for(snapshot.space).embed, snapshot.space)
            scores = Scorer([head]).scores(reading)[:, 0].tolist()
            errors = _errors_in(report or GateReport(), lesson)
            cases += [
                _checked(lesson, *pair, errors, baseline) for pair in zip(examples, scores, strict=True)
            ]
    once_right = {key[0] for key, right in baseline.items() if right}
    return StoreCheck(cases, sorted(once_right - snapshot.heads.keys()))


def _errors_in(report: GateReport, lesson: Lesson) -> set[tuple[str, bool]]:
    """What the live head got wrong at its gates. An example that was only missed when left out is none."""
    set_aside = {example.text for example in lesson.examples if example.held_out}
    unseen = (case for case in report.held_out if case.text in set_aside or not report.out_of_fold)
    return {(case.text, case.positive) for case in (*report.trained, *unseen) if not case.right}


def _cases_of(lesson: Lesson) -> list[Example]:
    if any(example.held_out for example in lesson.examples):
        return [example for example in lesson.examples if example.held_out or example.pinned]
    return list(lesson.examples)


def _checked(
    lesson: Lesson,
    example: Example,
    score: float,
    known_errors: Container[tuple[str, bool]],
    baseline: Mapping[CaseKey, bool],
) -> Checked:
    text, positive = example.text, example.positive
    kind = "pinned" if example.pinned else "held-out" if example.held_out else "training"
    was_right = baseline.get(
        (lesson.id, text, example.context, positive), (text, positive) not in known_errors
    )
    right = Case(text, positive, score).right
    fell = not right and (was_right or example.pinned)
    return Checked(lesson.id, text, example.context, positive, kind, round(score, 4), right, fell)
