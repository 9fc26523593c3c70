"""Keyed hashes: they name source turns, and remember what was read, declined or erased without keeping its text."""

import hmac
from collections.abc import Iterable

from morrow_tui.common.text import canonical, words_only
from morrow_tui.store.transactions import StoreReader


def keyed_digest(connection: StoreReader, text: str) -> bytes:
    return Hashes(connection).digest(text)


class Hashes:
    """The key is made with the store, so a hash says nothing outside it."""

    def __init__(self, connection: StoreReader) -> None:
        self._connection = connection
        self._key: bytes = connection.execute("SELECT key FROM hash_key").fetchone()[0]

    def name(self, *parts: str) -> str:
        return self.digest("\0".join(parts))[:8].hex()

    def erased(self, text: str) -> bool:
        query = "SELECT 1 FROM erased_hashes WHERE digest IN (?, ?)"
        return bool(self._connection.execute(query, self._digests(text)).fetchone())

    def bar(self, texts: Iterable[str]) -> None:
        digests = [self._digests(text)[:1] for text in texts]
        self._connection.executemany("INSERT OR IGNORE INTO erased_hashes VALUES (?)", digests)

    def allow(self, texts: Iterable[str]) -> None:
        self._connection.executemany(
            "DELETE FROM erased_hashes WHERE digest IN (?, ?)", map(self._digests, texts)
        )

    def _digests(self, text: str) -> tuple[bytes, bytes]:
        """The one that is written, and the one that stores of format 3 hold, which took C++ for C#."""
        return self.digest(f"\0{canonical(text).rstrip('!?')}"), self.digest(words_only(text))

    def digest(self, text: str) -> bytes:
        return hmac.digest(self._key, text.encode(), "sha256")
