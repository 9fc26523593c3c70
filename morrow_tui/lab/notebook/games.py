"""The games that a Scribe is trained on: episodes generated from a seed, and what a notebook earns in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from morrow_tui.lab.grading import grade_answer
from morrow_tui.lab.notebook.scoring import look_up
from morrow_tui.lab.notebook.worlds import (
    BUILT_IN,
    OVERFLOW,
    Episode,
    Text,
    checks_of,
    is_written,
    read_toml,
    read_world,
)

TRAINABLE = ("home", "work")
TOPICS_NEEDED = 12
Kind = Literal["name", "number", "time", "day", "date", "word"]
_SYLLABLES = (
    "al bar bel cor dan del en fen gar hol is jor kel lan mar nor os pel quin ros sel tor ul ven wil zan"
)
_NAMES = """Aberdeen Alvarez Amara Beatrix Bramble Calgary Chen Dublin Edith Falcon Geneva Greta Hassan Hazel Ivan
Jasper Kyoto Lagos Leeds Lenovo Maple Marlow Nadia Nimbus Nokia Olga Omar Oracle Orion Pepper Perth Priya Quartz
Renault Sable Santos Skoda Summit Tesco Toledo Utrecht Vega Walter Willow Yusuf Zurich"""
_WORDS = """almonds apples badges basil beetles bridges candles cheese clocks coins dahlias ferns garlic gluten helmets
horses kites ladders lemons lilies maps melons mushrooms olives onions orchids owls pottery pumps radios roses shells
spiders stamps teapots tomatoes turbines valves wasps"""
VALUES: dict[Kind, Callable[[Random], str]] = {
    # Half of the names are made up, so that they can only be copied and never recalled.
    "name": lambda dice: dice.choice(
        [dice.choice(_NAMES.split()), "".join(dice.sample(_SYLLABLES.split(), 2)).title()]
    ),
    "number": lambda dice: str(dice.randrange(32, 10 ** dice.randint(2, 4))),
    "time": lambda dice: f"{dice.randint(5, 22)}:{dice.randrange(0, 60, 5):02}",
    "day": lambda dice: dice.choice(["Wednesday", "Saturday", "Sunday"]),
    "date": lambda dice: dice.choice("January February April July August November December".split()),
    "word": lambda dice: dice.choice(_WORDS.split()),
}
_FIRST_SAID = (0, 0, 0, 1, 1, 2, 2, 3)
"""The chat in which each fact first comes up."""
_CHATS, _FACTS, _TRAPS = 4, len(_FIRST_SAID), 4
_PLAIN = ("{}.", "{}.", "{}.", "For context, {}.", "Oh, and {}.", "{}, in case it matters.", "{}, which suits me.",
          "As you may recall, {}.", "{}, so bear that in mind.", "{} and it is going fine.")  # fmt: skip
_CHANGED = ("{} now.", "{} now.", "Things have changed: {}.", "Since last month {}.", "Correction, {}.",
            "After a lot of dithering, {} instead.", "{} nowadays.", "Update: {} at last.")  # fmt: skip
_THING_CHANGED = ("my new {0} is {1}", "my {0} has changed to {1}", "I swapped my {0} for {1}",
                  "they switched my {0} to {1}", "my {0} is now {1}")  # fmt: skip
_THEIRS = ("{}.", "{}.", "Apparently {}.", "{}, I hear.", "{} and loves it.", "Meanwhile {}.", "{} now.")
_LINKS: dict[Kind, tuple[str, ...]] = {
    "name": ("is", "is", "is called", "is named"),
    "time": ("is at",),
    "day": ("is on",),
    "date": ("is in",),
}
DOUBLE = 2


class Recipe(BaseModel):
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
        if sum(len(set(found)) for found in varied) < TOPICS_NEEDED:
            raise ValueError(f"needs {TOPICS_NEEDED} things and doings, besides those of the kind day")
        return self


def read_recipe(name: str) -> Recipe:
    """A built-in world's, or a TOML file."""
    return read_toml(
        Path(__file__).parent / "recipes" / f"{name}.toml" if name in TRAINABLE else Path(name), Recipe
    )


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


@dataclass(frozen=True)
class _Topic:
    kind: Kind
    question: str
    mine: str
    theirs: str
    """With {} for the other person."""
    thing: str = ""


def rounds(recipes: Sequence[Recipe], seed: int | str, budget: int) -> Iterator[Round]:
    """Without end, taking the worlds in turn."""
    for number in count():
        yield from episode_rounds(recipes[number % len(recipes)], f"{seed}-{number}", budget)


