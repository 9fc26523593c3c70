"""Recognising erased text inside other text, however it was spaced, wrapped, quoted or capitalised there."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import bare, canonical
from morrow_tui.store.activity import CUT

_DISTINCTIVE = 11
"""A passage with fewer characters, such as "thanks", also stands in texts that have nothing to do with it."""
_SAMPLE = 1500
"""The log keeps only the ends of a long prompt, so a long passage is known by its own ends."""
_AT_THE_CUT = 24
_CLUE_BYTES = 32
_QUOTING = re.compile(r"^[ \t]*>[> \t]*", re.MULTILINE)
_LAYOUT = re.compile(r"""\\[nrt]|[\s`*"'‘’“”]+|\\""")
_ESCAPE, _COLOUR = re.compile(rb"\\[nrtNRT]"), re.compile(rb"\x1b\[[0-9;:?]*[A-Za-z]")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_LOWER = bytes(range(256)).lower()
_NO_CLUE = bytes(code for code in range(1, 128) if not chr(code).isalnum())


class Traces:
    """Knows a text that holds any of some passages, or the wording even if that is short."""

    def __init__(self, passages: Iterable[str], wording: Collection[str] = ()) -> None:
        texts = {form for text in (*passages, *wording) for form in (text, hidden(text))}
        self._wanted = {*map(_squeezed, texts)} - {""}
        long = [text for text in self._wanted if len(text) >= _DISTINCTIVE]
        self._distinctive = {end for text in long for end in (text[:_SAMPLE], text[-_SAMPLE:])}
        short = {canonical(text) for text in wording if 0 < len(_squeezed(text)) < _DISTINCTIVE}
        self._phrases = [text for text in short if _is_phrase(text)]

    def __call__(self, text: str) -> bool:
        squeezed = _squeezed(text)
        return (
            squeezed in self._wanted
            or any(needle in squeezed for needle in self._distinctive)
            or any(
                re.search(rf"(?<![a-z0-9]){re.escape(p)}(?![a-z0-9])", canonical(text)) for p in self._phrases
            )
            or self._is_at_the_cut(text)
        )

    def is_all_of(self, text: str) -> bool:
        """Whether the text says nothing besides."""
        return _squeezed(text) in self._wanted

    def among(self, texts: Sequence[str]) -> list[int]:
        """The positions of those that hold it. A hundred times quicker than asking about each."""
        found = {at for at in self._suspects(texts, self._clues_in_texts) if self(texts[at])}
        found.update(at for at, text in enumerate(texts) if CUT in text and self._is_at_the_cut(text))
        return sorted(found)

    def among_documents(self, documents: Sequence[str]) -> list[int]:
        """The positions of the JSON documents in which some text may hold it."""
        return self._suspects(documents, self._clues_in_documents)

    @cached_property
    def _clues_in_texts(self) -> Any:
        return self._finder(b"\0%s\0")

    @cached_property
    def _clues_in_documents(self) -> Any:
        return self._finder(b"%s")

    def _finder(self, short_form: bytes) -> Any:
        """One automaton for all the passages, so that the search does not slow with their number."""
        import re2

        clues = {
            _skeleton(text)[:_CLUE_BYTES] for text in (*self._distinctive, *map(_squeezed, self._phrases))
        }
        clues |= {short_form % _skeleton(text) for text in self._wanted if len(text) < _DISTINCTIVE}
        options = re2.Options()
        options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 2**28
        return re2.compile(b"|".join(re2.escape(clue) for clue in sorted(clues)), options)

    def _suspects(self, texts: Sequence[str], clues: Any) -> list[int]:
        if not self._wanted:
            return []
        joined = _skeleton("", *texts, "")
        found, position, at = [], -1, 0
        while position + 1 < len(texts) and (clue := clues.search(joined, at)):
            end = joined.find(b"\0", clue.start() + 1)
            position += joined.count(b"\0", at, end)
            found.append(position)
            at = end
        return found

    def _is_at_the_cut(self, text: str) -> bool:
        """Where the log dropped the middle of a prompt, a part of a passage may be left on either side."""
        head, cut, tail = text.partition(CUT)
        if not cut:
            return False
        near = 10 * _AT_THE_CUT
        pieces = (_squeezed(head[-near:])[-_AT_THE_CUT:], _squeezed(tail[:near])[:_AT_THE_CUT])
        return any(piece in whole for piece in pieces if len(piece) == _AT_THE_CUT for whole in self._wanted)


def containing(passages: Iterable[str], wording: Collection[str] = ()) -> Traces:
    return Traces(passages, wording)


def _squeezed(text: str) -> str:
    plain = unicodedata.normalize("NFKC", _QUOTING.sub("", text))
    return _LAYOUT.sub("", canonical(plain)).rstrip(".!?")


def _skeleton(*texts: str) -> bytes:
    """Letters and digits alone, in lower case, with a NUL between the texts. Nearly as quick as copying them."""
    raw = "\0".join([text if text.isascii() else _NOT_ASCII.sub(_letters, text) for text in texts]).encode()
    return _ESCAPE.sub(b"", _COLOUR.sub(b"", raw)).translate(_LOWER, _NO_CLUE)


def _letters(run: re.Match[str]) -> str:
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", bare(run[0])).casefold())
    return "".join(filter(str.isalnum, folded)) or " "


def _is_phrase(text: str) -> bool:
    """More than one word. Some scripts put no space between them."""
    return " " in text or sum(unicodedata.east_asian_width(letter) == "W" for letter in text) > 3
