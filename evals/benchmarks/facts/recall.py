"""Fact recall with the shipped weights, on worlds and on LoCoMo, beside a plain hybrid that never abstains.

    python -m evals.benchmarks.facts.recall [--locomo FOLDER] [--only VARIANT]... [WORLD_FOLDER]...

The weights were fitted on every world but the blind ones. `fit_recall` measures the others by leaving them out.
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

import numpy as np

from evals.benchmarks.facts import worlds
from morrow_tui.common.files import read_json
from morrow_tui.common.settings import Settings
from morrow_tui.facts.shelves import spoken
from morrow_tui.facts.words import terms
from morrow_tui.morrow import Morrow
from morrow_tui.transcripts import Turn

VARIANTS = ("defaults", "reranker-switched", "plain-hybrid")
_BM25_SHARE = 0.15


def hybrid(core, rows):
    """The cosine plus a share of BM25, over the same vectors and words. Fusing their ranks did worse."""
    texts = [spoken(row) if row.state == "turn" else row.text for row in rows]
    vectors, words = core.fact_encoder().embed(texts), [set(terms(text)) for text in texts]
    lengths = np.array([len(own) for own in words])
    damping = 2.2 / (1 + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))

    def ask(question):
        held = np.array([[term in own for term in terms(question)] for own in words])
        bm25 = damping * (held @ np.log(1 + (len(rows) - held.sum(0) + 0.5) / (held.sum(0) + 0.5)))
        cosines = vectors @ core.fact_encoder().embed([question])[0]
        scores = cosines + _BM25_SHARE * bm25 / max(bm25.max(), 1e-9)
        return [rows[at].id for at in np.argsort(-scores)[:10]]

    return ask


def askers(core, variants):
    def through(opened):
        return lambda question: [fact.id for fact in opened.memory.recall(question, limit=10)]

    for variant in variants:
        if variant == "plain-hybrid":
            yield variant, hybrid(core, core.memory.facts(states=["approved", "turn"]))
        elif variant == "defaults":
            yield variant, through(core)
        else:
            settings = replace(core.settings, rerank_facts=not core.settings.rerank_facts)
            with closing(Morrow(core.store.path, settings=settings)) as switched:
                yield variant, through(switched)


def measure_set(core, folder, variants, results):
    core.memory.import_file(folder / "facts.jsonl", cause="benchmark")
    for variant, ask in askers(core, variants):
        for question in worlds.rows(folder, "questions"):
            ids, milliseconds = timed(ask, question["question"])
            measure, right = worlds.graded(question, ids)
            for name in ["fitted"] * (folder in worlds.FITTED) + [folder.name]:
                results[name, variant][measure].append(right)
                results[name, variant]["ms"].append(milliseconds)


def measure_locomo(core, path, variants, results):
    data, turns, names = read_json(path), [], []
    for session in filter(re.compile(r"session_\d+").fullmatch, data):
        day = datetime.strptime(data[f"{session}_date_time"].partition(" on ")[2], "%d %B, %Y")
        for said in data[session]:
            photo = f" (Shares {said['blip_caption']}.)" if said.get("blip_caption") else ""
            moment = day.replace(tzinfo=UTC).timestamp()
            turns.append(Turn(session, "user", said["speaker"], said["text"] + photo, moment, len(names)))
            names.append(said["dia_id"])
    core.memory.distil_turns(turns, None, source=path.name, cause="benchmark")
    name_of = {turn.id: names[turn.line] for turn in core.memory.facts(states=["turn"])}
    for variant, ask in askers(core, variants):
        for question in data["qa"]:
            evidence = set(re.findall(r"D\d+:\d+", " ".join(question.get("evidence", []))))
            if evidence and question["category"] <= 4:
                ids, milliseconds = timed(ask, question["question"])
                for row in (results["locomo", variant], results[f"locomo {path.stem}", variant]):
                    row["evidence"].append(len(evidence & {name_of[found] for found in ids}) / len(evidence))
                    row["abstained"].append(not ids)
                    row["ms"].append(milliseconds)


def timed(ask, question):
    started = time.process_time()
    return ask(question), 1000 * (time.process_time() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--locomo", type=Path, help="a folder of LoCoMo conversations, one JSON file each")
    parser.add_argument("--only", action="append", choices=VARIANTS)
    arguments = parser.parse_args()
    work = [
        (measure_set, folder)
        for folder in arguments.sets or ([] if arguments.locomo else [*worlds.FITTED, *worlds.BLIND])
    ]
    work += (
        [(measure_locomo, path) for path in sorted(arguments.locomo.glob("*.json"))]
        if arguments.locomo
        else []
    )
    results = defaultdict(lambda: defaultdict(list))
    for measure, path in work:
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(Morrow(Path(scratch, "facts.db"), settings=Settings())) as core,
        ):
            measure(core, path, arguments.only or VARIANTS, results)
    for (name, variant), row in results.items():
        figures = (
            f"{measure} {fmean(values):.3f} of {len(values)}"
            for measure, values in row.items()
            if measure != "ms"
        )
        print(f"{name:10} {variant:14} {', '.join(figures)}, {fmean(row['ms']):.0f} ms of processor time")


if __name__ == "__main__":
    main()
