"""How a head would score a positive that it had not seen, without fitting it again."""

import numpy as np
from scipy import linalg

from morrow_tui.lessons.heads.linear import Values

_INTERCEPT_VARIANCE = 50.0
"""Stands in for an intercept that is not penalised."""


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
