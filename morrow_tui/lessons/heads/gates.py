"""A head's separation gate and held-out check. `python -m evals.benchmarks.selection.gates` measures both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import GENEROUS_THRESHOLD, MIN_JUDGED, THRESHOLD, Case, GateReport, stops_calls
from morrow_tui.language.terms import stems
from morrow_tui.lessons.bank.background import Rows
from morrow_tui.lessons.heads.fit import Blend
from morrow_tui.lessons.heads.linear import Linear
from morrow_tui.lessons.heads.material import Material
from morrow_tui.selection.scoring import Scores, probability
from morrow_tui.store.weights import Head

ONLY_ITS_WORDS = (
    "It learned from its own words alone, so it fires mostly on prompts that resemble them. "
    "Add a few prompts on which it should fire."
)
NOT_ENGLISH = (
    "It does not look like English, the only language of the built-in encoder and bank, so it will often be missed. "
    "Run `morrow reembed --encoder multilingual`, and teach it again."
)
OFF_TOPIC = "Its examples do not seem to be about this rule. Check them, or say in `when` what they share."
_SHUFFLES, _MOST_SHUFFLED = 2000, 100
_MOST_BANK_CASES = 30


@dataclass(frozen=True)
class GateLimits:
    sides: tuple[int, ...] = (5, 8, 12, 15)
    luck: tuple[float, ...] = (1.0, 0.25, 0.04, 0.015)
    """With that many examples a side, the share of shuffled labellings that may fit as well as the lesson's own."""
    one_stray_in: int = 24
    """So few examples may fall on the wrong side. The report then warns of them."""
    least_auc: float = 0.96
    least_auc_of_few: float = 0.88
    """Among a few held-out positives, one odd example must not sink the lesson."""
    few: int = 6
    vouching_auc: float = 0.85
    """Varied positives are those of a broad rule if its own words rank them this well."""
    on_topic_auc: float = 0.7
    refused_unrelated_rate: float = 0.25
    weak_unrelated_rate: float = 0.01
    weak_miss_rate: float = 0.6
    """Under `generous`."""
    weak_near_miss_rate: float = 0.5


LIMITS = GateLimits()


def judge(material: Material) -> tuple[Head, GateReport]:
    """Fit a head, once, and put it through both gates."""
    blend = Blend(material)
    scores = blend.scores(blend.head)
    unseen = {at: float(scores[at]) for at in material.unseen}
    trained = {at: score for at, score in enumerate(scores.tolist()) if at not in unseen}
    report = GateReport(trained=_cases(material, trained))
    if contested := _contested(material):
        problem = (
            f"“{one_line(contested[0].text, 80)}” is both a positive and a negative. Drop one of the two."
        )
        return blend.head, replace(report, misplaced=contested, problem=problem)
    return blend.head, _with_held_out(replace(report, misplaced=_at_fault(blend, scores)), blend, unseen)


def _cases(material: Material, scores: Mapping[int, float]) -> tuple[Case, ...]:
    chosen = [(material.lesson.examples[at], score) for at, score in sorted(scores.items())]
    return tuple(Case(example.text, example.positive, score, example.pinned) for example, score in chosen)


def _wrong(material: Material, scores: Mapping[int, float]) -> tuple[Case, ...]:
    """The worst first."""
    wrong = (case for case in _cases(material, scores) if not case.right)
    return tuple(sorted(wrong, key=lambda case: -abs(case.score - THRESHOLD)))


def _contested(material: Material) -> tuple[Case, ...]:
    """Examples whose very words stand on the other side too."""
    examples = material.lesson.examples
    words = [(*stems(example.text), "", *stems(example.context)) for example in examples]
    sides = {(own, example.positive) for own, example in zip(words, examples, strict=True)}
    return tuple(
        Case(example.text, example.positive, THRESHOLD, example.pinned)
        for own, example in zip(words, examples, strict=True)
        if (own, not example.positive) in sides
    )


