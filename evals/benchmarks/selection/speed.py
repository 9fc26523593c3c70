"""Selecting, side by side: python -m evals.benchmarks.selection.speed BENCH [--big STORE] [--release PYTHON]

The prompts are those of BENCH/chat. STORE comes from `big_store`, and is only copied. PYTHON has an earlier
release installed, which takes its turns in a process of its own. Needs evals/peer-requirements.txt and a Unix.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from evals.benchmarks.selection import peer
from evals.selection_sets import load
from morrow_tui import Morrow
from morrow_tui.common.paths import cache_dir
from morrow_tui.common.settings import Settings
from morrow_tui.models.builtin_files import E5, MINILM
from morrow_tui.models.encoders.specs import open_encoder

RELEASE = """
import json, sys, time
from morrow_tui import Morrow
morrow = Morrow(sys.argv[1])
morrow.import_pack(sys.argv[2])
for line in sys.stdin:
    started = time.perf_counter()
    morrow.select(json.loads(line))
    print(time.perf_counter() - started, flush=True)
"""
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def timed(work):
    def run(value):
        started = time.perf_counter()
        work(value)
        return time.perf_counter() - started

    return run


def side_by_side(contestants, inputs):
    """They take turns, so that all meet the same load. The first is the yardstick."""
    times, names = {name: [] for name in contestants}, list(contestants)
    for turn, value in enumerate(inputs):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            times[name].append(contestants[name](value))
    marks = {name: np.percentile(values[5:], [50, 95]) for name, values in times.items()}
    for name, own in marks.items():
        median, slow = own / marks[names[0]]
        print(f"{name}: median {own[0] * 1000:.1f} ms, {median:.2f} times; 95th percentile {slow:.2f} times")


def first_lesson(scratch):
    """On a cache that holds the downloads and nothing else."""
    for model in (E5, MINILM):
        shutil.copytree(model.folder, scratch / "cache" / model.folder.relative_to(cache_dir()))
    places = os.environ | {"MORROW_HOME": str(scratch / "fresh"), "MORROW_CACHE": str(scratch / "cache")}
    command = [sys.executable, "-m", "morrow_tui", "teach", "--yes"]
    teach = timed(lambda text: subprocess.run([*command, text], env=places, check=True, capture_output=True))
    first, *later = map(
        teach, ("give recipes in grams", "I have no car", "poems must not rhyme", "I am left-handed")
    )
    print(f"First lesson: {first:.1f} s, {first / np.median(later):.2f} times a later one")


def main(options, scratch):
    os.environ["MORROW_HOME"] = str(scratch)
    (store,), pack = (
        load(options.bench, "chat", "all"),
        Path(options.bench, "chat", "lessons.jsonl").resolve(),
    )
    morrow, encoder = Morrow(scratch / "small.db"), open_encoder(Settings())
    morrow.import_pack(pack)
    contestants = {
        "one encoder pass": timed(lambda prompt: encoder.embed([prompt])),
        "Morrow, 24 lessons": timed(morrow.select),
        "semantic-router": timed(peer.router_for(store.lessons, encoder.embed)),
    }
    if options.big:
        big = shutil.copy(options.big, scratch / "big.db")
        contestants["Morrow, 1,000 lessons"] = timed(Morrow(big).select)
        batch = [
            sys.executable,
            "-m",
            "morrow_tui",
            "--db",
            big,
            "select",
            "--batch",
            pack.with_name("prompts.jsonl"),
        ]
        peak = subprocess.run(
            [sys.executable, "-c", PEAK, *batch], check=True, capture_output=True, text=True
        )
        print(f"Peak memory at 1,000 lessons: {float(peak.stdout):.0f} MB")
    if options.release:
        command = [options.release, "-c", RELEASE, scratch / "release.db", pack]
        release = subprocess.Popen(
            command, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

        def ask_release(prompt):
            print(json.dumps(prompt), file=release.stdin, flush=True)
            return float(release.stdout.readline())

        contestants["the earlier release"] = ask_release
    side_by_side(contestants, [each.prompt for each in store.prompts])
    first_lesson(scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("bench")
    parser.add_argument("--big")
    parser.add_argument("--release")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
