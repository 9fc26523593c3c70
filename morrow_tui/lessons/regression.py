"""The regression gate: what a change does to other lessons' decisions, and to the lesson's own past ones."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from morrow_tui.common.errors import StoreError
from morrow_tui.domain import GENEROUS_THRESHOLD, THRESHOLD, ActivityRow, Lesson, Unchanged
from morrow_tui.runtime import Runtime
from morrow_tui.store import heads, lessons
from morrow_tui.store.heads import HeadRow
from morrow_tui.store.transactions import StoreReader

if TYPE_CHECKING:
    from morrow_tui.selection.scoring import Reading
    from morrow_tui.store.weights import Space

_ROWS_SEARCHED = 2000
_NEWEST, _OWN = 30, 100
"""Each past prompt costs an encoder pass, so only the newest are read, and those that an edited lesson came near."""


@dataclass(frozen=True)
class Flip:
    """A past prompt that an edit puts on the other side."""

    prompt: str
    context: str
    before: float
    after: float

    @property
    def fires(self) -> bool:
        return self.after > THRESHOLD


@dataclass(frozen=True)
class Regression:
    """It holds the user's prompts, and so is never saved."""

    other_lessons: int = 0
    past_prompts: int = 0
    flips: tuple[Flip, ...] = ()
    would_fire_on: tuple[str, ...] = ()

    @property
    def counts(self) -> Unchanged:
        return Unchanged(self.other_lessons, self.past_prompts, len(self.flips))


class Past:
    """The user's past prompts that bear on some lessons, read once."""

    def __init__(self, runtime: Runtime, changed: Sequence[Lesson], space: "Space") -> None:
        from morrow_tui.selection.scoring import read_prompts

        known = runtime.snapshot().entries
        tags = {known[lesson.id].tag for lesson in changed if lesson.id in known}
        homes = {lesson.workspace for lesson in changed}
        rows = {
            (row.prompt, row.context): row
            for row in runtime.log.recent(_ROWS_SEARCHED)
            if row.prompt and not row.fault and any(is_in_sight(row, home) for home in homes)
        }
        near = (
            key
            for key, row in rows.items()
            if any(row.scores[tag] > GENEROUS_THRESHOLD for tag in tags & row.scores.keys())
        )
        keys = list(dict.fromkeys([*islice(rows, _NEWEST), *islice(near, _OWN)]))
        self.rows = [rows[key] for key in keys]
        self.reading = read_prompts(keys, runtime.embed, space)


class Baseline:
    """The store's heads before a change, to be set against those after it in the same transaction."""

    def __init__(self, runtime: Runtime, connection: StoreReader, past: Past | None) -> None:
        self._runtime, self._connection, self._past = runtime, connection, past
        self._heads = heads.scoring_rows(connection)
        self._entries = lessons.entries(connection)

    def compare(self, changed: Sequence[Lesson]) -> dict[str, Regression]:
        """Raises if any other lesson would decide otherwise. Heads are independent, so that is a fault."""
        after, ids = heads.scoring_rows(self._connection), {lesson.id for lesson in changed}
        others = self._heads.keys() - ids
        if disturbed := sorted(others - after.keys()) or self._disturbed(sorted(others), after):
            raise StoreError(
                f"This would change the decisions of another lesson, {disturbed[0]}. Nothing was saved."
            )
        homes = [entry.workspace for entry in self._entries if entry.id not in ids]
        return {
            lesson.id: self._own(lesson, after.get(lesson.id), _seen_together(lesson.workspace, homes))
            for lesson in changed
        }

    def _disturbed(self, others: list[str], after: Mapping[str, HeadRow]) -> list[str]:
        """On the past prompts, and on a lesson's stored cases unless its weights are the very same."""
        readings = [self._past.reading] if self._past and self._past.rows and others else []
        if moved := [lesson_id for lesson_id in others if self._heads[lesson_id] != after[lesson_id]]:
            readings.append(self._cases(moved))
        found = []
        for reading in readings:
            was, now = (_scores(reading, [rows[i] for i in others]) for rows in (self._heads, after))
            for at, lesson_id in enumerate(others):
                if [*map(_decision, was[at])] != [*map(_decision, now[at])]:
                    found.append(lesson_id)
        return found

    def _cases(self, lesson_ids: Collection[str]) -> "Reading":
        from morrow_tui.selection.scoring import read_prompts

        found = filter(None, (lessons.get(self._connection, lesson_id) for lesson_id in lesson_ids))
        prompts = [(example.text, example.context) for lesson in found for example in lesson.examples]
        space = self._runtime.snapshot().space
        assert space
        return read_prompts(prompts, self._runtime.embed, space)

    def _own(self, lesson: Lesson, head: HeadRow | None, others: int) -> Regression:
        if not (self._past and self._past.rows and head):
            return Regression(others)
        was = now = _scores(self._past.reading, [head])[0]
        if lesson.id in self._heads:
            was = _scores(self._past.reading, [self._heads[lesson.id]])[0]
        elif any(entry.id == lesson.id and entry.always for entry in self._entries):
            was = [1.0] * len(now)
        seen = [
            Flip(row.prompt, row.context, before, after)
            for row, before, after in zip(self._past.rows, was, now, strict=True)
            if is_in_sight(row, lesson.workspace)
        ]
        flips = tuple(each for each in seen if each.fires != (each.before > THRESHOLD))
        return Regression(others, len(seen), flips, tuple(each.prompt for each in seen if each.fires))


def is_in_sight(row: ActivityRow, home: str) -> bool:
    """A project's lesson meets only that project's prompts."""
    return not home or row.workspace == home or row.workspace.startswith(home + os.sep)


def _seen_together(home: str, homes: list[str]) -> int:
    return homes.count(home) + homes.count("") if home else len(homes)


def _decision(score: float) -> tuple[bool, bool]:
    return score > THRESHOLD, score > GENEROUS_THRESHOLD


def _scores(reading: "Reading", rows: Sequence[HeadRow]) -> list[list[float]]:
    """For each head, its score on each prompt."""
    from morrow_tui.selection.scoring import Scorer
    from morrow_tui.store.weights import head_from

    by_head: list[list[float]] = Scorer([head_from(row) for row in rows]).scores(reading).T.tolist()
    return by_head
