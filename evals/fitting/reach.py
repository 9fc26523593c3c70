"""Fits `ReachTuning`, with each of the bank's corrections left out in turn: python -m evals.fitting.reach"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from morrow_tui.common.progress import no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lessons.bank import reach
from morrow_tui.lessons.bank.background import first_background
from morrow_tui.lessons.bank.topics import topics
from morrow_tui.models.encoders.specs import open_encoder


def report(name, signals, labels):
    model = LogisticRegression(C=100, max_iter=500).fit(signals, labels)
    chances = model.predict_proba(signals)[:, 1]
    weights = tuple(model.coef_[0].astype(float).round(1).tolist())
    print(f"{name}_weights = {weights}; {name}_bias = {model.intercept_[0]:.1f}")
    print(f"  average precision {average_precision_score(labels, chances):.2f}")
    for cut in (0.15, 0.3, 0.5, 0.7):
        recall, precision = (chances[labels > 0] > cut).mean(), labels[chances > cut].mean()
        print(f"  above {cut}: recall {recall:.2f}, precision {precision:.2f}")


def main():
    background = first_background(open_encoder(Settings()), no_progress)
    rows, labels = reach.known_corrections(background)
    known = background.meaning[rows]
    inverse = np.linalg.inv(
        reach.kernel(known @ known.T) + reach.RIDGE * np.eye(len(known), dtype=np.float32)
    )
    left_out = labels - inverse @ labels / np.diag(inverse)[:, None]
    for_topics, for_always = reach.signals(left_out, known, background)
    own = sum(len(topic.corrections) for topic in topics().values())
    report("topic", for_topics[:own].reshape(-1, for_topics.shape[-1]), labels[:own, :-4].ravel())
    report("always", for_always, labels[:, -1])


if __name__ == "__main__":
    main()
