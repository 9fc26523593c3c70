"""The bank's topics: broad subjects and kinds of request, with prompts and corrections that belong to them."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent
_MARKS = ("narrow", "standing", "liking")
FIELD_NAMES = {
    "code": "code",
    "computers": "computers and phones",
    "food": "food",
    "health": "health",
    "home": "the home",
    "learning": "learning and teaching",
    "leisure": "hobbies and entertainment",
    "maths": "maths",
    "money": "money and law",
    "science": "science",
    "shopping": "shopping",
    "travel": "travel",
    "work": "work",
    "writing": "writing",
}
"""The fields that make sense as one wide trigger."""


@dataclass(frozen=True)
class Tagged:
    """A line of the bank. In the files, its further topics follow a bar, and a field stands for all of its own."""

    text: str
    topics: tuple[str, ...]
    narrow: bool = False
    """A correction that concerns only a small part of its topic."""
    standing: bool = False
    """One that states a fact about the user, such as a diet or a device, and names no trigger."""
    liking: bool = False


@dataclass(frozen=True)
class Topic:
    id: str
    field: str
    about: str
    situations: tuple[str, ...]
    prompts: tuple[Tagged, ...]
    corrections: tuple[Tagged, ...]


@cache
def topics() -> dict[str, Topic]:
    fields = {
        path.stem: tomllib.loads(path.read_text("utf-8"))
        for path in sorted((_FOLDER / "topics").glob("*.toml"))
    }

    def tagged(lines: str, own: str) -> tuple[Tagged, ...]:
        found = []
        for text, _, tags in (line.partition(" | ") for line in lines.strip().splitlines()):
            names = [name for tag in tags.split() if tag not in _MARKS for name in fields.get(tag, [tag])]
            found.append(
                Tagged(
                    text.strip(),
                    tuple(dict.fromkeys([own, *names])),
                    *(mark in tags.split() for mark in _MARKS),
                )
            )
        return tuple(found)

    return {
        name: Topic(
            name,
            field,
            body["about"],
            tuple(body["situations"]),
            tagged(body["prompts"], name),
            tagged(body["corrections"], name),
        )
        for field, bodies in fields.items()
        for name, body in bodies.items()
    }


@cache
def corrections_for_every_reply() -> tuple[str, ...]:
    return tuple((_FOLDER / "always.txt").read_text("utf-8").splitlines())


@cache
def topics_of_situations() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for topic in topics().values():
        for situation in topic.situations:
            found.setdefault(situation, []).append(topic.id)
    return found
