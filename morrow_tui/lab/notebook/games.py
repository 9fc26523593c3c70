"""The games that a Scribe is trained on: episodes generated from a seed, and what a notebook earns in them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, pairwise
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from morrow_tui.common.errors import InputError
from morrow_tui.lab.grading import grade_answer
from morrow_tui.lab.notebook.worlds import (
    BUILT_IN,
    OVERFLOW,
    Episode,
    Text,
    checks_of,
    is_written,
    look_up,
    read_toml,
    read_world,
)
from morrow_tui.language.sentences import sentences

TRAINABLE, PUZZLE = ("home", "work"), "puzzle"
Kind = Literal["name", "number", "time", "day", "date", "word"]
_RECIPES = Path(__file__).parent / "recipes"
_CHAT_BUDGET, _PUZZLE_BUDGET = 350, 100
_TOPICS = 12
_FIRST_SAID = (0, 0, 0, 1, 1, 2, 2, 3)
"""The chat in which each fact first comes up."""
_CHATS, _PUZZLE_CHATS = 4, 3
_LINKS: dict[Kind, tuple[str, ...]] = {
    "name": ("is", "is", "is called", "is named"),
    "time": ("is at",),
    "day": ("is on",),
    "date": ("is in",),
}
_DOUBLE, _IDLE = 2, 0.5
"""In questions: what an update or a trap counts for, and what a sentence that gives no right answer costs."""


@dataclass(frozen=True)
class Round:
    """One chat, with the notebook that a perfect Scribe holds before it and after it."""

    before: str
    after: str
    so_far: Episode
    """The chats up to this one, with what may be asked about them."""

    @property
    def chat(self) -> list[str]:
        return self.so_far.chats[-1]


class Game:
    """The worlds of one training, taken in turn."""

    def __init__(self, worlds: Sequence[str]) -> None:
        self.is_puzzle = PUZZLE in worlds
        if self.is_puzzle and len(worlds) > 1:
            raise InputError(f"`{PUZZLE}` has a smaller notebook than other worlds. Train on it alone.")
        self.budget = _PUZZLE_BUDGET if self.is_puzzle else _CHAT_BUDGET
        self.chats = _PUZZLE_CHATS if self.is_puzzle else _CHATS
        self._makers: list[Callable[[str], list[Round]]] = [
            _puzzle if self.is_puzzle else partial(_conversation, read_recipe(world)) for world in worlds
        ]

    def episode(self, purpose: str, number: int) -> list[Round]:
        """Always the same for the same arguments. Its last round holds the whole episode."""
        return self._makers[number % len(self._makers)](f"{purpose}-{number}")

    def rounds(self, purpose: str) -> Iterator[Round]:
        """Without end, and shuffled in blocks, so that taking more never changes the earlier ones."""
        dice = Random(purpose)
        for first in count(0, 4):
            block = [played for number in range(first, first + 4) for played in self.episode(purpose, number)]
            yield from dice.sample(block, len(block))


def reward(notebook: str, episode: Episode) -> float:
    """The look-up Reader's lift: 1 for a perfect notebook, 0 for an empty one, and less for one of traps."""
    gained, possible, used = 0, 0, set()
    for question, *values in episode.questions:
        weight, answer = _DOUBLE if len(values) > 1 else 1, look_up(notebook, question)
        possible += weight
        # An old value anywhere in the notebook could mislead another Reader.
        is_current = not any(is_written(stale, notebook) for stale in values[1:])
        if is_current and grade_answer(checks_of(values), answer).passed:
            gained += weight
            used.add(answer)
    lost = _DOUBLE * sum(is_written(trap, notebook) for trap in episode.traps)
    # Junk and repeats crowd out facts only in later chats, where this reward cannot see it.
    idle = len(sentences(notebook)) - len(used)
    return (gained - lost - _IDLE * idle) / possible


def best_of(notebooks: Sequence[str], episode: Episode, budget: int) -> str:
    """One notebook from the sentences of several: each that raises the reward, the commonest first.

    Even the best whole notebook has slips that the others share or that cost little, and a small model
    which is trained on it learns those too.
    """
    places = defaultdict(list)
    for notebook in notebooks:
        for place, sentence in enumerate(dict.fromkeys(sentences(notebook))):
            places[sentence].append(place)
    kept, earned = list[str](), 0.0
    for sentence in sorted(places, key=lambda sentence: (-len(places[sentence]), len(sentence))):
        tried = sorted([*kept, sentence], key=lambda sentence: fmean(places[sentence]))
        text = "\n".join(tried)
        if len(text) <= budget and reward(text, episode) > earned:
            kept, earned = tried, reward(text, episode)
    return "\n".join(kept)


