"""Processor time and peak memory of real commands, at a usual size and at ten times that.

python -m evals.benchmarks.store.scale
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from morrow_tui.domain import ActivityRow
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.store.activity import ActivityLog

PROMPTS = [prompt for situation in situations() for prompt in situation.prompts]


def measure(*arguments: object, stdin: Path | str = os.devnull) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-m", "morrow_tui", *map(str, arguments)]
    with open(stdin) as given, tempfile.TemporaryFile() as said:
        process = subprocess.Popen(command, stdin=given, stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        said.seek(0)
        assert status == 0, said.read().decode()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def written(path: Path, lines: Iterable[dict[str, object]]) -> Path:
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def jobs(folder: Path, times: int) -> Iterator[tuple[str, tuple[float, float]]]:
    store, plain = ("--db", folder / "fitted.db"), ("--db", folder / "plain.db")
    fitted = (
        {"id": s.id, "correction": s.when, "positives": s.prompts, "negatives": s.near_misses}
        for s in situations()[:: 20 // times][: 10 * times]
    )
    yield "Import 10 lessons", measure("import", written(folder / "pack", fitted), "--force", *store)
    rules = ({"id": n, "correction": f"Rule number {n}.", "always": True} for n in range(1000 * times))
    yield "Import 1,000 always-on lessons", measure("import", written(folder / "rules", rules), *plain)
    yield "Export them", measure("export", *plain)
    usual = ("--db", folder.with_name("1") / "fitted.db")
    batch = written(folder / "batch", ({"prompt": text} for text in islice(cycle(PROMPTS), 200 * times)))
    yield "Score a batch of 200 prompts", measure("select", "--batch", batch, *usual)
    (folder / "paste").write_text("\n".join(islice(cycle(PROMPTS), 10_000 * times))[: 200_000 * times])
    yield "Score a 200 KB prompt", measure("select", "-", *usual, stdin=folder / "paste")
    with closing(ActivityLog(store[1])) as log:
        for text in islice(cycle(PROMPTS), 10_000 * times):
            log.record(ActivityRow("", "", "", 0, {}, [], prompt=text), keep_prompt=True, days=1, rows=10**6)
    yield (
        "Erase one of 10 lessons, with 10,000 logged prompts",
        measure("erase", situations()[0].id, "--yes", *store),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MORROW_HOME"] = scratch
        measure("teach", "give recipes in grams")  # Fills the caches.
        results = []
        for times in (1, 10):
            (folder := Path(scratch) / str(times)).mkdir()
            results.append(dict(jobs(folder, times)))
    print("| Job | Usual size | Ten times that | Time ratio |\n|---|---|---|---|")
    for job in results[0]:
        cells = ["{:.1f} s, {:.0f} MB".format(*result[job]) for result in results]
        print(f"| {job} | {' | '.join(cells)} | {results[1][job][0] / results[0][job][0]:.1f} |")


if __name__ == "__main__":
    main()
