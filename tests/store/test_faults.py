"""Each fault gets one clear message, and loses nothing."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from morrow_tui.common.errors import StoreError
from morrow_tui.morrow import Morrow
from tests.support.commands import MORROW, files_holding, run, run_process, selected, statuses
from tests.support.packs import always, contents, write_pack

resource = pytest.importorskip("resource")
GREET = "Say hello to me."


def only_message(result):
    assert result.returncode == 1 and result.stderr.startswith("Error: "), result.stderr
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def with_room_for(size):
    """Writes beyond this size fail, as on a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def run_unprivileged(*arguments):
    """Root ignores permissions, unless it gives that right up."""
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if prefix and not (shutil.which("setpriv") and subprocess.run([*prefix, "true"]).returncode == 0):
        pytest.skip("Running as root, with no way to make permissions count.")
    return subprocess.run([*prefix, *MORROW, *map(str, arguments)], capture_output=True, text=True)


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize("cause", ["is not a database", "another program's database", "newer Morrow"])
def test_a_file_that_is_not_ours_to_use_is_named_and_left_alone(tmp_path, cause):
    path, pack = tmp_path / "other.db", write_pack(tmp_path, always("one"))
    if cause == "is not a database":
        path.write_text("Dear diary\n" * 100)
    elif cause == "newer Morrow":
        run("import", pack, "--db", path)
        sql(path, "PRAGMA user_version = 9999")
    else:
        sql(path, "CREATE TABLE lessons (id)")
    before = path.read_bytes()
    commands = [
        ["list"],
        ["select", "hi"],
        ["import", pack],
        ["teach", "be brief"],
        ["erase", "one", "--yes"],
    ]
    for command in [*commands, ["export"], ["backup", tmp_path / "copy.db"]]:
        message = run(*command, "--db", path, status=1).stderr
        assert cause in message and str(path) in message and message.count("\n") == 1
    assert cause in run("doctor", "--db", path, status=1).stdout
    assert path.read_bytes() == before


def test_a_store_that_a_newer_morrow_migrates_while_open_is_refused(taught):
    taught.selector.select(GREET)
    sql(taught.store.path, "PRAGMA user_version = 9999")
    with pytest.raises(StoreError, match="newer Morrow"):
        taught.selector.select(GREET)


def test_a_folder_is_no_store(tmp_path):
    assert "is not a file" in run("list", "--db", tmp_path, status=1).stderr


def test_a_store_cut_short_is_called_damaged(taught):
    os.truncate(taught.store.path, taught.store.path.stat().st_size // 2)
    assert "Restore a backup" in run("select", GREET, status=1).stderr
    assert "Restore a backup" in run("doctor", status=1).stdout


@pytest.mark.parametrize("older", [False, True], ids=["present format", "format 3"])
def test_reading_needs_no_room_on_the_disk(taught, older):
    if older:
        shutil.copyfile(Path(__file__).with_name("released") / "format-3.db", taught.store.path)
    before = taught.store.path.read_bytes()
    for command in (["select", GREET], ["export"]):
        assert "Captain Maple" in run_process(*command, **with_room_for(0)).stdout
    assert "disk is full" in only_message(run_process("pause", "greeting", **with_room_for(0)))
    assert taught.store.path.read_bytes() == before


def test_running_out_of_memory_is_a_message(taught, monkeypatch):
    monkeypatch.setattr(
        "morrow_tui.lessons.catalog.Catalog.list_lessons", lambda *given, **options: bytearray(2**60)
    )
    assert run("list", status=1).stderr.startswith("Error: Out of memory.")


def test_a_full_disk_saves_nothing_and_says_so(taught, tmp_path):
    before = contents(taught)
    pack = write_pack(tmp_path, *(always(f"n{n}", "word " * 3000) for n in range(10)))
    assert "disk is full" in only_message(run_process("import", pack, **with_room_for(100_000)))
    assert "disk is full" in only_message(run_process("backup", tmp_path / "b.db", **with_room_for(100_000)))
    assert contents(taught) == before and not taught.store.integrity_problems()
    assert not list(tmp_path.glob("*b.db*"))


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_an_export_that_is_cut_short_fails_and_keeps_the_earlier_one(
    taught, tmp_path, monkeypatch, unbuffered
):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    (tmp_path / "out").write_text("earlier")
    contents(taught)
    assert "Cannot write" in only_message(
        run_process("export", tmp_path / "out", "--force", **with_room_for(1000))
    )
    assert (tmp_path / "out").read_text() == "earlier"
    with (tmp_path / "out").open("w") as out:
        piped = subprocess.run(
            [*MORROW, "export"], stdout=out, stderr=subprocess.PIPE, text=True, **with_room_for(1000)
        )
    assert "too large" in only_message(piped)


def test_an_erase_that_fills_the_disk_says_what_is_left_to_do(taught, home, tmp_path):
    run("import", write_pack(tmp_path, always("secret", "Say zorp.")))
    sql(taught.store.path, "PRAGMA wal_checkpoint(TRUNCATE)")
    message = only_message(run_process("erase", "secret", "--yes", **with_room_for(150_000)))
    assert "erasure is not finished" in message and "Nothing changed" not in message
    run("doctor")
    assert "secret" not in statuses() and not files_holding(home, "zorp")


def test_a_read_only_folder_can_be_read_but_not_changed(taught, home):
    home.chmod(0o500)
    try:
        assert "Captain Maple" in run_unprivileged("select", GREET).stdout
        assert "Make it and its folder writable" in only_message(run_unprivileged("pause", "greeting"))
        assert "writable" in only_message(run_unprivileged("teach", "be brief", "--db", home / "new.db"))
        assert "Permission denied" in only_message(run_unprivileged("config", "shadow", "true"))
    finally:
        home.chmod(0o700)
    assert [path.name for path in home.iterdir()] == ["lessons.db"]


def test_a_backup_is_whole_during_a_write_and_is_out_of_an_erases_reach(taught, tmp_path):
    copy = tmp_path / "new folder" / "copy.db"
    taught.catalog.set_paused("pnpm", True, cause="test")
    with taught.store.write() as db:
        db.execute("UPDATE lessons SET status = 'paused'")
        assert run_process("backup", copy).returncode == 0
    run("erase", "greeting", "--yes")
    assert selected(GREET, "--db", copy) == ["greeting"] and statuses("--db", copy)["pnpm"] == "paused"
    assert "exists already" in run("backup", copy, status=1).stderr


def test_every_file_is_private_whatever_the_umask(home, tmp_path):
    (tmp_path / "touched.db").touch(0o644)
    pack, before = write_pack(tmp_path, always("one")), os.umask(0)
    try:
        with closing(Morrow()) as core:
            run("import", pack)
            core.selector.select("hi", source="test")
            run("config", "shadow", "true")
            run("backup", home / "copy.db")
            run("export", home / "pack.jsonl")
            run("import", pack, "--db", tmp_path / "touched.db")
            core.close()
            with core.store.write():
                paths = (home, *home.iterdir(), tmp_path / "touched.db")
                modes = {path.name: path.stat().st_mode & 0o77 for path in paths}
    finally:
        os.umask(before)
    assert {"lessons.db-wal", "lessons.db.activity", "settings.toml"} <= set(modes)
    assert not any(modes.values()), modes
