"""Guards and their cases as JSON from outside: in a pack, a team file or a writer's proposal."""

from typing import Annotated, Any, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, model_validator

from morrow_tui.domain import Effect, Guard, GuardExample, GuardKind, LengthUnit, Lesson
from morrow_tui.guards.describing import example_json, guard_json

_Patterns = Annotated[list[Annotated[str, Field(min_length=1, max_length=2000)]], Field(max_length=500)]
_Text = Annotated[str, Field(max_length=100_000)]


class GuardJson(BaseModel):
    # A misspelt `unless` must not widen a ban in silence.
    model_config = ConfigDict(extra="forbid")

    kind: GuardKind
    effect: Effect = "deny"
    patterns: _Patterns = []
    unless: _Patterns = []
    files: _Patterns = []
    in_code: bool = False
    required: bool = False
    limit: Annotated[int, Field(ge=0, le=10**9)] = 0
    unit: LengthUnit = "words"
    label: Annotated[str, Field(max_length=2000)] = ""
    check: Annotated[str, Field(max_length=20_000)] = ""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.patterns or self.limit or self.kind == "finish"):
            raise ValueError("needs `patterns` or a `limit`")
        return self

    def value(self) -> Guard:
        return msgspec.convert(self.model_dump(), Guard)


class GuardExampleJson(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: GuardKind
    text: _Text = ""
    positive: bool
    path: Annotated[str, Field(max_length=4096)] = ""
    hold: bool = False
    removed: _Text = ""
    before: Annotated[list[_Text], Field(max_length=200)] = []
    wanted: bool = False
    excused: bool = False

    def value(self) -> GuardExample:
        return msgspec.convert(
            self.model_dump() | {"source": "feedback" if self.excused else "pack"}, GuardExample
        )


class GuardKeys(BaseModel):
    guards: Annotated[list[GuardJson], Field(max_length=2000)] = []
    guard_examples: Annotated[list[GuardExampleJson], Field(max_length=5000)] = []
    holds: bool = False
    unenforced: Annotated[str, Field(max_length=20_000)] = ""


def guard_keys(lesson: Lesson) -> dict[str, Any]:
    return {
        "guards": [*map(guard_json, lesson.guards)],
        "guard_examples": [*map(example_json, lesson.guard_examples)],
        "unenforced": lesson.unenforced,
    }
