"""Fit the classifiers that sort a rule file's passages with no model, and write their weights.

    python -m evals.fitting.passages

They learn from the model-written, model-labelled files in evals/fixtures/rules/fitting. Each file is also scored
by classifiers that have seen only the others.
"""

import json
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from evals.benchmarks.rulefiles.split import passages_in, read_labelled
from morrow_tui.projects.rulefiles import kinds

FILES = sorted((Path(__file__).parents[1] / "fixtures" / "rules" / "fitting").glob("*.txt"))
SMALLEST_WEIGHT = 0.15


def samples(path):
    lines, units = read_labelled(path)
    labels = {at: kind for kind, own in units for at in own}
    passages = passages_in(lines)
    for passage, signs in zip(passages, kinds.signs_of(passages), strict=True):
        yield signs, next(labels[at] for at in range(passage.start, passage.end) if at in labels)


def answers(question, rows):
    if question == "rule":
        return [(signs, kind != "other") for signs, kind in rows]
    return [(signs, kind == "always") for signs, kind in rows if kind != "other"]


def fitted(rows):
    signs, labels = zip(*rows, strict=True)
    vectorizer = DictVectorizer()
    model = LogisticRegression(C=3, fit_intercept=False, max_iter=1000)
    model.fit(vectorizer.fit_transform(signs), labels)
    weights = zip(vectorizer.feature_names_, model.coef_[0].tolist(), strict=True)
    return {name: round(weight, 2) for name, weight in weights if abs(weight) >= SMALLEST_WEIGHT}


def main():
    by_file, lines = [[*samples(path)] for path in FILES], ["# Written by evals.fitting.passages."]
    for question in ("rule", "always"):
        sets, right = [answers(question, rows) for rows in by_file], 0
        for own in sets:
            weights = fitted([row for rows in sets if rows is not own for row in rows])
            right += sum(
                (sum(weights.get(name, 0) * value for name, value in signs.items()) > 0) == label
                for signs, label in own
            )
        print(f"{question}: {right} of {sum(map(len, sets))} right in a file that was left out")
        weights = fitted([row for rows in sets for row in rows])
        lines += [
            "",
            f"[{question}]",
            *(f"{json.dumps(name)} = {weight}" for name, weight in weights.items()),
        ]
    Path(kinds.__file__).with_suffix(".toml").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
