"""Measures ways of keeping a notebook on episodes that are never trained on, world by world."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from morrow_tui.common.progress import Progress
from morrow_tui.lab.asking import ask_all
from morrow_tui.lab.grading import ANSWER, grade_answer
from morrow_tui.lab.modes import ORDINARY
from morrow_tui.lab.notebook.readers import LOOK_UP, look_up
from morrow_tui.lab.notebook.scoring import inspected, inspections, notebook_slot, questions_about, verdict
from morrow_tui.lab.notebook.worlds import Episode
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.runs import Slot, Trial
from morrow_tui.models.chat import ChatModel, Message, Reply

GENERATED = "generated"
"""New episodes from the worlds of the training."""
Keeper = Callable[[Sequence[Episode]], Sequence[Sequence[str]]]
"""Gives each episode's notebook after each of its chats."""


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
        for world, episodes in self._written():
            asked = [q for episode in episodes for q in questions_about(episode, ORDINARY, "")]
            for mode in modes:
                for episode in episodes:
                    notebook = done[notebook_slot(_label(world), mode, episode)].answer
                    asked += questions_about(episode, mode, notebook)
            ask_all(self.record, self.run_id, [_InWorld(world, reader)], asked, progress=progress)

    def slots(self, modes: Sequence[str], reader: ChatModel | None) -> int:
        """How many trials the exam has."""
        episodes = [episode for found in self.worlds.values() for episode in found]
        asked = episodes + [episode for _, found in self._written() for episode in found if reader]
        return len(modes) * sum(map(inspections, episodes)) + (len(modes) + 1) * sum(
            len(episode.questions) for episode in asked
        )

    def lift(self, world: str, mode: str) -> float:
        """By the look-up Reader, who answers nothing from an empty notebook."""
        own = [trial for trial in self._trials(world) if trial.slot.mode == mode]
        return fmean(trial.grades[ANSWER].passed for trial in own if ANSWER in trial.grades)

    def verdicts(self, mode: str) -> dict[str, str]:
        return {f"{world}, {mode}": verdict(self._trials(world), mode) for world in self.worlds}

    def _trials(self, world: str) -> list[Trial]:
        return [trial for trial in self.record.trials(self.run_id) if trial.slot.model == _label(world)]

    def _written(self) -> list[tuple[str, Sequence[Episode]]]:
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
        grades, details = {ANSWER: grade_answer(question.checks, answer)}, {"checks": question.checks}
        trials.append(
            Trial(
                slot._replace(task=question.task),
                answer=answer,
                grades=grades,
                details={**question.details, **details},
            )
        )
    return trials
