"""Recognising erased text inside other text, however it was spaced, wrapped, quoted or capitalised there."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import canonical
from morrow_tui.store.activity import CUT

_DISTINCTIVE = 11
"""A passage with fewer characters, such as "thanks", also stands in texts that have nothing to do with it."""
_SAMPLE = 1500
"""The log keeps only the ends of a long prompt, so a long passage is known by its own ends."""
_AT_THE_CUT = 24
_FEW = 300
_QUOTING = re.compile(r"^[ \t]*>[> \t]*", re.MULTILINE)
_LAYOUT = re.compile(r"""\\[nrt]|[\s\\`*"'‘’“”]+""")


def containing(passages: Iterable[str], wording: Collection[str] = ()) -> Callable[[str], bool]:
    """Recognises a text that holds any of these passages, or the wording even if it is short."""
    wanted = {_squeezed(text) for text in (*passages, *wording)} - {""}
    distinctive = {
        end for text in wanted if len(text) >= _DISTINCTIVE for end in (text[:_SAMPLE], text[-_SAMPLE:])
    }
    holds_distinctive = _searcher(distinctive)
    short = {canonical(text) for text in wording if len(_squeezed(text)) < _DISTINCTIVE}
    phrases = [
        re.compile(rf"(?<![a-z0-9]){re.escape(text)}(?![a-z0-9])") for text in short if _is_phrase(text)
    ]

    def holds_one(text: str) -> bool:
        squeezed = _squeezed(text)
        return (
            squeezed in wanted
            or holds_distinctive(squeezed)
            or any(phrase.search(canonical(text)) for phrase in phrases)
            or any(piece in passage for piece in _beside_the_cut(text) for passage in wanted)
        )

    return holds_one


def _squeezed(text: str) -> str:
    plain = unicodedata.normalize("NFKC", _QUOTING.sub("", hidden(text)))
    return _LAYOUT.sub("", canonical(plain)).rstrip(".!?")


def _is_phrase(text: str) -> bool:
    """More than one word. Some scripts put no space between them."""
    return " " in text or sum(unicodedata.east_asian_width(letter) == "W" for letter in text) > 3


def _searcher(needles: set[str]) -> Callable[[str], bool]:
    """With thousands of examples, one pass over the text takes the place of a pass for each."""
    if len(needles) <= _FEW:
        return lambda text: any(needle in text for needle in needles)
    by_start = defaultdict(list)
    for needle in needles:
        by_start[needle[:_DISTINCTIVE]].append(needle)
    return lambda text: any(
        text.startswith(needle, at)
        for at in range(len(text))
        for needle in by_start.get(text[at : at + _DISTINCTIVE], ())
    )


def _beside_the_cut(text: str) -> list[str]:
    """Where the log dropped the middle of a prompt, a part of a passage may be left on either side."""
    head, cut, tail = text.partition(CUT)
    pieces = [_squeezed(head)[-_AT_THE_CUT:], _squeezed(tail)[:_AT_THE_CUT]] if cut else []
    return [piece for piece in pieces if len(piece) == _AT_THE_CUT]
