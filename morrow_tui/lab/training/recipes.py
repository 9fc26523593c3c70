"""What generated episodes are made of: a world's people, small talk and topics, and the values of facts."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from morrow_tui.lab.notebook.worlds import Text, read_toml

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
    return read_toml(Path(__file__).with_name(f"{name}.toml") if name in TRAINABLE else Path(name), Recipe)
