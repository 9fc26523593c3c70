"""A rule cut into clauses, each sorted by the words that open it. What follows those words is not read here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

MAX_CHARACTERS = 4000
Stance = Literal["ban", "want", "permit", "condition", "reason", "other"]

_TOKEN = re.compile(
    r"""`+(?P<code>[^`]+)`+|["“](?P<said>[^"”\n]+)["”]|(?<!\w)'(?P<single>[^'\n]+)'(?!\w)"""
    r"""|(?P<mark>\n[ \t]*(?:[-*•]|\d+\.)?|[,;()—–→]|(?<=\s)--?(?=\s)|(?<=[^\s.])[.!?:]+(?=[\s)]|$))"""
    r"""|(?P<word>(?:[^\s,;()—–`.!?:]|\(\)|[.!?:]+(?=[^\s,;).!?:`]))+|\.)"""
)
_OPENING = re.compile(
    r"(?:(?:please|pls|and|but|so|also|just|ok|okay|hey|ugh|seriously|again|actually|important|critical|note|remember"
    r"|rule|warning|from now on|going forward|in (?:the )?future|for the last time|i said|i told you(?: to)?|you|we"
    r"|agents?|claude|the assistant|in (?:this|our) (?:repo|repository|project|codebase)|here)(?: |$))*"
)
_BAN = re.compile(
    r"(?:(?:must|should|shall|may|can|will|are|do) )?(?:never|not(?: allowed| permitted)?(?: to)?|no"
    r"(?: more)?)(?: ever)?(?: |$)"
    r"|(?:don't|dont|mustn't|shouldn't|can't|cannot|stop|quit|avoid|refrain from|enough with|lay off)(?: ever)? "
)
_CONSENT_FIRST = re.compile(
    r"(?:always |must )?(?:ask|check|confirm|get)(?: with)?(?: me| my| the user| for| explicit| user)*"
    r"(?: permission| approval| confirmation| ok)?(?: first)? before (?:you )?"
)
_CONSENT = re.compile(
    r"(?: (?:unless|until|except when|except if) (?:i|the user|you are|you're|i've|i have|the user has)? ?"
    r"(?:\w+ly )?(?:ask|tell|say|told|said|request|instruct|approv|direct|confirm)\w*(?: \w+){0,3}"
    r"| without (?:first |my |the |user |user's |explicit |prior |express |written )*"
    r"(?:ask|check|confirm|permission|approval|consent|ok|sign-off|being (?:\w+ly )?(?:asked"
    r"|told))\w*(?: with| me| first| the user)*"
    r"| (?:requires?|needs?) (?:my |explicit |user |prior )*(?:approval|permission|consent|confirmation|ok))$"
)
_BANNED = re.compile(
    r" (?:is|are) (?:strictly |absolutely )?(?:banned|forbidden|prohibited|disallowed|off[- ]limits"
    r"|not (?:allowed|permitted|used))"
    r"(?: here)?$| (?:must|should|may|is|are) (?:not|never) (?:to )?be (?P<done>\w+)(?: \w+ly| by hand)?$"
)
_PARTICIPLES = {"written": "edit", "modified": "edit", "used": "use", "run": "run"}
_INSTEAD = re.compile(
    r" (?:instead of|rather than|in place of|and not|and never|but not|but never|not|never|over) "
)
_WANT = re.compile(
    r"(?:(?:always|only|must|should|make sure(?: to| you)?|be sure to|do) )*(?=use |run |prefer |stick )|always "
)
_PERMIT = re.compile(r" (?:is|are) (?:\w+ )?(?:fine|ok|okay|allowed|permitted|acceptable)$")
_DESCRIPTION = re.compile(r"(?:\S+ ){1,4}(?:is|are) (?:(?:auto-?)?generated|(?:git)?ignored|vendored)\b.*")
_CONDITIONS = frozenset(
    "if when whenever while unless until except only in on for during after before inside within outside "
    "at with without where once apart other".split()
)
_REASONS = frozenset(
    "because since as it it's its that that's they they're this these those which i i'm i'll i'd we'll e.g i.e".split()
)
_ORDERS = frozenset(
    "never don't dont do not no stop avoid use run always prefer ask just please we you".split()
)
_LEAVE = frozenset("fine ok okay allowed permitted acceptable except exception unless".split())
_HEDGES = frozenset("only can may free sometimes".split())


class Quoted(str):
    """Words in backticks or quotation marks."""

    is_code = False


Words = tuple[str, ...]


class _Label(Words):
    """The words before a colon."""


class _Aside(Words):
    """The words in brackets."""


@dataclass(frozen=True)
class Clause:
    stance: Stance
    words: Words
    """Without those that gave it its stance."""
    text: str = ""
    asks: bool = False
    """The ban gives way to the user's consent."""
    hedged: bool = False
    """It is only a preference."""
    condition: Words = ()
    """What its sentence has said before it of when it holds."""
    instead_of: Words | None = None
    """For the Y of "X, not Y": the X."""
    is_alternative: bool = False
    """It is that X."""
    is_label: bool = False
    """It heads what follows, with a colon."""

    @property
    def may_make_an_exception(self) -> bool:
        signs = {"other": _LEAVE | _HEDGES, "reason": _LEAVE}.get(self.stance, frozenset())
        return self.stance == "condition" or not signs.isdisjoint(plain(self.words).split())

    @property
    def is_description(self) -> bool:
        """Such as "`dist/` is generated", which asks for nothing."""
        return self.stance == "other" and bool(_DESCRIPTION.fullmatch(plain(self.words)))


def plain(words: Words) -> str:
    """In lower case, one word for each, so that a place in it is a place among them."""
    return " ".join("§" if isinstance(word, Quoted) else word.lower() for word in words)


def spelt(words: Words) -> str:
    return " ".join(f"`{word}`" if isinstance(word, Quoted) else word for word in words).replace(" ,", ",")


def cut(words: Words, found: re.Match[str]) -> tuple[Words, Words]:
    """The words before and after a match in `plain(words)`."""
    return words[: len(found.string[: found.start()].split())], words[
        len(found.string[: found.end()].split()) :
    ]


def clauses_of(rule: str) -> list[Clause]:
    found: list[Clause] = []
    for sentence in _sentences(rule[:MAX_CHARACTERS]):
        condition: Words = ()
        first = len(found)
        for part in sentence:
            glossed = found[-1] if isinstance(part, _Aside) and len(found) > first else None
            if glossed and glossed.stance == "want" and len(glossed.words) > 3:
                condition = glossed.words  # A ban in brackets reaches no further than what it explains.
            for clause in _sorted(part, found[-1] if len(found) > first else None):
                if (
                    clause.stance == "condition"
                    and all(c.stance == "other" for c in found[first:])
                    and part is not sentence[-1]
                ):
                    condition = (*condition, *clause.words)
                else:
                    if clause.instead_of is not None and clause.text.lower().startswith("not "):
                        found[-1] = replace(found[-1], is_alternative=True)
                    is_label = isinstance(part, _Label) and clause.stance == "other"
                    found.append(replace(clause, condition=condition, is_label=is_label))
    return found


def _sentences(rule: str) -> Iterator[list[Words]]:
    """Each as its parts. What stands in brackets comes after the part that it interrupts."""
    parts: list[list[str]] = [[]]
    aside: list[list[str]] = []
    listing, target, tokens = False, parts, [*_tokens(rule), ("mark", "."), ("mark", ".")]
    for (kind, token), (_, following) in pairwise(tokens):
        words, after = target[-1], "" if isinstance(following, Quoted) else following.lower()
        if kind != "mark" or (token == "--" and (after == "or" or words[-1:] == ["checkout"])):
            joins = token.lower() in ("and", "but", "so") and after in _ORDERS - {"not"}
            if (
                joins
                or token.lower() in ("because", "since")
                or (token.lower() == "except" and not _names_a_keyword(words))
                or (token == "as" and after in _REASONS)
            ):
                target.append([])
            target[-1].append(token)
        elif token in "()":
            target = aside if token == "(" else parts
            aside.append([])
        elif token == ":" and _opens_a_list(tuple(words)):
            listing = True
            words[:] = [
                word
                for word in words
                if word.lower() not in ("these", "the", "following", "any", "of", "commands")
            ]
        elif listing and token.startswith("\n") and token.strip():
            words += [","] if not _opens_a_list(tuple(words)) else []
        elif token == "," and after not in _ORDERS | _REASONS | _CONDITIONS and not _is_complete(words):
            words.append(token)
        elif token[0] in ".!?;\n":
            yield [_Label(part[:-1]) if part[-1] == ":" else tuple(part) for part in parts if part] + [
                _Aside(part) for part in aside if part
            ]
            parts, aside, listing = [[]], [], False
            target = parts
        else:
            words += [token] if token == ":" and words else []
            target.append([])


def _tokens(rule: str) -> Iterator[tuple[str, str]]:
    # Emphasis is dropped, but a glob keeps its stars.
    text = re.sub(r"(?<![\w/`*])\*\*(?=[\w`])(.+?)(?<=[^/\s])\*\*(?![/*])", r"\1", rule.replace("’", "'"))
    text = re.sub(r"(?i)\bunder no circumstances?(?: should you| may you)?", "never", text)
    for found in _TOKEN.finditer(re.sub(r"\A\s*(?:[-*•]|\d+\.)\s+", "", text)):
        kind = found.lastgroup or ""
        if kind in ("mark", "word"):
            if kind == "mark" or any(letter.isascii() or letter.isalnum() for letter in found[0]):
                yield kind, found[0]
        else:
            quoted = Quoted(found[kind].strip())
            quoted.is_code = kind == "code"
            yield "word", quoted


def _names_a_keyword(before: Sequence[str]) -> bool:
    """Whether the "except" that follows is Python's, as the object of a ban."""
    rest = plain(_after_opening(tuple(before))) + " "
    ban = _BAN.match(rest)
    return bool(ban and re.fullmatch(r"(?:use |write )?(?:an? )?(?:bare |blanket )?", rest[ban.end() :]))


def _opens_a_list(words: Words) -> bool:
    rest = _after_opening(words)
    ban = _BAN.match(plain(rest) + " ")
    return bool(
        ban
        and re.fullmatch(
            r"(?:\w+ )?(?:any of )?(?:these |the following )?(?:commands )?", ban.string[ban.end() :]
        )
    )


def _is_complete(words: list[str]) -> bool:
    """A comma after a condition or a mere opening ends it, where elsewhere it goes on with a list."""
    rest = plain(_after_opening(tuple(words))).split()
    return (
        not rest
        or rest[0] in _CONDITIONS
        or rest in (["no"], ["nope"])
        or bool(_CONSENT.search(plain(tuple(words))))
    )


def _after_opening(words: Words) -> Words:
    opening = _OPENING.match(plain(words))
    return cut(words, opening)[1] if opening else words


def _sorted(part: Words, before: Clause | None) -> Iterator[Clause]:
    words, text = _after_opening(part), spelt(part)
    said = plain(words)
    if said in ("", "no", "nope", "ever", "period", "thanks", "full stop", "no exceptions", "not ever"):
        return
    if _BAN.match(said) and _PERMIT.search(said) and "," in words:
        last = len(words) - words[::-1].index(",")
        yield from (*_sorted(words[: last - 1], before), *_sorted(words[last:], None))
        return
    consent = _CONSENT.search(f" {said}")
    if consent:
        words = cut(words, consent)[0]
        said = plain(words)
    if consent and not words:
        yield Clause("permit", (), text, asks=True)
    elif found := _CONSENT_FIRST.match(said):
        yield Clause("ban", cut(words, found)[1], text, asks=True)
    elif found := _BAN.match(said):
        follows = before.words if before and before.stance in ("want", "other") else None
        if said.startswith("not ") and follows is None:
            yield Clause("other", words, text)
        else:
            instead_of = follows if said.startswith("not ") or (before and before.stance == "want") else None
            yield Clause("ban", cut(words, found)[1], text, asks=bool(consent), instead_of=instead_of)
    elif found := _BANNED.search(said):
        done = found["done"] or "used" * found[0].endswith(("used", "used here"))
        verb = (_PARTICIPLES.get(done, done),) if done else ()
        yield Clause("ban", (*verb, *cut(words, found)[0]), text, asks=bool(consent))
    elif consent and re.match(" (?:requires?|needs?) ", consent[0]):
        yield Clause("ban", words, text, asks=True)
    elif found := _PERMIT.search(said):
        yield Clause("permit", cut(words, found)[0], text)
    elif said.split()[0] in _CONDITIONS and not _WANT.match(said):
        yield Clause("condition", words, text)
    elif said.split()[0] in _REASONS and not re.match(r"this (?:project|repo) uses ", said):
        yield Clause("reason", words, text)
    else:
        yield from _demand(words, text)


def _demand(words: Words, text: str) -> Iterator[Clause]:
    said = plain(words)
    want = _WANT.match(said) or re.match(r"this (?:project|repo) (?=uses )", said)
    stance: Stance = "want" if want else "other"
    words = cut(words, want)[1] if want else words
    instead = _INSTEAD.search(plain(words))
    if (
        instead is None
        or not (want or instead.start() < 30)
        or re.search(r"\b(?:is|are|do|does|will)$", instead.string[: instead.start()])
    ):
        yield Clause(stance, words, text, hedged=not said.startswith(("always", "only")))
        return
    wanted, banned = cut(words, instead)
    yield Clause(stance, wanted, text, hedged=True, is_alternative=True)
    yield Clause("ban", banned, text, hedged=plain(wanted).startswith("prefer "), instead_of=wanted)
