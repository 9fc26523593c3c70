"""Fifteen facts of a fictional lab, from a transcript through a real model to recall.

python -m evals.benchmarks.facts.distilling ollama:smollm2:1.7b
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from evals import FIXTURES
from morrow_tui.common.files import read_records
from morrow_tui.morrow import Morrow

LAB = FIXTURES / "facts" / "tidewater"


def main(spec):
    with tempfile.TemporaryDirectory() as scratch, closing(Morrow(Path(scratch, "facts.db"))) as core:
        model = core.memory.open_model(spec)
        result = core.memory.distil(LAB / "transcript.txt", model, cause="benchmark")
        core.memory.approve(list(result.new), cause="benchmark")
        print(result, *(fact.text for fact in core.memory.facts()), sep="\n  ")
        questions = [record.data for record in read_records(LAB / "questions.jsonl")]
        for label, approved_only in (("facts and source turns", False), ("distilled facts alone", True)):
            right = 0
            for asked in questions:
                found = core.memory.recall(asked["question"], approved_only=approved_only)
                if found and asked["answer"] in found[0].text:
                    right += 1
                else:
                    print(f"  missed: {asked['question']} -> {found[0].text if found else 'nothing'}")
            print(f"{label}: {right}/{len(questions)} right first")


if __name__ == "__main__":
    main(*sys.argv[1:])
