"""Ready guards for what many people want, each with its own cases, and finding the one that some words mean."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import resources

import msgspec

from morrow_tui.domain import Guard, GuardExample
from morrow_tui.guards.cases import case_from
from morrow_tui.language.terms import stems

SOURCE = "catalogue"
_MARK = re.compile(r"(?<![^\s`])(?:-[A-Za-z]|\.)(?![^\s`,])")
_NUMBER = re.compile(r"\b(?:[4-9][0-9]|[1-9][0-9]{2})\b")
_NEUTRAL = frozenset(
    stems(
        "a an the any all some every each my our your me us you i we ever again anymore please "
        "always must should be is are "
        "do doing does use using run running execute invoke perform try attempt make sure anything "
        "something stuff thing "
        "of to with via by from on in into for or and command kind sort type at whatsoever here this "
        "repo repository project proper appropriate meaningful consistently autonomously"
    )
)


@dataclass(frozen=True)
class Ready:
    stop: tuple[str | tuple[str, ...], ...]
    allow: tuple[str | tuple[str, ...], ...]
    """Cases for each side, in the lines that `cases` reads."""
    guards: tuple[Guard, ...] = ()
    includes: tuple[str, ...] = ()
    """Entries whose guards it has as well."""
    bans: tuple[str, ...] = ()
    """Names for the act, each of which could follow "never"."""
    demands: tuple[str, ...] = ()
    """Whole rules, for one that asks for something."""
    forms: tuple[str, ...] = ()
    """More names for the act. Each word offers choices, as in "drop/throw-away stash/stashes"."""
    words: str = ""
    """Further words that may stand beside those without narrowing them."""
    unlike: str = ""
    """Neutral words that give its names another sense, as "run" does to "eval"."""
    limit: int = 0
    """A number in its names and guards, for which a rule may give its own."""
    filler: str = ""
    """What is counted. In a case, `…` stands for more of it than the limit allows."""

    @property
    def cases(self) -> list[GuardExample]:
        return [
            case_from(self._lines(case), positive=positive, source=SOURCE)
            for positive, cases in ((True, self.stop), (False, self.allow))
            for case in cases
        ]

    def _lines(self, case: str | tuple[str, ...]) -> list[str]:
        too_much = self.filler * (self.limit + 1) or "…"
        return [line.replace("…", too_much) for line in ([case] if isinstance(case, str) else case)]

    @property
    def label(self) -> str:
        return "; ".join(dict.fromkeys(guard.label for guard in self.guards))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return _said(" ".join([*self.bans, *self.demands, *self.forms, self.words]))

    def longest_form_in(self, said: frozenset[str]) -> int:
        """How many of these stems one of its forms takes in."""
        lengths = [
            [
                max(len(choice) * (choice <= said) for choice in map(_said, word.split("/")))
                for word in form.split()
            ]
            for form in self.forms
        ]
        return max(map(sum, filter(all, lengths)), default=0)


@cache
def catalogue() -> dict[str, Ready]:
    found: dict[str, Ready] = {}
    for file in sorted((resources.files(__package__) / "ready").iterdir(), key=lambda file: file.name):
        found |= msgspec.convert(tomllib.loads(file.read_text("utf-8")), dict[str, Ready])

    def guards_of(key: str) -> list[Guard]:
        return [*(guard for other in found[key].includes for guard in guards_of(other)), *found[key].guards]

    return {key: replace(ready, guards=tuple(dict.fromkeys(guards_of(key)))) for key, ready in found.items()}


def entry(name: str) -> Ready | None:
    """By its key, which for one with a limit may be followed by another, as in "line-length 88"."""
    key, _, number = name.partition(" ")
    ready = catalogue().get(key)
    if not (ready and number):
        return ready
    if not (ready.limit and _NUMBER.fullmatch(number)):
        return None
    guards = msgspec.json.encode(ready.guards).replace(b"%d" % ready.limit, number.encode())
    return replace(ready, limit=int(number), guards=msgspec.json.decode(guards, type=tuple[Guard, ...]))


@cache
def own_exceptions(label: str) -> frozenset[str]:
    guards = (guard for ready in catalogue().values() for guard in ready.guards if guard.label == label)
    return frozenset(pattern for guard in guards for pattern in guard.unless)


def telling(text: str) -> frozenset[str]:
    """The stems that tell one rule from another. A short option counts as it is written, and so does a lone dot."""
    return _said(text) - _NEUTRAL


def _said(text: str) -> frozenset[str]:
    return frozenset((*_MARK.findall(text), *stems(re.sub(r"'s\b", "", _MARK.sub(" ", text)))))


def named_by(text: str, *, ban: bool) -> str:
    """The entry that has one of its names in these words, and accounts for all the rest. It needs no model."""
    key, numbers = _named_by(text, ban=ban), _NUMBER.findall(text)
    if key or len(numbers) != 1:
        return key
    for key, ready in catalogue().items():
        if ready.limit and _named_by(_NUMBER.sub(str(ready.limit), text), ban=ban) == key:
            return f"{key} {numbers[0]}"
    return ""


def _named_by(text: str, *, ban: bool) -> str:
    said = _said(text)
    # Where no word tells, all must be known: "use any" names a type, and "run any command" does not.
    told = telling(text) or said
    knowing = {
        key: ready
        for key, ready in catalogue().items()
        if told <= ready.vocabulary and said.isdisjoint(stems(ready.unlike))
    }
    fitting = [(len(name), key) for key, name in _names(ban) if key in knowing and name <= said]
    if ban:
        fitting += [(ready.longest_form_in(said), key) for key, ready in knowing.items()]
    return max([(0, ""), *fitting], key=lambda found: found[0])[1]


def sharing_words(text: str, most: int) -> list[str]:
    """The entries that a writer may want for this correction, the likeliest first."""
    said, shares = _said(text), dict[str, float]()
    for key, name in (*_names(ban=True), *_names(ban=False)):
        shares[key] = max(shares.get(key, 0), len(name & said) ** 2 / len(name))
    return [key for key in sorted(shares, key=lambda key: -shares[key])[:most] if shares[key] >= 1]


@cache
def _wordings(ban: bool) -> list[tuple[str, str]]:
    return [
        (key, wording)
        for key, ready in catalogue().items()
        for wording in (ready.bans if ban else ready.demands)
    ]


@cache
def _names(ban: bool) -> list[tuple[str, frozenset[str]]]:
    """A neutral word counts in a name if it stands in backticks."""
    return [
        (key, name)
        for key, wording in _wordings(ban)
        if (name := telling(wording) | _said(" ".join(re.findall(r"`([^`]+)`", wording))))
    ]
