"""Choosing a score cutoff on the grid 0.00, 0.01, … 1.00. A score above its cutoff selects."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

TieBreak = Literal["permissive", "mid-margin"]
TIE_BREAKS: tuple[TieBreak, ...] = get_args(TieBreak)
_GRID = np.arange(101) / 100
_Flags = NDArray[np.bool_]


def balanced_accuracy(wanted: _Flags, fired: _Flags) -> float:
    return float(fired[wanted].mean() + (~fired[~wanted]).mean()) / 2


def f1(wanted: _Flags, fired: _Flags) -> float:
    return float(2 * (wanted & fired).sum() / max(1, wanted.sum() + fired.sum()))


def best_cutoff(
    scores: ArrayLike, wanted: ArrayLike, merit: Callable[[_Flags, _Flags], float], tie_break: TieBreak
) -> float:
    """Among equally good cutoffs: the lowest, or the middle of their longest unbroken stretch."""
    values, labels = np.asarray(scores, dtype=float), np.asarray(wanted, dtype=bool)
    merits = np.array([merit(labels, values > cutoff) for cutoff in _GRID])
    best = np.flatnonzero(merits >= merits.max() - 1e-12)
    if tie_break == "permissive":
        return float(_GRID[best[0]])
    stretch = max(np.split(best, np.flatnonzero(np.diff(best) > 1) + 1), key=len)
    return float(_GRID[stretch[len(stretch) // 2]])
