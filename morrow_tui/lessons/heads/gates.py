"""The separation gate and the held-out check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import MIN_JUDGED, PAST_PROMPT, THRESHOLD, Case, GateReport
from morrow_tui.lessons.bank.background import Background
from morrow_tui.lessons.bank.matching import stops_calls
from morrow_tui.lessons.examples import identity
from morrow_tui.lessons.heads.fit import _Fit, fit_head
from morrow_tui.lessons.heads.linear import Linear
from morrow_tui.lessons.heads.material import Material
from morrow_tui.selection.scoring import Scorer, Scores, probability
from morrow_tui.store.weights import Head

ONLY_ITS_WORDS = (
    "It learned from its own words alone, so it fires mostly on prompts that resemble them. "
    "Add a few prompts on which it should fire, or give it a topic."
)
_FOLDS = 4
_MOST_BANK_CASES = 30


@dataclass(frozen=True)
class GateLimits:
    """Checked by `python -m evals.benchmarks.selection.trials gates`."""

    least_auc: float = 0.94
    least_auc_of_few: float = 0.88
    """Among a few held-out positives, one odd example must not sink the lesson."""
    least_auc_when_pinned: float = 0.72
    """The user's own answers may stretch a trigger on purpose."""
    few: int = 8
    vouching_auc: float = 0.83
    """Varied positives are those of a broad rule if its own words rank them this well."""
    refused_unrelated_rate: float = 0.25
    weak_unrelated_rate: float = 0.05
    weak_recall: float = 0.55
    weak_near_miss_rate: float = 0.5


LIMITS = GateLimits()


def judge(material: Material) -> tuple[Head, GateReport]:
    """Fit a head and put it through its gates."""
    background, neighbours = material.background, ()
    positives, near_misses = material.training(positive=True), material.training(positive=False)
    fit = fit_head(material, positives, near_misses, background, neighbours)
    head = fit.linear.as_head(material.centroid)
    if failure := _contested(material):
        return head, failure
    scores = _scores(fit.linear, material)
    trained = sorted(positives + near_misses)
    scored = tuple(
        _cases(material, [at for at in trained if material.lesson.examples[at].source != PAST_PROMPT], scores)
    )
    if misplaced := tuple(case for case in _cases(material, trained, scores) if not case.right):
        return head, GateReport(misplaced=misplaced, trained=scored)

    cases, unrelated = (
        _cases(material, sorted(set(range(len(scores))) - set(trained)), scores),
        _unrelated(fit, background),
    )
    rankings = [(_of_positives(cases), unrelated)]
    written, unjudged = len(material.written(positives)), len(rankings[0][0]) < MIN_JUDGED
    out_of_fold = unjudged and written > MIN_JUDGED
    for fold in range(_FOLDS if out_of_fold else 0):
        fold_cases, fold_unrelated = _run_fold(material, fold, background, neighbours)
        cases += fold_cases
        rankings.append((_of_positives(fold_cases), fold_unrelated))
    if unjudged and written <= MIN_JUDGED and not stops_calls(material.lesson):
        cases += _cases_from_topics(material, fit, background)
    report = GateReport(
        trained=scored,
        held_out=tuple(cases),
        out_of_fold=out_of_fold,
        auc_unrelated=_pooled_auc(rankings),
        unrelated_fire_rate=float((unrelated > THRESHOLD).mean()) if len(unrelated) else 0.0,
    )
    report = replace(
        report, refusals=_refusals(report, material, background), weaknesses=_weaknesses(report, material)
    )
    return head, report


def _contested(material: Material) -> GateReport | None:
    examples = material.lesson.examples
    positive, negative = ({identity(e) for e in examples if e.positive == side} for side in (True, False))
    contested = positive & negative
    if both := [example for example in examples if identity(example) in contested]:
        return GateReport(
            misplaced=tuple(Case(e.text, e.positive, THRESHOLD, e.pinned) for e in both),
            problem=f"“{one_line(both[0].text, 80)}” is both a positive and a negative. Drop one of the two.",
        )
    return None


def _scores(linear: Linear, material: Material) -> Scores:
    return Scorer([linear.as_head(material.centroid)]).scores(material.reading)[:, 0]


