"""Kill Morrow at random moments, and check what it left behind.

    python -m evals.kills [--kills 200] [--seed 0]

Each victim is a fork of this process that runs one real command on its own copy of a store. Half die by the
clock. Since most of a command's time is fitting, the others die just before a random SQL statement of a write.
"""

import argparse
import os
import random
import select
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, redirect_stderr
from dataclasses import replace
from pathlib import Path

from sqlite_utils import Database

from morrow_tui.cli.root import morrow
from morrow_tui.service.lessons import erasure
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import connections
from morrow_tui.store.format import FORMAT
from morrow_tui.store.schema import migrations
from morrow_tui.teach.bank.background import first_background
from tests.support.commands import files_holding, run
from tests.support.fake_models import FakeModelServer, word_vectors
from tests.support.packs import EXAMPLES, SOURDOUGH, always, contents, write_pack

SECRET = "glimmerpuf"


def run_victim(arguments: list[str], *, seconds: float | None = None, statement: int = 0) -> tuple[bool, int]:
    """Whether the command finished, and if so how many statements its writes took."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(writing, b"%d" % _run_and_count(arguments, statement))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        time.sleep(60)  # Killed as well, so that an acknowledged change gets no help from a tidy exit.
        os._exit(1)
    os.close(writing)
    select.select([reading], [], [], seconds)
    os.kill(pid, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1]), f"morrow {' '.join(arguments)} failed"
    with open(reading, "rb") as pipe:
        said = pipe.read()
    return bool(said), int(said or 0)


def _run_and_count(arguments: list[str], fatal_statement: int) -> int:
    seen, connect = [""], connections.connect

    def trace(statement: str) -> None:
        verb = statement.lstrip()[:6].upper()
        writes = verb.startswith(("INS", "UPD", "DEL", "CREATE", "COMMIT", "RELE", "VACUUM", "REPL"))
        if writes or "checkpoint" in statement:
            seen.append(statement)
            if len(seen) - 1 == fatal_statement:
                os.kill(os.getpid(), signal.SIGKILL)

    def traced(*given, **options):
        connection = connect(*given, **options)
        connection.set_trace_callback(trace)
        return connection

    connections.connect, Runtime.close = traced, lambda self: None
    with open(os.devnull, "w") as sys.stdout, redirect_stderr(sys.stdout):
        morrow(arguments, standalone_mode=False)
    return len(seen) - 1


def state_of(folder: Path) -> dict:
    """Opens the store as the next command would, and lets it finish what an erasure owes."""
    with closing(Runtime(folder / "db")) as runtime:
        assert not runtime.store.integrity_problems()
        with runtime.store.read() as connection:
            assert connection.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        assert erasure.finish_erasures(runtime)
        state = contents(runtime)
        if SOURDOUGH["id"] not in state["lessons"]:
            assert not files_holding(folder, SECRET)
        return state


def whole_steps_of_teaching(state: dict, before: dict, after: dict) -> bool:
    """Teaching saves its draft first, and then its examples."""
    (taught,) = (after["lessons"][i][2] for i in after["lessons"] if i not in before["lessons"])
    drafts = [draft.lesson for draft in state["drafts"]]
    untouched = state | {"drafts": [], "audit": state["audit"][:-1]} == before
    return untouched and drafts in ([taught], [replace(taught, examples=())])


def kill_during(name: str, arguments: list[str], start: Path, kills: int, chance: random.Random) -> Counter:
    work = start.with_name("work")

    def fresh() -> list[str]:
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(start, work)
        return [*map(str, arguments), "--db", str(work / "db")]

    fresh()
    before, command, started = state_of(work), fresh(), time.monotonic()
    _, statements = run_victim(command)
    seconds, after = time.monotonic() - started, state_of(work)
    assert name == "migration" or after != before
    found: Counter[str] = Counter()
    for number in range(kills):
        moment = (
            {"seconds": chance.uniform(0, seconds)}
            if number % 2
            else {"statement": chance.randint(1, statements)}
        )
        acknowledged, _ = run_victim(fresh(), **moment)
        state = state_of(work)
        if state == after:
            found["acknowledged and whole" if acknowledged else "whole"] += 1
        elif not acknowledged and state == before:
            found["untouched"] += 1
        elif not acknowledged and name == "teach" and whole_steps_of_teaching(state, before, after):
            found["kept as a draft"] += 1
        else:
            found["BROKEN"] += 1
            print(f"{name} at {moment}: {[part for part in state if state[part] != after[part]]} differ")
    return found


def first_format_store(source: Path, folder: Path) -> Path:
    """The same lessons, in a store that has had only its first migration."""
    folder.mkdir()
    with closing(sqlite3.connect(folder / "db")) as connection:
        db = Database(connection)
        migrations.apply(db, stop_before=migrations.pending(db)[1].name)
        db.attach("source", source / "db")
        for table in set(db.table_names()) - {"_sqlite_migrations"}:
            db.execute(f"INSERT INTO main.{table} SELECT * FROM source.{table}")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, total = random.Random(options.seed), Counter()
    # The encoder is a loopback server's, since ONNX Runtime's threads do not survive a fork.
    with tempfile.TemporaryDirectory() as scratch, FakeModelServer() as server:
        folder, start = Path(scratch), Path(scratch) / "start"
        os.environ.update(MORROW_HOME=f"{folder}/home", MORROW_CACHE=f"{folder}/cache")
        server.embed_script = [lambda body: {"embeddings": word_vectors(body["input"], 96).tolist()}]
        run("config", "ollama_host", server.url)
        run("config", "encoder", "ollama:fake")
        run("import", write_pack(folder, EXAMPLES["grams"], SOURDOUGH), "--force", "--db", start / "db")
        run("select", SOURDOUGH["positives"][0], "--db", start / "db")
        pack = write_pack(
            folder, EXAMPLES["pnpm"], EXAMPLES["grams"] | {"rule": "Use grams."}, always("brief")
        )
        cases = {
            "teach": (["teach", "write a commit message in the imperative", "--yes", "--force"], start),
            "import": (["import", pack, "--force"], start),
            "erase": (["erase", SOURDOUGH["id"], "--yes"], start),
            "migration": (["list"], first_format_store(start, folder / "old")),
            "re-embed": (["reembed", "--force"], start),
        }
        for name, (arguments, store) in cases.items():
            if name == "re-embed":
                server.embed_script = [lambda body: {"embeddings": word_vectors(body["input"], 64).tolist()}]
                with closing(Runtime()) as runtime:
                    first_background(runtime.encoder(), runtime.progress)
            found = kill_during(name, arguments, store, options.kills // len(cases), chance)
            print(f"{name}: {dict(found)}", flush=True)
            total += found
    print(f"{total.total()} kills, {total['BROKEN']} broken")
    sys.exit(bool(total["BROKEN"]))


if __name__ == "__main__":
    main()
