"""Fixtures: a pack of lessons, and the prompts to try them on."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, source_name
from morrow_tui.common.text import one_line
from morrow_tui.domain import Lesson
from morrow_tui.lab.grading import validated
from morrow_tui.lessons.pack_format import pack_line, read_pack

MAX_REPETITIONS = 100
_Text = Annotated[str, Field(pattern=r"\S", max_length=100_000)]
_Tokens = Annotated[int, Field(ge=1, le=100_000)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Probe(_Strict):
    id: _Text
    prompt: _Text
    expect: list[str]
    allow: list[str] = []
    group: str = ""


class Task(Probe):
    checks: Annotated[list[Annotated[dict[str, str], AfterValidator(validated)]], Field(min_length=1)]
    max_tokens: _Tokens | None = None


class _Body(_Strict):
    description: str = ""
    lessons: _Text

    def probes(self) -> list[Probe]:
        raise NotImplementedError


class Trials(_Body):
    repetitions: Annotated[int, Field(ge=1, le=MAX_REPETITIONS)] = 1
    temperature: Annotated[float, Field(ge=0, le=2)] = 0.0
    max_tokens: _Tokens = 256
    tasks: Annotated[list[Task], Field(min_length=1)]

    def probes(self) -> list[Probe]:
        return [*self.tasks]


class Calibration(_Body):
    calibration: Annotated[list[Probe], Field(min_length=1)]
    test: Annotated[list[Probe], Field(min_length=1)]

    def probes(self) -> list[Probe]:
        return self.calibration + self.test


Body = TypeVar("Body", bound=_Body)


@dataclass(frozen=True)
class Fixture(Generic[Body]):
    name: str
    body: Body
    lessons: list[Lesson]

    def content(self) -> dict[str, Any]:
        """With the pack in place of its path, so that the hash covers it."""
        return self.body.model_dump() | {"lessons": [pack_line(lesson) for lesson in self.lessons]}


def read_fixture(path: str | os.PathLike[str], shape: type[Body]) -> Fixture[Body]:
    source, data = source_name(path), read_json(path)
    if not isinstance(data, dict):
        raise InputError(f"{source} must hold one JSON object such as {{...}}.")
    try:
        body = shape.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{source}: {first_problem(error)}") from None
    if not body.lessons.isprintable():
        raise InputError(f"{source}: `lessons` must be the path of a pack.")
    lessons = read_pack(Path(path).parent.absolute() / body.lessons)
    _check_ids(body.probes(), {lesson.id for lesson in lessons}, source)
    return Fixture(Path(path).stem, body, lessons)


def _check_ids(probes: list[Probe], known: set[str], source: str) -> None:
    uses = Counter(probe.id for probe in probes)
    for probe in probes:
        if uses[probe.id] > 1:
            raise InputError(f"{source}: the id {one_line(probe.id, 60)!r} is used more than once.")
        named = probe.expect + probe.allow
        for lesson in named:
            if lesson not in known or named.count(lesson) > 1:
                fault = "twice" if lesson in known else "but the pack has no such lesson"
                raise InputError(
                    f"{source}: {one_line(probe.id, 60)} names {one_line(lesson, 60)!r} {fault}."
                )


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ", ".join(
        f"item {p + 1}" if isinstance(p, int) else f"`{one_line(p, 40)}`" for p in problem["loc"]
    )
    plain = {"missing": "is missing", "extra_forbidden": "is unknown", "string_pattern_mismatch": "is empty"}
    if problem["type"] in plain:
        return f"{place} {plain[problem['type']]}."
    return f"{place or 'the file'}: {one_line(problem['msg'].removeprefix('Value error, '))}."
