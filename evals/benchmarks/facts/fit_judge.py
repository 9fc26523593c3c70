"""Fits the judge of repeats and changes, and prints its errors on pairs that it was not fitted on.

python -m evals.benchmarks.facts.fit_judge [--write]

It never reads pairs-test.jsonl.
"""

import argparse
import json
import random
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score

from evals import ROOT
from evals.benchmarks.facts import worlds
from evals.benchmarks.facts.pairs import (
    FOLDER,
    RELATIONS,
    FactPair,
    from_patterns,
    names,
    written_blind,
    written_for_training,
)
from morrow_tui.common.progress import no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.facts.judge import NEEDED, WEIGHTS, Certainty, Chances, Judge, chances_of, ruling
from morrow_tui.models.builtin_files import INFERENCE
from morrow_tui.models.cross_encoders import CrossEncoder
from morrow_tui.models.encoders.specs import open_encoder, part_for_facts

NAMED_SIGNALS = 11
COUNTS = {"from patterns": 3}
"""The commonest kinds of pair count several times."""
OWN_ROWS = ("I live in {a}", "My {role} is {a}", "I work at {a}", "I like {a}")
"""Changes of these kinds each get a row of weights to themselves, since one row for all is unsure of them."""
ROWS = (*Chances._fields, *["change"] * len(OWN_ROWS))
STATE_SCALE = 0.12
"""The model's states are many, so each may weigh less than a named signal."""


def reworded(pairs):
    """A paraphrase of the known fact relates to the others as the fact does."""
    chance = random.Random(0)
    for known, together in groupby(pairs, key=lambda pair: pair.group):
        group = list(together)
        same = [pair.new for pair in group if pair.relation == "repeat"]
        for pair in group if same else ():
            if (old := chance.choice(same)) == pair.new:
                yield FactPair(old, known, "repeat", known)
            elif chance.random() < 0.6:
                yield pair._replace(old=old)


def side_by_side(encoder):
    """Each fact of a world with the nearest one before it: what a store meets most."""
    for world in worlds.UNDATED:
        texts = [row["text"] for row in worlds.rows(world, "facts")]
        vectors = encoder.embed(texts)
        for at in range(1, len(texts)):
            if (cosines := vectors[:at] @ vectors[at]).max() >= NEEDED.near_to_judge:
                yield FactPair(texts[cosines.argmax()], texts[at], "coexist", world.name)


def row_of(pair):
    is_own = pair.relation == "replace" and pair.group in OWN_ROWS
    return len(RELATIONS) + OWN_ROWS.index(pair.group) if is_own else RELATIONS.index(pair.relation)


def fit(signals, labels, counts):
    """Weights for each of ROWS, bias first, that applies to the signals as they come."""
    mean, scale = signals.mean(axis=0), 1 / (signals.std(axis=0) + 1e-6)
    scale[NAMED_SIGNALS:] *= STATE_SCALE
    model = LogisticRegression(C=0.3, max_iter=1000, tol=1e-3).fit((signals - mean) * scale, labels, counts)
    weights = model.coef_ * scale
    return np.column_stack([model.intercept_ - weights @ mean, weights])


def fit_place(model):
    """Weights, bias first, that tell a place from any other name by the model's table of words."""
    table = names()
    words = [*table["places"], *table["tools"], *table["others"]]
    vectors, labels = [model.word_vector(word) for word in words], [word in table["places"] for word in words]
    probe = LogisticRegression(C=100, class_weight="balanced", max_iter=1000)
    print(
        f"places told from other names, each left out: {cross_val_score(probe, vectors, labels, cv=10).mean():.2f}"
    )
    probe.fit(vectors, labels)
    return [probe.intercept_[0].item(), *probe.coef_[0].tolist()]


def left_out_chances(pairs, signals, labels, counts):
    """The pairs from patterns are always fitted on, so they get none."""
    chances, written = {}, np.flatnonzero(counts == 1)
    for _, left in GroupKFold(6).split(written, groups=[pairs[at].group for at in written]):
        fitted = np.setdiff1d(np.arange(len(pairs)), written[left])
        weights = fit(signals[fitted], labels[fitted], counts[fitted])
        chances |= {at: chances_of(signals[at], ROWS, weights) for at in written[left]}
    return chances


def report(label, judged, needed):
    rulings = Counter((pair.relation, ruling(pair.old, pair.new, *rest, needed)) for pair, *rest in judged)
    right = {"merge": "repeat", "replace": "replace"}
    wrong = sum(
        count for (relation, ruled), count in rulings.items() if right.get(ruled, relation) != relation
    )
    totals = Counter(pair.relation for pair, *_ in judged)

    def share(relation, ruled):
        return rulings[relation, ruled] / max(1, totals[relation])

    print(
        f"{label:24} wrongly replaced or merged {wrong}/{len(judged)}; "
        f"merged {share('repeat', 'merge'):.2f}; replaced {share('replace', 'replace'):.2f}; "
        f"changes missed {share('replace', 'apart'):.2f}; needless links {1 - share('coexist', 'apart'):.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    write = parser.parse_args().write
    encoder = part_for_facts(open_encoder(Settings()))
    INFERENCE.download(no_progress)
    model = CrossEncoder(INFERENCE.folder)
    judge, place, own = Judge(model), fit_place(model), written_for_training()
    sets = {
        "training": own,
        "written blind": written_blind(FOLDER / "pairs-dev.jsonl"),
        "within worlds": list(side_by_side(encoder)),
        "from patterns": from_patterns(),
        "reworded": list(reworded(own)),
    }
    pairs = [pair for found in sets.values() for pair in found]
    signals = np.array([judge.signals(pair.old, pair.new) for pair in pairs])
    labels = np.array([row_of(pair) for pair in pairs])
    counts = np.array([COUNTS.get(name, 1) for name, found in sets.items() for _ in found])
    chances = left_out_chances(pairs, signals, labels, counts)
    judged = {
        pairs[at]: (pairs[at], signals[at], chances[at], judge.places(*pairs[at][:2])) for at in chances
    }
    for name in ("training", "written blind", "within worlds"):
        report(name, [judged[pair] for pair in sets[name]], Certainty())
    written = own + sets["written blind"]
    for field, values in {
        "merge": (0.8, 0.95),
        "replace": (0.9, 0.95, 0.98),
        "link": (0.1, 0.2, 0.3),
    }.items():
        for value in values:
            report(
                f"{field} at {value}", [judged[p] for p in written], replace(Certainty(), **{field: value})
            )
    for name, found in {
        "changes": [p for p in written if p.relation == "replace"],
        "worlds": sets["within worlds"],
    }.items():
        cosines = (encoder.embed([p.old for p in found]) * encoder.embed([p.new for p in found])).sum(axis=1)
        print(
            name, *(f"at {near} or nearer: {(cosines >= near).mean():.2f};" for near in (0.2, 0.4, 0.5, 0.6))
        )
    if write:
        rows = [*zip(ROWS, fit(signals, labels, counts).tolist(), strict=True), ("place", place)]
        lines = (json.dumps({"chance": name, "weights": [round(w, 5) for w in row]}) for name, row in rows)
        (ROOT / "morrow_tui" / "facts" / WEIGHTS).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
