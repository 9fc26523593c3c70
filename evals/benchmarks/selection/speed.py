"""Selecting and approving, side by side: python -m evals.benchmarks.selection.speed BIG_STORE

BIG_STORE comes from evals/benchmarks/selection/big_store.py, and is only copied. Needs evals/peer-
requirements.txt and a Unix.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import peer

from evals import FIXTURES
from morrow_tui.common.settings import Settings
from morrow_tui.lab.selection.labelled import read_labelled
from morrow_tui.lab.selection.metrics import measure
from morrow_tui.models.builtin_files import MINILM_ONNX
from morrow_tui.service.lessons import approval, draft_editor
from morrow_tui.service.lessons.packs import import_lessons
from morrow_tui.service.prompts.selector import select
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.examples import with_written
from morrow_tui.teach.pack_format import read_pack

PROMPT = "Write a commit message for these changes"
LOG = "".join(f"2031-04-02 11:{n % 60:02}:07 INFO worker-{n} polled queue, depth={n}\n" for n in range(4000))
PROSE = "The committee met on Tuesday and, after a long discussion, put the decision off again. " * 2400
BARE = """
import sys, numpy as np, onnxruntime, tokenizers
session = onnxruntime.InferenceSession(sys.argv[1] + "/onnx/model.onnx")
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1] + "/tokenizer.json")
tokenizer.padding = None
ids = np.array([tokenizer.compile().encode(sys.argv[2], add_special_tokens=True).ids], dtype=np.int64)
session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0].mean(1)
"""
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def side_by_side(title, contestants, inputs):
    """Medians, with the contestants taking turns so that all meet the same load. The first is the yardstick."""
    times = {name: [] for name in contestants}
    for turn, value in enumerate(inputs):
        names = list(contestants)
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            started = time.perf_counter()
            contestants[name](value)
            times[name].append(time.perf_counter() - started)
    medians = {name: median(values) for name, values in times.items()}
    print(title)
    for name, seconds in medians.items():
        print(
            f"  {name}: {seconds * 1000:.1f} ms, {seconds / next(iter(medians.values())):.2f} times",
            flush=True,
        )


def approve(runtime, lesson):
    examples = with_written(replace(lesson, examples=()), lesson.examples).examples
    draft = draft_editor.create_draft(
        runtime, lesson.correction, origin="benchmark", examples=examples, written=True
    )
    assert approval.approve(runtime, [draft.id], cause="benchmark", force=True)[0].passed


def main(big_store, scratch):
    os.environ["MORROW_HOME"] = str(scratch)
    lessons, prompts = (
        read_pack(FIXTURES / "lessons/lessons.jsonl"),
        read_labelled(FIXTURES / "lessons/prompts.jsonl"),
    )
    small = Runtime(scratch / "small.db", settings=Settings())
    big = Runtime(shutil.copy(big_store, scratch / "big.db"), settings=Settings())
    import_lessons(small, lessons, cause="benchmark")
    router = peer.router_for(lessons, small.encoder().embed)
    chosen = [select(big, each.prompt, history=each.history).selected for each in prompts]
    print(f"1,000 lessons: {measure(prompts, chosen)}")

    warm = {
        "morrow, 48 lessons": lambda text: select(small, text),
        "morrow, 1,000 lessons": lambda text: select(big, text),
        "semantic-router, 48 routes": router,
    }
    side_by_side("Warm, short prompts", warm, [each.prompt for each in prompts if each.kind != "long"])
    pasted = {"short": "", "200 KB of log": LOG[:200_000], "200 KB of prose": PROSE[:200_000]}
    sizes = {
        name: lambda _, paste=paste: select(small, f"{PROMPT}\n\n{paste}") for name, paste in pasted.items()
    }
    side_by_side("Warm, by size", sizes, range(40))

    def command(runtime):
        return [sys.executable, "-m", "morrow_tui", "--db", runtime.store.path, "select"]

    cold = {
        "bare script": [sys.executable, "-c", BARE, MINILM_ONNX.folder, PROMPT],
        "morrow select, 48 lessons": [*command(small), PROMPT],
        "morrow select, 1,000 lessons": [*command(big), PROMPT],
    }
    runs = {
        name: lambda _, c=c: subprocess.run(c, check=True, capture_output=True) for name, c in cold.items()
    }
    side_by_side("Cold", runs, range(36))
    batch = [*command(big), "--batch", FIXTURES / "lessons/prompts.jsonl"]
    peak = subprocess.run([sys.executable, "-c", PEAK, *batch], check=True, capture_output=True, text=True)
    print(f"Peak memory at 1,000 lessons: {float(peak.stdout):.0f} MB")

    stores = {"48 lessons": lambda new: approve(small, new), "1,000 lessons": lambda new: approve(big, new)}
    side_by_side("Approve to live", stores, read_pack(FIXTURES / "dev/lessons.jsonl")[:9])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
