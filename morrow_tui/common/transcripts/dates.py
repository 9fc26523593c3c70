"""The dates that transcripts carry."""

import re
from datetime import UTC, datetime

_YEAR_3000 = 32_503_680_000
_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAY = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|\b(?:on|at|of|utc)\b"
)
_CLOCK = re.compile(r"\b(\d{1,2}):(\d\d)(?::(\d\d))? ?(am|pm)?")
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)")


def parse_time(value: object) -> float | None:
    """Epoch seconds or milliseconds, ISO 8601, or a date with its month spelt out. Anything else is None."""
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
        moment = datetime.fromisoformat(text)
        return parse_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except ValueError:
        return _spelt_out(text.casefold())


def _spelt_out(text: str) -> float | None:
    hour = minute = second = 0
    if clock := _CLOCK.search(text):
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        if clock[4]:
            hour = hour % 12 + (12 if clock[4] == "pm" else 0)
        text = text.replace(clock[0], " ")
    parts = _PART.findall(_WEEKDAY.sub(" ", text))
    numbers = [int(number) for number, _ in parts if number]
    words = [word for _, word in parts if word]
    if len(numbers) == 3 and not words:
        year, month, day = numbers
    elif len(numbers) == 2 and len(words) == 1 and len(words[0]) >= 3:
        day, year = sorted(numbers)
        month = next((at for at, name in enumerate(_MONTHS, 1) if name.startswith(words[0])), 0)
    else:
        return None
    try:
        return parse_time(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    except (ValueError, OverflowError):
        return None
