"""What a job costs, and the row of the table that sets it against another."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

MORROW = [sys.executable, "-P", "-m", "morrow_tui"]
HEADING = "| Job | Time | Against | Its time | Ratio | Aim | Peak memory |\n|---|---|---|---|---|---|---|"
# A process inherits the peak memory of its parent, so a small one stands between.
_WATCHER = """import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n[{status}, {usage.ru_utime + usage.ru_stime}, 0, {usage.ru_maxrss / 1024}]", file=sys.stderr)"""


class Cost(NamedTuple):
    processor: float
    wall: float = 0.0
    megabytes: float = 0.0


def row(job, cost, against, yardstick, aim=None, clock="processor"):
    own, other = getattr(cost, clock), getattr(yardstick, clock)
    ratio = own / other
    verdict = f"{aim}{'' if round(ratio, 2) <= aim else ', missed'}" if aim else ""
    memory = f"{cost.megabytes:.0f} MB" if cost.megabytes else ""
    cells = (
        job + ", wall time" * (clock == "wall"),
        _time(own),
        against,
        _time(other),
        f"{ratio:.2f}",
        verdict,
        memory,
    )
    return f"| {' | '.join(cells)} |"


def _time(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.2 else f"{seconds * 1000:.2f} ms"


def in_turn(jobs, inputs):
    """Each job's costs over the inputs. They take turns at going first, so that all meet the same machine."""
    costs, names = {name: [] for name in jobs}, list(jobs)
    for turn, given in enumerate(inputs):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            costs[name].append(jobs[name](given))
    return costs


def percentile(costs, rank=50):
    return Cost(*np.percentile(costs, rank, axis=0))


def medians(jobs, inputs=range(3)):
    return {name: percentile(own) for name, own in in_turn(jobs, inputs).items()}


def timed(work):
    """A job that runs in this process."""

    def job(given):
        processor, wall = time.process_time(), time.perf_counter()
        work(given)
        return Cost(time.process_time() - processor, time.perf_counter() - wall)

    return job


def served(work, pid):
    """A job that a running server does. Its own processes count too, and so do the commands that `work` runs."""

    def used():
        total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(OSError):
                total += time.clock_gettime((~process.pid << 3) | 2)  # As clock_getcpuclockid(3) names it.
        return total

    def job(given):
        before, wall = used(), timed(work)(given).wall
        after = before
        while (now := used()) - after > 0.0002:  # It may go on after it has answered.
            after = now
            time.sleep(0.03)
        peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        return Cost(now - before, wall, int(peak) / 1024)

    return job


def at(home):
    return os.environ | {"MORROW_HOME": str(home)}


def command(home, *arguments, cwd=None, stdin=os.devnull):
    """A real `morrow`, from its start to its exit."""
    watched = [sys.executable, "-S", "-c", _WATCHER, *MORROW, *map(str, arguments)]
    with open(stdin) as given:
        streams = {"stdin": given, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        said = subprocess.run(watched, cwd=cwd or home, env=at(home), text=True, **streams).stderr
    status, *cost = json.loads(said.splitlines()[-1])
    if status and "The gates refused" not in said:
        sys.exit(f"morrow {arguments[0]} failed: {said[-1000:]}")
    return Cost(*cost)


def on_a_copy(home, *arguments, **options):
    """A job that runs a command, each time on the store as it was."""

    def job(_):
        with tempfile.TemporaryDirectory() as scratch:
            return command(shutil.copytree(home, Path(scratch, "home")), *arguments, **options)

    return job
