"""The record of every run, in a private file that never holds the user's own lessons."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from morrow_tui import __version__
from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.paths import home_dir
from morrow_tui.common.text import storable
from morrow_tui.store.lab_tables import Columns, LabTables

REFUSED = "refused by the gates"
"""In a summary: the lessons that never went live."""


@dataclass(frozen=True)
class Grade:
    passed: bool
    reason: str = ""


class Slot(NamedTuple):
    """A trial's place in its run. Intervals treat the trials of one `task` as one observation."""

    model: str
    mode: str
    task: str
    repetition: int = 0


@dataclass(frozen=True)
class Trial:
    """With an `error` the model gave no answer, and nothing that depends on one is graded."""

    slot: Slot
    messages: Sequence[Mapping[str, str]] = ()
    answer: str = ""
    error: str = ""
    seconds: float = 0.0
    grades: Mapping[str, Grade] = field(default_factory=dict)
    """By measure, such as `selection` or `answer`. A measure that does not apply is left out."""
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RunPlan:
    """What a run is. An equal plan resumes it, so it must hold whatever could change the results."""

    kind: str
    name: str
    fixture: Any
    settings: Mapping[str, Any]
    models: Mapping[str, str]
    """Each model's identity, by its spec."""
    trials: int


@dataclass(frozen=True)
class Run:
    id: int
    plan: RunPlan
    fixture_hash: str
    started: float
    version: str
    answered: int = 0
    errors: int = 0
    summary: Mapping[str, Any] = field(default_factory=dict)
    """Figures that belong to the whole run, such as the cutoffs that it chose."""

    @property
    def finished(self) -> bool:
        return self.answered >= self.plan.trials


def content_hash(value: Any) -> str:
    """Of the content, so that a file's layout, encoding and line endings do not count."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class LabRecord:
    """Holds nothing open, so threads and processes can share it. A missing file reads as empty."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or home_dir() / "lab.db"
        self._tables = LabTables(self.path)

    def begin(self, plan: RunPlan, *, fresh: bool = False) -> Run:
        """The latest run of this plan if it is unfinished, and otherwise a new one."""
        parts = [json.dumps(part) for part in (plan.fixture, plan.settings, plan.models)]
        stamp = (content_hash(plan.fixture), time.time(), __version__)
        columns = (plan.kind, storable(plan.name), *parts, plan.trials, *stamp)
        return self.run(
            self._tables.begin(
                content_hash(asdict(plan)), columns, lambda row: not (fresh or _run(row).finished)
            )
        )

    def save(self, run_id: int, *trials: Trial) -> None:
        """Each takes the place of whatever its slot held, and is on disk when this returns."""
        self._tables.save_trials(run_id, map(_row, trials))

    def replan(self, run_id: int, plan: RunPlan) -> None:
        """For a run that goes on with more steps or more models."""
        self._tables.replan(run_id, json.dumps(plan.settings), json.dumps(plan.models), plan.trials)

    def summarise(self, run_id: int, summary: Mapping[str, Any]) -> None:
        self._tables.summarise(run_id, json.dumps(summary))

    def setup(self, run_id: int, work_out: Callable[[], Any], part: str = "setup") -> Any:
        """What some trials need beforehand, as JSON. It is worked out once, however often the run resumes."""
        if part not in self.setups(run_id):
            self._tables.add_setup(run_id, part, json.dumps(work_out()))
        return self.setups(run_id)[part]

    def setups(self, run_id: int) -> dict[str, Any]:
        return {part: json.loads(body) for part, body in self._tables.setups(run_id)}

    def delete(self, run_id: int) -> None:
        self._tables.delete(run_id)

    def stamp(self) -> tuple[int, int]:
        """Moves with every write, by any process."""
        try:
            status = self.path.stat()
        except OSError:
            return 0, 0
        return status.st_mtime_ns, status.st_size

    def runs(self) -> list[Run]:
        """Newest first."""
        return [*map(_run, self._tables.runs())]

    def run(self, run_id: int | None = None) -> Run:
        """Without an id, the newest."""
        if rows := self._tables.runs(run_id, limit=1):
            return _run(rows[0])
        if run_id is None:
            raise NotFoundError("The lab has no runs yet. Start one with `morrow eval trials`.")
        raise NotFoundError(f"The lab has no run {run_id}. `morrow eval runs` lists them.")

    def trials(self, run_id: int) -> list[Trial]:
        """In the order in which they were first tried."""
        return [*map(_trial, self._tables.trials(run_id))]

    def answered(self, run_id: int) -> dict[Slot, Trial]:
        """What a resumed run need not repeat. Errors are tried again."""
        return {trial.slot: trial for trial in self.trials(run_id) if not trial.error}


def _run(row: Columns) -> Run:
    run_id, kind, name, fixture, settings, models, planned, digest, started, version, summary, *counts = row
    plan = RunPlan(kind, name, json.loads(fixture), json.loads(settings), json.loads(models), planned)
    return Run(run_id, plan, digest, started, version, counts[0], counts[1], json.loads(summary))


def _row(trial: Trial) -> tuple[Any, ...]:
    grades = {measure: asdict(grade) for measure, grade in trial.grades.items()}
    texts = (json.dumps(trial.messages), storable(trial.answer), storable(trial.error))
    return (*trial.slot, *texts, trial.seconds, json.dumps(grades), json.dumps(trial.details))


def _trial(row: Columns) -> Trial:
    messages, answer, error, seconds, grades, details = row[4:]
    graded = {measure: Grade(**grade) for measure, grade in json.loads(grades).items()}
    return Trial(Slot(*row[:4]), json.loads(messages), answer, error, seconds, graded, json.loads(details))
