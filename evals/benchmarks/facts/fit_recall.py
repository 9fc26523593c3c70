"""Fits recall's weights, and measures each world with weights that were fitted on the other worlds.

python -m evals.benchmarks.facts.fit_recall [--write] [--only KIT]...

It never reads the sealed world.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import numpy as np
from sklearn.linear_model import LogisticRegression

from evals import ROOT
from evals.benchmarks.facts import worlds
from morrow_tui.common.settings import Settings
from morrow_tui.facts.question import Method, Question
from morrow_tui.facts.ranking import FactSearch, rank_facts
from morrow_tui.facts.recall_weights import FILE, RecallWeights, weighed
from morrow_tui.facts.shelves import memory
from morrow_tui.models.builtin_files import RERANKER
from morrow_tui.models.cross_encoders import open_cross_encoder
from morrow_tui.morrow import Morrow

KITS = {"both": (True, True), "tokens": (True, False), "reranker": (False, True), "neither": (False, False)}
RANK_SIGNALS = ("closeness", "rest", "tokens", "best_token", "reranked")
REFUSED = 0.65
"""The share of the fitted worlds' unanswerable questions that the point of abstaining is set to refuse."""


def remembering(encoder, reranker):
    """The models, reading each text once however many fits ask for it."""
    vector = cache(lambda text: encoder.embed([text])[0])
    tokens = cache(lambda text: encoder.token_vectors([text])[0])
    logit = cache(lambda question, text: reranker.score(question, [text])[0])
    return Method(
        lambda texts: np.array([vector(text) for text in texts]),
        RecallWeights(),
        token_vectors=lambda texts: [tokens(text) for text in texts],
        reranker=SimpleNamespace(score=lambda asked, texts: np.array([logit(asked, text) for text in texts])),
    )


def linear(rows, labels, *, bias=True):
    names = list(rows[0])
    values = np.array([[row[name] for name in names] for row in rows], float)
    spread = values.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9)
    model = LogisticRegression(C=0.5, fit_intercept=bias, max_iter=1000).fit(values * scale, labels)
    weights = dict(zip(names, (model.coef_[0] * scale).tolist(), strict=True))
    weights["bias"] = float(np.ravel(model.intercept_)[0])
    return {name: round(weight, 3) for name, weight in weights.items() if weight}


def fit(cases, method):
    """The three models in turn, since each works on what the one before it put first."""
    searches = [(asked, FactSearch(*store, Question(asked["question"], method))) for _, asked, store in cases]
    gaps = [
        {name: right.signals.get(name, 0) - other.signals.get(name, 0) for name in RANK_SIGNALS}
        for asked, search in searches
        if len(asked["expect"]) == 1
        for right in search.found
        if right.fact.id in asked["expect"]
        for other in search.found
        if other is not right
    ]
    mirrored = [{name: -value for name, value in gap.items()} for gap in gaps]
    rank = linear(gaps + mirrored, [True] * len(gaps) + [False] * len(gaps), bias=False)
    seconds = [sorted(weighed(one.signals, rank) for one in search.found)[-2] for _, search in searches]
    weights = RecallWeights(rank, weak_runner_up=round(float(np.quantile(seconds, 0.25)), 3))

    def searched():
        fitted = replace(method, weights=weights)
        return [(asked, FactSearch(*store, Question(asked["question"], fitted))) for _, asked, store in cases]

    hops = [
        (hop.signals, {hop.anchor.fact.id, hop.partner.fact.id} == set(asked["expect"]))
        for asked, search in searched()
        for hop in search.hops
    ]
    weights = replace(weights, hop=linear(*zip(*hops, strict=True)))
    # A question whose first fact is wrong is lost whether or not it is answered.
    judged = [
        (search.evidence, bool(asked["expect"]))
        for asked, search in searched()
        if len(asked["expect"]) != 1 or search.found[0].fact.id in asked["expect"]
    ]
    answer = linear(*zip(*judged, strict=True))
    point = np.quantile(
        [weighed(signals, answer) for signals, answerable in judged if not answerable], REFUSED
    )
    return replace(weights, answer=answer | {"bias": round(answer["bias"] - float(point), 3)})


def left_out(cases, method):
    results = defaultdict(lambda: defaultdict(list))
    for world in worlds.FITTED:
        fitted = replace(method, weights=fit([case for case in cases if case[0] != world], method))
        for _, asked, store in (case for case in cases if case[0] == world):
            found = rank_facts(*store, Question(asked["question"], fitted), 10)
            measure, right = worlds.graded(asked, [fact.id for fact, _ in found])
            for name in ("all", world.name):
                results[name][measure].append(right)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    parser.add_argument("--only", action="append", choices=KITS, help="leave worlds out for this kit alone")
    arguments, cases, lines = parser.parse_args(), [], []
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for world in worlds.FITTED:
            core = stack.enter_context(closing(Morrow(Path(scratch, world.name), settings=Settings())))
            core.memory.import_file(world / "facts.jsonl", cause="benchmark")
            encoder, connection = core.fact_encoder(), stack.enter_context(core.store.read())
            store = (connection, memory(core).index(connection, [""], "current"))
            cases += [(world, asked, store) for asked in worlds.rows(world, "questions")]
        full = remembering(encoder, open_cross_encoder(RERANKER, download=True))
        for kit, (tokens, reranker) in KITS.items():
            method = replace(
                full,
                token_vectors=full.token_vectors if tokens else None,
                reranker=full.reranker if reranker else None,
            )
            for name, row in left_out(cases, method).items() if kit in (arguments.only or KITS) else ():
                figures = (
                    f"{measure} {fmean(row[measure]):.3f} of {len(row[measure])}" for measure in sorted(row)
                )
                print(f"{kit:9} {name:16} {', '.join(figures)}", flush=True)
            lines.append(
                json.dumps({"tokens": tokens, "reranker": reranker, "weights": asdict(fit(cases, method))})
            )
    if arguments.write:
        (ROOT / "morrow_tui" / "facts" / FILE).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
