"""Approved lessons with their record: how often they fire, how they did held out, and how they changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from morrow_tui.service import activity, catalog
from morrow_tui.service.inspecting import Overlap
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.activity import Firings
from morrow_tui.store.records import Entry, Example, GateReport, Lesson, Revision


@dataclass(frozen=True)
class Record:
    lesson: Entry
    firings: Firings
    report: GateReport | None
    edit_pending: bool
    overlaps: tuple[tuple[str, float], ...]
    """Other lessons' ids, each with the share of examples on which both fire."""

    @property
    def never_fired(self) -> bool:
        return self.lesson.status == "live" and not self.firings.count

    @property
    def remarks(self) -> list[str]:
        lesson = self.lesson
        marks = {
            "weak": lesson.weak,
            "overlaps": self.overlaps,
            "never fired": self.never_fired,
            "edit pending": self.edit_pending,
            "always on": lesson.always,
        }
        return [remark for remark, applies in marks.items() if applies]

    def matches(self, search: str) -> bool:
        """Every word is in the lesson's id, wording, status or remarks."""
        lesson = self.lesson
        text = " ".join([lesson.id, lesson.rule, lesson.when, lesson.status, *self.remarks]).casefold()
        return all(word in text for word in search.casefold().split())


@dataclass(frozen=True)
class Step:
    revision: Revision
    diff: tuple[tuple[Literal["+", "-"], str], ...]
    """Against the revision before it."""


def records(runtime: Runtime, workspace: str, overlaps: Sequence[Overlap] = ()) -> list[Record]:
    firings, reports = activity.firings(runtime), catalog.gate_reports(runtime)
    edited = {draft.id for draft in catalog.list_drafts(runtime, workspace)}
    entries = runtime.snapshot().in_sight(workspace)
    partners: dict[str, list[tuple[str, float]]] = {entry.id: [] for entry in entries}
    live = {entry.id for entry in entries if entry.status == "live"}
    for pair in overlaps:
        if {pair.first, pair.second} <= live:
            partners[pair.first].append((pair.second, pair.share))
            partners[pair.second].append((pair.first, pair.share))
    return [
        Record(e, firings.get(e.id, Firings()), reports.get(e.id), e.id in edited, tuple(partners[e.id]))
        for e in entries
    ]


def history(runtime: Runtime, lesson_id: str) -> list[Step]:
    """Newest first."""
    revisions = catalog.revisions(runtime, lesson_id)
    contents = [{}, *(dict(_parts(revision.lesson)) for revision in revisions)]
    steps = []
    for revision, (before, after) in zip(revisions, pairwise(contents), strict=True):
        diff: list[tuple[Literal["+", "-"], str]] = []
        for key in before | after:
            if before.get(key) != after.get(key):
                diff += [("-", before[key])] if key in before else []
                diff += [("+", after[key])] if key in after else []
        steps.append(Step(revision, tuple(diff)))
    return steps[::-1]


def _parts(lesson: Lesson) -> Iterator[tuple[object, str]]:
    """Each line of a lesson's content, under a key that lasts while the line changes."""
    fields = {
        "rule": lesson.rule,
        "when": lesson.when,
        "always on": "yes" if lesson.always else "",
        "files": "  ".join(lesson.globs),
        "commands": "  ".join(lesson.commands),
    }
    yield from ((name, f"{name}: {value}") for name, value in fields.items() if value)
    yield from (((example.text, example.context), _example_line(example)) for example in lesson.examples)


def _example_line(example: Example) -> str:
    part = " (pinned)" if example.pinned else " (held out)" if example.held_out else ""
    return f"{'fires' if example.positive else 'quiet'}{part}: {example.text}"
