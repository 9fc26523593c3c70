"""A copy of the live guards beside the store, by which they go on working if the store is damaged."""

from contextlib import suppress
from pathlib import Path

import msgspec

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import write_private
from morrow_tui.domain import Entry
from morrow_tui.runtime import Runtime
from morrow_tui.store.opening import spare_path


def keep_spare(runtime: Runtime) -> None:
    store = runtime.store.path
    entries = runtime.snapshot().entries.values()
    kept = [
        e for e in entries if e.status == "live" and (e.overrides or any(guard.stops for guard in e.guards))
    ]
    path, text = spare_path(store), msgspec.json.encode(kept)
    with suppress(OSError, InputError):
        if not kept:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != text:
            write_private(path, text)


def read_spare(store: Path) -> list[Entry] | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(spare_path(store).read_bytes(), type=list[Entry])
    return None
