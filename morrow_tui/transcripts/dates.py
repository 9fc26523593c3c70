"""The dates that transcripts carry."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_YEAR_3000 = 32_503_680_000
_YEAR = re.compile(r"\b\d{4}(?:\b|T)")


def parse_time(value: object) -> float | None:
    """Epoch seconds or milliseconds, or a whole date that reads only one way. Anything else is None."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float):
        if not 0 < value < _YEAR_3000 * 1000:
            return None
        return float(value if value < _YEAR_3000 else value / 1000)
    if not isinstance(value, str) or len(value) > 60:
        return None
    text = value.strip()
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return parse_time(float(text))
    try:
        moment = _iso(text) or _unambiguous(text)
        return parse_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) if moment else None
    except (ValueError, OverflowError):
        return None


def _iso(text: str) -> datetime | None:
    """Nearly every message has one, and this is a hundred times quicker than the general parser."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def _unambiguous(text: str) -> datetime | None:
    """Read twice, under opposite assumptions: `01/02/2024` and `May 2024` come out differently, so neither counts."""
    from dateutil import parser

    if not _YEAR.search(text):
        return None
    first, second = (
        parser.parse(text, default=default, dayfirst=day_first and not _YEAR.match(text), tzinfos=_zone)
        for default, day_first in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 2), True))
    )
    return first if first == second else None


def _zone(name: str | None, offset: int | None) -> int | None:
    """A zone's abbreviation is ambiguous too, and must not be read as this machine's."""
    return offset


def seconds(timestamp: object) -> float:
    """From milliseconds or an ISO date. 0 for anything else."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(timestamp, str):
            return datetime.fromisoformat(timestamp).timestamp()
        if isinstance(timestamp, int | float):
            return timestamp / 1000
    return 0.0
