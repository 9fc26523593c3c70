"""Selecting and teaching, side by side: python -m evals.benchmarks.selection.speed BENCH [PART...]

The parts are `select` (wall time; needs evals/peer-requirements.txt), `teach` (processor time) and `big`, which
imports 1,000 lessons and takes several minutes. The prompts are those of BENCH/chat. Needs a Unix.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from evals.benchmarks.selection.big_store import thousand_lessons
from evals.selection_sets import load
from morrow_tui import Morrow
from morrow_tui.common.settings import Settings
from morrow_tui.lab.selection.metrics import measure
from morrow_tui.lessons.pack_format import pack_line

WITH_HEADS = ("keep cover letters short", "I have a bad knee", "I am left-handed", "name the key of any song")
BANS = ("never run terraform destroy", "never run pip install", "never force push", "never run git clean")


def command(*arguments):
    """Its processor seconds, and its peak memory in MB."""
    program = [sys.executable, "-m", "morrow_tui", *map(str, arguments)]
    process = subprocess.Popen(program, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        print(f"  (morrow {arguments[0]} exited with {process.returncode})")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def write_lines(path, lines):
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def side_by_side(contestants, prompts):
    """They take turns, so that all meet the same load. The first is the yardstick."""
    times, names = {name: [] for name in contestants}, list(contestants)
    for turn, prompt in enumerate(prompts):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            started = time.perf_counter()
            contestants[name](prompt)
            times[name].append(time.perf_counter() - started)
    marks = {name: np.percentile(values[5:], [50, 95]) for name, values in times.items()}
    for name, own in marks.items():
        median, slow = own / marks[names[0]]
        print(
            f"{name}: median {own[0] * 1000:.1f} ms, {median:.2f} times; 95th percentile {slow:.2f} times",
            flush=True,
        )


def importing(name, lessons, scratch):
    pack, db = write_lines(scratch / f"{name}.jsonl", map(pack_line, lessons)), scratch / f"{name}.db"
    prompts = ({"prompt": example.text} for lesson in lessons for example in lesson.examples)
    seconds, peak = command("import", pack, "--force", "--db", db)
    yardstick, later_peak = command(
        "select", "--batch", write_lines(scratch / "batch.jsonl", prompts), "--db", db
    )
    print(
        f"Importing {name}, {len(lessons):,} lessons: {seconds:.1f} s,",
        f"{seconds / yardstick:.2f} times `select --batch` on its examples;",
        f"{peak:.0f} MB, and then {later_peak:.0f} MB to select",
        flush=True,
    )
    return db


def teach(bench, scratch):
    command(
        "teach", "give recipes in grams", "--yes", "--db", scratch / "first.db"
    )  # Fills the cache folder.
    db, *_ = (importing(name, load(bench, name)[0].lessons, scratch) for name in ("chat", "lessons", "clinc"))
    for label in ("with no past prompts", "with a full activity log"):
        rounds = []
        for with_head, ban in zip(WITH_HEADS, BANS, strict=True):
            copy = scratch / f"{len(label)}-{len(rounds)}.db"
            for path in scratch.glob(f"{db.name}*"):
                Path(f"{copy}{path.name.removeprefix(db.name)}").write_bytes(path.read_bytes())
            steps = (["select", "A recipe for dal"], ["teach", with_head, "--yes"], ["teach", ban, "--yes"])
            rounds.append([command(*step, "--db", copy)[0] for step in steps])
        cold, headed, banned = np.median(rounds, axis=0)
        print(
            f"`teach` {label}, over a cold `select` ({cold:.2f} s):",
            f"a ban {banned / cold:.2f}; with a head {headed / cold:.2f}",
        )
        with Morrow(db) as morrow:
            for each in load(bench, "chat")[0].prompts[:300]:
                morrow.select(each.prompt)


def select(bench, scratch):
    from evals.benchmarks.selection import peer

    (store,), contestants = load(bench, "chat", "all"), {}
    texts = [each.prompt for each in store.prompts]
    for encoder in ("builtin", "minilm"):
        morrow = Morrow(scratch / f"{encoder}.db", settings=Settings(encoder=encoder))
        morrow.import_pack(Path(bench, "chat", "lessons.jsonl"))
        embed = morrow.encoder().embed
        contestants |= {
            f"one pass of {encoder}": lambda prompt, embed=embed: embed([prompt]),
            f"Morrow on {encoder}": morrow.select,
            f"semantic-router on {encoder}": peer.router_for(store.lessons, embed),
        }
        own = measure(store.prompts, [morrow.select(text).selected for text in texts]).f1
        best, _ = peer.tuned(store.prompts, list(peer.scores(store, peer.remembering(embed))), 0)
        print(
            f"F1 on {encoder}: Morrow {own:.2f}; semantic-router, at its best settings, {best:.2f}",
            flush=True,
        )
    side_by_side(contestants, texts)


def big(bench, scratch):
    with Morrow(importing("big", thousand_lessons(), scratch)) as morrow:
        contestants = {
            "one pass": lambda prompt: morrow.encoder().embed([prompt]),
            "Morrow, 1,000 lessons": morrow.select,
        }
        side_by_side(contestants, [each.prompt for each in load(bench, "chat", "all")[0].prompts])


def main(bench, *parts):
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MORROW_HOME": folder, "MORROW_NO_BACKGROUND": "1"}
        for part in (select, teach, big):
            if part.__name__ in (parts or ("select", "teach")):
                part(bench, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
