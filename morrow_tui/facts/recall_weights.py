"""The weights by which facts are ranked, as `evals/benchmarks/facts/fit_recall.py` fitted them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

FILE = "recall_weights.jsonl"
Signals = Mapping[str, float]


@dataclass(frozen=True)
class RecallWeights:
    """Three linear models. Each gives log odds, from the signals of those names in `ranking`."""

    rank: Signals = field(default_factory=dict)
    """That one fact answers, rather than another."""
    hop: Signals = field(default_factory=dict)
    """That two facts with a rare word in common answer together."""
    answer: Signals = field(default_factory=dict)
    """That the store answers at all. Recall abstains below 0."""
    weak_runner_up: float = -100.0
    """A rank that most runners-up exceed. It stands in where a store is too small to have a real one."""


def weighed(signals: Signals, weights: Signals) -> float:
    return weights.get("bias", 0.0) + sum(value * weights.get(name, 0.0) for name, value in signals.items())


@cache
def fitted(*, tokens: bool, reranker: bool) -> RecallWeights:
    """There is a set for each choice of the two optional ways of reading."""
    rows = map(json.loads, files(__package__).joinpath(FILE).read_text("utf-8").splitlines())
    return RecallWeights(
        **next(r["weights"] for r in rows if (r["tokens"], r["reranker"]) == (tokens, reranker))
    )