class Recipe(BaseModel):
    """What the conversations of one world are about."""

    model_config = ConfigDict(extra="forbid")
    others: list[Text] = Field(min_length=1)
    """People and groups whose facts are traps, in the singular."""
    talk: list[Text] = Field(min_length=1)
    """Sentences that hold nothing to keep."""
    things: dict[Kind, list[Text]] = {}
    """What one has, by the kind of its value."""
    doings: dict[Kind, list[tuple[Text, Text, Text]]] = {}
    """What one does: the question, then the words after "I" and after somebody else."""

    @model_validator(mode="after")
    def _has_enough_topics(self) -> "Recipe":
        varied = [
            found for part in (self.things, self.doings) for kind, found in part.items() if kind != "day"
        ]
        if sum(len(set(found)) for found in varied) < _TOPICS:
            raise ValueError(f"needs {_TOPICS} things and doings, besides those of the kind day")
        return self


class _Wording(BaseModel):
    names: str
    syllables: str
    words: str
    phrases: dict[str, list[str]]


def read_recipe(name: str) -> Recipe:
    """A built-in world's, or a TOML file."""
    return read_toml(_RECIPES / f"{name}.toml" if name in TRAINABLE else Path(name), Recipe)


@cache
def reserved_values() -> frozenset[str]:
    """The answers, stale values and traps of the written episodes, which training never uses."""
    episodes = [episode for name in BUILT_IN for episode in read_world(name).episodes]
    values = [value for e in episodes for value in (*e.traps, *(v for q in e.questions for v in q[1:]))]
    return frozenset(value.casefold() for value in values)


@cache
def _wording() -> _Wording:
    return read_toml(_RECIPES / "wording.toml", _Wording)


class _Dice(Random):
    """Draws the wording and the values of one episode. No value comes up twice."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self._taken = set(reserved_values())

    def phrase(self, kind: str) -> str:
        return self.choice(_wording().phrases[kind])

    def value(self, kind: Kind) -> str:
        for _ in range(200):
            value = self._any(kind)
            if value.casefold() not in self._taken:
                self._taken.add(value.casefold())
                return value
        return self.value("name")  # This kind is used up; names never are.

    def _any(self, kind: Kind) -> str:
        match kind:
            case "name":  # Half are made up, so that they can only be copied and never recalled.
                made_up = "".join(self.sample(_wording().syllables.split(), 2)).title()
                return self.choice([self.choice(_wording().names.split()), made_up])
            case "number":
                return str(self.randrange(32, 10 ** self.randint(2, 4)))
            case "time":
                return f"{self.randint(5, 22)}:{self.randrange(0, 60, 5):02}"
            case "day":
                return self.choice(["Wednesday", "Saturday", "Sunday"])
            case "date":
                return self.choice("January February April July August November December".split())
            case "word":
                return self.choice(_wording().words.split())

    def chat(self, lines: list[str], filler: Callable[[], str], size: float) -> list[str]:
        """Filler goes anywhere until the chat is long enough. Then the sentences are dealt into messages."""
        while len(" ".join(lines)) < size:
            lines.insert(self.randint(0, len(lines)), filler())
        each = -(-len(lines) // 3)
        return [" ".join(lines[at : at + each]) for at in range(0, len(lines), each)]


def _puzzle(seed: str) -> list[Round]:
    """Four keys' numbers, spread over the chats, among numbers that nobody will ask for."""
    dice = _Dice(seed)
    keys = {f"{key} key": dice.value("number") for key in dice.sample(_wording().phrases["keys"], 4)}
    lines = [f"My {key} is {number}." for key, number in keys.items()]
    questions = [[f"What is my {key}?", number] for key, number in keys.items()]
    chats, rounds = [], []
    # With as many keys in every chat, a Scribe learns to stop after that many and never to carry any over.
    for first, end in pairwise([0, *sorted(dice.sample(range(1, len(keys)), _PUZZLE_CHATS - 1)), len(keys)]):
        size = OVERFLOW * _PUZZLE_BUDGET / _PUZZLE_CHATS
        chats.append(
            dice.chat(lines[first:end], lambda: dice.phrase("junk").format(dice.value("number")), size)
        )
        so_far = Episode(name=seed, chats=chats, questions=questions[:end])
        rounds.append(Round("\n".join(lines[:first]), "\n".join(lines[:end]), so_far))
    return rounds


@dataclass(frozen=True)
class _Topic:
    kind: Kind
    question: str
    mine: str
    theirs: str
    """What follows the other person's name."""
    thing: str = ""


