"""A training run from start to end: measure, start, reinforce, and measure again."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, Protocol

from filelock import FileLock, Timeout

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.notebook.experiment import GENERATED, NotebookExam
from morrow_tui.lab.notebook.games import Recipe, Round, earned, episode_rounds, read_recipe, rounds
from morrow_tui.lab.notebook.scoring import COPY, PRACTICE, SCRIBE, reward_curve
from morrow_tui.lab.notebook.scribes import copy_everything, distilled, request, within
from morrow_tui.lab.notebook.worlds import BUILT_IN, Episode, read_world
from morrow_tui.lab.record import LabRecord, Run, RunPlan, Slot, Trial
from morrow_tui.models.chat import ChatModel, Message

_NOTE = "scribe.json"
_FIXED = ("model", "worlds", "seed", "budget")
UNTRAINED, SUPERVISED = "untrained", "supervised start"
_GENERATED_EPISODES = 4
Judge = Callable[[int, int, Sequence[str]], list[float]]
"""From the step, the number of its prompt and the replies, to their rewards."""


@dataclass(frozen=True)
class Tuning:
    """Chosen for small models on a processor, and not fitted. `morrow eval train` measures them."""

    lora_rank: int = 16
    supervised_steps: int = 100
    supervised_batch: int = 2
    supervised_rate: float = 1e-3
    group: int = 4
    """The notebooks that one step of reinforcement samples for one chat, and compares."""
    reinforcement_rate: float = 5e-5
    temperature: float = 0.8
    checkpoint_every: int = 10
    needs_start_below: float = 0.3
    """A model with less lift than this seldom samples a notebook that is worth reinforcing."""
    refuse_above: float = 0.9


TUNING = Tuning()


@dataclass(frozen=True)
class Course:
    model: str
    worlds: tuple[str, ...]
    steps: int
    folder: Path
    seed: int = 0
    budget: int = 350
    supervised_steps: int | None = None
    """Without a number, the untrained model's lift decides."""


def read_note(folder: Path) -> dict[str, Any]:
    """What was trained in a folder. Empty if nothing was."""
    if not (folder / _NOTE).is_file():
        return {}
    note = read_json(folder / _NOTE)
    if not isinstance(note, dict) or not note.keys() >= {*_FIXED, "run", "started", "supervised_steps"}:
        raise InputError(f"{folder / _NOTE} is damaged. Train into another folder.")
    return note


def note_to_resume(course: Course) -> dict[str, Any]:
    """Refuses a folder that holds anything but this course."""
    folder = course.folder
    note, wanted = read_note(folder), json.loads(json.dumps(_fields(course)))
    if not note and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and holds no training. Give another --out.")
    for key in (*_FIXED, "supervised_steps") if note else ():
        if None not in (note[key], wanted[key]) and note[key] != wanted[key]:
            raise InputError(f"{folder} was trained with {key} {note[key]}. Give the same, or another --out.")
    return note


def write_note(course: Course, run: int, started: float) -> None:
    write_private(
        course.folder / _NOTE, json.dumps(_fields(course) | {"run": run, "started": started}, indent=1)
    )


def _fields(course: Course) -> dict[str, Any]:
    return {key: value for key, value in asdict(course).items() if key != "folder"}


class Learner(Protocol):
    """A model with an adapter. Both ways of learning resume from their checkpoints."""

    def write(self, prompts: Sequence[list[Message]]) -> list[str]: ...

    def imitate(self, examples: Sequence[tuple[list[Message], str]]) -> None: ...

    def reinforce(self, prompts: Sequence[list[Message]], judge: Judge) -> None:
        """One step for each prompt. The last checkpoint becomes the folder's adapter."""


@dataclass(frozen=True)
class Examiners:
    tests: Sequence[str] = BUILT_IN
    reader: ChatModel | None = None
    """The second grader."""
    baseline: ChatModel | None = None
    """Distils facts for Morrow's own Scribe, which is then measured too."""


def train_scribe(
    record: LabRecord,
    course: Course,
    open_learner: Callable[[Course, Progress], Learner],
    examiners: Examiners,
    settings: Settings,
    progress: Progress = no_progress,
) -> Run:
    """The same call resumes, and one with more steps goes on."""
    recipes = [read_recipe(world) for world in course.worlds]
    worlds = {Path(name).stem: read_world(name).episodes for name in examiners.tests}
    worlds[GENERATED] = [
        episode_rounds(recipes[at % len(recipes)], f"test-{course.seed}-{at}", course.budget)[-1].so_far
        for at in range(_GENERATED_EPISODES)
    ]
    note = note_to_resume(course)
    if course.supervised_steps is None:
        course = replace(course, supervised_steps=note.get("supervised_steps"))
    named = [model for model in (examiners.reader, examiners.baseline) if model]
    plan = RunPlan(
        "training",
        "+".join(Path(world).stem for world in course.worlds),
        {name: [episode.model_dump() for episode in episodes] for name, episodes in worlds.items()},
        {"seed": course.seed, "budget": course.budget, "steps": course.steps, **asdict(TUNING)},
        {course.model: course.model} | {model.name: model.identity() for model in named},
        1,
    )
    learner = open_learner(course, progress)
    resumed = [
        run for run in record.runs() if [run.id, run.started] == [note.get("run"), note.get("started")]
    ]
    run = resumed[0] if resumed else record.begin(plan, fresh=True)
    write_note(course, run.id, run.started)
    try:
        with FileLock(course.folder / ".lock", timeout=0):
            exam = NotebookExam(record, run.id, worlds)
            _Session(run, plan, course, recipes, learner, exam, progress).follow(examiners, settings)
    except Timeout:
        raise InputError(f"Another command is training into {course.folder}.") from None
    return record.run(run.id)


