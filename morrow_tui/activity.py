"""The log of prompts, calls and replies with lessons under their ids, and which lessons matter most in it."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from morrow_tui.domain import ActivityRow, Entry, Firings
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit
from morrow_tui.store.activity import HOUR
from morrow_tui.store.activity import clipped as clipped

PERIODS = {"day": (24, 1), "week": (28, 6), "month": (30, 24), "year": (52, 168)}
"""Each as a number of steps, and the hours in a step. The last step ends with the present hour."""
_OFTEN, _OFTEN_SHARE = 3, 0.25
_READER_WAIT_SECONDS = 2.0
_SPARKS = "▁▂▃▄▅▆"
"""No taller, or the charts of neighbouring rows would touch."""


@dataclass(frozen=True)
class Impact:
    """What one lesson did in a period."""

    lesson: Entry
    stops: int
    fires: int
    """Not counted for a lesson that goes with every prompt."""
    breaches: int
    holds: int
    overruled: int
    """How often the user lifted one of its stops, or mended one of its decisions."""
    series: tuple[int, ...]
    """Its stops, fires and breaches in each step of the period, oldest first."""

    @property
    def idle(self) -> bool:
        """It could have acted, and never did."""
        return self.lesson.status == "live" and not (
            self.lesson.told_always or self.holds or any(self.series)
        )

    @property
    def often_overruled(self) -> bool:
        return self.overruled >= max(_OFTEN, _OFTEN_SHARE * (self.stops + self.holds + self.fires))

    @property
    def remark(self) -> str:
        marks = {
            "paused": self.lesson.status == "paused",
            "often overruled": self.often_overruled,
            "idle": self.idle,
            "always on": self.lesson.always,
        }
        return next((mark for mark, applies in marks.items() if applies), "")


class Activity:
    """`morrow.activity`: reading the log, and deleting from it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def recent(
        self, limit: int = 200, *, search: str = "", actions: bool = False, steps: bool = False
    ) -> list[ActivityRow]:
        """Prompts, newest first. `actions` adds what guards did, and `steps` every other call and reply."""
        ids = {entry.tag: entry.id for entry in self._runtime.snapshot().entries.values()}
        return [
            replace(
                row,
                scores={ids[tag]: score for tag, score in row.scores.items() if tag in ids},
                selected=[ids[tag] for tag in row.selected if tag in ids],
            )
            for row in self._runtime.log.recent(limit, search=search, actions=actions or steps, steps=steps)
        ]

    def stamp(self) -> tuple[int, int]:
        """Moves when any process adds a row or deletes one. Cheap enough to poll."""
        newest = self._runtime.log.recent(1, actions=True, steps=True)
        return newest[0].id if newest else 0, self._runtime.log.deletions()

    def firings(self) -> dict[str, Firings]:
        """How often and when each approved lesson was selected. Counted even when prompts are not kept."""
        by_tag = self._runtime.log.firings()
        return {
            entry.id: by_tag.get(entry.tag, Firings()) for entry in self._runtime.snapshot().entries.values()
        }

    def ranking(self, lessons: Sequence[Entry], period: str) -> list[Impact]:
        """By stops, then fires, then breaches. These too are counted even when prompts are not kept."""
        steps, hours = PERIODS[period]
        first_hour = int(time.time() // HOUR) + 1 - steps * hours
        everywhere = {lesson.tag for lesson in lessons if lesson.told_always}
        totals, series = Counter[tuple[str, str]](), defaultdict[str, list[int]](lambda: [0] * steps)
        for tag, event, hour, count in self._runtime.log.by_hour([e.tag for e in lessons], first_hour):
            if event == "fired" and tag in everywhere:
                continue
            totals[tag, event] += count
            if event in ("stopped", "fired", "breached"):
                series[tag][min((hour - first_hour) // hours, steps - 1)] += count
        with self._runtime.store.read() as connection:
            events = audit.events(connection, "feedback")
        mended = Counter(e.subject for e in events if e.action == "feedback" and e.time >= first_hour * HOUR)
        impacts = [
            Impact(
                lesson,
                stops=totals[lesson.tag, "stopped"],
                fires=totals[lesson.tag, "fired"],
                breaches=totals[lesson.tag, "breached"],
                holds=totals[lesson.tag, "held"],
                overruled=totals[lesson.tag, "allowed"] + mended[lesson.id],
                series=tuple(series[lesson.tag]),
            )
            for lesson in lessons
        ]
        return sorted(impacts, key=lambda each: (-each.stops, -each.fires, -each.breaches, each.idle))

    def delete(self, row_id: int | None) -> None:
        """Delete one row, or with None all of them, bytes included."""
        self._runtime.log.delete(row_id)
        self._runtime.log.scrub(_READER_WAIT_SECONDS)

    def expire(self) -> None:
        self._runtime.log.expire(self._runtime.settings.activity_days, self._runtime.settings.activity_rows)


def sparkline(series: Sequence[int], width: int) -> str:
    """A character for each step, or for every few where there is no room for all. Any count at all shows."""
    every = -(-len(series) // width)
    sums = [sum(series[max(end - every, 0) : end]) for end in range(len(series), 0, -every)][::-1]
    return "".join(_SPARKS[(len(_SPARKS) * count - 1) // max(sums)] if count else "·" for count in sums)
