"""The app's first frame and a keystroke, on a small store and a large one, in one run.

    python -m evals.benchmarks.speed BENCH app

The real `morrow` runs in a 140x42 pseudo-terminal. "Drawn" is the wall time from a write to the terminal until the app
has drawn its answer. "Processor" is all that the app then used, on any thread, until it was idle again: for a key,
that includes scoring every lesson. It is read from /proc, so this needs Linux.
"""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from collections import defaultdict
from contextlib import closing
from itertools import product
from pathlib import Path

from morrow_tui.morrow import Morrow

PROMPT = "could you add a currency column to invoices and then tidy the commit"
BETWEEN_KEYS = 0.1
STARTS, MOVES, TURN = 5, 60, 10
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
    """The stores take turns, ten keys at a time, so that both meet the same machine."""
    results, terminals = defaultdict(lambda: ([], [])), []
    for db in dbs:  # With a prompt as the newest row, the app opens on every lesson's score.
        with Morrow(db) as morrow:
            morrow.selector.select(PROMPT, source="proxy")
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
            for key, terminal in product(leading, terminals):
                terminal.send(key, until="")
                terminal.wait_until_quiet(1)
            before = [terminal.processor_seconds() for terminal in terminals]
            for first, (at, terminal) in product(range(0, len(keys), TURN), enumerate(terminals)):
                for key, drawn in keys[first : first + TURN]:
                    seconds = terminal.send(key, until=drawn)
                    results[f"{name}: drawn"][at].extend([seconds] if drawn else [])
                    terminal.wait_until_quiet(BETWEEN_KEYS)
                terminal.wait_until_quiet(1)
            for at, terminal in enumerate(terminals):
                used = terminal.processor_seconds() - before[at]
                results[f"{name}: processor"][at].append(used / len(keys))
    finally:
        for terminal in terminals:
            terminal.close()
    return results
