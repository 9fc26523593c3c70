"""Processor time from a rule file to live rules and guards, over that of a cold `select`.

    python -m evals.benchmarks.rulefiles.waiting FILE

Each is a process of its own, five times in turn. Heads follow in the background, and are not counted.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from morrow_tui.common.paths import cache_dir
from morrow_tui.upkeep.tasks import EXAMPLE_PACK


def seconds(home, *arguments):
    places = {"MORROW_HOME": str(home), "MORROW_CACHE": str(cache_dir()), "MORROW_NO_BACKGROUND": "1"}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "morrow_tui", *map(str, arguments)]
    subprocess.run(command, env=os.environ | places, capture_output=True, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(source):
    with tempfile.TemporaryDirectory() as top:
        (project := Path(top, "project")).mkdir()
        shutil.copyfile(source, project / "CLAUDE.md")
        seconds(Path(top, "taught"), "import", EXAMPLE_PACK)
        runs = [
            (
                seconds(Path(top, f"empty-{run}"), "rules", "import", project, "--yes"),
                seconds(Path(top, "taught"), "select", "add an index to the orders table"),
            )
            for run in range(5)
        ]
    importing, selecting = map(median, zip(*runs, strict=True))
    print(f"import {importing:.2f} s, cold select {selecting:.2f} s, ratio {importing / selecting:.1f}")


if __name__ == "__main__":
    main(sys.argv[1])
