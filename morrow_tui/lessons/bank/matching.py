"""A trigger with no model: the bank's situations or whole topics that match a correction."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from morrow_tui.common.errors import InputError
from morrow_tui.domain import FROM_BANK, Example, Lesson, stops_calls
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.language.terms import stem
from morrow_tui.lessons.bank.background import Background, rows_of
from morrow_tui.lessons.bank.reach import likely_topics, reach_of
from morrow_tui.lessons.bank.situations import Situation, foreign_corrections, situations, with_more_examples
from morrow_tui.lessons.examples import wording_of
from morrow_tui.lessons.tuning import TRIGGER
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.selection.features import Embed, features_of, meaning_of

_WORDS_SHARE = 0.3
_PARAPHRASE = 0.55
_MAX_SITUATIONS = 3
_PLAIN_WORD = re.compile(r"(?<![^\s-])[^\W\d_]{2,}(?=[,.;:!?]?(?:[\s-]|$))")
_LEAST_UNKNOWN = 0.2
_situation_words: WeakKeyDictionary[Background, list[dict[str, float]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Match:
    situation: Situation
    fit: float


@dataclass(frozen=True)
class Trigger:
    """At most one of the three is set. With none, the lesson has only its own words."""

    always: bool = False
    topics: tuple[str, ...] = ()
    situations: tuple[str, ...] = ()


def ranked_topics(
    lesson: Lesson, embed: Embed, background: Background, *, only_likely: bool = False
) -> list[tuple[str, float]]:
    """Every topic, with the chance that the lesson bears on it. The likeliest first."""
    chances = reach_of(_meaning(lesson, embed, background), background).topics
    ranked = likely_topics(chances) if only_likely else np.argsort(-chances, kind="stable")
    return [(background.topic_ids[at], float(chances[at])) for at in ranked]


def suggest_trigger(lesson: Lesson, embed: Embed, background: Background, *, may_be_always: bool) -> Trigger:
    if is_unreadable(lesson, embed, background):
        return Trigger()
    reach = reach_of(_meaning(lesson, embed, background), background)
    if may_be_always and reach.always > TRIGGER.always_above:
        return Trigger(always=True)
    topics = tuple(background.topic_ids[at] for at in likely_topics(reach.topics))
    if stops_calls(lesson.guards) and reach.topics.max() < TRIGGER.sure_topic:
        topics = ()  # Its guards say exactly when it matters, and a doubtful topic would only add noise.
    ranked = rank_situations(lesson, embed, background)
    personal = max(reach.standing, reach.liking) > 0.5 or reach.narrow <= TRIGGER.narrow_above
    is_broad = personal or len(topics) >= TRIGGER.many_topics
    # A stated occasion, or a situation that fits beyond doubt, is narrower than the rest of the wording suggests.
    if topics and is_broad and ranked[0].fit < (TRIGGER.least_fit if lesson.when else TRIGGER.sure_fit):
        return Trigger(topics=topics)
    fitting = fitting_situations(ranked)
    return Trigger(situations=tuple(fitting)) if fitting else Trigger(topics=topics)


def is_unreadable(lesson: Lesson, embed: Embed, background: Background) -> bool:
    """Whether its rule is in a language that the encoder lacks.

    An English encoder puts all such texts close together. So does a rule about languages, but the bank knows its words.
    """
    if background.space.encoder not in ENGLISH_ONLY:
        return False
    words = [stem(word) for word in _PLAIN_WORD.findall(lesson.rule)]
    if sum(word not in background.space.idf for word in words) < max(_LEAST_UNKNOWN * len(words), 1):
        return looks_foreign(lesson.rule)

    def direction() -> Vectors:
        """Along it, an English prompt lies at about 0 and a foreign correction at 1."""
        foreign = meaning_of(embed(foreign_corrections()), background.space).mean(axis=0)
        found = background.whitening @ (foreign - background.mean)
        return np.asarray(found / (foreign @ found))

    own = meaning_of(embed([lesson.rule]), background.space)[0]
    return looks_foreign(lesson.rule) or float(own @ background.cached("foreign", direction)) > 0.5


def rank_situations(lesson: Lesson, embed: Embed, background: Background) -> list[Match]:
    """By meaning and by words. The stated trigger counts apart, since the rest of a rule can mislead."""
    query = features_of([lesson.correction, lesson.when or lesson.correction], embed, background.space)
    whens = background.meaning[rows_of(situation.when for situation in situations())]
    meaning = (unit_rows(background.situation_means) + whens) @ query.meaning.mean(axis=0) / 2
    fits = (1 - _WORDS_SHARE) * meaning + _WORDS_SHARE * _word_likeness(query.words, background)
    fits += np.maximum(_likeness_to_known(query.meaning[0], background) - _PARAPHRASE, 0)
    return [Match(situations()[at], float(fits[at])) for at in np.argsort(-fits, kind="stable")]


def fitting_situations(ranked: Sequence[Match]) -> list[str]:
    floor = max(TRIGGER.least_fit, ranked[0].fit * TRIGGER.nearly_as_good_a_fit)
    return [match.situation.id for match in ranked[:_MAX_SITUATIONS] if match.fit >= floor]


def bank_examples(situation_ids: Sequence[str]) -> list[Example]:
    by_id = {situation.id: situation for situation in situations()}
    if unknown := [name for name in situation_ids if name not in by_id]:
        raise InputError(f"The bank has no situation or topic {unknown[0]!r}.")
    chosen = [with_more_examples(by_id[name]) for name in situation_ids]
    return [
        Example(text, positive, f"{FROM_BANK}{situation.id}")
        for positive in (True, False)
        for situation in chosen
        for text in (situation.prompts if positive else situation.near_misses)
    ]


def _meaning(lesson: Lesson, embed: Embed, background: Background) -> Vectors:
    return unit_rows(features_of(wording_of(lesson), embed, background.space).meaning.sum(axis=0))


def _word_likeness(texts: list[dict[str, float]], background: Background) -> Vectors:
    if background not in _situation_words:
        _situation_words[background] = [
            _unit_sum(background.features(rows).words) for rows in background.of_situation
        ]
    wanted = [_unit_sum([words]) for words in texts]
    return np.array(
        [
            sum(value * theirs.get(term, 0.0) for words in wanted for term, value in words.items())
            / len(texts)
            for theirs in _situation_words[background]
        ]
    )


def _unit_sum(rows: list[dict[str, float]]) -> dict[str, float]:
    total: defaultdict[str, float] = defaultdict(float)
    for row in rows:
        for term, value in row.items():
            total[term] += value
    length = math.hypot(*total.values()) or 1.0
    return {term: value / length for term, value in total.items()}


def _likeness_to_known(correction: Vectors, background: Background) -> Vectors:
    """Some corrections name no situation at all ("tabs, not spaces"), but resemble one that the bank lists."""
    return np.array([(background.meaning[rows_of(s.corrections)] @ correction).max() for s in situations()])
