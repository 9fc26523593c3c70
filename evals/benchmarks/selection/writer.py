"""How many corrections does a writer take to a live lesson, with no typed example?

    python -m evals.benchmarks.selection.writer ollama:smollm2:1.7b [--pack FILE] [--first N] [--count N] [--show]

Only each lesson's `correction` is used for teaching. The pack's own examples, which the writer never sees,
then show whether a live lesson fires where it should.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing

from evals import FIXTURES
from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.domain import Lesson
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.morrow import Morrow


def teach(core: Morrow, original: Lesson, show: bool) -> dict[str, float]:
    started = time.monotonic()
    draft = core.drafts.create_draft(original.correction, origin="teach")
    try:
        core.teacher.write_draft(draft.id)
    except ModelError as error:
        print(f"{original.id}: {error}")
        return {"seconds": time.monotonic() - started}
    seconds, lesson = time.monotonic() - started, core.catalog.get_draft(draft.id).lesson
    (outcome,) = core.approver.approve([draft.id], cause="benchmark")
    row = {
        "seconds": seconds,
        "live": outcome.passed,
        "always on": outcome.passed and lesson.always,
        "weak": outcome.passed and outcome.report.weak,
        "examples": len(lesson.examples),
        "from the bank": sum(example.source.startswith("bank:") for example in lesson.examples),
    }
    row["helped by the bank"] = row["from the bank"] > 0
    for name, positive in (("unseen positives", True), ("unseen near misses", False)):
        texts = original.texts(positive=positive)
        row[name] = len(texts)
        row[f"{name} fired on"] = sum(draft.id in core.selector.select(text).selected for text in texts)
    print(f"{original.id}: {described(row)}. {' '.join(outcome.report.reasons)}", flush=True)
    if show:
        print(f"  {lesson.correction}\n  when: {lesson.when}")
        for example in lesson.examples:
            print(f"  {'+' if example.positive else '-'} {example.text}  [{example.source}]", flush=True)
    return row


def described(row: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.0f}" for name, value in row.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("writer")
    parser.add_argument("--pack", default=FIXTURES / "lessons" / "lessons.jsonl")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--show", action="store_true", help="Print every example.")
    parser.add_argument("--db", help="Keep the lessons in this store, to go on with --first later.")
    arguments = parser.parse_args()
    pack = read_pack(arguments.pack)[arguments.first :][: arguments.count]
    settings = Settings(writer=arguments.writer)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Morrow(arguments.db or f"{folder}/db", settings=settings)) as core,
    ):
        background_of(core)
        rows = [teach(core, lesson, arguments.show) for lesson in pack]
    totals = {name: sum(row.get(name, 0) for row in rows) for name in max(rows, key=len)}
    median = statistics.median(row["seconds"] for row in rows)
    print(f"\nOf {len(rows)} corrections: {described(totals)}. Median writing time {median:.0f} s.")


if __name__ == "__main__":
    main()