def _at_fault(blend: Blend, scores: Scores) -> tuple[Case, ...]:
    """The examples that fail the separation gate."""
    material, examples = blend.material, blend.material.lesson.examples
    if unheeded := _wrong(material, {at: float(scores[at]) for at in blend.held}):
        return unheeded
    strays = _wrong(material, {at: float(blend.unbent_scores[at]) for at in blend.left_out_scores})
    if len(strays) > len(blend.left_out_scores) // LIMITS.one_stray_in:
        return strays
    # With far more weights than examples, even a plain head can learn almost any labels by heart.
    if _beats_shuffling(material):
        return ()
    # Labels so mixed cannot say which of them are wrong, but the rule's words can guess.
    by_words = blend.scores(material.text_head.linear.as_head(material.centroid))
    suspects = sorted(
        blend.left_out_scores,
        key=lambda at: (by_words[at] - np.median(by_words)) * (1 if examples[at].positive else -1),
    )
    return tuple(case for at in suspects for case in _wrong(material, {at: blend.left_out_scores[at]}))


def _beats_shuffling(material: Material) -> bool:
    """A permutation test: do these labels fit the examples better than nearly all shuffles of them do?

    Labels fit if each side is more like itself than like the other, and the positives are nearer to the rule and
    more like requests.
    """
    examples = material.lesson.examples
    sides = [[at for at in material.written if examples[at].positive == side] for side in (True, False)]
    positives, negatives = (sorted(side[:_MOST_SHUFFLED], key=lambda at: examples[at].text) for side in sides)
    ours, theirs = len(positives), len(negatives)
    if min(ours, theirs) < MIN_JUDGED:
        return True
    rows = material.reading.features.take(material.main_views([*positives, *negatives]))
    alike = rows.meaning @ rows.meaning.T
    np.fill_diagonal(alike, 0)
    own = (np.arange(len(rows)) < ours).astype(np.float32)
    labels = np.vstack([own, np.random.default_rng(0).permuted(np.tile(own, (_SHUFFLES, 1)), axis=1)])
    among_ours = (labels @ alike * labels).sum(axis=1)
    between = labels @ alike.sum(axis=1) - among_ours
    among_theirs = alike.sum() - among_ours - 2 * between
    apart = (
        among_ours / (ours * (ours - 1))
        + 0.5 * among_theirs / (theirs * (theirs - 1))
        - 1.5 * between / (ours * theirs)
    )
    to_rule = labels @ material.text_head.linear.logits(rows)
    asking = labels @ rows.meaning @ material.background.asking
    signs = np.array([apart, to_rule, asking])
    fit = np.array([1, 0.4, 0.8]) / (signs.std(axis=1) + 1e-9) @ signs
    luck = np.interp(2 * ours * theirs / (ours + theirs), LIMITS.sides, LIMITS.luck)
    return bool((fit[1:] >= fit[0]).mean() <= luck)


def _with_held_out(report: GateReport, blend: Blend, unseen: dict[int, float]) -> GateReport:
    """A side with too few examples set aside is judged by leaving out each of the others in turn."""
    material, background = blend.material, blend.material.background
    examples, scores = material.lesson.examples, dict(unseen)
    for side in (True, False):
        too_few = sum(examples[at].positive == side for at in unseen) < MIN_JUDGED
        if too_few and len(material.fitted(positive=True)) > MIN_JUDGED:
            scores |= {
                at: score for at, score in blend.left_out_scores.items() if examples[at].positive == side
            }
    of_spare = _of_spare(blend.linear, material)
    cases = _cases(material, scores) or _stand_ins(material, of_spare)
    unrelated = of_spare[blend.elsewhere[background.spare]]
    report = replace(
        report,
        held_out=cases,
        out_of_fold=len(scores) > len(unseen),
        auc_unrelated=_auc([case.score for case in cases if case.positive], unrelated),
        unrelated_fire_rate=float((unrelated > THRESHOLD).mean()) if len(unrelated) else 0.0,
    )
    own_words = material.text_head.linear
    written = material.main_views([at for at in material.written if examples[at].positive])
    vouching = _auc(
        probability(own_words.logits(material.reading.features.take(written))), _of_spare(own_words, material)
    )
    return replace(
        report, refusals=_refusals(report, vouching), weaknesses=_weakness(report, material, vouching)
    )


