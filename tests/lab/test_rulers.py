import random

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from morrow_tui.lab.bench import balanced_accuracy, best_cutoff, f1
from morrow_tui.lab.grading import ANSWER, SELECTION, grade_selection
from morrow_tui.lab.record import Grade, Slot, Trial
from morrow_tui.lab.report import SECOND_GRADE, agreements, difference, pairs_of, rate


@pytest.mark.parametrize("passed", [0, 5, 12])
def test_single_trials_get_wilsons_interval(passed):
    ours = rate((str(task), task < passed) for task in range(12))
    assert (ours.low, ours.high) == pytest.approx(binomtest(passed, 12).proportion_ci(method="wilson"))


def test_repeating_a_task_does_not_narrow_the_interval():
    once = [(str(task), task < 5) for task in range(12)]
    single, repeated = rate(once), rate(once * 3)
    assert (repeated.passed, repeated.trials) == (15, 36)
    assert (repeated.low, repeated.high) == pytest.approx((single.low, single.high))


def test_intervals_cover_the_truth_when_repetitions_mostly_agree():
    chance, covered = random.Random(1), {"rate": 0, "difference": 0}

    def trials(share):
        ease = [0.98 if chance.random() < share else 0.02 for _ in range(12)]
        return [(str(task), chance.random() < ease[task]) for task in range(12) for _ in range(3)]

    for _ in range(400):
        found, gap = rate(trials(0.5)), difference(trials(0.75), trials(0.5))
        covered["rate"] += found.low <= 0.5 <= found.high
        covered["difference"] += gap.low <= 0.24 <= gap.high
    assert min(covered.values()) >= 0.93 * 400


def test_a_difference_is_paired_and_never_certain():
    same = [(str(task), task < 5) for task in range(12)]
    gap = difference([*same, ("unpaired", True)], same)
    assert (gap.tasks, gap.value) == (12, 0)
    assert gap.low < 0 < gap.high


@pytest.mark.parametrize("seed", range(3))
def test_selection_metrics_are_scikit_learns(seed):
    wanted, fired = np.random.default_rng(seed).random((2, 60, 4)) < 0.3
    trials = []
    for task, rows in enumerate(zip(wanted, fired, strict=True)):
        expect, selected = ([str(lesson) for lesson in np.flatnonzero(row)] for row in rows)
        details = {"selected": selected, "expect": expect, "allow": []}
        grades = {SELECTION: grade_selection(selected, expect)}
        trials.append(Trial(Slot("m", "mode", str(task)), grades=grades, details=details))
    pairs, exact = pairs_of(trials), rate((t.slot.task, t.grades[SELECTION].passed) for t in trials)
    theirs = metrics.precision_recall_fscore_support(wanted, fired, average="micro")[:3]
    assert (pairs.precision, pairs.recall, pairs.f1) == pytest.approx(theirs)
    assert exact.value == pytest.approx(metrics.accuracy_score(wanted, fired))
    flat = wanted.ravel(), fired.ravel()
    assert balanced_accuracy(*flat) == pytest.approx(metrics.balanced_accuracy_score(*flat))
    assert f1(*flat) == pytest.approx(metrics.f1_score(*flat))


def test_kappa_is_scikit_learns():
    first, second = (np.random.default_rng(0).random((2, 50)) < 0.7).tolist()
    trials = [
        Trial(Slot("m", "mode", "task"), grades={ANSWER: Grade(ours), f"{SECOND_GRADE}x": Grade(theirs)})
        for ours, theirs in zip(first, second, strict=True)
    ]
    (found,) = agreements(trials)
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(first, second))
    assert found.share == pytest.approx(metrics.accuracy_score(first, second))


def test_tie_breaks_take_the_edge_or_the_middle_of_the_margin():
    scores, wanted = [0.05, 0.195, 0.805, 0.9], [False, False, True, True]
    assert best_cutoff(scores, wanted, balanced_accuracy, "permissive") == 0.2
    assert best_cutoff(scores, wanted, balanced_accuracy, "mid-margin") == 0.5
