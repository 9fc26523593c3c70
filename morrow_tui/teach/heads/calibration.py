"""Moving a head's bias so that 0.5 is the right threshold, for any examples and any size of store.

A head scores its own examples far higher than prompts that it has never seen, and the more so the more
varied those examples are. How it would score each positive, had that one been left out, measures the gap.
The constants come from one logistic regression over all the development sets (docs/benchmarks.md).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Values = NDArray[np.float64]
USUAL_POSITIVES = 16
_BASE, _PER_LEFT_OUT_LOGIT, _PER_BORROWED_SHARE, _PER_SCARCITY = 0.25, -0.25, 1.35, 0.5
SHARPNESS = 1.75
"""The penalty leaves a head too unsure. Scaled by this, a score reads as a probability."""
_INTERCEPT_VARIANCE = 50.0
"""Stands in for an intercept that is not penalised."""
_EXTREME_LOGIT = 4.0


def left_out_logits(
    gram: Values, logits: Values, pulls: Values, curvature: Values, rows: list[int]
) -> Values:
    """The logit of each of `rows` in a fit without it, by one Newton step instead of a fit for each.

    `pulls` and `curvature` are the first and second derivatives of each row's weighted log-likelihood.
    """
    roots = np.sqrt(np.maximum(curvature, 1e-9))
    system = (gram + _INTERCEPT_VARIANCE) * roots * roots[:, None] + np.eye(len(roots))
    inverse = linalg.cho_solve(linalg.cho_factor(system), np.eye(len(roots))[:, rows])
    variances = (1 / inverse[rows, range(len(rows))] - 1) / roots[rows] ** 2
    return np.asarray(logits[rows] - variances * pulls[rows])


def bias_shift(left_out: Values, borrowed_share: float) -> float:
    """A head that learned little from other lessons' examples has seen few rivals, and stays more careful."""
    typical = float(np.clip(left_out.mean(), -_EXTREME_LOGIT, _EXTREME_LOGIT)) if len(left_out) else 0.0
    scarcity = math.log(USUAL_POSITIVES / min(max(len(left_out), 2), USUAL_POSITIVES))
    return (
        _BASE
        + _PER_LEFT_OUT_LOGIT * typical
        + _PER_BORROWED_SHARE * borrowed_share
        + _PER_SCARCITY * scarcity
    )
