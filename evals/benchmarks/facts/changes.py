"""What becomes of an old fact when a new one is added, through the public API.

    python -m evals.benchmarks.facts.changes [PAIRS_FILE]

The stale side of a change counts as first if recall gives it first when asked in its very own words.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from evals.benchmarks.facts.pairs import FOLDER, RELATIONS, written_blind
from morrow_tui import Morrow


def outcome(store, workspace, pair):
    with Morrow(store, workspace=workspace) as memory:
        old, new = memory.remember(pair.old), memory.remember(pair.new)
        if new.id == old.id:
            return "merged"
        if old.id not in [fact.id for fact in memory.facts()]:
            return "replaced"
        found = memory.recall(pair.old)
        return "old first" if found and found[0].id == old.id else "new first" if found else "neither"


def main(path=FOLDER / "pairs-test.jsonl"):
    pairs = written_blind(path)
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "facts.db")
        counts = Counter((pair.relation, outcome(store, f"pair{at}", pair)) for at, pair in enumerate(pairs))
    for relation in RELATIONS:
        print(
            f"{relation}:",
            {ended: count for (said, ended), count in sorted(counts.items()) if said == relation},
        )
    wrong = sum(counts["coexist", ended] for ended in ("merged", "replaced"))
    wrong += counts["replace", "merged"] + counts["repeat", "replaced"]
    stale = counts["replace", "old first"] + counts["replace", "merged"]
    changes = sum(pair.relation == "replace" for pair in pairs)
    print(f"wrongly replaced or merged: {wrong} of {len(pairs)}; stale side first: {stale} of {changes}")


if __name__ == "__main__":
    main(*sys.argv[1:])
