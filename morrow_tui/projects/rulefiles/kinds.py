"""With no model: which passages are rules, and which of those are for every reply.

Two small classifiers read a passage's wording and its place. `evals.fitting.passages` fits their weights.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Literal

from morrow_tui.language import phrasing
from morrow_tui.language.corrections import has_no_trigger, trigger_of
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.projects.rulefiles.passages import Caption, Passage, negates

Kind = Literal["conditional", "always", "other"]
Signs = dict[str, float]
_WORD = re.compile(r"`code`|[a-z][\w']*")
_LABEL = re.compile(r"(?:\S+ ){0,4}?\S+?(?::| [-–—→]+) ")
_STRUCK_OUT = re.compile(r"~~[^~]+~~\W*(?:\(.*\))?\Z")
_ENDING = re.compile(r"(?:(?<!s)s|ed|ing)$")


def kinds_of(passages: Sequence[Passage]) -> list[Kind]:
    if looks_foreign(" ".join(passage.prose[0] for passage in passages[:30] if passage.prose)):
        # The classifiers know English only.
        return ["always" if passage.listed and passage.fits else "other" for passage in passages]
    return [*map(_kind, passages, signs_of(passages))]


def signs_of(passages: Sequence[Passage]) -> list[Signs]:
    """An item with no sign of its own is taken for what its neighbours are."""
    orders = [any(map(phrasing.is_order, passage.prose[:1])) for passage in passages]
    sections: dict[tuple[Caption, ...], list[bool]] = defaultdict(list)
    for passage, is_order in zip(passages, orders, strict=True):
        sections[passage.captions].append(is_order)
    shares = {captions: sum(found) / len(found) for captions, found in sections.items()}
    return [
        _signs(passage) | {"<order>": is_order, "<among orders>": shares[passage.captions]}
        for passage, is_order in zip(passages, orders, strict=True)
    ]


def _kind(passage: Passage, signs: Signs) -> Kind:
    exported = [caption.text for caption in passage.captions]
    if not (passage.prose and passage.fits) or _STRUCK_OUT.match(passage.body):
        return "other"
    if passage.stated_when or exported == ["Lessons", "When it applies"]:
        return "conditional"
    if exported == ["Lessons", "Always"]:
        return "always"
    if _log_odds("rule", signs) < 0 and "<plain order>" not in signs:
        return "other"
    return "always" if "<manner>" in signs or _log_odds("always", signs) > 0 else "conditional"


def _signs(passage: Passage) -> Signs:
    first = phrasing.plain(passage.prose[0]) if passage.prose else ""
    label = _LABEL.match(first)
    said = first[label.end() :] if label else first
    words = _WORD.findall(first)[:40]
    opening = _WORD.findall(said)[:2] or [""]
    headings = [phrasing.plain(caption.text) for caption in passage.captions if caption.level != 1][-2:]
    flags = {
        "<bias>": True,
        "<listed>": passage.listed,
        "<labelled>": label,
        "<headed>": passage.heading,
        "<negated>": negates(passage.lead),
        "<firm>": any(map(phrasing.is_firm, passage.prose[:3])),
        "<any order>": any(map(phrasing.is_order, passage.prose)),
        "<custom>": phrasing.is_custom(first),
        "<plain order>": phrasing.is_plain_order(first),
        "<manner>": has_no_trigger(first),
        "<condition>": trigger_of(first) or any(map(phrasing.opens_with_condition, headings)),
        "<code first>": first.startswith("`"),
        "<code alone>": set(_WORD.findall(said)) == {"`code`"},
        "<leads on>": first.endswith(":"),
        "<short>": len(words) < 4,
        "<long>": len(words) > 25,
        "<opens with order>": phrasing.opens_with_order(said),
        f"<opens {opening[0]}>": True,
        f"<opens -{''.join(_ENDING.findall(opening[0]))}>": True,
        f"<then -{''.join(_ENDING.findall(opening[-1]))}>": True,
    }
    terms = {*words, *map(" ".join, pairwise(words[:4]))}
    above = {f"#{word.removesuffix('s')}" for heading in headings for word in _WORD.findall(heading)}
    signs = {name: 1.0 for name, flag in flags.items() if flag}
    for names in (terms, above):
        signs |= dict.fromkeys(names, 1.5 / max(len(names), 1) ** 0.5)
    return signs


def _log_odds(question: str, signs: Signs) -> float:
    weights = _weights()[question]
    return sum(weights.get(name, 0.0) * value for name, value in signs.items())


@cache
def _weights() -> dict[str, dict[str, float]]:
    return tomllib.loads(resources.files(__package__).joinpath("kinds.toml").read_text("utf-8"))
