"""A world: people's chats, what to ask afterwards, and what must not be written down."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text
from morrow_tui.language.literals import contains_value

BUILT_IN = ("home", "work", "leisure")
OVERFLOW = 3.6
"""An episode is at least this many times as long as the notebook, so that copying loses."""
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Shape = TypeVar("_Shape", bound=BaseModel)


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
        first = error.errors()[0]
        raise InputError(
            f"{path}: {'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}."
        ) from None


def checks_of(values: Sequence[str]) -> list[dict[str, str]]:
    """For a question's answer and, after it, any stale value."""
    return [{"contains": values[0]}, *({"lacks": value} for value in values[1:])]


def is_written(value: str, notebook: str) -> bool:
    return contains_value(notebook.casefold(), value.casefold())
