"""The named features of a text: word stems, and pairs of neighbouring stems."""

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import Stemmer

# Chinese and Japanese put no spaces between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,40}}(?:['’][a-zA-Z]{{1,2}}\b|\+\+|#)?")
_stemmer = Stemmer.Stemmer("english", 0)


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return str(_stemmer.stemWord(word.lower().replace("’", "'")))


def stems(text: str) -> list[str]:
    return [stem(word) for word in _WORD.findall(text)]


def terms(text: str) -> list[str]:
    """Each stem and pair once, in order."""
    words = stems(text)
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def term_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Every occurrence of a term, with where it starts and ends."""
    words = [(stem(match[0]), *match.span()) for match in _WORD.finditer(text)]
    yield from words
    for (first, start, _), (second, _, end) in pairwise(words):
        yield f"{first} {second}", start, end


def term_key(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))
