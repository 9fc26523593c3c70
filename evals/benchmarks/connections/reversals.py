"""How often a correction that reverses a rule is offered as its replacement, and how often another is:

    python -m evals.benchmarks.connections.reversals [dev|held-out]

The pairs are model-written and model-labelled.
"""

import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from evals import FIXTURES
from morrow_tui.common.files import read_records
from morrow_tui.common.settings import Settings
from morrow_tui.domain import Entry
from morrow_tui.morrow import Morrow


def main(part="dev"):
    pairs = [r.data for r in read_records(FIXTURES / "reversals" / "pairs.jsonl") if r.data["part"] == part]
    counts = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Morrow(Path(folder, "db"), settings=Settings())) as core,
    ):
        for pair in pairs:
            rival = core.reviewer.rival_of(pair["correction"], [Entry("old", pair["rule"], "", "live")])
            outcome = "not mentioned" if not rival else "offered" if rival.reversed else "mentioned"
            counts["reversal" if pair["reverses"] else "other", outcome] += 1
            if (outcome == "offered") != pair["reverses"]:
                print(f"{outcome:14} {pair['rule']} | {pair['correction']}")
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind:9} {outcome:14} {count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
