"""The situation bank's text: everyday situations, each with prompts and near misses."""

import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Situation:
    id: str
    field: str
    when: str
    corrections: tuple[str, ...]
    """What users might teach here. These only help to match a correction to the situation."""
    prompts: tuple[str, ...]
    near_misses: tuple[str, ...]


def _situation_files() -> list[Path]:
    return sorted((_FOLDER / "situations").glob("*.toml"))


@cache
def situations() -> tuple[Situation, ...]:
    return tuple(
        Situation(
            name,
            path.stem,
            body["when"],
            *(tuple(body[key]) for key in ("corrections", "prompts", "near_misses")),
        )
        for path in _situation_files()
        for name, body in tomllib.loads(path.read_text("utf-8")).items()
    )


def with_more_examples(situation: Situation) -> Situation:
    """The files in `more/` serve only a lesson's own examples, which keeps the background quick to embed."""
    more = _more(situation.field)[situation.id]
    return replace(
        situation,
        prompts=(*situation.prompts, *more["prompts"]),
        near_misses=(*situation.near_misses, *more["near_misses"]),
    )


@cache
def asides() -> tuple[str, ...]:
    """Text that asks for nothing in particular: filler, bare follow-ups, lines of logs."""
    return tuple((_FOLDER / "asides.txt").read_text("utf-8").splitlines())


def foreign_corrections() -> list[str]:
    """Some in other languages, to tell such wording by."""
    return (_FOLDER / "foreign.txt").read_text("utf-8").splitlines()


@cache
def _more(field: str) -> dict[str, dict[str, list[str]]]:
    return tomllib.loads((_FOLDER / "situations" / "more" / f"{field}.toml").read_text("utf-8"))
