"""Fit the weights with which a rule finds its ready guard by meaning, and print how they do on texts left out.

python -m evals.benchmarks.guards.fit_guess
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from evals import FIXTURES
from morrow_tui.common.progress import no_progress
from morrow_tui.guards import guessing
from morrow_tui.guards.catalogue import catalogue
from morrow_tui.models.builtin_files import INFERENCE
from morrow_tui.models.cross_encoders import CrossEncoder, opened

FOLDS, NONE, LEAST_WEIGHT = 5, "none", 0.2


def wordings():
    for line in (FIXTURES / "guards/wordings.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            key = line[1:-1]
        elif line[:2] in ("+ ", "- "):
            yield key, line[0] == "+", line[2:]


def word_weights(rows):
    names = [
        (key, True, name) for key, ready in catalogue().items() for name in (*ready.bans, *ready.demands)
    ]
    keys = {key for key, _, _ in rows}
    rows = [*rows, *(row for row in names if row[0] in keys)]
    counter = TfidfVectorizer(analyzer=guessing.features, binary=True)
    model = LinearSVC(C=0.7, random_state=0).fit(
        counter.fit_transform([text for _, _, text in rows]),
        [key for key, _, _ in rows],
        sample_weight=[1 if right or key == NONE else 0.4 for key, right, _ in rows],
    )
    weights, terms = defaultdict(dict), counter.get_feature_names_out()
    for entry, term in zip(*np.nonzero(abs(model.coef_) >= LEAST_WEIGHT), strict=True):
        if model.classes_[entry] != NONE:
            rarity = counter.idf_[term] / np.median(counter.idf_)
            weights[terms[term]][str(model.classes_[entry])] = round(
                float(model.coef_[entry, term] * rarity), 2
            )
    return dict(sorted(weights.items()))


def is_within(found, key):
    return key != NONE and {*catalogue()[found].guards} <= {*catalogue()[key].guards}


def judge(rows, labels):
    scaler = StandardScaler().fit(rows)
    # The scores and the verdicts weigh more than any one of the many states.
    scale = np.where(np.arange(rows.shape[1]) < 5, 1, 0.12) / scaler.scale_
    model = LogisticRegression(max_iter=2000).fit((rows - scaler.mean_) * scale, labels)
    weights = model.coef_[0] * scale
    return weights, float(model.intercept_[0] - weights @ scaler.mean_)


def main():
    if INFERENCE.missing():
        INFERENCE.download(no_progress)
    texts, model = [*wordings()], opened(CrossEncoder, INFERENCE.folder)
    folds = np.random.default_rng(0).integers(0, FOLDS, len(texts))
    pairs, rows = [], []
    for fold in range(FOLDS):
        words = word_weights([text for text, own in zip(texts, folds, strict=True) if own != fold])
        for at in np.flatnonzero(folds == fold):
            if found := guessing.candidates(texts[at][2], words):
                pairs += [(at, key) for key, _ in found]
                rows.append(guessing.evidence(texts[at][2], found, model))
    rows, owners = np.concatenate(rows), np.array([at for at, _ in pairs])
    right = np.array([texts[at][1] and is_within(key, texts[at][0]) for at, key in pairs])
    odds = np.zeros(len(pairs))
    for fold in range(FOLDS):
        left_out = folds[owners] == fold
        weights, bias = judge(rows[~left_out], right[~left_out])
        odds[left_out] = rows[left_out] @ weights + bias
    best = {owners[at]: at for at in np.argsort(odds)}
    kinds = {"bans": [], "near misses": [], "other rules": []}
    for at, (key, is_ban, _) in enumerate(texts):
        kinds["bans" if is_ban else "other rules" if key == NONE else "near misses"].append(best.get(at))
    for chance in (0.4, 0.5, 0.6, 0.7, 0.8):
        shares = []
        for kind, chosen in kinds.items():
            taken = [
                right[at] for at in chosen if at is not None and odds[at] >= np.log(chance / (1 - chance))
            ]
            shares.append(
                f"{kind} {sum(taken) / len(chosen):.3f}, {(len(taken) - sum(taken)) / len(chosen):.3f}"
            )
        print(f"From {chance}, a right and a wrong guard: {'; '.join(shares)}")
    print(
        "With a candidate:",
        {kind: round(1 - ats.count(None) / len(ats), 2) for kind, ats in kinds.items()},
    )
    weights, bias = judge(rows, right)
    fitted = {
        "bias": round(bias, 4),
        "weights": [float(f"{w:.4g}") for w in weights],
        "words": word_weights(texts),
    }
    Path(guessing.__file__).with_suffix(".json").write_text(json.dumps(fitted, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
