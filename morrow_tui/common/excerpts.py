"""A part of a longer text, which an encoder can read in its one pass over the whole."""

from collections.abc import Sequence
from typing import Self


class Excerpt(str):
    """It is its pieces, joined. To whatever knows no better, it is that text and no more."""

    pieces: tuple[str, ...]
    whole: str

    def __new__(cls, pieces: Sequence[str], whole: str) -> Self:
        excerpt = super().__new__(cls, " ".join(pieces))
        excerpt.pieces, excerpt.whole = tuple(pieces), whole
        return excerpt

    # Its vector depends on the whole, so no cache may take it for the same words on their own.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Excerpt) and (self.pieces, self.whole) == (other.pieces, other.whole)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.pieces, self.whole))
