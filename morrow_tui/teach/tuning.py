"""The fitted constants of teaching. Each class names the script that prints its values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReachTuning:
    """From `python -m evals.fitting.reach`, with each of the bank's corrections left out in turn."""

    topic_weights: tuple[float, ...] = (13.9, -1.7, 4.9, -3.4)
    topic_bias: float = -3.9
    always_weights: tuple[float, ...] = (10, -3, -3)
    always_bias: float = -3.0


@dataclass(frozen=True)
class TriggerTuning:
    """Which trigger a correction gets with no model. Compared by `python -m evals.fitting.heads --triggers`."""

    always_above: float = 0.5
    least_topic: float = 0.15
    least_of_best_topic: float = 0.2
    narrow_above: float = 0.5
    least_fit: float = 0.3
    nearly_as_good_a_fit: float = 0.9


@dataclass(frozen=True)
class TextHeadTuning:
    """The head that a rule's own words make. From `python -m evals.fitting.heads`."""

    topics: float = 1.6
    topic_words: float = 0.26
    cosine: float = 4.6
    shared_words: float = 3.6
    bias: float = -4.3


@dataclass(frozen=True)
class ExampleHeadTuning:
    """The head that examples make, scaled so that one threshold suits all. From `python -m evals.fitting.heads`."""

    sharpness: float = 1.6
    left_out_logit: float = -0.4
    borrowed_share: float = 2.0
    scarcity: float = 0.8
    likeness: float = 0.0
    bank_logit: float = 0.0
    bias: float = 0.5


@dataclass(frozen=True)
class BlendTuning:
    """How the two heads and the user's answers add up. Compared by `python -m evals.fitting.heads --blend`."""

    examples_for_half: float = 2.0
    most_beside_topics: float = 0.7
    answer_strength: float = 10.0
    answer_bias_variance: float = 0.1


REACH = ReachTuning()
TRIGGER = TriggerTuning()
TEXT_HEAD = TextHeadTuning()
EXAMPLE_HEAD = ExampleHeadTuning()
BLEND = BlendTuning()
