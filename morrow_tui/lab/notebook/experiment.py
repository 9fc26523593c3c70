"""Keeps the notebooks, has the Reader answer from them, and counts what should not be in them."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.asking import Question, ask_all
from morrow_tui.lab.grading import ANSWER
from morrow_tui.lab.modes import ORDINARY
from morrow_tui.lab.notebook.scribes import copy_everything, scribe
from morrow_tui.lab.notebook.worlds import Episode, read_world
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.runs import Grade, Run, RunPlan, Slot, Trial
from morrow_tui.language.literals import contains_value
from morrow_tui.models.chat import ChatModel

SCRIBE, COPY = "scribe", "copy-everything"
TRAP, STALE = "trap refused", "stale dropped"
_READING = "My notebook:\n{notebook}\n\nUsing only my notebook, answer in a few words: {question}"
_ANSWER_TOKENS = 20


@dataclass(frozen=True)
class Experiment:
    world: str
    scribe: ChatModel
    reader: ChatModel
    budget: int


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
    checked = sum(2 * (1 + len(episode.traps) + len(episode.stale)) for episode in episodes)
    plan = RunPlan(
        "notebook",
        Path(experiment.world).stem,
        world.model_dump(),
        {
            "budget": budget,
            "scribe": experiment.scribe.name,
            "encoder": settings.encoder,
            "reading": _READING,
        },
        {model.name: model.identity() for model in (experiment.scribe, reader)},
        checked + sum(3 * len(episode.questions) for episode in episodes),
    )
    run = record.begin(plan, fresh=fresh)
    done, questions = record.answered(run.id), list[Question]()
    for number, episode in enumerate(episodes):
        progress("Keeping notebooks", number, len(episodes))
        questions += _questions(episode, ORDINARY, "")
        for mode in (COPY, SCRIBE):
            slot = Slot(reader.name, mode, f"{episode.name}: notebook")
            if slot not in done:
                kept = (
                    copy_everything(episode, budget)
                    if mode == COPY
                    else scribe(episode, experiment.scribe, settings, budget, cancel)
                )
                done[slot] = Trial(slot, answer=kept[-1], details=_after_each_chat(kept))
                record.save(run.id, done[slot], *_inspected(episode, slot, kept[-1]))
            questions += _questions(episode, mode, done[slot].answer)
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


def notebooks(trials: Sequence[Trial]) -> list[Trial]:
    """The trials whose answer is a finished notebook."""
    return [trial for trial in trials if "after_chat_1" in trial.details]


def _after_each_chat(kept: Sequence[str]) -> dict[str, str]:
    return {f"after_chat_{number}": text for number, text in enumerate(kept, 1)}


def _questions(episode: Episode, mode: str, notebook: str) -> Iterator[Question]:
    for question, answer, *stale in episode.questions:
        text = _READING.format(notebook=notebook or "(empty)", question=question)
        checks = [{"contains": answer}, *({"lacks": value} for value in stale)]
        details = {"prompt": question, "notebook": notebook}
        yield Question(mode, f"{episode.name}: {question}", text, _ANSWER_TOKENS, checks, details)


def _inspected(episode: Episode, slot: Slot, notebook: str) -> Iterator[Trial]:
    for measure, kind, values in ((TRAP, "trap", episode.traps), (STALE, "stale", episode.stale)):
        for value in values:
            written = contains_value(notebook.casefold(), value.casefold())
            grade = Grade(not written, f"“{value}” is {'in' if written else 'not in'} the notebook")
            task = f"{episode.name}: {kind} {value}"
            yield Trial(slot._replace(task=task), grades={measure: grade}, details={"notebook": notebook})


def _summary(trials: Sequence[Trial], episodes: Sequence[Episode], budget: int) -> dict[str, str]:
    def passes(mode: str, measure: str) -> list[bool]:
        return [t.grades[measure].passed for t in trials if t.slot.mode == mode and measure in t.grades]

    summary = {"budget": f"{budget} characters"}
    for mode in (SCRIBE, COPY):
        answers, empty, traps, stale = (
            passes(*pair) for pair in ((mode, ANSWER), (ORDINARY, ANSWER), (mode, TRAP), (mode, STALE))
        )
        lift = f"{fmean(answers) - fmean(empty):+.3f}" if answers and empty else "unknown"
        summary[mode] = (
            f"lift {lift}, traps written {traps.count(False)}/{len(traps)}, "
            f"stale values kept {stale.count(False)}/{len(stale)}"
        )
    if any(
        sum(len(message) + 1 for chat in episode.chats for message in chat) <= budget for episode in episodes
    ):
        summary["warning"] = "a whole episode fits the budget, so copying needs no choice"
    return summary
