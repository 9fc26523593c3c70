"""Time: the date on a fact, and the time that a question asks about.

A date is an ISO day, month or year. So dates sort as text, and each lies within those that it starts with.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line
from morrow_tui.domain import StoredFact
from morrow_tui.transcripts.steps import parse_time, written_time

_MONTHS = "January February March April May June July August September October November December".split()
_MONTH = "|".join([*_MONTHS, "Sept", *(name[:3] for name in _MONTHS)])
_DAY, _YEAR = r"(\d{1,2})(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_PARTS_OF_A_YEAR = {
    "start|beginning": (1, 1),
    "early": (1, 4),
    "spring": (3, 5),
    "mid|middle": (5, 7),
    "summer": (6, 8),
    "autumn|fall": (9, 11),
    "late|end": (9, 12),
    **{f"q{number + 1}": (3 * number + 1, 3 * number + 3) for number in range(4)},
}
_COUNTS = "a two three four five six seven eight nine ten".split()
_AGO = rf"(?:last\ (?:year|month)|(?:\d\d?|{'|'.join(_COUNTS)})\ (?:year|month)s?\ ago)"
_PERIOD = re.compile(
    rf"""(?ix)
    \b(?:(?P<side>before|prior\ to|until|after)|(?:back\ )?(?:in|during|for|on|at|by|around|as\ of|throughout)
        |(?:between|from)\ (?P<since>{_YEAR})\ ?(?:and|to|until|[-–])|(?=the\ {_YEAR}|{_AGO}))\ ?
    (?:the\ (?=(?P<names_a_thing>\d{{4}}\ \w)?))?(?:year\ )?
    (?:(?P<part>{"|".join(_PARTS_OF_A_YEAR)})(?:\ of)?[ -])?
    (?P<date>{_YEAR}(?:-\d\d){{0,2}}|(?:{_DAY}\ (?:of\ )?)?(?:{_MONTH})\.?(?:\ {_DAY})?,?\ (?:of\ )?{_YEAR}
        |\d\d?[/.]\d\d?[/.]{_YEAR}|\d\d?/{_YEAR}|(?P<ago>{_AGO}))\b(?!-\w)"""
)
Tense = Literal["present", "past", "latest", "earlier", "first", "later", "during"]
_CUES: dict[Tense, re.Pattern[str]] = {
    "earlier": re.compile(
        r"(?i)\b(?:(?:before|prior to|until)\b(?P<mark>[^,?]*)|(?<!is )(?<!are )used to|use to(?= )|previous(?:ly)?"
        r"|former(?:ly)?|earlier|prior|in the past|(?:(?<=my )|(?<=our )|(?<=the )|(?<='s ))old)"
    ),
    "later": re.compile(r"(?i)\bafter\b(?P<mark>[^,?]+)"),
    "first": re.compile(
        r"(?i)\b(?:(?:at |very )?first|original(?:ly)?|initial(?:ly)?|earliest|starting"
        r"|(?:at|in) the (?:start|beginning))\b"
    ),
    "latest": re.compile(r"(?i)\b(?:latest|newest|most recent(?:ly)?)\b"),
    "present": re.compile(
        r"(?i)\b(?:(?:right |as of )?now|current(?:ly)?|nowadays|these days|presently|at (?:present|the moment)|still"
        r"|today)\b"
    ),
}
_AUXILIARY = re.compile(
    r"(?i)\b(?:(?P<past>did|was|were|had)|do|does|is|are|am|has|have|should|must|can)\b|'s\b"
)
_WRITTEN = re.compile(rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_DAY}\b)?(?:,? ?(\d{{4}}))?")
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_TOLD_WITHIN_DAYS = 7
ASKS_WHEN = re.compile(r"(?i)\b(?:when (?:did|do|does|is|are|was|were|will|has|have)|how long)\b")
TELLS_WHEN = re.compile(
    r"(?i)\b(?:yesterday|today|tonight|tomorrow|ago|last|next|since|recently|weekend|weeks?|months?|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d{4})\b"
)


def today() -> str:
    return date.today().isoformat()


def read_date(given: object) -> str:
    """A date as people and programs write it, in ISO form. One that reads two ways is refused."""
    text = "" if given is None else " ".join(str(given).split())
    if not text or re.fullmatch(r"[12]\d{3}", text):
        return text
    with suppress(ValueError):
        return datetime.fromisoformat(text).date().isoformat()
    for form in ("%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%b %Y"):
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), form).date().isoformat()[:7]
    with suppress(ValueError, OverflowError):
        # As it is written, since a timestamp knows no day before 1970, and none but that of UTC.
        if not text.isdigit() and (written := written_time(text)) and 1000 <= written.year < 3000:
            return written.date().isoformat()
    if (moment := parse_time(text)) is None:
        raise InputError(
            f"The date {one_line(text, 40)!r} cannot be read, or can be read in two ways. "
            "Write it as 2024-03-01, 2024-03 or 2024."
        )
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def last_said(fact: StoredFact) -> str:
    return fact.restated or fact.date


def in_force(head: StoredFact, history: Sequence[StoredFact]) -> StoredFact | None:
    """Which of a fact and its history holds today. What is replaced from a day to come stands until then."""
    if last_said(head) <= today():
        return head
    begun = [
        (day, fact) for fact in [*history, head] for day in (fact.date, last_said(fact)) if day <= today()
    ]
    return max(reversed(begun), key=lambda moment: moment[0])[1] if begun else None


@dataclass(frozen=True)
class When:
    """The time that a question asks about. It only ever chooses among facts that answer alike."""

    tense: Tense
    bare: str
    """The question without the words that name the time."""
    words: str = ""
    """Those that a fact might use too, as in "the 2019 audit"."""
    mark: str = ""
    """What the time is counted from, as in "before I left Leeds"."""
    start: str = ""
    end: str = "~"
    """Of a period. The end lies outside it, and sorts after every date within it."""

    def is_said_by(self, fact: StoredFact) -> bool:
        return bool(self.words and re.search(rf"(?i)\b{re.escape(self.words)}\b", fact.text))

    def presumes(self, fact: StoredFact, series: Sequence[StoredFact]) -> bool:
        """Whether the question needs a series to have this fact in it: one that it lacks, or lacks for the period."""
        if self.tense == "during":
            dated = [one for one in [fact, *series] if self.start and self.start <= one.date <= self.end]
            return dated == [fact] or (fact.date < self.end and all(one.date >= self.end for one in series))
        return self.tense not in ("present", "past") and len(series) < 2

    def is_over_before(self, fact: StoredFact) -> bool:
        """Whether the period ends before a fact was said, and before every year that the fact names."""
        return fact.date >= self.end and all(
            year > self.end for year in re.findall(rf"\b{_YEAR}\b", fact.text)
        )


def read_when(question: str) -> When:
    question = question.replace("’", "'")
    auxiliary = _AUXILIARY.search(question)
    if period := _PERIOD.search(question):
        with suppress(InputError):
            return _period(period)
    for tense, cue in _CUES.items():
        if found := cue.search(question):
            mark = (found.groupdict().get("mark") or "").strip()
            # "What do I take before bed?" and "Where is the first aid kit?" are about the present.
            if (mark or tense == "first") and auxiliary and not auxiliary["past"]:
                continue
            return When(tense, _without(found), mark=mark)
    if auxiliary and auxiliary["past"]:
        return When("latest" if re.search(r"(?i)\blast\b", question) else "past", question)
    return When("present", question)


def _period(found: re.Match[str]) -> When:
    written, side = found["date"].lower(), (found["side"] or "").lower()
    if found["ago"]:
        start = end = _ago(*written.replace("last", "a").split()[:2])
    else:
        start = end = read_date(written.replace(". ", " ").replace("sept ", "sep ").replace(" of ", " "))
        written = start[:4]
    for names, months in _PARTS_OF_A_YEAR.items():
        if len(start) == 4 and (found["part"] or "").lower() in names.split("|"):
            start, end = (f"{start}-{month:02}" for month in months)
    bare = _without(found, "the" if found["names_a_thing"] else "")
    if side == "after":
        return When("later", bare, start=f"{end}~")
    if side:
        return When("during", bare, end=start)
    return When("during", bare, written, start=found["since"] or start, end=f"{end}~")


def _ago(count: str, unit: str) -> str:
    steps, now = int(count) if count.isdigit() else _COUNTS.index(count) + 1, date.today()
    if unit.startswith("year"):
        return str(now.year - steps)
    year, month = divmod(12 * now.year + now.month - 1 - steps, 12)
    return f"{year}-{month + 1:02}"


def _without(found: re.Match[str], instead: str = "") -> str:
    text = f"{found.string[: found.start()]} {instead} {found.string[found.end() :]}"
    return re.sub(r" (?=[?.,])", "", " ".join(text.split())).strip(", ")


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
