"""The feed of scored prompts, with lessons under their ids."""

from dataclasses import replace

from morrow_tui.common.settings import save_settings
from morrow_tui.domain import ActivityRow, Entry, Firings
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.activity import clipped as clipped

_READER_WAIT_SECONDS = 2.0


def recent(
    runtime: Runtime, limit: int = 200, *, before: int | None = None, search: str = "", actions: bool = False
) -> list[ActivityRow]:
    """Newest first. Erased lessons do not appear. With `actions`, what guards did is among the prompts."""
    ids = {entry.tag: entry.id for entry in runtime.snapshot().entries.values()}
    return [
        replace(
            row,
            scores={ids[tag]: score for tag, score in row.scores.items() if tag in ids},
            selected=[ids[tag] for tag in row.selected if tag in ids],
        )
        for row in runtime.activity.recent(limit, before=before, search=search, actions=actions)
    ]


def newest_id(runtime: Runtime) -> int:
    """Moves when any process scores a prompt. Cheap enough to poll."""
    return next((row.id for row in runtime.activity.recent(1, actions=True)), 0)


def correctable(runtime: Runtime, row: ActivityRow, *, fired: bool) -> list[Entry]:
    """The lessons with a head that fired on a row, or that could have and did not. The best scored first."""
    seen = runtime.snapshot().in_sight(row.workspace)
    found = [e for e in seen if not e.always and e.status == "live" and (e.id in row.selected) == fired]
    return sorted(found, key=lambda entry: -row.scores.get(entry.id, 0.0))


def firings(runtime: Runtime) -> dict[str, Firings]:
    """How often and when each approved lesson has fired. Counted even when prompts are not kept."""
    by_tag = runtime.activity.firings()
    return {entry.id: by_tag.get(entry.tag, Firings()) for entry in runtime.snapshot().entries.values()}


def delete(runtime: Runtime, row_id: int | None) -> None:
    """Delete one row, or with None all of them, bytes included."""
    runtime.activity.delete(row_id)
    runtime.activity.scrub(_READER_WAIT_SECONDS)


def expire(runtime: Runtime) -> None:
    runtime.activity.expire(runtime.settings.activity_days, runtime.settings.activity_rows)


def set_keeping(runtime: Runtime, keep_prompts: bool) -> None:
    save_settings({"activity": keep_prompts})
