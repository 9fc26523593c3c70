"""The particulars of a sentence: its names, numbers and days."""

import re

from morrow_tui.facts.words import content_words, terms

_NUMBER = re.compile(
    r"(?i).*\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty)$"
)
_DAY = re.compile(
    r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August"
    r"|September|October|November|December)$"
)
_ADDRESS = re.compile(r"\S+@\S+|https?://\S+")
_TITLES = frozenset(("dr", "mr", "mrs", "ms"))


def values_in(text: str) -> set[str]:
    """As terms. A sentence's first word has a capital anyway, so it is no name."""
    found = set(terms(" ".join(_ADDRESS.findall(text))))
    for word, own in content_words(text):
        is_name = word.lower() != word and re.search(rf"[^.!?\s]\s+\W?{re.escape(word)}\b", text)
        if is_name or _NUMBER.match(word) or _DAY.match(word):
            found.update(own)
    return found - _TITLES
