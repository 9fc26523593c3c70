"""The notebook experiment: ways of keeping a notebook, measured on episodes that are never trained on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.grading import ANSWER, grade_answer
from morrow_tui.lab.notebook.scribes import copy_everything, distilled, rewritten
from morrow_tui.lab.notebook.worlds import (
    COPY,
    LOOK_UP,
    READING,
    SCRIBE,
    Episode,
    inspected,
    inspections,
    look_up,
    notebook_slot,
    questions_about,
    read_world,
    verdict,
)
from morrow_tui.lab.questions import ORDINARY, LabQuestion, ask_all
from morrow_tui.lab.record import LabRecord, Run, RunPlan, Slot, Trial
from morrow_tui.models.chat import ChatModel, Message, Reply

GENERATED = "generated"
"""New episodes from the worlds of the training."""
Keeper = Callable[[Sequence[Episode]], Sequence[Sequence[str]]]
"""Gives each episode's notebook after each of its chats."""


@dataclass(frozen=True)
class Experiment:
    world: str
    scribe: ChatModel
    reader: ChatModel
    budget: int
    rewrites: bool = False
    """The Scribe writes the notebook itself. Otherwise it distils facts, from which Morrow chooses."""

    def keep(self, episode: Episode, settings: Settings) -> list[str]:
        if self.rewrites:
            return list(rewritten(self.scribe, episode.chats, self.budget))
        return distilled(episode, self.scribe, settings, self.budget)


def run_notebook(
    record: LabRecord,
    experiment: Experiment,
    settings: Settings,
    *,
    fresh: bool = False,
    progress: Progress = no_progress,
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
                    copy_everything(episode, budget) if mode == COPY else experiment.keep(episode, settings)
                )
                found = inspected(episode, slot, kept)
                record.save(run.id, *found)
                done[slot] = found[0]
            questions += questions_about(episode, mode, done[slot].answer)
    ask_all(record, run.id, [reader], questions, progress=progress)
    record.summarise(run.id, _summary(record.trials(run.id), episodes, budget))
    return record.run(run.id)


def _summary(trials: Sequence[Trial], episodes: Sequence[Episode], budget: int) -> dict[str, str]:
    summary = {"budget": f"{budget} characters"} | {mode: verdict(trials, mode) for mode in (SCRIBE, COPY)}
    if any(episode.size <= budget for episode in episodes):
        summary["warning"] = "a whole episode fits the budget, so copying needs no choice"
    return summary


@dataclass(frozen=True)
class NotebookExam:
    record: LabRecord
    run_id: int
    worlds: Mapping[str, Sequence[Episode]]

    def sit(self, mode: str, keep: Keeper) -> None:
        """Has the look-up Reader answer from the notebooks. What the record holds is not done again."""
        done = self.record.answered(self.run_id)
        due = [
            (slot, episode)
            for world, episodes in self.worlds.items()
            for episode in episodes
            if (slot := notebook_slot(_label(world), mode, episode)) not in done
        ]
        for (slot, episode), kept in zip(due, keep([e for _, e in due]) if due else (), strict=True):
            answers = _looked_up(slot, episode, kept[-1])
            self.record.save(self.run_id, *inspected(episode, slot, kept), *answers)

    def sit_empty(self) -> None:
        for world, episodes in self.worlds.items():
            slot = Slot(_label(world), ORDINARY, "")
            self.record.save(self.run_id, *(t for e in episodes for t in _looked_up(slot, e, "")))

    def read_again(self, reader: ChatModel, modes: Sequence[str], progress: Progress) -> None:
        """A language model answers from the same notebooks, in the written worlds."""
        done = self.record.answered(self.run_id)
        for world, episodes in self.written():
            asked = [q for episode in episodes for q in questions_about(episode, ORDINARY, "")]
            for mode in modes:
                for episode in episodes:
                    notebook = done[notebook_slot(_label(world), mode, episode)].answer
                    asked += questions_about(episode, mode, notebook)
            ask_all(self.record, self.run_id, [_InWorld(world, reader)], asked, progress=progress)

    def slots(self, modes: Sequence[str], reader: ChatModel | None) -> int:
        """How many trials the exam has. Language models keep and read notebooks in the written worlds only."""
        total = 0
        for world, episodes in self.worlds.items():
            kept = [mode for mode in modes if world != GENERATED or mode != SCRIBE]
            readers = 2 if reader and world != GENERATED else 1
            total += len(kept) * sum(map(inspections, episodes))
            total += readers * (len(kept) + 1) * sum(len(episode.questions) for episode in episodes)
        return total

    def lift(self, world: str, mode: str) -> float:
        """By the look-up Reader, who answers nothing from an empty notebook."""
        own = [trial for trial in self._trials(world) if trial.slot.mode == mode]
        return fmean(trial.grades[ANSWER].passed for trial in own if ANSWER in trial.grades)

    def verdicts(self, mode: str) -> dict[str, str]:
        return {f"{world}, {mode}": verdict(self._trials(world), mode) for world in self.worlds}

    def _trials(self, world: str) -> list[Trial]:
        return [trial for trial in self.record.trials(self.run_id) if trial.slot.model == _label(world)]

    def written(self) -> list[tuple[str, Sequence[Episode]]]:
        return [(world, episodes) for world, episodes in self.worlds.items() if world != GENERATED]


class _InWorld:
    """A Reader under a name that keeps one world's figures apart from another's."""

    def __init__(self, world: str, reader: ChatModel) -> None:
        self.name, self.hosted, self._reader = _label(world, reader.name), reader.hosted, reader

    def identity(self) -> str:
        return self._reader.identity()

    def complete(self, messages: Sequence[Message], **options: Any) -> Reply:
        return self._reader.complete(messages, **options)


def _label(world: str, reader: str = LOOK_UP) -> str:
    return f"{world}, read by {reader}"


def _looked_up(slot: Slot, episode: Episode, notebook: str) -> list[Trial]:
    trials = []
    for question in questions_about(episode, slot.mode, notebook):
        answer = look_up(notebook, question.details["prompt"])
        grades = {ANSWER: grade_answer(question.checks, answer)}
        details = {**question.details, "checks": question.checks}
        trials.append(Trial(slot._replace(task=question.task), answer=answer, grades=grades, details=details))
    return trials
