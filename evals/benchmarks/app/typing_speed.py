"""How long a keystroke takes to appear in the app, with a small store and a big one, in one run.

    python -m evals.benchmarks.selection.big_store big.db
    python -m evals.benchmarks.app.typing_speed big.db

The real `morrow` runs in a 160x48 pseudo-terminal, on copies of the stores. A keystroke is timed from the write
to the terminal until the app has drawn it. The big copy is given 100,000 activity rows.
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
from contextlib import closing
from pathlib import Path

from morrow_tui.conversation import scoreboard
from morrow_tui.morrow import Morrow

ACTIVITY_ROWS = 100_000
PROMPT = "could you add a currency column to invoices and then tidy the commit"
BETWEEN_KEYS = 0.08
BOXES = {"Try": ("2", "Scores"), "Lessons search": ("3/", "held out"), "Activity search": ("4/", "kept 30")}
"""The keys that lead to each box, and text that shows that its tab has loaded."""


class Terminal:
    def __init__(self, db):
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
        command = [sys.executable, "-m", "morrow_tui", "--db", str(db)]
        self.process = subprocess.Popen(
            command, stdin=child, stdout=child, stderr=child, start_new_session=True
        )
        os.close(child)

    def send(self, keys, until):
        """The seconds until the app has drawn `until`."""
        start, seen = time.perf_counter(), b""
        os.write(self.fd, keys.encode())
        while until.encode() not in seen:
            if not select.select([self.fd], [], [], 120)[0]:
                raise SystemExit(f"The app never drew {until!r}.")
            seen += os.read(self.fd, 1 << 16)
        return time.perf_counter() - start

    def drain(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                os.read(self.fd, 1 << 16)

    def wait_until_idle(self):
        """A spinner turns for as long as the app is loading."""
        while select.select([self.fd], [], [], 2)[0]:
            os.read(self.fd, 1 << 16)

    def close(self):
        self.process.terminate()
        self.process.wait()
        os.close(self.fd)


def keystrokes(terminal, keys, loaded):
    terminal.send("\x1b", until="")
    terminal.drain(0.5)
    terminal.send(keys[0], until=loaded)
    terminal.drain(0.5)
    terminal.send(keys[1:], until="")
    terminal.drain(0.5)
    times = []
    for at, key in enumerate(PROMPT, 1):
        seconds = terminal.send(key, until=PROMPT[:at])
        # The first few letters could be matched by other text on the screen.
        times += [seconds] if at > 5 else []
        terminal.drain(BETWEEN_KEYS)
    return times


def scoring_times(db):
    with closing(Morrow(db)) as core:
        times = []
        for at in range(5, len(PROMPT)):
            start = time.perf_counter()
            scoreboard.scoreboard(core, scoreboard.Attempt(PROMPT[:at]))
            times.append(time.perf_counter() - start)
        return times[1:]


def measure(dbs):
    """Each box is typed in with one store and then the other, so that both meet the same machine."""
    terminals, results = [], {"First frame": []}
    try:
        for db in dbs:
            terminals.append(Terminal(db))
            results["First frame"].append([terminals[-1].send("", until="Correction")])
            terminals[-1].wait_until_idle()
        for box, (keys, loaded) in BOXES.items():
            results[f"Keystroke: {box}"] = [keystrokes(terminal, keys, loaded) for terminal in terminals]
    finally:
        for terminal in terminals:
            terminal.close()
    return results | {"Scoring, off the UI thread": [scoring_times(db) for db in dbs]}


def fill_activity(core):
    for at in range(5, len(PROMPT)):
        scoreboard.scoreboard(core, scoreboard.Attempt(PROMPT[:at]), source="proxy")
    columns = "time, source, workspace, profile, revision, scores, selected, shadow, fault, prompt, context"
    with closing(sqlite3.connect(core.log.path, isolation_level=None)) as connection:
        while missing := ACTIVITY_ROWS - connection.execute("SELECT count(*) FROM prompts").fetchone()[0]:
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
            original.store.backup(dbs[1])
        with closing(Morrow(dbs[0])) as small, closing(Morrow(dbs[1])) as big:
            small.upkeep.fill()
            fill_activity(big)
            sizes = [len(core.snapshot().entries) for core in (small, big)]
        results = measure(dbs)
    print(
        f"| ms: median (95th percentile) | {sizes[0]} lessons | {sizes[1]:,} lessons, {ACTIVITY_ROWS:,} rows | Ratio |"
    )
    print("|---|---|---|---|")
    for name, runs in results.items():
        medians = [statistics.median(times) * 1000 for times in runs]
        tails = [
            f" ({sorted(times)[int(len(times) * 0.95)] * 1000:.0f})" * (len(times) > 1) for times in runs
        ]
        print(
            f"| {name} | {medians[0]:.0f}{tails[0]} | {medians[1]:.0f}{tails[1]} | {medians[1] / medians[0]:.2f} |"
        )


if __name__ == "__main__":
    main()
