"""Fits recall's weights, and measures each world with weights that were fitted on the other worlds.

python -m evals.benchmarks.facts.fit_recall [--write] [--only KIT]... [--misses]

Each pair of an old fact and a new one that has a question makes a tiny world too.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from contextlib import closing
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPClassifier

from evals import ROOT
from evals.benchmarks.facts import pairs, worlds
from morrow_tui.common.progress import no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.facts.dates import read_when
from morrow_tui.facts.judge import open_judge
from morrow_tui.facts.question import WEIGHTS, Method, Question, RecallWeights, weighed
from morrow_tui.facts.ranking import FactSearch
from morrow_tui.facts.recall import Inquiry
from morrow_tui.facts.shelves import shelves_of
from morrow_tui.models.builtin_files import ANSWER_FINDER, RERANKER
from morrow_tui.models.cross_encoders import AnswerFinder, CrossEncoder
from morrow_tui.morrow import Morrow

KITS = {"both": (True, True), "again": (True, False), "readers": (False, True), "neither": (False, False)}
JUDGED = ("change", "sure_change", "other_kind")
FOLDS = 6
REFUSED = {True: 0.8, False: 0.7}
"""The share of the fitted unanswerable questions that is to be refused, with the readers and without."""


class Case(NamedTuple):
    world: str
    fold: int
    asked: dict
    series: dict
    """By fact id."""
    place: str
    """The workspace that holds its facts."""


def remembering(core):
    """The models, reading each text once however many fits ask for it."""

    def embedding(encoder):
        vector = cache(lambda text: encoder.embed([text])[0])
        return lambda texts: np.array([vector(text) for text in texts])

    def reading(kind, files):
        files.download(no_progress)
        model = kind(files.folder)
        odds = cache(lambda question, text: model.score(question, [text])[0])
        return lambda question, texts: [odds(question, text) for text in texts]

    (second, first), judge = core.encoder().parts, open_judge(core)
    judge = SimpleNamespace(can_read=cache(judge.can_read), change=cache(judge.change))
    readers = reading(CrossEncoder, RERANKER), reading(AnswerFinder, ANSWER_FINDER)
    return Method(embedding(first), RecallWeights(), 0.0, True, embedding(second), readers, lambda: judge)


def fill(core, scratch):
    """Imports every world into a workspace of its own, and yields the cases."""
    for at, world in enumerate(worlds.FITTED):
        core.memory.import_file(world / "facts.jsonl", workspace=world.name, cause="benchmark")
        series = {row["id"]: row.get("series", row["id"]) for row in worlds.rows(world, "facts")}
        for asked in worlds.rows(world, "questions"):
            yield Case(world.name, at % FOLDS, asked, series, world.name)
    written = [pair for pair in pairs.written_blind(pairs.FOLDER / "pairs-dev.jsonl") if pair.question]
    for kind, found in (("pairs", written), ("moves", pairs.moves())):
        for at, pair in enumerate(found):
            rows = [
                {"id": "old", "text": pair.old, "date": "2020"},
                {"id": "new", "text": pair.new, "date": "2021"},
            ]
            Path(scratch, "pair.json").write_text(json.dumps(rows))
            core.memory.import_file(Path(scratch, "pair.json"), workspace=f"{kind}{at}", cause="benchmark")
            changes = pair.relation == "replace"
            for question, name in ((pair.question, kind), (pair.old, f"{kind} in its words")):
                asked = {"kind": "pair", "question": question, "expect": ["new" if changes else "old"]}
                series = {"old": "old", "new": "old" if changes else "new"}
                yield Case(f"{name}, {pair.relation}", at % FOLDS, asked, series, f"{kind}{at}")


def linear(rows, labels, *, bias=True):
    names = list(rows[0])
    values = np.array([[row[name] for name in names] for row in rows], float)
    spread = values.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9)
    model = LogisticRegression(C=0.5, fit_intercept=bias, max_iter=1000).fit(values * scale, labels)
    weights = dict(zip(names, (model.coef_[0] * scale).tolist(), strict=True))
    weights["bias"] = float(np.ravel(model.intercept_)[0])
    return {name: round(weight, 3) for name, weight in weights.items() if weight}


def layered(rows, labels, refused):
    """The hidden units by name, and the weights on them. Its 0 is set on questions that it was not fitted on."""
    names, labels = list(rows[0]), np.array(labels)
    values = np.array([[row[name] for name in names] for row in rows], float)
    mean, scale = values.mean(axis=0), 1 / (values.std(axis=0) + 1e-6) * (values.std(axis=0) > 1e-6)
    model = MLPClassifier(16, alpha=3, solver="lbfgs", max_iter=3000, random_state=0)
    chances = cross_val_predict(model, (values - mean) * scale, labels, cv=10, method="predict_proba")[:, 1]
    point = logit(np.quantile(chances[~labels], refused)).item()
    model.fit((values - mean) * scale, labels)
    hidden, output = {}, {"bias": round(model.intercepts_[1].item() - point, 4)}
    units = zip(
        model.coefs_[0].T * scale, model.intercepts_[0], model.coefs_[1].ravel().tolist(), strict=True
    )
    for at, (weights, bias, onward) in enumerate(units):
        if abs(onward) > 0.005:
            unit = dict(zip(names, weights.tolist(), strict=True)) | {"bias": float(bias - weights @ mean)}
            hidden[f"unit{at}"] = {name: round(weight, 4) for name, weight in unit.items() if weight}
            output[f"unit{at}"] = round(onward, 4)
    return hidden, output


def fit(cases, shelves, method):
    """The models in turn, since each works on what the one before it put first."""

    def searched(weights, chosen):
        fitted = replace(method, weights=weights)
        for case in chosen:
            text = case.asked["question"]
            question = Question(read_when(text).bare if case.asked["kind"] == "dated" else text, fitted)
            yield case, FactSearch(*shelves[case.place], question)

    def is_right(case, found):
        return case.series[found.fact.id] in [case.series[fact_id] for fact_id in case.asked["expect"]]

    whole = [case for case in cases if case.asked["kind"] != "pair"]
    searches = list(searched(RecallWeights(), whole))
    gaps = [
        {name: value - other.signals[name] for name, value in right.signals.items()}
        for case, search in searches
        if len(case.asked["expect"]) == 1 and case.asked["kind"] != "dated"
        for right in search.found
        if is_right(case, right)
        for other in search.found
        if other is not right
    ]
    mirrored = [{name: -value for name, value in gap.items()} for gap in gaps]
    rank = linear(gaps + mirrored, [True] * len(gaps) + [False] * len(gaps), bias=False)
    seconds = [sorted(weighed(one.signals, rank) for one in search.found)[-2] for _, search in searches]
    weights = RecallWeights(rank, weak_runner_up=round(float(np.quantile(seconds, 0.25)), 3))

    rivals = [
        (signals, case.series[one.fact.id] == case.series[search.found[0].fact.id])
        for case, search in searched(weights, [case for case in cases if case.asked["expect"]])
        if is_right(case, search.found[0])
        for one, signals in search.contenders
        if "change" in signals
    ]
    signals, labels = zip(*rivals, strict=True)
    unjudged = [{name: value for name, value in row.items() if name not in JUDGED} for row in signals]
    hops = [
        (hop.signals, {hop.anchor.fact.id, hop.partner.fact.id} == set(case.asked["expect"]))
        for case, search in searched(weights, whole)
        for hop in search.hops
    ]
    weights = replace(
        weights,
        rival=linear(signals, labels),
        rival_unjudged=linear(unjudged, labels),
        hop=linear(*zip(*hops, strict=True)),
    )
    # A question whose first fact is wrong is lost whether or not it is answered.
    judged = [
        (search.evidence, bool(case.asked["expect"]))
        for case, search in searched(weights, [c for c in cases if "in its words" not in c.world])
        if len(case.asked["expect"]) != 1 or is_right(case, search.found[0])
        if case.asked["expect"] or read_when(case.asked["question"]).tense != "during"
    ]
    hidden, answer = layered(*zip(*judged, strict=True), REFUSED[bool(method.readers)])
    return replace(weights, hidden=hidden, answer=answer)


def left_out(cases, shelves, method, show_misses):
    results = defaultdict(lambda: defaultdict(list))
    for fold in range(FOLDS):
        fitted = replace(method, weights=fit([case for case in cases if case.fold != fold], shelves, method))
        for case in (case for case in cases if case.fold == fold):
            question = Question(case.asked["question"], fitted)
            found = Inquiry(*shelves[case.place], [case.place], question, 10).answers()
            measure, right = worlds.graded(case.asked, [fact.id for fact, _ in found])
            groups = {"pair": [], "dated": ["all", "about time"]}.get(case.asked["kind"], ["all"])
            for name in (*groups, case.world):
                results[name][measure].append(right)
            if show_misses and not right:
                print(f"{case.world}: {question.text} -> {[fact.text for fact, _ in found[:2]]}")
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    parser.add_argument("--only", action="append", choices=KITS, help="leave worlds out for this kit alone")
    parser.add_argument("--misses", action="store_true", help="print each question that came out wrong")
    arguments, lines = parser.parse_args(), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Morrow(Path(scratch, "facts.db"), settings=Settings())) as core,
    ):
        cases, full = list(fill(core, scratch)), remembering(core)
        with core.store.read() as connection:
            places = {case.place for case in cases}
            shelves = {p: (connection, shelves_of(core).index(connection, [p], "stated")) for p in places}
            for kit, (again, readers) in KITS.items():
                method = replace(
                    full,
                    embed_again=full.embed_again if again else None,
                    readers=full.readers if readers else None,
                )
                if kit in (arguments.only or KITS):
                    for name, row in sorted(left_out(cases, shelves, method, arguments.misses).items()):
                        figures = (
                            f"{what} {fmean(row[what]):.3f} of {len(row[what])}" for what in sorted(row)
                        )
                        print(f"{kit:8} {name:28} {', '.join(figures)}", flush=True)
                if arguments.write:
                    weights = asdict(fit(cases, shelves, method))
                    lines.append(json.dumps({"again": again, "readers": readers, "weights": weights}))
    if arguments.write:
        (ROOT / "morrow_tui" / "facts" / WEIGHTS).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