def episode_rounds(recipe: Recipe, seed: str, budget: int) -> list[Round]:
    """The last one holds the whole episode."""
    dice, taken = Random(seed), set(reserved_values())
    topics = _topics(recipe, dice)
    # Every chat brings new facts and a trap, and each but the first changes an earlier fact.
    changes: dict[int, int] = {}
    for chat in sorted([*range(1, _CHATS), dice.randrange(1, _CHATS)]):
        changes[dice.choice([at for at in range(_FACTS) if _FIRST_SAID[at] < chat and at not in changes])] = (
            chat
        )
    known: dict[int, list[str]] = {}
    chats, traps, found, before = list[list[str]](), list[str](), list[Round](), ""
    for chat in range(_CHATS):
        said = []
        due = [at for at in range(_FACTS) if chat in (_FIRST_SAID[at], changes.get(at))]
        for at in [*due, None]:
            topic = topics[at] if at is not None else dice.choice([t for t in topics if t.kind != "day"])
            said.append((at, topic, _value(topic.kind, dice, taken)))
        dice.shuffle(said)
        sentences = []
        for at, topic, value in said:
            if at is None:
                traps.append(value)
                sentences.append(_trap(topic, value, recipe, dice))
            else:
                sentences.append(_statement(topic, value, at in known, dice))
                known[at] = [value, *known.get(at, [])]
        chats.append(_padded(sentences, recipe.talk, OVERFLOW * budget / _CHATS, dice))
        after = "\n".join(_capital(f"{topics[at].mine} {values[0]}.") for at, values in known.items())
        questions = [[topics[at].question, *values] for at, values in known.items()]
        found.append(Round(before, after, Episode(name=seed, chats=chats, questions=questions, traps=traps)))
        before = after
    return found


@cache
def reserved_values() -> frozenset[str]:
    """The answers, stale values and traps of the test episodes, which training never uses."""
    episodes = [episode for name in BUILT_IN for episode in read_world(name).episodes]
    values = [value for e in episodes for value in (*e.traps, *(v for q in e.questions for v in q[1:]))]
    return frozenset(value.casefold() for value in values)


def _topics(recipe: Recipe, dice: Random) -> list[_Topic]:
    """The user's own come first. The others serve only as traps."""
    found = {}
    for kind, things in recipe.things.items():
        for thing in things:
            link = dice.choice(_LINKS.get(kind, ("is",)))
            found[thing] = _Topic(
                kind, f"What is my {thing}?", f"my {thing} {link}", f"{{}}'s {thing} {link}", thing
            )
    for kind, doings in recipe.doings.items():
        for question, mine, theirs in doings:
            found[question] = _Topic(kind, question, f"I {mine}", f"{{}} {theirs}")
    topics = dice.sample(list(found.values()), len(found))
    # A week has too few days for two such facts and their changes.
    spare_days = [topic for topic in topics if topic.kind == "day"][1:]
    return [topic for topic in topics if topic not in spare_days][: _FACTS + _TRAPS]


def _value(kind: Kind, dice: Random, taken: set[str]) -> str:
    for _ in range(200):
        if (value := VALUES[kind](dice)).casefold() not in taken:
            taken.add(value.casefold())
            return value
    return _value("name", dice, taken)  # This kind is used up; names never are.


def _statement(topic: _Topic, value: str, changed: bool, dice: Random) -> str:
    if changed and topic.thing and dice.random() < 0.5:
        return _capital(dice.choice(_THING_CHANGED).format(topic.thing, value) + ".")
    return _capital(dice.choice(_CHANGED if changed else _PLAIN).format(f"{topic.mine} {value}"))


def _trap(topic: _Topic, value: str, recipe: Recipe, dice: Random) -> str:
    other = dice.choice([*recipe.others, VALUES["name"](dice)])
    if topic.thing and dice.random() < 0.25:
        theirs = topic.mine.replace("my", dice.choice(["his", "her", "their"]), 1)
        return _capital(f"{other} dropped by, {theirs} {value}.")
    return _capital(dice.choice(_THEIRS).format(f"{topic.theirs.replace('{}', other, 1)} {value}"))


def _padded(sentences: list[str], talk: Sequence[str], size: float, dice: Random) -> list[str]:
    """Small talk goes anywhere until the chat is long enough. Then the sentences are dealt into messages."""
    spare: list[str] = []
    while len(" ".join(sentences)) < size:
        spare = spare or dice.sample(talk, len(talk))
        sentences.insert(dice.randint(0, len(sentences)), spare.pop())
    each = -(-len(sentences) // 3)
    return [" ".join(sentences[at : at + each]) for at in range(0, len(sentences), each)]


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Earned:
    reward: float
    """1 for a perfect notebook, 0 for an empty one, and less for one that holds only traps."""
    answers: dict[str, str]


def earned(notebook: str, episode: Episode) -> Earned:
    answers = {question[0]: look_up(notebook, question[0]) for question in episode.questions}
    gained = possible = 0
    for question, *values in episode.questions:
        weight = DOUBLE if len(values) > 1 else 1
        # An old value anywhere in the notebook could mislead another Reader.
        is_current = not any(is_written(stale, notebook) for stale in values[1:])
        gained += weight * (is_current and grade_answer(checks_of(values), answers[question]).passed)
        possible += weight
    # An empty notebook answers nothing and falls into no trap.
    lost = DOUBLE * sum(is_written(trap, notebook) for trap in episode.traps)
    return Earned((gained - lost) / possible, answers)
