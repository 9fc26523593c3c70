"""Packs: lessons as JSON Lines, read with a clear error for the first bad line."""

import os
import re
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, scan_records, source_name
from morrow_tui.common.text import one_line, storable, visible
from morrow_tui.domain import Example, Lesson, reminders
from morrow_tui.guards.notation import GuardKeys, guard_keys
from morrow_tui.lessons.examples import MAX_EXAMPLE_CHARACTERS, MAX_RULE_CHARACTERS, checked

MAX_LESSONS = 20_000
MAX_EXAMPLES = 5_000
_GROUPS = {
    "positives": (True, False),
    "negatives": (False, False),
    "held_out_positives": (True, True),
    "held_out_negatives": (False, True),
}


def _has_words(text: str) -> str:
    if not re.search(r"[^\W_]", visible(text)):
        raise ValueError("must hold at least one word")
    return text


_Wording = Annotated[str, Field(max_length=MAX_RULE_CHARACTERS)]


class _Case(BaseModel):
    text: Annotated[str, Field(max_length=MAX_EXAMPLE_CHARACTERS), AfterValidator(_has_words)]
    context: Annotated[str, Field(max_length=MAX_EXAMPLE_CHARACTERS)] = ""
    pinned: bool = False


_Cases = Annotated[list[_Case], Field(max_length=MAX_EXAMPLES)]


class _Line(GuardKeys, BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    id: Annotated[str, Field(min_length=1, max_length=200)]
    correction: Annotated[_Wording, AfterValidator(_has_words)]
    rule: _Wording = ""
    when: _Wording = ""
    always: bool = False
    globs: list[_Wording] = []
    commands: list[_Wording] = []
    topics: list[_Wording] = []
    positives: _Cases
    negatives: _Cases
    held_out_positives: _Cases = []
    held_out_negatives: _Cases = []

    @field_validator("id")
    @classmethod
    def _printable(cls, lesson_id: str) -> str:
        if not lesson_id.isprintable():
            raise ValueError("must be printable, on one line")
        return lesson_id

    @field_validator(*_GROUPS, mode="before")
    @classmethod
    def _plain_strings(cls, cases: Any) -> Any:
        return (
            [case if isinstance(case, dict) else {"text": case} for case in cases]
            if isinstance(cases, list)
            else cases
        )


def _bare(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower()


_KEYS = {_bare(key): key for key in _Line.model_fields}


class Pack(list[Lesson]):
    """A file's lessons, with the ids that it marks as paused. `path` is empty for standard input."""

    path = ""
    paused: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()


def read_pack(path: str | os.PathLike[str]) -> Pack:
    found: dict[str, tuple[Lesson, int]] = {}
    paused, keys = set(), set[str]()
    for record in scan_records(path):
        if len(found) == MAX_LESSONS:
            raise record.error(f"a pack may hold at most {MAX_LESSONS:,} lessons.")
        lesson = lesson_from(record)
        if lesson.id in found:
            raise record.error(f"the id {lesson.id!r} is used on line {found[lesson.id][1]} already.")
        found[lesson.id] = (lesson, record.line)
        if not isinstance(is_paused := record.data.get("paused") or False, bool):
            raise record.error("`paused` must be true or false.")
        keys.update(record.data)
        if is_paused:
            paused.add(lesson.id)
    if not found:
        raise InputError(f"{source_name(path)} holds no lessons.")
    pack = Pack(lesson for lesson, _ in found.values())
    pack.path = storable(os.path.realpath(path)) if os.path.isfile(path) else ""
    pack.paused = frozenset(paused)
    pack.warnings = tuple(
        f"The key `{one_line(key, 60)}` was ignored. Did you mean `{_KEYS[meant]}`?"
        for key in sorted(keys)
        if _bare(key) not in _KEYS
        for meant in get_close_matches(_bare(key), _KEYS, 1, 0.8)
    )
    return pack


def pack_line(lesson: Lesson) -> dict[str, Any]:
    """Optional keys appear only when they hold something."""
    line: dict[str, Any] = {"id": lesson.id, "correction": lesson.correction, "rule": lesson.rule}
    line |= {
        "when": lesson.when,
        "always": lesson.always,
        "topics": [*lesson.topics],
    }
    line |= guard_keys(lesson)
    for key, group in _GROUPS.items():
        line[key] = [_case_json(e) for e in lesson.examples if (e.positive, e.held_out) == group]
    return {key: value for key, value in line.items() if value or key in ("positives", "negatives")}


def _case_json(example: Example) -> str | dict[str, Any]:
    extras = {
        key: value for key, value in (("context", example.context), ("pinned", example.pinned)) if value
    }
    return {"text": example.text, **extras} if extras else example.text


def lesson_from(record: JsonRecord) -> Lesson:
    if record.problem:
        raise record.error(record.problem)
    # Other keys are ignored, so `heldout_positives` would be lost in silence if spelling counted.
    data = {
        _KEYS.get(_bare(key)) or "": _storable(value)
        for key, value in record.data.items()
        if value is not None
    }
    if any(data.get(key) for key in ("always", "guards", "globs", "commands", "topics")):
        data = {"positives": [], "negatives": []} | data
    try:
        line = _Line.model_validate(data)
    except ValidationError as error:
        raise record.error(_first_problem(error)) from None
    examples: dict[tuple[str, str, bool], Example] = {}
    for key, (positive, held_out) in _GROUPS.items():
        for case in [] if line.always else getattr(line, key):
            example = checked(Example(case.text, positive, "pack", held_out, case.pinned, case.context))
            examples.setdefault((example.text, example.context, positive), example)
    return Lesson(
        line.id,
        line.correction,
        line.rule or line.correction,
        line.when,
        always=line.always,
        examples=tuple(examples.values()),
        guards=(
            *(guard.value() for guard in line.guards),
            *reminders(line.globs, line.commands, hold=line.holds),
        ),
        guard_examples=tuple(example.value() for example in line.guard_examples),
        unenforced=line.unenforced,
        topics=() if line.always else tuple(line.topics),
    )


def _storable(value: Any, depth: int = 3) -> Any:
    if isinstance(value, list) and depth:
        return [_storable(item, depth - 1) for item in value]
    if isinstance(value, dict) and depth:
        return {key: _storable(item, depth - 1) for key, item in value.items()}
    return storable(value) if isinstance(value, str) else value


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    key, *inner = problem["loc"]
    place = f"item {inner[0] + 1} of `{key}`" if inner and isinstance(inner[0], int) else f"`{key}`"
    if problem["type"] == "missing":
        return f"{place} lacks `text`." if inner else f"{place} is missing."
    return f"{place}: {one_line(problem['msg'].removeprefix('Value error, '))}."