def _cases(material: Material, examples: Sequence[int], scores: Scores) -> list[Case]:
    chosen = [(material.lesson.examples[at], float(scores[at])) for at in examples]
    return [Case(example.text, example.positive, score, example.pinned) for example, score in chosen]


def _of_positives(cases: Sequence[Case]) -> Scores:
    return np.array([case.score for case in cases if case.positive])


def _unrelated(fit: _Fit, background: Background) -> Scores:
    return probability(fit.linear.logits(background.features(fit.negatives.unrelated)))


def _cases_from_topics(material: Material, fit: _Fit, background: Background) -> list[Case]:
    """Spare prompts of the lesson's main topics, which stand in for held-out positives."""
    rows = background.spare[np.isin(background.home_topic[background.spare], material.text_head.main_topics)]
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_BANK_CASES]
    scores = probability(fit.linear.logits(background.features(rows))).tolist()
    return [Case(background.texts[row], True, score) for row, score in zip(rows, scores, strict=True)]


def _run_fold(
    material: Material, fold: int, background: Background, neighbours: Sequence[Material]
) -> tuple[list[Case], Scores]:
    sides = [material.training(positive=side) for side in (True, False)]
    left_out = {at for side in sides for at in material.written(side)[fold::_FOLDS]}
    positives, near_misses = ([at for at in side if at not in left_out] for side in sides)
    fit = fit_head(material, positives, near_misses, background, neighbours, insist=False)
    return _cases(material, sorted(left_out), _scores(fit.linear, material)), _unrelated(fit, background)


def _pooled_auc(rankings: Sequence[tuple[Scores, Scores]]) -> float | None:
    """Each head's positives are ranked against the unrelated prompts as that same head scored them."""
    shares = [np.searchsorted(np.sort(others), own) / len(others) for own, others in rankings if len(others)]
    return float(np.concatenate(shares).mean()) if sum(map(len, shares)) >= MIN_JUDGED else None


def _refusals(report: GateReport, material: Material, background: Background) -> tuple[str, ...]:
    refusals = []
    many = len(_of_positives(report.held_out)) >= LIMITS.few
    needed = LIMITS.least_auc if many else LIMITS.least_auc_of_few
    if any(example.pinned for example in material.lesson.examples):
        needed = LIMITS.least_auc_when_pinned
    if report.auc_unrelated is not None and report.auc_unrelated < needed:
        words = material.text_head.linear
        own = _scores(words, material)[material.training(positive=True)]
        vouching = _pooled_auc([(own, probability(words.logits(background.features(background.spare))))])
        if (vouching or 0.0) < LIMITS.vouching_auc:
            refusals.append(
                f"Its held-out positives do not rank above unrelated prompts (AUC {report.auc_unrelated:.2f}, "
                f"needs {needed}). They may not share one trigger."
            )
    if (rate := report.unrelated_fire_rate or 0.0) > LIMITS.refused_unrelated_rate:
        refusals.append(
            f"It fires on {rate:.0%} of unrelated prompts. If it is meant for all, make it always-on."
        )
    return tuple(refusals)


def _weaknesses(report: GateReport, material: Material) -> tuple[str, ...]:
    hits = [case.right for case in report.held_out if case.positive]
    wrong = [not case.right for case in report.held_out if not case.positive]
    if stops_calls(material.lesson) and not material.has_written_positives:
        return ()  # Its guards do the work, whichever prompts its topics catch.
    learned_from = len(material.training(positive=True))
    if not (learned_from or material.lesson.topics):
        return (ONLY_ITS_WORDS,)
    if len(hits) < MIN_JUDGED:
        return (
            f"Too few held-out examples to judge: {counted(len(hits), 'positive')}, {len(wrong)} negative.",
        )
    found = [report.summary] if np.mean(hits) < LIMITS.weak_recall else []
    if learned_from < LIMITS.few and not material.lesson.topics:
        found.append(
            f"It learned from only {counted(learned_from, 'positive')}, so it will miss other wordings."
        )
    if len(wrong) >= MIN_JUDGED and np.mean(wrong) > LIMITS.weak_near_miss_rate:
        found.append(f"It fired on {sum(wrong)} of {len(wrong)} near misses that it had not seen.")
    if (rate := report.unrelated_fire_rate or 0.0) > LIMITS.weak_unrelated_rate:
        found.append(f"It fires on {rate:.0%} of prompts that seem unrelated.")
    return tuple(found)