def _of_spare(linear: Linear, material: Material) -> Scores:
    """Its score on each of the bank's prompts that no head is fitted on."""
    return probability(linear.logits(material.background.spare_features))


def _stand_ins(material: Material, of_spare: Scores) -> tuple[Case, ...]:
    """For a lesson on whole topics: spare prompts of its main ones, and the nearest outside all that it has."""
    background, spare = material.background, material.background.spare
    if not len(material.text_head.main_topics):
        return ()
    inside = np.flatnonzero(np.isin(background.home_topic[spare], material.text_head.main_topics))
    chosen = background.columns(material.lesson.topics)
    nearest = np.argsort(
        -background.meaning[spare] @ background.topic_means[chosen].mean(axis=0), kind="stable"
    )
    outside = nearest[~background.in_topic[np.ix_(spare[nearest], chosen)].any(axis=1)]
    inside = np.random.default_rng(0).permutation(inside)[:_MOST_BANK_CASES]
    sides: tuple[tuple[bool, Rows], ...] = ((True, inside), (False, outside[: len(inside)]))
    return tuple(
        Case(background.texts[spare[at]], side, float(of_spare[at]))
        for side, places in sides
        for at in places
    )


def _auc(own: Sequence[float] | Scores, others: Scores) -> float | None:
    if len(own) < MIN_JUDGED or not len(others):
        return None
    return float(np.searchsorted(np.sort(others), own).mean() / len(others))


def _refusals(report: GateReport, vouching: float | None) -> tuple[str, ...]:
    refusals = []
    many = sum(case.positive for case in report.held_out) > LIMITS.few
    ranks_low = (report.auc_unrelated or 1.0) < (LIMITS.least_auc if many else LIMITS.least_auc_of_few)
    if ranks_low and vouching is not None and vouching < LIMITS.vouching_auc:
        refusals.append(
            "Its held-out positives do not rank above unrelated prompts. They may not share one trigger."
        )
    if (report.unrelated_fire_rate or 0.0) > LIMITS.refused_unrelated_rate:
        refusals.append(
            "It fires on over a quarter of unrelated prompts. If it is meant for all, make it always-on."
        )
    return tuple(refusals)


def _weakness(report: GateReport, material: Material, vouching: float | None) -> tuple[str, ...]:
    """At most one, with the step that would help."""
    lesson, learned_from = material.lesson, len(material.training(positive=True))
    if stops_calls(lesson.guards) and not material.fitted(positive=True):
        return ()  # Its guards do the work, whichever prompts its topics catch.
    faint = [case.score <= GENEROUS_THRESHOLD for case in report.held_out if case.positive]
    wrong = [not case.right for case in report.held_out if not case.positive]
    found = {
        NOT_ENGLISH: material.unreadable,
        ONLY_ITS_WORDS: not (learned_from or lesson.topics),
        f"It learned from only {counted(learned_from, 'positive')}, so it will miss other wordings. Add a few more.": (
            learned_from < LIMITS.few and not lesson.topics
        ),
        OFF_TOPIC: vouching is not None and vouching < LIMITS.on_topic_auc,
        "It also fires on prompts that seem unrelated. Add a few of those as near misses.": (
            (report.unrelated_fire_rate or 0.0) > LIMITS.weak_unrelated_rate
        ),
        "It fires on most of the near misses that it had not seen. Add more like them.": (
            len(wrong) >= MIN_JUDGED and np.mean(wrong) > LIMITS.weak_near_miss_rate
        ),
        "It is far from firing on many prompts that need it. Add more like those that it missed.": (
            bool(material.written) and len(faint) >= MIN_JUDGED and np.mean(faint) > LIMITS.weak_miss_rate
        ),
    }
    return tuple(text for text, applies in found.items() if applies)[:1]
