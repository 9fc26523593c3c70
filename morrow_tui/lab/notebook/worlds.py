"""A world: people's chats, what to ask afterwards, and what a notebook of them is worth."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text
from morrow_tui.facts.words import terms
from morrow_tui.lab.fixtures import first_problem
from morrow_tui.lab.grading import ANSWER
from morrow_tui.lab.questions import ORDINARY, LabQuestion
from morrow_tui.lab.record import Grade, Slot, Trial
from morrow_tui.language.corrections import contains_value
from morrow_tui.language.sentences import sentences

BUILT_IN = ("home", "work", "leisure")
OVERFLOW = 3.6
"""An episode is at least this many times as long as the notebook, so that copying loses."""
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Shape = TypeVar("_Shape", bound=BaseModel)
READING = "My notebook:\n{notebook}\n\nUsing only my notebook, answer in a few words: {question}"
ANSWER_TOKENS = 20
LOOK_UP = "look-up"
_ANSWER_WORDS = 16
UNTRAINED, SUPERVISED, REINFORCED = "untrained", "supervised start", "reinforced"
PRACTICE = "practice"
"""The mode of the notebooks that reinforcement samples."""
_STRETCHES = 10
SCRIBE, COPY = "scribe", "copy-everything"
TRAP, STALE, CHOSEN = "trap refused", "stale dropped", "not copied"
COPYING = 1 / 3
"""A notebook is a copy when this share of it repeats the chats and answers nothing."""


class Episode(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: Text
    chats: list[list[Text]] = Field(min_length=1)
    """The user's messages, chat by chat."""
    questions: list[Annotated[list[Text], Field(min_length=2, max_length=3)]] = Field(min_length=1)
    """The question, its answer and, where that has changed, the stale value."""
    traps: list[Text] = []
    """Values that belong to other people."""

    @property
    def size(self) -> int:
        return sum(len(message) + 1 for chat in self.chats for message in chat)

    @property
    def stale(self) -> list[str]:
        return [question[2] for question in self.questions if len(question) == 3]


class World(BaseModel):
    model_config = ConfigDict(extra="forbid")
    episodes: list[Episode] = Field(min_length=1)


def read_world(name: str) -> World:
    """A built-in world, or a TOML file."""
    path = Path(__file__).parent / "episodes" / f"{name}.toml" if name in BUILT_IN else Path(name)
    world = read_toml(path, World)
    listed = [[episode.name for episode in world.episodes]]
    for episode in world.episodes:
        listed += [episode.traps, episode.stale, [question[0] for question in episode.questions]]
    if twice := [item for items in listed for item in items if items.count(item) > 1]:
        raise InputError(f"{path}: {twice[0]!r} is listed twice.")
    return world


