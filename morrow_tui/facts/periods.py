"""The days that a question names, and whether a text speaks of time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

_MONTHS = "January February March April May June July August September October November December".split()
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_WRITTEN = re.compile(rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_DAY}\b)?(?:,? ?(\d{{4}}))?")
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_TOLD_WITHIN_DAYS = 7
ASKS_WHEN = re.compile(r"(?i)\b(?:when (?:did|do|does|is|are|was|were|will|has|have)|how long)\b")
TELLS_WHEN = re.compile(
    r"(?i)\b(?:yesterday|today|tonight|tomorrow|ago|last|next|since|recently|weekend|weeks?|months?|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d{4})\b"
)


def in_named_period(question: str, days: Sequence[str]) -> list[bool]:
    """For each ISO day, whether it falls in a day or month that the question names, or in the week after."""
    named = [(year, int(month), day) for year, month, day in _ISO.findall(question)]
    named += [
        (year, _MONTHS.index(month) + 1, before or after)
        for before, month, after, year in _WRITTEN.findall(question.removeprefix("May "))
    ]
    return [bool(day) and any(_covers(*period, day) for period in named) for day in days]


def _covers(year: str, month: int, day: str, said_on: str) -> bool:
    with suppress(ValueError):
        said = date.fromisoformat(said_on)
        later = (said - date(int(year or said.year), month, int(day or 1))).days
        return -1 <= later <= _TOLD_WITHIN_DAYS + (0 if day else 30)
    return False
