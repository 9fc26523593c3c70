"""Cutting the user's own words into sentences and separate requests."""

import re

from morrow_tui.language import cues
from morrow_tui.language.sentences import sentences as split

_JOINT = re.compile(
    r"\s*;\s+|\s+[—–+&-]\s+|—|:\s+|\s+\(?\d[.)]\s+|,\s+(?:and\s+|but\s+)?"
    r"|\s+(?:(?:oh\s+)?and|then|also|plus|btw|as well as|along with|followed by)\s+",
    re.I,
)
_STRONG_JOINT = re.compile(r";|\+|\d|, and|\b(?:then|also|plus|btw|well|along|followed|oh)\b", re.I)
_NEW_THING = re.compile(r"(?:an?|the|some|another|my|our|one|two|three|five|ten)\s", re.I)


def sentences(text: str) -> list[str]:
    """Those of a prompt that hold a word."""
    return [sentence for sentence in split(text, casual=True) if re.search(r"[^\W\d_]", sentence)]


def clauses(sentence: str) -> list[str]:
    """Cut where a new request starts, or where a strong joint such as "plus" brings in something new."""
    found, start = [], 0
    for joint in _JOINT.finditer(sentence):
        before, after = sentence[start : joint.start()], sentence[joint.end() :]
        if _parts_requests(before, joint[0], after):
            found.append(before)
            start = joint.end()
    return [*found, sentence[start:]]


def _parts_requests(before: str, joint: str, after: str) -> bool:
    first, second = cues.content_words(before), cues.content_words(after)
    if not (first and second and " " in before.strip()) or cues.goes_on_describing(after):
        return False
    if joint.strip() == ",":
        # "Ink on my shirt, how do I get it out?" is one request: the question has no subject of its own.
        if second == 1:
            return bool(_STRONG_JOINT.match(after))
        return cues.opens_as_request(after) or (first > 1 and bool(_NEW_THING.match(after)))
    if joint.strip().lower() == "and" and (_NEW_THING.match(after) or min(first, second) >= 3):
        return True
    return cues.opens_as_request(after) or bool(_STRONG_JOINT.search(joint))
