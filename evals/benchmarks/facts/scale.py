"""Recall among 100,000 facts against 1,000, side by side.

    python -m evals.benchmarks.facts.scale

Only the ferry set's facts and 952 made-up ones go through the encoder. The others reuse those vectors with
noise added, so this measures speed, and whether real facts are still found in a crowd.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import numpy as np

from evals import FIXTURES
from morrow_tui.common.files import read_records
from morrow_tui.common.settings import Settings
from morrow_tui.domain import StoredFact
from morrow_tui.facts.shelves import insert, shelves_of
from morrow_tui.models.encoder import unit_rows
from morrow_tui.morrow import Morrow

FERRY = FIXTURES / "facts" / "ferry"
SIZES = (1_000, 100_000)
THINGS = "company ship crew invoice server garden contract meeting printer warehouse course clinic".split()
CLAIMS = ("was inspected by", "is paid for by", "is managed by", "was moved near", "is booked each day by")


def made_up(chance, count):
    def name():
        return "".join(
            chance.choices(["ka", "lo", "mir", "ten", "vo", "sha", "dun", "pe", "ri"], k=4)
        ).title()

    return [f"The {name()} {chance.choice(THINGS)} {chance.choice(CLAIMS)} {name()}." for _ in range(count)]


def fill(core, real, size):
    texts = [*real.values(), *made_up(random.Random(0), size - len(real))]
    ids = [*real, *(f"m{number}" for number in range(size - len(real)))]
    true = shelves_of(core).embed([StoredFact("", text, "approved") for text in texts[: SIZES[0]]])
    chance = np.random.default_rng(0)
    copies = true[chance.integers(len(real), len(true), size - len(true))]
    vectors = np.concatenate(
        [true, unit_rows(copies + 0.03 * chance.standard_normal(copies.shape, np.float32))]
    )
    with shelves_of(core).writing() as db:
        for fact_id, text, vector in zip(ids, texts, vectors, strict=True):
            insert(db, StoredFact(fact_id, text, "approved"), vector)


def seconds(work, *arguments, **options):
    started = processor_time()
    result = work(*arguments, **options)
    return processor_time() - started, result


def processor_time():
    return time.process_time() + os.times().children_user + os.times().children_system


def after_a_change(core, number, question):
    """Made by another core, as another process would."""
    with closing(Morrow(core.store.path, settings=Settings())) as other:
        other.memory.remember(f"Crate {number} holds spare parts.", cause="benchmark", beside=True)
    return seconds(core.memory.recall, question)[0]


def main():
    real = {record.data["id"]: record.data["text"] for record in read_records(FERRY / "facts.jsonl")}
    questions = [record.data for record in read_records(FERRY / "questions.jsonl")]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        stores = [
            stack.enter_context(closing(Morrow(Path(scratch, f"{size}.db"), settings=Settings())))
            for size in SIZES
        ]
        for core, size in zip(stores, SIZES, strict=True):
            fill(core, real, size)
        with closing(Morrow(stores[0].store.path, settings=Settings())) as loading_the_models:
            loading_the_models.memory.recall(questions[-1]["question"])
        first = [seconds(core.memory.recall, questions[1]["question"])[0] for core in stores]
        warm = [[seconds(core.memory.recall, asked["question"]) for core in stores] for asked in questions]
        changed = [
            [after_a_change(core, at, questions[at]["question"]) for core in stores] for at in range(9)
        ]
        command = [sys.executable, "-m", "morrow_tui", "facts", "recall", questions[0]["question"], "--db"]
        cold = [
            [
                seconds(subprocess.run, [*command, core.store.path], capture_output=True, check=True)[0]
                for core in stores
            ]
            for _ in range(3)
        ]
    rows = {
        "a question, in a running process": [median(row[at][0] for row in warm) for at in (0, 1)],
        "`morrow facts recall`, from start to exit": [median(row[at] for row in cold) for at in (0, 1)],
        "the first question after a change": [median(row[at] for row in changed) for at in (0, 1)],
        "the first question after the whole store was filled": first,
    }
    for label, (small, large) in rows.items():
        print(f"{label}: {small * 1000:.0f} ms, {large * 1000:.0f} ms, ratio {large / small:.1f}")
    for at, size in enumerate(SIZES):
        pairs = [
            (asked["expect"], row[at][1])
            for asked, row in zip(questions, warm, strict=True)
            if len(asked["expect"]) == 1
        ]
        right = sum(bool(found) and found[0].id in expect for expect, found in pairs)
        print(f"{size:,} facts: {right}/{len(pairs)} right first")


if __name__ == "__main__":
    main()
