"""What a long conversation is sent under `complete`: python -m evals.benchmarks.connections.flooding [PROMPTS]

The large store holds each of the 48 benchmark lessons 21 times, so a prompt that selects one selects 21. The
prompts are drawn at random, so the subject changes at every turn. Both are far worse than real use.
"""

import random
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import mean

from evals import FIXTURES
from morrow_tui.common.files import read_records
from morrow_tui.common.settings import Connection, Settings
from morrow_tui.conversation.told import Told
from morrow_tui.morrow import Morrow

LESSONS = FIXTURES / "lessons"
COPIES = 21


def multiply(snapshot):
    """In memory, since fitting a thousand heads would only give the same ones again."""
    for entry in [*snapshot.entries.values()]:
        for number in range(1, COPIES):
            copy = replace(entry, id=f"{entry.id}#{number}", tag=f"{entry.tag[:8]}{number:02}")
            snapshot.entries[copy.id] = copy
            if entry.has_head:
                snapshot._head_rows[copy.id] = snapshot._head_rows[entry.id]


def converse(core, prompts):
    told, sizes, had = Told("benchmark"), [], []
    for prompt in prompts:
        briefing = core.briefer.brief(prompt["prompt"], Connection("complete"), source="", told=told)
        told, live = briefing.told, briefing.selection.live
        sizes.append(len(briefing.injection.text))
        known = {rule.id.partition("#")[0] for rule in live.values() if rule.tag in told.rules}
        had += [lesson_id in known for lesson_id in prompt["expect"]]
    print(f"{len(live):7,} {sizes[0]:12,} {mean(sizes[1:]):11,.0f} {max(sizes[1:]):11,} {mean(had):19.2f}")


def main(count="100"):
    prompts = random.Random(0).sample([r.data for r in read_records(LESSONS / "prompts.jsonl")], int(count))
    print("lessons first prompt later, mean later, most needed rule was told")
    with tempfile.TemporaryDirectory() as folder:
        for large in (False, True):
            with closing(Morrow(Path(folder, "lessons.db"), settings=Settings())) as core:
                if large:
                    multiply(core.snapshot())
                else:
                    core.packs.import_pack(LESSONS / "lessons.jsonl", cause="benchmark")
                converse(core, prompts)


if __name__ == "__main__":
    main(*sys.argv[1:])
