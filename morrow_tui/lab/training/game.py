"""Generates the game from a seed: episodes, cut into rounds that each ask for one rewrite of the notebook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from random import Random

from morrow_tui.lab.notebook.worlds import BUILT_IN, OVERFLOW, Episode, read_world
from morrow_tui.lab.training.recipes import VALUES, Kind, Recipe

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
