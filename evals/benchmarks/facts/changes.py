"""What becomes of an old fact when a new one is added, through the public API.

    python -m evals.benchmarks.facts.changes [--writer MODEL] [--count N] [PAIRS_FILE]

Recall is asked the pair's question, or else the old fact's own words. With `--writer` that model is asked about each
pair that is left in doubt, whatever its size, and its answers are counted and not acted on.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from evals.benchmarks.facts.pairs import FOLDER, RELATIONS, written_blind
from morrow_tui import Morrow
from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.facts.judge import ask_writer
from morrow_tui.models.providers import open_chat_model


def outcome(morrow, pair):
    old, new = morrow.remember(pair.old), morrow.remember(pair.new)
    if new.id == old.id:
        return "merged"
    if old.id not in [fact.id for fact in morrow.facts()]:
        return "replaced"
    found = morrow.recall(pair.question or pair.old)
    return "old first" if found and found[0].id == old.id else "new first" if found else "neither"


def settled(model, pair):
    try:
        return ask_writer(model, pair.old, pair.new)
    except ModelError:
        return "no answer"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="?", type=Path, default=FOLDER / "pairs-test.jsonl")
    parser.add_argument("--writer", metavar="MODEL")
    parser.add_argument("--count", type=int, help="use only the first so many pairs")
    arguments, counts, answers = parser.parse_args(), Counter(), Counter()
    pairs = written_blind(arguments.pairs)[: arguments.count]
    writer = arguments.writer and open_chat_model(arguments.writer, Settings())
    with tempfile.TemporaryDirectory() as scratch:
        for at, pair in enumerate(pairs):
            with Morrow(Path(scratch, "facts.db"), workspace=f"pair{at}", settings=Settings()) as morrow:
                counts[pair.relation, outcome(morrow, pair)] += 1
                if writer and any(doubt.older for doubt in morrow.memory.doubts(f"pair{at}")):
                    answers[pair.relation, settled(writer, pair)] += 1
    for label, table in (("", counts), ("the writer, on doubted pairs that are ", answers)):
        for relation in RELATIONS if table else ():
            print(
                f"{label}{relation}:",
                {ended: n for (said, ended), n in sorted(table.items()) if said == relation},
            )
    wrong = sum(counts["coexist", ended] for ended in ("merged", "replaced"))
    wrong += counts["replace", "merged"] + counts["repeat", "replaced"]
    stale = counts["replace", "old first"] + counts["replace", "merged"]
    changes = sum(pair.relation == "replace" for pair in pairs)
    print(f"wrongly replaced or merged: {wrong} of {len(pairs)}; stale side first: {stale} of {changes}")


if __name__ == "__main__":
    main()
