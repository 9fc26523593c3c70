"""How well the guards that are read with no model fit a set of calls and replies.

    python -m evals.benchmarks.guards.literal evals/fixtures/guards/corrections.jsonl [--misses]

A line holds a `correction` and three lists: what `breaks` it, what `needs` the rule read first, and what is `fine`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from morrow_tui.domain import GuardExample, Lesson
from morrow_tui.guards.cases import GuardTrial, example_text
from morrow_tui.guards.describing import describe
from morrow_tui.guards.literal import read_rule


def response(trial: GuardTrial, case: dict[str, str]) -> tuple[str, GuardExample]:
    if "path" in case:
        example = GuardExample("text", case.get("added", ""), True, case["path"], hold=True)
    else:
        kind = "reply" if "reply" in case else "command"
        example = GuardExample(kind, case[kind], True, hold=True)
    effects = {hit.effect for hit in trial.hits(example)}
    strongest = next((effect for effect in ("deny", "ask", "hold", "remind") if effect in effects), "nothing")
    return "stopped" if strongest in ("deny", "ask") else strongest, example


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fixture", type=Path)
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    right = {"breaks": ("stopped",), "needs": ("hold", "remind"), "fine": ("nothing", "remind", "hold")}
    tally = {side: Counter[str]() for side in right}
    for row in map(json.loads, options.fixture.read_text().splitlines()):
        lesson = Lesson("x", "", "", guards=read_rule(row["correction"]).guards)
        trial, misses = GuardTrial([lesson]), []
        for side in right:
            for case in row.get(side, ()):
                got, example = response(trial, case)
                tally[side][got] += 1
                misses += [] if got in right[side] else [f"  {side}, {got}: {example_text(example)}"]
        if options.misses and misses:
            print(row["correction"], *(f"    [{line[:150]}]" for line in describe(lesson)), *misses, sep="\n")
    for side, counts in tally.items():
        print(f"{side} ({counts.total()}):", ", ".join(f"{got} {n}" for got, n in counts.most_common()))


if __name__ == "__main__":
    main()
