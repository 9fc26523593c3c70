"""Fact recall on question sets and on LoCoMo, with each optional part switched on and off.

python -m evals.benchmarks.facts.recall [--locomo FOLDER] [--only VARIANT]... [SET_FOLDER]...
"""

import argparse
import re
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from evals import FIXTURES
from morrow_tui.common.files import read_json, read_records
from morrow_tui.common.settings import Settings
from morrow_tui.common.transcripts import Turn
from morrow_tui.models.builtin_files import RERANKER
from morrow_tui.models.cross_encoders import open_cross_encoder
from morrow_tui.service.facts import recall
from morrow_tui.service.facts.browsing import list_facts
from morrow_tui.service.facts.distilling import distil_turns
from morrow_tui.service.facts.importing import import_facts
from morrow_tui.service.runtime import Runtime

SETS = [
    FIXTURES / "facts" / name for name in ("ferry", "household", "platform", "museum", "lumen", "vineyard")
]
VARIANTS = {
    "defaults": lambda method: method,
    "no-abstention": lambda method: replace(method, abstention=False),
    "no-links": lambda method: replace(method, links=False),
    "expansion": lambda method: replace(method, expansion=True),
    "reranker": lambda method: replace(method, reranker=open_cross_encoder(RERANKER, download=True)),
}


def graded(question, ids):
    """The measure that a question counts towards, and whether it came out right."""
    if question["kind"] == "unanswerable":
        return "refused", not ids
    if question["kind"] == "two_hop":
        return "two-hop", set(question["expect"]) <= set(ids[:5])
    return "right first", bool(ids) and ids[0] in question["expect"]


def measure_set(runtime, folder, variants, results):
    import_facts(runtime, folder / "facts.jsonl", cause="benchmark")
    for record in read_records(folder / "questions.jsonl"):
        for variant in variants:
            ids, milliseconds = timed(runtime, record.data["question"], variant)
            measure, right = graded(record.data, ids)
            results[folder.name, variant][measure].append(right)
            results[folder.name, variant]["ms"].append(milliseconds)


def measure_locomo(runtime, path, variants, results):
    data, turns, names = read_json(path), [], []
    for session in filter(re.compile(r"session_\d+").fullmatch, data):
        day = datetime.strptime(data[f"{session}_date_time"].partition(" on ")[2], "%d %B, %Y")
        for said in data[session]:
            photo = f" (Shares {said['blip_caption']}.)" if said.get("blip_caption") else ""
            moment = day.replace(tzinfo=UTC).timestamp()
            turns.append(Turn(session, "user", said["speaker"], said["text"] + photo, moment, len(names)))
            names.append(said["dia_id"])
    distil_turns(runtime, turns, None, source=path.name, cause="benchmark")
    name_of = {turn.id: names[turn.line] for turn in list_facts(runtime, states=["turn"])}
    for question in data["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(question.get("evidence", []))))
        for variant in variants if evidence and question["category"] <= 4 else ():
            ids, milliseconds = timed(runtime, question["question"], variant)
            for row in (results["locomo", variant], results[f"locomo {path.stem}", variant]):
                row["evidence"].append(len(evidence & {name_of[found] for found in ids}) / len(evidence))
                row["abstained"].append(not ids)
                row["ms"].append(milliseconds)


def timed(runtime, question, variant):
    started = time.process_time()
    found = recall(runtime, question, limit=10, vary=VARIANTS[variant])
    return [fact.id for fact in found], 1000 * (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--locomo", type=Path, help="a folder of LoCoMo conversations, one JSON file each")
    parser.add_argument("--only", action="append", choices=VARIANTS)
    arguments = parser.parse_args()
    work = [(measure_set, folder) for folder in arguments.sets or ([] if arguments.locomo else SETS)]
    work += (
        [(measure_locomo, path) for path in sorted(arguments.locomo.glob("*.json"))]
        if arguments.locomo
        else []
    )
    results = defaultdict(lambda: defaultdict(list))
    for measure, path in work:
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(Runtime(Path(scratch, "facts.db"), settings=Settings())) as runtime,
        ):
            measure(runtime, path, arguments.only or VARIANTS, results)
    for (name, variant), row in results.items():
        figures = (
            f"{measure} {fmean(values):.3f} of {len(values)}"
            for measure, values in row.items()
            if measure != "ms"
        )
        print(f"{name:10} {variant:14} {', '.join(figures)}, {fmean(row['ms']):.0f} ms of processor time")


if __name__ == "__main__":
    main()
