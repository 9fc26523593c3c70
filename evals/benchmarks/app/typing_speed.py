"""The app's first frame and a keystroke, with 10 lessons and with 1,000 lessons and 100,000 rows, in one run.

    python -m evals.benchmarks.selection.big_store big.db
    python -m evals.benchmarks.app.typing_speed big.db

The real `morrow` runs in a 140x42 pseudo-terminal, on copies of the stores. "Drawn" is the wall time from a write to
the terminal until the app has drawn its answer. "Processor" is all that the app then used, on any thread, until it
was idle again: for a key, that includes scoring every lesson. It is read from /proc, so this needs Linux.
"""

import argparse
import fcntl
import os
import pty
import select
import sqlite3
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from evals import FIXTURES
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.morrow import Morrow

FEW, ACTIVITY_ROWS = 10, 100_000
PROMPT = "could you add a currency column to invoices and then tidy the commit"
BETWEEN_KEYS = 0.1
STARTS, MOVES = 5, 30
ESCAPE, DOWN, LEFT, RIGHT = "\x1b", "\x1b[B", "\x1b[D", "\x1b[C"


class Terminal:
    def __init__(self, db):
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 42, 140, 0, 0))
        command = [sys.executable, "-m", "morrow_tui", "--global", "--db", str(db)]
        self.process = subprocess.Popen(
            command, stdin=child, stdout=child, stderr=child, start_new_session=True
        )
        os.close(child)

    def processor_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def send(self, keys, until):
        """The seconds until the app has drawn `until`."""
        start, seen = time.perf_counter(), b""
        os.write(self.fd, keys.encode())
        while until.encode() not in seen:
            if not select.select([self.fd], [], [], 120)[0]:
                raise SystemExit(f"The app never drew {until!r}.")
            seen += os.read(self.fd, 1 << 16)
        return time.perf_counter() - start

    def wait_until_quiet(self, seconds):
        while select.select([self.fd], [], [], seconds)[0]:
            os.read(self.fd, 1 << 16)

    def wait_until_idle(self):
        used = -1
        while self.processor_seconds() - used > 0.1:
            used = self.processor_seconds()
            self.wait_until_quiet(2)

    def close(self):
        self.process.terminate()
        self.process.wait()
        os.close(self.fd)


def typing(text):
    # The first few letters could be matched by other text on the screen.
    return [(key, text[:at] if at > 5 else "") for at, key in enumerate(text, 1)]


ACTS = {
    "Typing a prompt": ([], typing(PROMPT)),
    "Moving in Live": ([ESCAPE, ESCAPE, LEFT], [(DOWN, "▌")] * MOVES),
    "Moving in Lessons": ([RIGHT], [(DOWN, "▌"), ("k", "▌")] * (MOVES // 2)),
    "Searching the lessons": (["/"], typing(PROMPT[:30])),
    "Searching the log": ([ESCAPE, LEFT, "/"], typing(PROMPT[:30])),
}
"""The keys that lead there, and then each key with the text that shows that it has been drawn."""


def measure(dbs):
    """Each thing is done with one store and then the other, so that both meet the same machine."""
    results, terminals = defaultdict(lambda: ([], [])), []
    for _ in range(STARTS):
        for at, db in enumerate(dbs):
            with closing(Terminal(db)) as terminal:
                results["First frame: drawn"][at].append(first := terminal.send("", until="Correct your"))
                results["First frame: processor"][at].append(terminal.processor_seconds())
                results["Lists filled and scored: drawn"][at].append(first + terminal.send("", until="━"))
    try:
        for db in dbs:
            terminals.append(Terminal(db))
            terminals[-1].send("", until="━")
            terminals[-1].wait_until_idle()
        for name, (leading, keys) in ACTS.items():
            for at, terminal in enumerate(terminals):
                for key in leading:
                    terminal.send(key, until="")
                    terminal.wait_until_quiet(1)
                before = terminal.processor_seconds()
                for key, drawn in keys:
                    seconds = terminal.send(key, until=drawn)
                    results[f"{name}: drawn"][at].extend([seconds] if drawn else [])
                    terminal.wait_until_quiet(BETWEEN_KEYS)
                terminal.wait_until_quiet(1)
                results[f"{name}: processor"][at].append((terminal.processor_seconds() - before) / len(keys))
    finally:
        for terminal in terminals:
            terminal.close()
    return results


def fill_log(core, rows):
    for at in range(5, len(PROMPT)):
        core.selector.select(PROMPT[:at], source="proxy", profile="complete")
    columns = "time, source, workspace, profile, revision, scores, selected, shadow, fault, prompt, context"
    with closing(sqlite3.connect(core.log.path, isolation_level=None)) as connection:
        while (missing := rows - connection.execute("SELECT count(*) FROM prompts").fetchone()[0]) > 0:
            connection.execute(
                f"INSERT INTO prompts ({columns}) SELECT {columns} FROM prompts LIMIT ?", [missing]
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store", type=Path, help="a store made by evals/benchmarks/selection/big_store.py")
    source = parser.parse_args().store
    with tempfile.TemporaryDirectory() as home:
        os.environ["MORROW_HOME"] = home
        dbs = Path(home) / "small.db", Path(home) / "big.db"
        with closing(Morrow(source)) as original:
            original.upkeep.back_up(dbs[1])
        with closing(Morrow(dbs[0])) as small, closing(Morrow(dbs[1])) as big:
            few = read_pack(FIXTURES / "lessons" / "lessons.jsonl")[:FEW]
            small.packs.import_lessons(few, cause="benchmark", force=True)
            fill_log(small, 0)
            fill_log(big, ACTIVITY_ROWS)
            sizes = [len(core.snapshot().entries) for core in (small, big)]
        results = measure(dbs)
    print(f"| Median, in ms | {sizes[0]} lessons | {sizes[1]:,} lessons, {ACTIVITY_ROWS:,} rows | Ratio |")
    print("|---|---|---|---|")
    for name, runs in results.items():
        few, many = (statistics.median(times) * 1000 for times in runs)
        print(f"| {name} | {few:.0f} | {many:.0f} | {many / few:.2f} |")


if __name__ == "__main__":
    main()
