"""The calibration study: do cutoffs chosen for each lesson from a few prompts beat fixed ones?"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.domain import THRESHOLD
from morrow_tui.lab.bench import (
    PUBLISHED_CUTOFF,
    TIE_BREAKS,
    TieBreak,
    above,
    balanced_accuracy,
    bench_of,
    best_cutoff,
)
from morrow_tui.lab.fixtures import Calibration, Fixture, Probe
from morrow_tui.lab.grading import SELECTION, grade_selection
from morrow_tui.lab.record import REFUSED, LabRecord, Run, RunPlan, Slot, Trial
from morrow_tui.models.encoders.specs import open_encoder

_Score = Callable[[str], Mapping[str, float]]
_FIXED = {"cosine": PUBLISHED_CUTOFF, "head": THRESHOLD}


def run_calibration(
    record: LabRecord, fixture: Fixture[Calibration], settings: Settings, progress: Progress = no_progress
) -> Run:
    body, ids = fixture.body, [lesson.id for lesson in fixture.lessons]
    for lesson_id in ids:
        if len({lesson_id in probe.expect for probe in _judging(lesson_id, body.calibration)}) < 2:
            raise InputError(
                f"`calibration` needs a prompt that expects {lesson_id!r} and one that does not."
            )
    encoder = open_encoder(settings, progress=progress)
    trials: list[Trial] = []
    with bench_of(fixture.lessons, settings, progress) as bench:
        scorers: dict[str, _Score] = {
            "cosine": cache(bench.cosines),
            "head": cache(lambda prompt: dict.fromkeys(ids, 0.0) | dict(bench.select(prompt).scores)),
        }
        summary: dict[str, object] = {REFUSED: bench.teach()}
        for name, score in scorers.items():
            methods = {f"{name} at {_FIXED[name]}": dict.fromkeys(ids, _FIXED[name])}
            for tie_break in TIE_BREAKS:
                cutoffs = {
                    lesson_id: _cutoff(lesson_id, body.calibration, score, tie_break) for lesson_id in ids
                }
                methods[f"{name}, {tie_break}"] = summary[f"{name}, {tie_break}"] = cutoffs
            for mode, cutoffs in methods.items():
                trials += _tested(encoder.name, mode, body.test, score, cutoffs)
        seen = {name: {p.id: score(p.prompt) for p in body.calibration} for name, score in scorers.items()}
    models = {encoder.name: encoder.identity}
    run = record.begin(
        RunPlan("calibration", fixture.name, fixture.content(), {"fixed": _FIXED}, models, len(trials))
    )
    record.setup(run.id, lambda: seen, "calibration scores")
    record.summarise(run.id, summary)
    record.save(run.id, *trials)
    return record.run(run.id)


def _judging(lesson_id: str, probes: Sequence[Probe]) -> list[Probe]:
    return [probe for probe in probes if lesson_id not in probe.allow]


def _cutoff(lesson_id: str, probes: Sequence[Probe], score: _Score, tie_break: TieBreak) -> float:
    judging = _judging(lesson_id, probes)
    scores = [score(probe.prompt)[lesson_id] for probe in judging]
    return best_cutoff(scores, [lesson_id in probe.expect for probe in judging], balanced_accuracy, tie_break)


def _tested(
    encoder: str, mode: str, probes: Sequence[Probe], score: _Score, cutoffs: Mapping[str, float]
) -> Iterator[Trial]:
    for probe in probes:
        started = time.perf_counter()
        scores = score(probe.prompt)
        selected = above(scores, cutoffs)
        yield Trial(
            Slot(encoder, mode, probe.id),
            seconds=time.perf_counter() - started,
            grades={SELECTION: grade_selection(selected, probe.expect, probe.allow)},
            details=probe.model_dump(exclude={"id"})
            | {"selected": selected, "scores": scores, "cutoffs": cutoffs},
        )
