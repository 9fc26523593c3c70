"""Keyed hashes: they name source turns, and remember what was erased without keeping its text."""

import hmac
from collections.abc import Iterable

from morrow_tui.common.text import words_only
from morrow_tui.store.transactions import StoreReader


class Hashes:
    """The key is made with the store, so a hash says nothing outside it."""

    def __init__(self, connection: StoreReader) -> None:
        self._connection = connection
        self._key: bytes = connection.execute("SELECT key FROM hash_key").fetchone()[0]

    def name(self, *parts: str) -> str:
        return self._digest("\0".join(parts))[:8].hex()

    def erased(self, text: str) -> bool:
        query = "SELECT 1 FROM erased_hashes WHERE digest = ?"
        return bool(self._connection.execute(query, (self._digest(words_only(text)),)).fetchone())

    def bar(self, texts: Iterable[str]) -> None:
        digests = [(self._digest(words_only(text)),) for text in texts]
        self._connection.executemany("INSERT OR IGNORE INTO erased_hashes VALUES (?)", digests)

    def allow(self, texts: Iterable[str]) -> None:
        digests = [(self._digest(words_only(text)),) for text in texts]
        self._connection.executemany("DELETE FROM erased_hashes WHERE digest = ?", digests)

    def _digest(self, text: str) -> bytes:
        return hmac.digest(self._key, text.encode(), "sha256")
