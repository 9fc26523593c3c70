import sqlite3

import pytest

from morrow_tui import Morrow, MorrowError


def test_an_old_sqlite_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(MorrowError, match=r"needs SQLite 3\.35 .* has 3\.34\.1"), Morrow() as morrow:
        morrow.lessons()
