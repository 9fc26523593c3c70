"""The fitted constants of teaching. Each class names the script that prints its values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReachTuning:
    """From `python -m evals.fitting.reach`, with each of the bank's corrections left out in turn."""

    topic_weights: tuple[float, ...] = (14.1, -1.8, 5.1, -3.5)
    topic_bias: float = -3.5
    always_weights: tuple[float, ...] = (9.9, -4.1, -1.4)
    always_bias: float = -2.7


@dataclass(frozen=True)
class TriggerTuning:
    """Which trigger a correction gets with no model. Chosen by hand, on `evals.benchmarks.selection.accuracy`."""

    always_above: float = 0.5
    least_topic: float = 0.2
    sure_topic: float = 0.7
    least_of_best_topic: float = 0.2
    narrow_above: float = 0.45
    many_topics: int = 15
    least_fit: float = 0.39
    sure_fit: float = 0.6
    nearly_as_good_a_fit: float = 0.9


@dataclass(frozen=True)
class TextHeadTuning:
    """The head that a rule's own words make. From `python -m evals.fitting.heads`."""

    topics: float = 4.11
    topic_words: float = 0.31
    cosine: float = 3.98
    shared_words: float = 4.92
    precise_cut: float = 6.54
    generous_cut: float = 2.60
    liking_generous_cut: float = 4.03
    most_fired_without_topic: float = 0.004
    """With no likely topic, the cut is raised until it fires on no more than this share of the bank's prompts,"""
    most_sent_without_topic: float = 0.04
    """and `generous` on no more than this."""
    whole_topic_allowance: float = 1.8
    """How much lower a standing constraint or a broad rule is cut. It is a choice: it costs F1, and saves misses."""


@dataclass(frozen=True)
class ExampleHeadTuning:
    """The head that examples make, scaled so that one threshold suits all. From `python -m evals.fitting.heads`."""

    sharpness: float = 1.71
    likeness: float = -15.99
    """How alike the positives are to each other."""
    bank_logit: float = 0.94
    """How high the regression scores the bank's nearest prompts."""
    left_out_logit: float = 0.61
    """How high it scores a positive that it has not seen."""
    words_logit: float = -0.57
    """How high the rule's words alone score the bank's nearest prompts."""
    scarcity: float = 2.83
    plenty: float = -2.80
    from_bank: float = 0.71
    """A situation of the bank covers only part of most rules."""
    bias: float = 9.17


@dataclass(frozen=True)
class BlendTuning:
    """How the two heads and the user's answers add up. Chosen by hand.

    `python -m evals.fitting.heads` shows the effect of the first five, and `evals.benchmarks.selection.questions`
    that of the rest.
    """

    least_for_half: float = 1.0
    examples_for_half: float = 6.0
    narrow_likeness: float = 0.35
    most_beside_topics: float = 0.7
    sureness_by_likeness: tuple[tuple[float, float], tuple[float, float]] = ((0.35, 0.45), (1.0, 0.85))
    """Few prompts come near a narrow trigger, so its scores are drawn towards 0.5, which only widens `generous`."""
    answer_strength: float = 12.0
    answer_discount: float = 0.9
    yes_weighs: float = 2.5
    answer_bias_variance: float = 0.2


REACH = ReachTuning()
TRIGGER = TriggerTuning()
TEXT_HEAD = TextHeadTuning()
EXAMPLE_HEAD = ExampleHeadTuning()
BLEND = BlendTuning()
