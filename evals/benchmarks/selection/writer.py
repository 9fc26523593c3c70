"""What a writer makes of the corrections of a set, beside the bank alone, and what that costs.

    python -m evals.benchmarks.selection.writer BENCH WRITER [URL] [--set NAME] [--count N]

WRITER is named as in the settings, such as ollama:smollm2:1.7b, and URL is its OpenAI-compatible endpoint, if any.
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

from evals.benchmarks.selection.stores import CAUSE, choices
from evals.selection_sets import load
from morrow_tui.common.settings import Settings
from morrow_tui.domain import BANK
from morrow_tui.lab.selection.metrics import measure
from morrow_tui.models import structured
from morrow_tui.morrow import Morrow


def report(store, writer, settings):
    started, ids, own, stopping = time.monotonic(), {}, 0, 0
    with (
        tempfile.TemporaryDirectory() as folder,
        Morrow(Path(folder, "lessons.db"), settings=settings) as core,
        mock.patch.object(structured, "ask_for", wraps=structured.ask_for) as asked,
    ):
        for lesson in store.lessons:
            drafts = core.teacher.teach(lesson.correction, origin=CAUSE, writer=writer)
            core.teacher.approve([draft.id for draft in drafts], cause=CAUSE)
            ids |= {draft.id: lesson.id for draft in drafts}
            own += sum(example.source == writer for draft in drafts for example in draft.lesson.examples)
            stopping += any(guard.stops for draft in drafts for guard in draft.lesson.guards)
        core.approver.finish_heads()
        seconds, count = time.monotonic() - started, len(store.lessons)
        found = measure(
            store.prompts, [[*dict.fromkeys(chosen)] for chosen in choices(core, store.prompts, ids)]
        )
        print(
            f"{writer}: {len(core.snapshot().entries)} live of {len(ids)}, {stopping} that stop something; "
            f"F1 {found.f1:.3f}, recall {found.recall:.3f}. For each correction: "
            f"{asked.call_count / count:.2f} requests, "
            f"{own / count:.0f} examples of its own, {seconds / count:.0f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("writer")
    parser.add_argument("url", nargs="?", default="")
    parser.add_argument("--count", type=int, help="only the first corrections")
    parser.add_argument("--set", default="chat", choices=("chat", "lessons"))
    options = parser.parse_args()
    os.environ["MORROW_NO_BACKGROUND"] = "1"
    [store] = load(options.bench, options.set, "all")
    lessons = store.lessons[: options.count]
    kept = {lesson.id for lesson in lessons}
    prompts = [replace(each, expect=each.expect & kept) for each in store.prompts]
    settings = Settings(openai_base_url=options.url) if options.url else Settings()
    for writer in (options.writer, BANK):
        report(replace(store, lessons=lessons, prompts=prompts), writer, settings)


if __name__ == "__main__":
    main()
