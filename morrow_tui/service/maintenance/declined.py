"""The offers that the user has said no to, so that the app does not make them at every start."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.paths import home_dir

_KEPT = 500


def is_declined(key: str) -> bool:
    return _digest(key) in _digests()


def decline(key: str) -> None:
    """Only a digest is kept, since a key may name a folder."""
    write_private(_path(), json.dumps([*_digests(), _digest(key)][-_KEPT:]))


def _path() -> Path:
    return home_dir() / "declined.json"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


def _digests() -> list[object]:
    with suppress(InputError):
        if _path().exists() and isinstance(found := read_json(_path()), list):
            return found
    return []