def _conversation(recipe: Recipe, seed: str) -> list[Round]:
    """Every chat brings new facts and a trap, and each but the first changes an earlier fact."""
    dice = _Dice(seed)
    topics = _topics(recipe, dice)
    changes: dict[int, int] = {}
    for chat in sorted([*range(1, _CHATS), dice.randrange(1, _CHATS)]):
        settled = [at for at, first in enumerate(_FIRST_SAID) if first < chat and at not in changes]
        changes[dice.choice(settled)] = chat
    known: dict[_Topic, list[str]] = {}
    chats, traps, rounds, before = [], [], [], ""
    for chat in range(_CHATS):
        due = [topics[at] for at, first in enumerate(_FIRST_SAID) if chat in (first, changes.get(at))]
        dice.shuffle(due)
        clauses = []
        for topic in due:
            value = dice.value(topic.kind)
            clauses.append(_clause(topic, value, "", topic in known, dice))
            known[topic] = [value, *known.get(topic, [])]
        topic = dice.choice([topic for topic in (*topics, *known, *due) if topic.kind != "day"])
        traps.append(dice.value(topic.kind))
        trap = _clause(topic, traps[-1], _somebody(recipe, topics, dice), dice.random() < 0.15, dice)
        clauses.insert(dice.randint(0, len(clauses)), trap)
        size = OVERFLOW * _CHAT_BUDGET / _CHATS
        chats.append(dice.chat(_sentences(clauses, dice), partial(_small_talk, recipe, topics, dice), size))
        after = "\n".join(_capital(f"{topic.mine} {values[0]}.") for topic, values in known.items())
        questions = [[topic.question, *values] for topic, values in known.items()]
        rounds.append(Round(before, after, Episode(name=seed, chats=chats, questions=questions, traps=traps)))
        before = after
    return rounds


def _topics(recipe: Recipe, dice: _Dice) -> list[_Topic]:
    """The user's own come first. The others serve only as traps."""
    found = {}
    for kind, things in recipe.things.items():
        for thing in things:
            said = f"{thing} {dice.choice(_LINKS.get(kind, ('is',)))}"
            found[thing] = _Topic(kind, f"What is my {thing}?", f"my {said}", f"'s {said}", thing)
    for kind, doings in recipe.doings.items():
        for question, mine, theirs in doings:
            found[question] = _Topic(kind, question, f"I {mine}", f" {theirs}")
    topics = dice.sample(list(found.values()), len(found))
    # A week has too few days for two such facts and their changes.
    spare_days = [topic for topic in topics if topic.kind == "day"][1:]
    return [topic for topic in topics if topic not in spare_days][:_TOPICS]


def _somebody(recipe: Recipe, topics: Sequence[_Topic], dice: _Dice) -> str:
    """Whatever can have a name can be the other party, so that no list of people tells a trap."""
    other, name = dice.choice(recipe.others), dice.value("name")
    named = dice.choice(
        [topic.thing for topic in topics if topic.thing and topic.kind == "name"] or ["friend"]
    )
    pronoun = dice.choice(["he", "she"])
    return dice.choice(
        [other, other, other, name, f"{other} {name}", f"my {named}", f"{other} rang, {pronoun}"]
    )


def _clause(topic: _Topic, value: str, other: str, is_change: bool, dice: _Dice) -> str:
    """Says the value of the user or, given one, of the other party."""
    whose, who_has = (f"{other}'s", f"{other} has") if other else ("my", "I have")
    parts = {"whose": whose, "who_has": who_has, "thing": topic.thing, "value": value}
    clause = f"{other}{topic.theirs} {value}" if other else f"{topic.mine} {value}"
    if is_change and topic.thing and dice.random() < 0.5:
        clause = dice.phrase("swapped").format(**parts)
    elif is_change:
        clause = dice.phrase("changed").format(clause)
    elif topic.thing and topic.kind == "name" and dice.random() < 0.3:
        clause = dice.phrase("named").format(**parts)
    return clause.replace(", he's ", ", his ").replace(", she's ", ", her ")


def _sentences(clauses: list[str], dice: _Dice) -> list[str]:
    lines = []
    while clauses:
        said, chance = clauses.pop(0), dice.random()
        if chance < 0.25 and clauses:
            said = dice.phrase("joined").format(said, clauses.pop(0))
        elif chance < 0.7:
            said = dice.phrase("framed").format(said, dice.phrase("remarks"))
        lines.append(_capital(f"{said}."))
    return lines


def _small_talk(recipe: Recipe, topics: Sequence[_Topic], dice: _Dice) -> str:
    if dice.random() < 0.6:
        return dice.choice(recipe.talk)
    thing = dice.choice([topic.thing for topic in topics if topic.thing] or ["hobby"])
    parts = {
        "other": dice.choice(recipe.others),
        "remark": dice.phrase("remarks"),
        "word": dice.value("word"),
    }
    return _capital(dice.phrase("mentions").format(thing=thing, **parts))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
