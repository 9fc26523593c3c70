"""A proposal: the one form in which every writer answers a correction, and the lesson that each part of it makes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line, storable
from morrow_tui.domain import CAPTURED, Example, Guard, GuardExample, Lesson
from morrow_tui.guards import phrases
from morrow_tui.guards.cases import GuardTrial, case_from
from morrow_tui.guards.literal import cases_of
from morrow_tui.guards.notation import GuardJson
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.writer.sieve import sifted

MAX_LESSONS = 100
_MAX_WHEN = 300


def _as_lines(case: Any) -> Any:
    return [case] if isinstance(case, str) else case


_Text = Annotated[str, Field(max_length=edits.MAX_RULE_CHARACTERS)]
_Texts = Annotated[list[_Text], Field(max_length=100)]
_Cases = Annotated[list[Annotated[_Texts, BeforeValidator(_as_lines)]], Field(max_length=100)]


class _Part(BaseModel):
    # A misspelt key must not lose a guard or an exception in silence.
    model_config = ConfigDict(extra="forbid")


class ProposedLesson(_Part):
    rule: _Text
    when: _Text = ""
    topics: _Texts = []
    positives: _Texts = []
    negatives: _Texts = []
    ready: _Texts = []
    guards: Annotated[list[GuardJson], Field(max_length=50)] = []
    stop: _Cases = []
    allow: _Cases = []
    instead: _Texts = []
    unenforced: _Text = ""
    passage: int = 0
    """Which of a request's numbered passages it comes from, where there are several."""

    def lesson(self, base: Lesson, source: str) -> Lesson:
        """`base` gives its id, its workspace and the correction, and what the user has put in it stays."""
        from morrow_tui.lessons.bank.topics import topics

        ready = [_ready(name) for name in self.ready]
        own = phrases.Found(tuple(guard.value() for guard in self.guards), tuple(self._cases(source)))
        guards = tuple(dict.fromkeys((*base.guards, *(g for found in (*ready, own) for g in found.guards))))
        lesson = replace(
            base,
            rule=storable(self.rule).strip(),
            when=one_line(self.when, _MAX_WHEN).rstrip(".").removeprefix("when ").removeprefix("When "),
            topics=tuple(name for name in self.topics if name in topics()) if self.topics else (),
            guards=guards,
            guard_examples=tuple(
                dict.fromkeys(
                    (*base.guard_examples, *cases_of(ready, own.guards), *_discreet(own.cases, guards))
                )
            ),
            unenforced=storable(self.unenforced).strip() if any(guard.stops for guard in guards) else "",
        )
        if not any(map(str.isalnum, lesson.rule)):
            raise InputError("A lesson's `rule` is empty.")
        lesson = edits.with_written(lesson, sifted(lesson, self.examples(source)))
        on_calls = any(guard.kind != "reply" for guard in guards)
        has_trigger = lesson.when or lesson.topics or lesson.texts(positive=True)
        return replace(lesson, always=not (has_trigger or on_calls))

    def examples(self, source: str) -> list[Example]:
        sides = ((True, self.positives), (False, self.negatives))
        return [Example(text, side, source) for side, texts in sides for text in texts]

    def _cases(self, source: str) -> list[GuardExample]:
        sides: Sequence[tuple[bool, Sequence[Sequence[str]]]] = ((True, self.stop), (False, self.allow))
        cases = [
            case_from(case, positive=side, source=source) for side, some in sides for case in some if case
        ]
        if self.guards and not (self.ready or any(guard.effect in ("ask", "deny") for guard in self.guards)):
            cases = [replace(case, hold=True) for case in cases]
        wanted = [case_from([line], positive=False, source=source) for line in self.instead if line.strip()]
        return [*cases, *(replace(case, wanted=True) for case in wanted)]


class StatedFact(_Part):
    text: _Text
    date: _Text = ""


class Proposal(_Part):
    lessons: Annotated[list[ProposedLesson], Field(max_length=MAX_LESSONS)] = []
    facts: Annotated[list[StatedFact], Field(max_length=50)] = []
    question: _Text = ""


class _Prompts(BaseModel):
    # Only the schema insists on both keys and the count. What comes is taken.
    model_config = ConfigDict(json_schema_extra={"required": ["when", "positives"]})
    when: str = ""
    positives: Annotated[list[str], Field(json_schema_extra={"minItems": 3, "maxItems": 8})] = []

    def examples(self, source: str) -> list[Example]:
        return [Example(text, True, source) for text in self.positives]


class SmallProposal(BaseModel):
    """The part of a proposal that a small model can write."""

    lessons: Annotated[list[_Prompts], Field(json_schema_extra={"minItems": 1, "maxItems": 1})]


def _discreet(cases: Sequence[GuardExample], guards: Sequence[Guard]) -> Iterator[GuardExample]:
    """A writer may copy a real call. Its secret stays only where the guards go by that very secret."""
    for case in cases:
        clean = replace(replace(case, source=CAPTURED[0]), source=case.source)
        if clean != case and bool(GuardTrial.of(guards).hits(clean)) != bool(
            GuardTrial.of(guards).hits(case)
        ):
            clean = case
        yield clean


def _ready(name: str) -> phrases.Found:
    key, _, effect = name.partition(":")
    found = phrases.from_catalogue(key.strip())
    if found is None:
        raise InputError(f"`ready` names no guard of the catalogue: {one_line(name, 60)}.")
    return phrases.with_effect(found, asks=effect == "ask")
