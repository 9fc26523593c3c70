"""Trials: a fixture's tasks, in each mode, repeated, on each model."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import DEFAULT_BUDGET, Settings
from morrow_tui.domain import Entry
from morrow_tui.lab.bench import PUBLISHED_CUTOFF, TOP_MATCHES, Bench, above, bench_of
from morrow_tui.lab.fixtures import Fixture, Task, Trials
from morrow_tui.lab.questions import (
    ADAPTIVE,
    CALIBRATED,
    MODES,
    ORDINARY,
    RETRIEVAL,
    LabQuestion,
    ask_all,
    budget_of,
)
from morrow_tui.lab.record import REFUSED, LabRecord, Run, RunPlan
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.encoders.specs import open_encoder
from morrow_tui.selection.injection import compose, placed


def run_trials(
    record: LabRecord,
    fixture: Fixture[Trials],
    models: Sequence[ChatModel],
    settings: Settings,
    *,
    modes: Sequence[str] = MODES,
    repetitions: int | None = None,
    fresh: bool = False,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Run:
    """Resumes the same run if it is unfinished. Never opens the user's store."""
    if not models or not modes or set(modes) - set(MODES):
        raise InputError(f"Trials need a model, and modes from {', '.join(MODES)}.")
    models = list({model.name: model for model in models}.values())
    modes = [mode for mode in MODES if mode in modes]
    repetitions, temperature = repetitions or fixture.body.repetitions, fixture.body.temperature
    identities = {model.name: model.identity() for model in models}
    chosen = {
        "modes": modes,
        "repetitions": repetitions,
        "temperature": temperature,
        "encoder": open_encoder(settings, progress=progress).identity,
        "budget": DEFAULT_BUDGET,
        "top_matches": TOP_MATCHES,
        "wording": placed("PROMPT", compose([Entry("", "RULE", "WHEN", "live")]).text),
    }
    count = len(fixture.body.tasks) * len(modes) * repetitions * len(models)
    run = record.begin(
        RunPlan("trials", fixture.name, fixture.content(), chosen, identities, count), fresh=fresh
    )

    # Similarity search and the baselines come first, and need no heads fitted.
    stages = {
        "baselines": [mode for mode in modes if mode not in ADAPTIVE],
        "adaptive": [mode for mode in modes if mode in ADAPTIVE],
    }

    def prepare(stage: Sequence[str]) -> list[dict[str, Any]]:
        summary = dict(record.run(run.id).summary)
        with bench_of(fixture.lessons, settings, progress, cancel) as bench:
            cutoffs = {RETRIEVAL: PUBLISHED_CUTOFF} if RETRIEVAL in stage else {}
            if CALIBRATED in stage:
                cutoffs[CALIBRATED] = bench.calibrated_cutoff()
            if cutoffs:
                summary["cosine cutoffs"] = cutoffs
            if stage[0] in ADAPTIVE:
                summary[REFUSED] = bench.teach()
            record.summarise(run.id, summary)
            return [
                asdict(_question(bench, mode, task, cutoffs, task.max_tokens or fixture.body.max_tokens))
                for mode in stage
                for task in fixture.body.tasks
            ]

    for name, stage in stages.items():
        prepared = record.setup(run.id, partial(prepare, stage), name) if stage else []
        ask_all(
            record,
            run.id,
            models,
            [LabQuestion(**question) for question in prepared],
            repetitions=repetitions,
            temperature=temperature,
            progress=progress,
            cancel=cancel,
        )
    return record.run(run.id)


def _question(
    bench: Bench, mode: str, task: Task, cutoffs: Mapping[str, float], max_tokens: int
) -> LabQuestion:
    scores: Mapping[str, float] = {}
    if mode in ADAPTIVE:
        selection = bench.select(task.prompt, ADAPTIVE[mode])
        selected, scores = selection.selected, selection.scores
    elif mode in cutoffs:
        scores = bench.cosines(task.prompt)
        selected = above(scores, dict.fromkeys(scores, cutoffs[mode]))[:TOP_MATCHES]
    else:
        selected = [] if mode == ORDINARY else list(bench.entries)
    injection = compose([bench.entries[lesson_id] for lesson_id in selected], budget_of(mode))
    details = {
        "prompt": task.prompt,
        "group": task.group,
        "expect": task.expect,
        "allow": task.allow,
        "selected": selected,
        "left_out": injection.left_out,
        "scores": {
            lesson_id: round(scores[lesson_id], 4) for lesson_id in sorted(scores, key=lambda k: -scores[k])
        },
        "injected_characters": len(injection.text),
    }
    return LabQuestion(mode, task.id, placed(task.prompt, injection.text), max_tokens, task.checks, details)
