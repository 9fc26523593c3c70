"""The store's file can be replaced, by hand or with `morrow restore`, while anything has it open."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from morrow_tui.common.errors import StoreError
from tests.support.commands import files_holding, run, run_json, statuses
from tests.support.packs import always, write_pack

FORMAT_3 = Path(__file__).with_name("released") / "format-3.db"
KILLED_AFTER_ITS_COMMIT = """
import os, signal, sys
from morrow_tui.cli.root import morrow
from morrow_tui.store import connections
connections.empty_log = lambda *given: os.kill(os.getpid(), signal.SIGKILL)
morrow(sys.argv[1:])
"""


@pytest.fixture
def teach(tmp_path):
    return lambda name, *more: run("import", write_pack(tmp_path, always(name, f"Say {name}.")), *more)


@pytest.fixture
def backup(teach, tmp_path):
    teach("older")
    run("backup", tmp_path / "old.db")
    return tmp_path / "old.db"


def checkout(source, target):
    target.unlink()
    shutil.copy(source, target)


def settled(core):
    """Waits until the process would answer from memory."""
    while core.store.fingerprint() is None:
        time.sleep(0.01)
    return core.selector.select("hi", source="test").selected


@pytest.mark.parametrize("put", [shutil.copyfile, shutil.copy2, checkout, os.replace, "restore"])
def test_an_open_process_sees_the_file_that_took_the_stores_place(core, teach, backup, put):
    assert settled(core) == ["older"]
    run("erase", "older", "--yes")
    assert settled(core) == []
    teach("newer")
    assert settled(core) == ["newer"]
    changes = core.changes()
    run("restore", backup) if put == "restore" else put(backup, core.store.path)
    assert core.selector.select("hi").selected == ["older"] and core.changes() != changes
    teach("later")
    assert settled(core) == ["later", "older"] and not core.store.integrity_problems()


def test_an_idle_process_holds_no_log_and_a_warm_one_does_not_open_the_store(core, teach, home, monkeypatch):
    teach("one")
    settled(core)
    assert not list(home.glob("lessons.db-*"))
    monkeypatch.setattr(core.store, "read", None)
    assert core.selector.select("hi").selected == ["one"]
    for _ in range(1000):
        if list(home.glob("*-wal")):
            time.sleep(0.01)
    assert not list(home.glob("*-wal"))


def test_reading_a_file_that_cp_has_just_emptied_writes_nothing_into_it(core, backup):
    with core.store.path.open("wb") as file:
        assert core.selector.select("hi").selected == [] and not core.store.path.stat().st_size
        file.write(backup.read_bytes())
    assert core.selector.select("hi").selected == ["older"]


def test_a_change_under_way_gives_way_to_a_copy(core, teach, backup):
    teach("newer")
    settled(core)
    with pytest.raises(StoreError, match="was replaced"), core.store.write() as db:
        db.execute("UPDATE lessons SET status = 'paused' WHERE id = 'newer'")
        subprocess.run(["cp", backup, core.store.path], check=True)
    assert statuses() == {"older": "live"} and not core.store.integrity_problems()


@pytest.mark.parametrize("copied", [False, True])
def test_a_killed_writers_log_is_replayed_onto_its_own_store_only(core, teach, backup, copied):
    teach("newer")
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_ITS_COMMIT, "pause", "newer"])
    assert killed.returncode == -signal.SIGKILL and Path(f"{core.store.path}-wal").stat().st_size
    if copied:
        shutil.copyfile(backup, core.store.path)
    assert statuses() == {"older": "live"} | ({} if copied else {"newer": "paused"})
    assert not core.store.integrity_problems()


def test_a_restore_can_be_undone_and_an_erasure_takes_only_its_own_text_from_the_copy(teach, backup, home):
    teach("zorpish")
    teach("quillish")
    run("facts", "add", "My aunt lives in Plorvanth")
    original = backup.read_bytes()
    assert "lessons.db.replaced-1" in run("restore", backup).stdout
    assert statuses() == {"older": "live"} and backup.read_bytes() == original
    run("restore", home / "lessons.db.replaced-1", "--yes")
    assert set(statuses()) == {"older", "zorpish", "quillish"}
    run("erase", run_json("teach", "a mistyped draft", "--always")["id"], "--yes")
    run("erase", "zorpish", "--yes")
    run("facts", "erase", run_json("facts", "list")[0]["id"], "--yes")
    assert not files_holding(home, "zorpish") and not files_holding(home, "plorvanth")
    assert sorted(path.name[-10:] for path in home.glob("*replaced*")) == ["replaced-1", "replaced-2"]
    run("restore", home / "lessons.db.replaced-1", "--yes")
    assert set(statuses()) == {"older", "quillish"}


def test_a_damaged_copy_that_holds_the_text_goes_only_once_it_is_shown(core, teach, home):
    for name in ("zorpish", "quillish"):
        teach(name)
    rules = [core.catalog.get_lesson(name).rule for name in ("zorpish", "quillish")]
    (damaged := home / "lessons.db.replaced-1").write_text(" ".join(rules) * 100)
    assert "still in the damaged store" in run("erase", "zorpish", "--yes").stderr and damaged.exists()
    core.eraser.erase("quillish", cause="test", shown=core.eraser.preview("quillish"))
    assert not damaged.exists()


@pytest.mark.parametrize("state", ["missing", "cut short", "junk", "being read"])
def test_an_older_format_is_restored_whatever_state_the_store_is_in(core, teach, state):
    path = core.store.path
    if state != "missing":
        teach("one")
    if state in ("cut short", "junk"):
        path.write_bytes(path.read_bytes()[:9000] if state == "cut short" else b"junk" * 999)
    with closing(sqlite3.connect(path if state == "being read" else ":memory:")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sqlite_master").fetchall()
        run("restore", FORMAT_3)
        assert statuses() == {"greeting": "live", "pnpm": "paused", "torn": "draft"}
    assert not core.store.integrity_problems()


@pytest.mark.parametrize(
    "cause", ["no file", "empty", "not a database", "damaged", "another program", "newer"]
)
def test_a_file_that_is_no_sound_backup_is_refused(teach, backup, cause):
    teach("newer")
    whole = backup.read_bytes()
    spoiled = {"empty": b"", "not a database": b"Dear diary\n" * 99, "damaged": whole[: len(whole) // 2]}
    backup.write_bytes(spoiled.get(cause, whole))
    if pragma := {"another program": "application_id = 7", "newer": "user_version = 999"}.get(cause):
        with closing(sqlite3.connect(backup)) as connection:
            connection.execute(f"PRAGMA {pragma}")
    if cause == "no file":
        backup.unlink()
    assert cause in run("restore", backup, status=1).stderr.replace(str(backup), "")
    assert set(statuses()) == {"older", "newer"}
