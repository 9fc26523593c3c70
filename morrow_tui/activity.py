"""The feed of scored prompts, with lessons under their ids."""

from dataclasses import replace

from morrow_tui.common.settings import save_settings
from morrow_tui.domain import ActivityRow, Entry, Firings
from morrow_tui.runtime import Runtime
from morrow_tui.store.activity import clipped as clipped

_READER_WAIT_SECONDS = 2.0


class Activity:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def recent(
        self, limit: int = 200, *, before: int | None = None, search: str = "", actions: bool = False
    ) -> list[ActivityRow]:
        """Newest first. Erased lessons do not appear. With `actions`, what guards did is among the prompts."""
        ids = {entry.tag: entry.id for entry in self._runtime.snapshot().entries.values()}
        return [
            replace(
                row,
                scores={ids[tag]: score for tag, score in row.scores.items() if tag in ids},
                selected=[ids[tag] for tag in row.selected if tag in ids],
            )
            for row in self._runtime.log.recent(limit, before=before, search=search, actions=actions)
        ]

    def newest_id(self) -> int:
        """Moves when any process scores a prompt. Cheap enough to poll."""
        return next((row.id for row in self._runtime.log.recent(1, actions=True)), 0)

    def correctable(self, row: ActivityRow, *, fired: bool) -> list[Entry]:
        """The lessons with a head that fired on a row, or that could have and did not. The best scored first."""
        seen = self._runtime.snapshot().in_sight(row.workspace)
        found = [e for e in seen if not e.always and e.status == "live" and (e.id in row.selected) == fired]
        return sorted(found, key=lambda entry: -row.scores.get(entry.id, 0.0))

    def firings(self) -> dict[str, Firings]:
        """How often and when each approved lesson has fired. Counted even when prompts are not kept."""
        by_tag = self._runtime.log.firings()
        return {
            entry.id: by_tag.get(entry.tag, Firings()) for entry in self._runtime.snapshot().entries.values()
        }

    def delete(self, row_id: int | None) -> None:
        """Delete one row, or with None all of them, bytes included."""
        self._runtime.log.delete(row_id)
        self._runtime.log.scrub(_READER_WAIT_SECONDS)

    def expire(self) -> None:
        self._runtime.log.expire(self._runtime.settings.activity_days, self._runtime.settings.activity_rows)

    def set_keeping(self, keep_prompts: bool) -> None:
        save_settings({"activity": keep_prompts})
