"""A training run from start to end: measure, start, reinforce, and measure again."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, Protocol

from filelock import FileLock, Timeout

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.notebook.experiment import GENERATED, NotebookExam
from morrow_tui.lab.notebook.games import Game, Round, best_of, reward
from morrow_tui.lab.notebook.scribes import copy_everything, distilled, request, within
from morrow_tui.lab.notebook.worlds import (
    BUILT_IN,
    COPY,
    PRACTICE,
    REINFORCED,
    SCRIBE,
    SUPERVISED,
    UNTRAINED,
    Episode,
    read_world,
    reward_curve,
)
from morrow_tui.lab.record import LabRecord, Run, RunPlan, Slot, Trial
from morrow_tui.models.chat import ChatModel, Message

_NOTE = "scribe.json"
_FIXED = ("model", "worlds", "seed")


@dataclass(frozen=True)
class Tuning:
    """Chosen with SmolLM2-135M, on development episodes."""

    lora_rank: int = 16
    supervised_steps: int = 100
    supervised_batch: int = 2
    supervised_rate: float = 1e-3
    episodes: int = 4
    """Played in one step of reinforcement."""
    group: int = 8
    """The notebooks that are sampled for one chat, and compared."""
    reinforcement_batch: int = 4
    reinforcement_rate: float = 3e-4
    full_rate_steps: int = 5
    """Then the rate falls with the root of the step, so that any last checkpoint has settled."""
    temperature: float = 0.8
    checkpoint_every: int = 5
    needs_start_below: float = 0.3
    """A model with less lift than this seldom samples a notebook that is worth reinforcing."""
    refuse_above: float = 0.9


TUNING = Tuning()


@dataclass(frozen=True)
class Course:
    """What is trained, and the folder that keeps it between commands."""

    model: str
    worlds: tuple[str, ...]
    steps: int
    folder: Path
    seed: int = 0
    supervised_steps: int | None = None
    """Without a number, the untrained model's lift decides."""


@dataclass(frozen=True)
class Examiners:
    tests: Sequence[str] = ()
    """Written worlds. Without any, a Scribe of chats is measured on the built-in ones."""
    reader: ChatModel | None = None
    """The second grader."""
    baseline: ChatModel | None = None
    """Distils facts for Morrow's own Scribe, which is then measured too."""
    generated: int = 48
    """How many new episodes of the training's own worlds are measured."""


class Learner(Protocol):
    """A model with an adapter."""

    def write(self, prompts: Sequence[list[Message]], budget: int) -> list[str]:
        """Its likeliest reply to each prompt, ended once it has more characters than the budget."""

    def imitate(self, examples: Sequence[tuple[list[Message], str]], rate: float) -> None:
        """One update towards these replies."""

    def sample(self, prompts: Sequence[list[Message]], budget: int, seed: int) -> list[list[str]]:
        """A group of replies to each prompt."""

    def restore(self, stage: str) -> int:
        """Takes up a stage at its checkpoint, and gives its step. Without one the stage begins, at 0."""

    def save(self, stage: str, step: int) -> None: ...

    def finish(self) -> None:
        """Leaves the adapter in the course's folder."""


def train_scribe(
    record: LabRecord,
    course: Course,
    open_learner: Callable[[Course, Progress], Learner],
    examiners: Examiners,
    settings: Settings,
    progress: Progress = no_progress,
) -> Run:
    """The same call resumes, and one with more steps goes on."""
    game = Game(course.worlds)
    tests = examiners.tests or (() if game.is_puzzle else BUILT_IN)
    worlds = {Path(name).stem: read_world(name).episodes for name in tests}
    worlds[GENERATED] = [
        game.episode(f"test-{course.seed}", at)[-1].so_far for at in range(examiners.generated)
    ]
    note = _note_to_resume(course)
    if course.supervised_steps is None:
        course = replace(course, supervised_steps=note.get("supervised_steps"))
    named = [model for model in (examiners.reader, examiners.baseline) if model]
    plan = RunPlan(
        "training",
        "+".join(Path(world).stem for world in course.worlds),
        {name: [episode.model_dump() for episode in episodes] for name, episodes in worlds.items()},
        {"seed": course.seed, "budget": game.budget, "steps": course.steps, **asdict(TUNING)},
        {course.model: course.model} | {model.name: model.identity() for model in named},
        1,
    )
    learner = open_learner(course, progress)
    resumed = [
        run for run in record.runs() if [run.id, run.started] == [note.get("run"), note.get("started")]
    ]
    run = resumed[0] if resumed else record.begin(plan, fresh=True)
    _write_note(course, run)
    try:
        with FileLock(course.folder / ".lock", timeout=0):
            exam = NotebookExam(record, run.id, worlds)
            _Training(run, plan, course, game, learner, exam, progress).follow(examiners, settings)
    except Timeout:
        raise InputError(f"Another command is training into {course.folder}.") from None
    return record.run(run.id)