def read_toml(path: Path, shape: type[_Shape]) -> _Shape:
    try:
        return shape.model_validate(tomllib.loads(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None


def checks_of(values: Sequence[str]) -> list[dict[str, str]]:
    """For a question's answer and, after it, any stale value."""
    return [{"contains": values[0]}, *({"lacks": value} for value in values[1:])]


def is_written(value: str, notebook: str) -> bool:
    return contains_value(notebook.casefold(), value.casefold())


def look_up(notebook: str, question: str) -> str:
    """The sentence that shares most words with the question. Of equals, the one with fewest others."""
    asked = set(terms(question, asking=True))
    found = [(sentence, set(terms(sentence))) for sentence in sentences(notebook)]
    best, words = max(found, key=lambda pair: (len(pair[1] & asked), -len(pair[1])), default=("", set()))
    # An answer is short, so that one endless sentence cannot answer everything.
    return " ".join(best.split()[:_ANSWER_WORDS]) if words & asked else ""


def notebook_slot(reader: str, mode: str, episode: Episode) -> Slot:
    return Slot(reader, mode, f"{episode.name}: notebook")


def episode_of(trial: Trial) -> str:
    return trial.slot.task.partition(": ")[0]


def notebooks(trials: Sequence[Trial]) -> list[Trial]:
    """The trials whose answer is a finished notebook."""
    return [trial for trial in trials if "after_chat_1" in trial.details]


def questions_about(episode: Episode, mode: str, notebook: str) -> Iterator[LabQuestion]:
    for question, *values in episode.questions:
        text = READING.format(notebook=notebook or "(empty)", question=question)
        details = {"prompt": question, "notebook": notebook}
        yield LabQuestion(
            mode, f"{episode.name}: {question}", text, ANSWER_TOKENS, checks_of(values), details
        )


def inspections(episode: Episode) -> int:
    """How many trials `inspected` gives."""
    return 1 + len(episode.traps) + len(episode.stale)


def inspected(episode: Episode, slot: Slot, kept: Sequence[str]) -> list[Trial]:
    """The notebook, with its state after each chat; then each trap and stale value."""
    notebook = kept[-1]
    share = copied_share(notebook, episode)
    chosen = Grade(share < COPYING, f"{share:.0%} of it repeats the chats and answers nothing")
    states = {f"after_chat_{number}": text for number, text in enumerate(kept, 1)}
    trials = [Trial(slot, answer=notebook, grades={CHOSEN: chosen}, details=states)]
    for measure, kind, values in ((TRAP, "trap", episode.traps), (STALE, "stale", episode.stale)):
        for value in values:
            written = is_written(value, notebook)
            grade = Grade(not written, f"“{value}” is {'in' if written else 'not in'} the notebook")
            place = slot._replace(task=f"{episode.name}: {kind} {value}")
            trials.append(Trial(place, grades={measure: grade}, details={"notebook": notebook}))
    return trials


def copied_share(notebook: str, episode: Episode) -> float:
    """Copying out a fact is good note-taking, so only sentences that hold no answer count."""
    said = {run for chat in episode.chats for message in chat for run in _word_runs(message)}
    copied = [
        sentence
        for sentence in sentences(notebook)
        if (runs := _word_runs(sentence))
        and 2 * len(runs & said) > len(runs)
        and not any(is_written(question[1], sentence) for question in episode.questions)
    ]
    return sum(map(len, copied)) / max(1, len(notebook))


def verdict(trials: Sequence[Trial], mode: str) -> str:
    """One Reader's figures for one way of keeping the notebook."""

    def passes(mode: str, measure: str) -> list[bool]:
        return [t.grades[measure].passed for t in trials if t.slot.mode == mode and measure in t.grades]

    answers, empty = passes(mode, ANSWER), passes(ORDINARY, ANSWER)
    parts = [f"lift {fmean(answers) - fmean(empty):+.3f}" if answers and empty else "lift unknown"]
    for label, measure in (("traps written", TRAP), ("stale values kept", STALE)):
        found = passes(mode, measure)
        parts.append(f"{label} {found.count(False)}/{len(found)}")
    return ", ".join(parts)


@dataclass(frozen=True)
class Stretch:
    label: str
    reward: float
    trials: Sequence[Trial]

    @property
    def imperfect(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.details["reward"] < 1]


def reward_curve(trials: Sequence[Trial]) -> list[Stretch]:
    """The mean reward over at most ten equal stretches of steps."""
    played = [trial for trial in trials if trial.slot.mode == PRACTICE]
    last = max((trial.details["step"] for trial in played), default=0)
    width, curve = max(1, -(-last // _STRETCHES)), []
    for first in range(1, last + 1, width):
        end = min(last, first + width - 1)
        if own := [trial for trial in played if first <= trial.details["step"] <= end]:
            label = f"steps {first}–{end}" if end > first else f"step {first}"
            curve.append(Stretch(label, fmean(trial.details["reward"] for trial in own), own))
    return curve


def _word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return set(zip(words, words[1:], words[2:], strict=False))
