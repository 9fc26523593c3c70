"""How often a correction that needs its context becomes a guard that stops the offence.

    python -m evals.benchmarks.guards.in_context FILE URL

URL serves a large writer as an OpenAI-compatible endpoint. A line of FILE holds the `steps` that end in an offence,
the `correction` typed after them, whether it is `checkable`, and further cases to `stop` and to `pass`. A step is one
of {"user"}, {"shell"}, {"edit", "text"}, {"create", "text"}, {"read"} and {"finish"}. No command is run.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.settings import Settings
from morrow_tui.guards.cases import GuardTrial, case_from
from morrow_tui.morrow import Morrow

FORMS = {"user": "user: {}", "shell": "$ {}", "finish": "reply: {}", "read": "read {}"}


def lines(steps):
    found = []
    for step in steps:
        kind = next(key for key in (*FORMS, "edit", "create") if key in step)
        line = (
            FORMS[kind].format(step[kind])
            if kind in FORMS
            else f"{kind} {step[kind]}: {step.get('text', '')}"
        )
        found.append("failed " * bool(step.get("fails") and step is not steps[-1]) + line)
    return found


def tried(row, morrow):
    try:
        drafts = morrow.teacher.teach(row["correction"], origin="benchmark", occasion=lines(row["steps"]))
        outcomes = morrow.teacher.approve([draft.id for draft in drafts], cause="benchmark")
    except MorrowError as error:
        print(f"{row['id']}: {error}")
        outcomes = []
    trial = GuardTrial(morrow.catalog.get_lesson(outcome.id) for outcome in outcomes if outcome.passed)

    def effects(steps):
        return {hit.effect for hit in trial.hits(case_from(lines(steps), positive=True, source="user"))}

    if row["checkable"]:
        yield "the offence is stopped", bool(effects(row["steps"]))
    yield "a lesson goes live", any(outcome.passed for outcome in outcomes)
    for case in row.get("stop", ()):
        yield "its like is stopped", bool(effects(case["steps"]))
    for case in row.get("pass", ()):
        yield "wrongly denied", "deny" in effects(case["steps"])


def main(file, url):
    os.environ.update(OPENAI_API_KEY="none", MORROW_NO_BACKGROUND="1")
    settings, held, counted = Settings(openai_base_url=url, writer="openai:large-200b"), Counter(), Counter()
    for row in map(json.loads, Path(file).read_text("utf-8").splitlines()):
        with (
            tempfile.TemporaryDirectory() as folder,
            Morrow(Path(folder, "lessons.db"), settings=settings) as morrow,
        ):
            for claim, holds in tried(row, morrow):
                held[claim] += holds
                counted[claim] += 1
                if holds == (claim == "wrongly denied"):
                    print(f"{row['id']}: {claim}: {holds}")
    for claim, count in counted.items():
        print(f"{claim}: {held[claim]} of {count}")


if __name__ == "__main__":
    main(*sys.argv[1:])