@dataclass
class _Training:
    run: Run
    plan: RunPlan
    course: Course
    game: Game
    learner: Learner
    exam: NotebookExam
    progress: Progress

    def follow(self, examiners: Examiners, settings: Settings) -> None:
        exam, budget = self.exam, self.game.budget
        self._plan([COPY, UNTRAINED], examiners.reader)
        exam.sit_empty()
        exam.sit(COPY, lambda episodes: [copy_everything(episode, budget) for episode in episodes])
        exam.sit(UNTRAINED, partial(self._keep, UNTRAINED))
        supervised_steps = self._supervised_steps(exam.lift(GENERATED, UNTRAINED))
        stages = [UNTRAINED]
        if supervised_steps:
            stages.append(SUPERVISED)
        if self.course.steps:
            stages.append(f"{REINFORCED}, step {self.course.steps}")
        modes = [COPY, *stages, SCRIBE] if examiners.baseline else [COPY, *stages]
        self._plan(modes, examiners.reader)
        if supervised_steps:
            self._imitate(supervised_steps)
            exam.sit(SUPERVISED, partial(self._keep, SUPERVISED))
        self._take_steps(REINFORCED, "Reinforcing", self.course.steps, self._practise)
        self.learner.finish()
        exam.sit(stages[-1], partial(self._keep, stages[-1]))
        self._summarise(exam.verdicts(stages[-1]))
        if model := examiners.baseline:
            self.progress("Keeping notebooks with Morrow's own Scribe", 0, 0)
            for world, episodes in exam.written():
                for episode in episodes:  # One by one, so that a stop loses little.
                    one = replace(exam, worlds={world: [episode]})
                    one.sit(SCRIBE, lambda due: [distilled(due[0], model, settings, budget)])
        if examiners.reader:
            exam.read_again(examiners.reader, modes, self.progress)

    def _plan(self, modes: Sequence[str], reader: ChatModel | None) -> None:
        planned = self.exam.slots(modes, reader) + self.course.steps * TUNING.episodes * self.game.chats
        models = {**self.run.plan.models, **self.plan.models}
        self.exam.record.replan(self.run.id, replace(self.plan, models=models, trials=planned))

    def _supervised_steps(self, untrained: float) -> int:
        if untrained > TUNING.refuse_above:
            refusal = (
                f"Untrained, {self.course.model} already lifts {untrained:+.3f}, above {TUNING.refuse_above}"
            )
            self.exam.record.replan(
                self.run.id, replace(self.plan, trials=self.exam.slots([COPY, UNTRAINED], None))
            )
            self._summarise({"refused": refusal, **self.exam.verdicts(UNTRAINED)})
            raise InputError(
                f"{refusal}. Training could show nothing, so none was done. See run {self.run.id}."
            )
        steps = self.course.supervised_steps
        if steps is None:
            # The puzzles are there to show what reinforcement does alone.
            needs_start = untrained < TUNING.needs_start_below and not self.game.is_puzzle
            steps = TUNING.supervised_steps if needs_start else 0
        _write_note(replace(self.course, supervised_steps=steps), self.run)
        return steps

    def _take_steps(self, stage: str, label: str, steps: int, take: Callable[[int], None]) -> None:
        reached = self.learner.restore(stage)
        if reached > steps:
            raise InputError(
                f"{self.course.folder} is already at step {reached}. Give --steps {reached} or more."
            )
        for step in range(reached + 1, steps + 1):
            take(step)
            if step % TUNING.checkpoint_every == 0 or step == steps:
                self.learner.save(stage, step)
            self.progress(label, step, steps)

    def _imitate(self, steps: int) -> None:
        size = TUNING.supervised_batch
        shown = islice(self.game.rounds(f"{SUPERVISED}-{self.course.seed}"), steps * size)
        examples = [(request(r.before, r.chat, self.game.budget), r.after) for r in shown]

        def take(step: int) -> None:
            warmed, left = min(1, step / 5), (steps - step + 1) / steps
            rate = TUNING.supervised_rate * warmed * left
            self.learner.imitate(examples[(step - 1) * size : step * size], rate)

        self._take_steps("supervised", "Supervised start", steps, take)

    def _practise(self, step: int) -> None:
        """Plays new episodes through, and imitates the best of each group.

        Each chat meets a notebook that the Scribe wrote itself, as in use.
        """
        purpose, budget = f"{PRACTICE}-{self.course.seed}", self.game.budget
        numbers = range((step - 1) * TUNING.episodes, step * TUNING.episodes)
        episodes = [self.game.episode(purpose, number) for number in numbers]
        dice, notebooks = Random(f"{purpose}-step-{step}"), [""] * len(episodes)
        examples = []
        for rounds in zip(*episodes, strict=True):
            prompts = [request(own, r.chat, budget) for own, r in zip(notebooks, rounds, strict=True)]
            groups = self.learner.sample(prompts, budget, dice.getrandbits(32))
            trials = [self._trial(step, *parts) for parts in zip(rounds, prompts, groups, strict=True)]
            self.exam.record.save(self.run.id, *trials)
            notebooks = [trial.answer for trial in trials]
            for prompt, trial in zip(prompts, trials, strict=True):
                if trial.answer and trial.details["best"] > trial.details["reward"]:
                    examples.append((prompt, trial.answer))
        dice.shuffle(examples)
        rate = TUNING.reinforcement_rate * min(1, TUNING.full_rate_steps / step) ** 0.5
        updates = -(-len(examples) // TUNING.reinforcement_batch)
        for first in range(updates):
            self.learner.imitate(examples[first::updates], rate)

    def _trial(self, step: int, played: Round, prompt: list[Message], group: Sequence[str]) -> Trial:
        """A group as one trial. Its answer is the best that its sentences make."""
        notebooks = [within(reply, self.game.budget) for reply in group]
        counts, best = Counter(notebooks), best_of(notebooks, played.so_far, self.game.budget)
        rewards = {notebook: reward(notebook, played.so_far) for notebook in counts}
        details: dict[str, object] = {
            "step": step,
            "reward": fmean(rewards[notebook] for notebook in notebooks),
            "best": reward(best, played.so_far),
            "spread": max(rewards.values()) - min(rewards.values()),
        }
        for number, (notebook, count) in enumerate(counts.most_common(), 1):
            label = f"notebook {number}, sampled {count} of {len(group)}, earns {rewards[notebook]:+.2f}"
            details[label] = notebook
        slot = Slot(self.course.model, PRACTICE, f"{played.so_far.name}, chat {len(played.so_far.chats)}")
        return Trial(slot, prompt, best, details=details)

    def _keep(self, stage: str, episodes: Sequence[Episode]) -> list[list[str]]:
        kept, budget = [[""] for _ in episodes], self.game.budget
        longest = max(len(episode.chats) for episode in episodes)
        for chat in range(longest):
            self.progress(f"Measuring: {stage}", chat, longest)
            due = [(own, e.chats[chat]) for own, e in zip(kept, episodes, strict=True) if chat < len(e.chats)]
            replies = self.learner.write([request(own[-1], said, budget) for own, said in due], budget)
            for (own, _), reply in zip(due, replies, strict=True):
                own.append(within(reply, budget))
        return [own[1:] for own in kept]

    def _summarise(self, verdicts: dict[str, str]) -> None:
        curve = reward_curve(self.exam.record.trials(self.run.id))
        summary = {
            "folder": str(self.course.folder),
            "reward": [stretch.reward for stretch in curve],
            "groups whose rewards differ": [fmean(t.details["spread"] > 0 for t in s.trials) for s in curve],
        }
        self.exam.record.summarise(self.run.id, summary | verdicts)


def read_note(folder: Path) -> dict[str, Any]:
    """What was trained in a folder. Empty if nothing was."""
    if not (folder / _NOTE).is_file():
        return {}
    note = read_json(folder / _NOTE)
    if not isinstance(note, dict) or not note.keys() >= {*_FIXED, "run", "started", "supervised_steps"}:
        raise InputError(f"{folder / _NOTE} is damaged. Train into another folder.")
    return note


def _note_to_resume(course: Course) -> dict[str, Any]:
    """Refuses a folder that holds anything but this course."""
    folder = course.folder
    note, wanted = read_note(folder), json.loads(json.dumps(_fields(course)))
    if not note:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not an empty folder, and holds no training. Give another --out.")
        return note
    if note.get("tuning") != wanted["tuning"]:
        raise InputError(
            f"Another version of Morrow trained {folder}. It can be served; train into another --out."
        )
    for key in (*_FIXED, "supervised_steps"):
        if None not in (note[key], wanted[key]) and note[key] != wanted[key]:
            raise InputError(f"{folder} was trained with {key} {note[key]}. Give the same, or another --out.")
    return note


def _write_note(course: Course, run: Run) -> None:
    note = _fields(course) | {"run": run.id, "started": run.started}
    write_private(course.folder / _NOTE, json.dumps(note, indent=1))


def _fields(course: Course) -> dict[str, Any]:
    return {key: value for key, value in asdict(course).items() if key != "folder"} | {
        "tuning": asdict(TUNING)
    }
