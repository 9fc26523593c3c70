"""How long erasing and accepting a team file take, as ratios of processor time. Each is the least of three runs.

    python -m evals.benchmarks.store.waiting [CONVERSATIONS.jsonl]

The log is filled with the prompts and shell commands of those conversations, or else with the bank's prompts.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, closing
from itertools import cycle, islice
from pathlib import Path

from evals.benchmarks.store.scale import PROMPTS, measure, written
from morrow_tui.domain import ActivityRow
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.projects.team_format import FILE_NAME, render
from morrow_tui.store.activity import ActivityLog


def logged_rows(conversations: list[str]) -> list[ActivityRow]:
    scores = {f"{number:010x}": 0.123 for number in range(10)}
    turns = [turn for path in conversations for line in open(path) for turn in json.loads(line)["turns"]]  # noqa: SIM115
    rows = []
    for turn in turns or [{"prompt": prompt} for prompt in PROMPTS]:
        rows.append(ActivityRow("hook", "", "", 0, scores, [], prompt=turn["prompt"] or ""))
        commands = [action["shell"] for action in turn.get("actions", ()) if "shell" in action]
        rows += [
            ActivityRow("hook", "", "", 0, {}, [], prompt=c, event="called", kind="command") for c in commands
        ]
    return rows


def least(home: Path, *arguments: object) -> float:
    """Each run is on a fresh copy of the home."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["MORROW_HOME"] = str(shutil.copytree(home, Path(scratch, "home")))
            times.append(measure(*arguments)[0])
    return min(times)


def main(top: Path, conversations: list[str]) -> None:
    os.environ.update(MORROW_HOME=str(home := top / "home"), MORROW_NO_BACKGROUND="1")
    chosen = situations()[:100]
    tables = {
        s.id: {"rule": s.when, "positives": [*s.prompts], "negatives": [*s.near_misses]} for s in chosen
    }
    pack = ({"id": key, "correction": table["rule"], **table} for key, table in islice(tables.items(), 10))
    measure("import", written(top / "pack", pack), "--force")
    select = least(home, "select", PROMPTS[0])

    for number, table in enumerate(tables.values()):
        table["guards"] = [{"kind": "command", "effect": "deny", "patterns": [f"tool{number} --force"]}]
    (top / "project" / ".git").mkdir(parents=True)
    (top / "project" / FILE_NAME).write_text(render({f"team-{key}": table for key, table in tables.items()}))
    with chdir(top / "project"):
        accept = least(home, "team", "accept")
    print(
        f"Accepting {len(tables)} lessons: {accept:.2f} s, or {accept / select:.1f} of a cold select ({select:.2f} s)"
    )

    rows, erasing = cycle(logged_rows(conversations)), []
    with closing(ActivityLog(home / "lessons.db")) as log:
        for more in (10_000, 90_000):
            quoted = ActivityRow("hook", "", "", 0, {}, [], prompt=f"Again: {chosen[0].prompts[0]}")
            for row in (quoted, *islice(rows, more - 1)):
                log.record(row, keep_prompt=True, days=1, rows=10**6)
            log.close()
            erasing.append(least(home, "erase", chosen[0].id, "--yes"))
        size = log.path.stat().st_size / 2**20
    few, many = erasing
    print(
        f"Erasing with 100,000 rows ({size:.0f} MB): {many:.2f} s, or {many / few:.1f} of 10,000 ({few:.2f} s)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve(), sys.argv[1:])
