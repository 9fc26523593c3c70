"""The separation gate and the held-out check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import roc_auc_score

from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import THRESHOLD, Case, GateReport
from morrow_tui.select.scoring import Reading, Scorer, Scores
from morrow_tui.select.views import View
from morrow_tui.store.weights import Head
from morrow_tui.teach.bank.background import Background
from morrow_tui.teach.examples import identity
from morrow_tui.teach.heads.fit import fit_head
from morrow_tui.teach.heads.material import Material
from morrow_tui.teach.heads.negatives import Negatives, choose_negatives
from morrow_tui.teach.heads.rivals import with_other_triggers

MIN_AUC = 0.83
_MIN_AUC_OF_FEW, _FEW = 0.72, 8
"""Among a few held-out positives, one odd example must not sink the lesson."""
MAX_UNRELATED_RATE = 0.05
MAX_INTRUSION = 0.25
"""The share of other lessons' held-out positives on which a lesson with another trigger may fire."""
WEAK_BALANCED_ACCURACY = 0.55
MIN_JUDGED = 3
_MIN_INTRUSION_CASES = 12
_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Judged:
    material: Material
    report: GateReport
    head: Head | None = None
    lenders: tuple[str, ...] = ()


def judge(
    material: Material, background: Background, neighbours: Sequence[Material], *, cross_validate: bool = True
) -> Judged:
    """Fit a head and put it through both gates. Refits of unchanged lessons skip the out-of-fold part."""
    if failure := _unfit_for_training(material):
        return Judged(material, failure)
    positives, near_misses = material.training(positive=True), material.training(positive=False)
    neighbours = with_other_triggers(material, background, neighbours)
    negatives = choose_negatives(material, positives, background, neighbours)
    head = fit_head(material, positives, near_misses, negatives, background)
    scorer = Scorer([head])
    scores = scorer.scores(material.reading)[:, 0]
    trained = sorted(positives + near_misses)
    misplaced = tuple(case for case in _cases(material, trained, scores) if not case.right)
    if misplaced:
        return Judged(material, GateReport(misplaced=misplaced))

    held_out = sorted(set(range(len(scores))) - set(trained))
    unrelated = _unrelated_scores(scorer, negatives, background)
    cases = _cases(material, held_out, scores)
    rankings = [(scores[[at for at in held_out if material.lesson.examples[at].positive]], unrelated)]
    out_of_fold = cross_validate and len(rankings[0][0]) < MIN_JUDGED <= len(positives) - 1
    if out_of_fold:
        for fold in range(_FOLDS):
            fold_cases, fold_unrelated = _run_fold(material, fold, background, neighbours)
            cases += fold_cases
            rankings.append((np.array([case.score for case in fold_cases if case.positive]), fold_unrelated))
    report = GateReport(
        held_out=tuple(cases),
        out_of_fold=out_of_fold,
        auc_unrelated=_pooled_auc(rankings),
        unrelated_fire_rate=float((unrelated > THRESHOLD).mean()),
    )
    refusals = _refusals(report, _intrusion(scorer, neighbours))
    return Judged(
        material,
        replace(report, refusals=refusals, weaknesses=_weaknesses(cases, len(positives))),
        head,
        negatives.lenders,
    )


def _unfit_for_training(material: Material) -> GateReport | None:
    examples = material.lesson.examples
    positive, negative = ({identity(e) for e in examples if e.positive == side} for side in (True, False))
    contested = positive & negative
    if both := [example for example in examples if identity(example) in contested]:
        return GateReport(
            misplaced=tuple(Case(e.text, e.positive, THRESHOLD, e.pinned) for e in both),
            problem=f"“{one_line(both[0].text, 80)}” is both a positive and a negative. Drop one of the two.",
        )
    if not material.main_views(material.training(positive=True)):
        return GateReport(problem="It has no positive examples. Add a few prompts on which it should fire.")
    return None


def _cases(material: Material, examples: Sequence[int], scores: Scores) -> list[Case]:
    chosen = [(material.lesson.examples[at], float(scores[at])) for at in examples]
    return [Case(example.text, example.positive, score, example.pinned) for example, score in chosen]