@dataclass
class _Session:
    run: Run
    plan: RunPlan
    course: Course
    recipes: Sequence[Recipe]
    learner: Learner
    exam: NotebookExam
    progress: Progress

    def follow(self, examiners: Examiners, settings: Settings) -> None:
        exam, budget = self.exam, self.course.budget
        self._plan([COPY, UNTRAINED], examiners.reader)
        exam.sit_empty()
        exam.sit(COPY, lambda episodes: [copy_everything(episode, budget) for episode in episodes])
        exam.sit(UNTRAINED, partial(self._keep, UNTRAINED))
        supervised_steps = self._supervised_steps(exam.lift(GENERATED, UNTRAINED))
        final = f"reinforced, step {self.course.steps}" if self.course.steps else ""
        stages = [UNTRAINED, *filter(None, [SUPERVISED if supervised_steps else "", final])]
        modes = [COPY, *stages, *([SCRIBE] if examiners.baseline else [])]
        self._plan(modes, examiners.reader)
        if supervised_steps:
            shown = self._rounds(SUPERVISED, supervised_steps * TUNING.supervised_batch)
            self.learner.imitate([(request(r.before, r.chat, budget), r.after) for r in shown])
            exam.sit(SUPERVISED, partial(self._keep, SUPERVISED))
        played = self._rounds(PRACTICE, self.course.steps)
        self.learner.reinforce(
            [request(r.before, r.chat, budget) for r in played], partial(self._judge, played)
        )
        exam.sit(stages[-1], partial(self._keep, stages[-1]))
        self._summarise(exam.verdicts(stages[-1]))
        if model := examiners.baseline:
            self.progress("Keeping notebooks with Morrow's own Scribe", 0, 0)
            for world, episodes in exam.worlds.items():
                for episode in episodes:  # One by one, so that a stop loses little.
                    one = replace(exam, worlds={world: [episode]})
                    one.sit(SCRIBE, lambda due: [distilled(due[0], model, settings, budget, None)])
        if examiners.reader:
            exam.read_again(examiners.reader, modes, self.progress)

    def _plan(self, modes: Sequence[str], reader: ChatModel | None) -> None:
        planned = self.exam.slots(modes, reader) + self.course.steps * TUNING.group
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
            steps = TUNING.supervised_steps if untrained < TUNING.needs_start_below else 0
        write_note(replace(self.course, supervised_steps=steps), self.run.id, self.run.started)
        return steps

    def _rounds(self, purpose: str, wanted: int) -> list[Round]:
        """Shuffled in blocks, so that asking for more never changes the earlier ones."""
        seed = f"{purpose}-{self.course.seed}"
        source, dice, found = rounds(self.recipes, seed, self.course.budget), Random(seed), list[Round]()
        while len(found) < wanted:
            block = list(islice(source, 8 * len(self.recipes)))
            found += dice.sample(block, len(block))
        return found[:wanted]

    def _keep(self, stage: str, episodes: Sequence[Episode]) -> list[list[str]]:
        kept, budget = [[""] for _ in episodes], self.course.budget
        longest = max(len(episode.chats) for episode in episodes)
        for chat in range(longest):
            self.progress(f"Measuring: {stage}", chat, longest)
            due = [(own, e.chats[chat]) for own, e in zip(kept, episodes, strict=True) if chat < len(e.chats)]
            replies = self.learner.write([request(own[-1], said, budget) for own, said in due])
            for (own, _), reply in zip(due, replies, strict=True):
                own.append(within(reply, budget))
        return [own[1:] for own in kept]

    def _judge(self, played: Sequence[Round], step: int, number: int, replies: Sequence[str]) -> list[float]:
        this, budget, trials = played[number], self.course.budget, []
        for at, reply in enumerate(replies):
            notebook = within(reply, budget)
            details = {"step": step, **asdict(earned(notebook, this.so_far))}
            slot = Slot(self.course.model, PRACTICE, f"step {step}", at)
            trials.append(Trial(slot, request(this.before, this.chat, budget), notebook, details=details))
        self.exam.record.save(self.run.id, *trials)
        return [trial.details["reward"] for trial in trials]

    def _summarise(self, verdicts: dict[str, str]) -> None:
        curve = reward_curve(self.exam.record.trials(self.run.id))
        summary = {"folder": str(self.course.folder), "reward": [stretch.reward for stretch in curve]}
        self.exam.record.summarise(self.run.id, summary | verdicts)
