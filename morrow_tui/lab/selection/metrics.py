"""Exact sets, and precision and recall over all pairs of a prompt and a lesson."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from morrow_tui.lab.selection.labelled import Labelled

Choices = Sequence[Collection[str]]
"""The lessons chosen for each prompt."""


@dataclass(frozen=True)
class Metrics:
    exact: float
    f1: float
    precision: float
    recall: float
    wrong_per_prompt: float
    exact_by_kind: dict[str, float]


def errors(labelled: Labelled, chosen: Collection[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The lessons missed, and the extra ones."""
    return labelled.expect.difference(chosen), frozenset(chosen) - labelled.expect - labelled.allow


def measure(prompts: Sequence[Labelled], choices: Choices) -> Metrics:
    hits = misses = extras = 0
    exact = defaultdict(list)
    for labelled, chosen in zip(prompts, choices, strict=True):
        missed, extra = errors(labelled, chosen)
        hits += len(labelled.expect) - len(missed)
        misses += len(missed)
        extras += len(extra)
        exact[labelled.kind].append(not missed and not extra)
    return Metrics(
        exact=sum(map(sum, exact.values())) / len(prompts),
        f1=2 * hits / max(2 * hits + misses + extras, 1),
        precision=hits / max(hits + extras, 1),
        recall=hits / max(hits + misses, 1),
        wrong_per_prompt=extras / len(prompts),
        exact_by_kind={kind: fmean(results) for kind, results in sorted(exact.items()) if kind},
    )