def _unrelated_scores(scorer: Scorer, negatives: Negatives, background: Background) -> Scores:
    rows = negatives.unrelated_rows
    views = [View(background.texts[at]) for at in rows]
    return scorer.scores(Reading(len(rows), views, np.arange(len(rows)), background.features.take(rows)))[
        :, 0
    ]


def _run_fold(
    material: Material, fold: int, background: Background, neighbours: Sequence[Material]
) -> tuple[list[Case], Scores]:
    sides = [material.training(positive=side) for side in (True, False)]
    # Pinned cases are corrections of the head's mistakes, so they are no fair sample of prompts.
    left_out = [at for side in sides for at in side[fold::_FOLDS] if not material.lesson.examples[at].pinned]
    positives, near_misses = ([at for at in side if at not in left_out] for side in sides)
    if not material.main_views(positives):
        return [], np.zeros(0)
    negatives = choose_negatives(material, positives, background, neighbours)
    scorer = Scorer([fit_head(material, positives, near_misses, negatives, background, insist=False)])
    cases = _cases(material, left_out, scorer.scores(material.reading)[:, 0])
    return cases, _unrelated_scores(scorer, negatives, background)


def _pooled_auc(rankings: Sequence[tuple[Scores, Scores]]) -> float | None:
    """Each head's positives are ranked against the unrelated prompts as that same head scored them."""
    judged = [(own, unrelated) for own, unrelated in rankings if len(own)]
    if sum(len(own) for own, _ in judged) < MIN_JUDGED:
        return None
    areas = [roc_auc_score([1] * len(own) + [0] * len(other), np.r_[own, other]) for own, other in judged]
    return float(np.average(areas, weights=[len(own) for own, _ in judged]))


def _intrusion(scorer: Scorer, others: Sequence[Material]) -> float:
    fired: list[bool] = []
    for other in others:
        positives = [at for at, example in enumerate(other.lesson.examples) if example.positive]
        held_out = [at for at in positives if other.lesson.examples[at].held_out]
        fired += (scorer.scores(other.reading)[held_out or positives, 0] > THRESHOLD).tolist()
    return float(np.mean(fired)) if len(fired) >= _MIN_INTRUSION_CASES else 0.0


def _refusals(report: GateReport, intrusion: float) -> tuple[str, ...]:
    refusals = []
    needed = MIN_AUC if sum(case.positive for case in report.held_out) >= _FEW else _MIN_AUC_OF_FEW
    if report.auc_unrelated is not None and report.auc_unrelated < needed:
        refusals.append(
            f"Its held-out positives do not rank above unrelated prompts (AUC {report.auc_unrelated:.2f}, "
            f"needs {needed}). They may not share one trigger."
        )
    if (rate := report.unrelated_fire_rate or 0.0) > MAX_UNRELATED_RATE:
        refusals.append(f"It fires on {rate:.0%} of unrelated prompts (at most {MAX_UNRELATED_RATE:.0%}).")
    if intrusion > MAX_INTRUSION:
        refusals.append(
            f"It fires on {intrusion:.0%} of neighbouring lessons' cases (at most {MAX_INTRUSION:.0%})."
        )
    return tuple(refusals)


def _weaknesses(cases: Sequence[Case], trained: int) -> tuple[str, ...]:
    hits = [case.right for case in cases if case.positive]
    quiet = [case.right for case in cases if not case.positive]
    if len(hits) < MIN_JUDGED or not quiet:
        return (
            f"Too few held-out examples to judge: {counted(len(hits), 'positive')}, {len(quiet)} negative.",
        )
    if trained < _FEW:
        return (f"It learned from only {counted(trained, 'positive')}, so it will miss other wordings.",)
    if (np.mean(hits) + np.mean(quiet)) / 2 < WEAK_BALANCED_ACCURACY:
        return (
            f"Held out, it caught {sum(hits)} of {len(hits)} positives "
            f"and stayed out of {sum(quiet)} of {len(quiet)} near misses.",
        )
    return ()
