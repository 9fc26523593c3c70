"""Keeps the notebooks, has the Reader answer from them, and counts what should not be in them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.asking import LabQuestion, ask_all
from morrow_tui.lab.modes import ORDINARY
from morrow_tui.lab.notebook.readers import READING
from morrow_tui.lab.notebook.rewriting import rewritten
from morrow_tui.lab.notebook.scoring import (
    COPY,
    SCRIBE,
    inspected,
    inspections,
    notebook_slot,
    questions_about,
    verdict,
)
from morrow_tui.lab.notebook.scribes import copy_everything, distilled
from morrow_tui.lab.notebook.worlds import Episode, read_world
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.runs import Run, RunPlan, Trial
from morrow_tui.models.chat import ChatModel


@dataclass(frozen=True)
class Experiment:
    world: str
    scribe: ChatModel
    reader: ChatModel
    budget: int
    rewrites: bool = False
    """The Scribe writes the notebook itself. Otherwise it distils facts, from which Morrow chooses."""

    def keep(self, episode: Episode, settings: Settings, cancel: threading.Event | None) -> list[str]:
        if self.rewrites:
            return list(rewritten(self.scribe, episode.chats, self.budget, cancel))
        return distilled(episode, self.scribe, settings, self.budget, cancel)


def run_notebook(
    record: LabRecord,
    experiment: Experiment,
    settings: Settings,
    *,
    fresh: bool = False,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Run:
    """The same call resumes a run that was stopped."""
    world, reader, budget = read_world(experiment.world), experiment.reader, experiment.budget
    episodes = world.episodes
    checked = sum(2 * inspections(episode) for episode in episodes)
    plan = RunPlan(
        "notebook",
        Path(experiment.world).stem,
        world.model_dump(),
        {
            "budget": budget,
            "scribe": experiment.scribe.name,
            "encoder": settings.encoder,
            "reading": READING,
        }
        | ({"rewrites": True} if experiment.rewrites else {}),
        {model.name: model.identity() for model in (experiment.scribe, reader)},
        checked + sum(3 * len(episode.questions) for episode in episodes),
    )
    run = record.begin(plan, fresh=fresh)
    done, questions = record.answered(run.id), list[LabQuestion]()
    for number, episode in enumerate(episodes):
        progress("Keeping notebooks", number, len(episodes))
        questions += questions_about(episode, ORDINARY, "")
        for mode in (COPY, SCRIBE):
            slot = notebook_slot(reader.name, mode, episode)
            if slot not in done:
                kept = (
                    copy_everything(episode, budget)
                    if mode == COPY
                    else experiment.keep(episode, settings, cancel)
                )
                found = inspected(episode, slot, kept)
                record.save(run.id, *found)
                done[slot] = found[0]
            questions += questions_about(episode, mode, done[slot].answer)
    ask_all(
        record,
        run.id,
        [reader],
        questions,
        progress=progress,
        cancel=cancel,
    )
    record.summarise(run.id, _summary(record.trials(run.id), episodes, budget))
    return record.run(run.id)


def _summary(trials: Sequence[Trial], episodes: Sequence[Episode], budget: int) -> dict[str, str]:
    summary = {"budget": f"{budget} characters"} | {mode: verdict(trials, mode) for mode in (SCRIBE, COPY)}
    if any(episode.size <= budget for episode in episodes):
        summary["warning"] = "a whole episode fits the budget, so copying needs no choice"
    return summary
