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
    r"(?:(?:please|pls|and|but|so|also|just|ok|okay|hey|ugh|seriously|again|actually|very|important|critical|note"
    r"|remember|rule|warning|mandatory|absolutely|strictly|from now on|going forward|in (?:the )?future"
    r"|for the last time|i said|i told you(?: to)?|you|we|(?:ai )?agents?|claude|the (?:assistant|agent|ai)"
    r"|in (?:this|our) (?:repo|repository|project|codebase)|here|instead"
    r"|(?:ensure|make sure)(?= no ))(?: |$))*"
)
_BAN = re.compile(
    r"(?:(?:must|should|shall|may|can|will|are|do) )?(?:never|not(?: allowed| permitted)?(?: to)?|no(?: more)?"
    r"|forbidden|banned|prohibited)(?: ever)?(?: |$)"
    r"|(?:don't|dont|mustn't|shouldn't|can't|cannot|stop|quit|avoid|refrain from|enough with|lay off)(?: ever)? "
)
_SUBJECT_MUST_NOT = re.compile(r" (?:must|should|may) (?:not|never) ")
_CONSENT_FIRST = re.compile(
    r"(?:always |must )?(?:ask|check|confirm|get)(?: with)?(?: me| my| the user| for| explicit| user)*"
    r"(?: permission| approval| confirmation| ok)?(?: first)? before (?:you )?|ask first "
)
_ASKED = r"(?:[\w']+ ){0,4}(?:ask|tell|say|told|said|request|instruct|approv|direct|confirm|authoriz|permi)"
# Whether something was needed is for the user to judge too.
_NEEDED = r"(?:[\w']+ ){0,4}(?:necessary|needed|required|unavoid|reason)"
_CONSENT = re.compile(
    rf" (?:unless|until|except when|except if) (?:{_ASKED}|{_NEEDED}).*"
    r"| without (?:[\w']+ ){0,3}(?:ask|permission|approval|consent|confirm|ok\b|sign-off$|told|request|instruct"
    r"|discuss|justif|reason).*| without checking(?: with| me| first| the user)*$"
    r"| (?:requires?|needs?) (?:my |explicit |user |prior )*(?:approval|permission|consent|confirmation|ok)$"
)
_ONLY_IF_ASKED = re.compile(rf"(?:only (?P<first>.+?)|(?P<last>.+?) only) (?:when|if|after) {_ASKED}.*")
_BANNED = re.compile(
    r" (?:is|are) (?:strictly |absolutely )?(?:banned|forbidden|prohibited|disallowed|off[- ]limits"
    r"|not (?:allowed|permitted|used))"
    r"(?: here)?$|(?: (?:is|are) (?:auto-?)?generated(?: by \S+)? and)?"
    r" (?:must|should|may|is|are) (?:not|never) (?:to )?be (?P<done>\w+)(?: \w+ly| by hand)?$"
)
_PARTICIPLES = {"written": "edit", "modified": "edit", "used": "use", "run": "run"}
_INSTEAD = re.compile(
    r" (?:instead of|rather than|in place of|and not|and never|but not|but never|not|never|over) "
)
_WANT = re.compile(
    r"(?:(?:always|only|must|should|make sure(?: to| you)?|be sure to|do) )*(?=use |run |prefer |stick )|always "
)
_THIS_PROJECT = re.compile(r"this (?:project|repo\w*|codebase) (?=uses |follows )")
_READ_ONLY = re.compile(
    r"(?:keep |treat )?(?:files in )?§(?: files| folder| directory)? (?:is |are |as )?read-only"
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
    "never don't dont do not no stop avoid use run always prefer ask just please we you instead warn".split()
)
_LEAVE = frozenset("fine ok okay allowed permitted acceptable except exception unless".split())
_HEDGE = re.compile(r"\b(?:you (?:can|may)|(?:can|may) be|feel free|sometimes|only (?!$))")
NARROWING = frozenset("if when whenever while unless until except only where".split())
PREPOSITIONS = NARROWING | frozenset(
    "in on to for from with without into at of before after during that which inside within outside".split()
)


class Quoted(str):
    """Words in backticks or quotation marks."""

    is_code = False


Words = tuple[str, ...]


class Label(Words):
    """The words before a colon."""


class Aside(Words):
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
    sentence: int = 0

    @property
    def with_its_condition(self) -> str:
        is_said = spelt(self.condition[1:]) in self.text
        return self.text if is_said else f"{spelt(self.condition)}, {self.text}"

    @property
    def makes_an_exception(self) -> bool:
        """It may take back a part of any ban in the rule."""
        if self.stance == "condition":
            return self.words[0].lower() in ("unless", "except", "apart", "other")
        return self.stance in ("other", "reason") and not _LEAVE.isdisjoint(plain(self.words).split())

    @property
    def hints_at_an_exception(self) -> bool:
        if self.stance == "condition":
            return self.words[0].lower() in ("only", "for")
        return self.stance == "other" and bool(_HEDGE.search(self.text.lower()))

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
    start, end = (len(found.string[:at].split()) for at in found.span())
    return words[:start], words[end:]


def clauses_of(rule: str) -> list[Clause]:
    found: list[Clause] = []
    for number, sentence in enumerate(sentences_of(rule)):
        condition: Words = ()
        first = len(found)
        for part in sentence:
            glossed = found[-1] if isinstance(part, Aside) and len(found) > first else None
            if glossed and glossed.stance == "want" and len(glossed.words) > 3:
                condition = glossed.words  # A ban in brackets reaches no further than what it explains.
            for clause in _sorted(part, found[-1] if len(found) > first else None):
                opens = part is not sentence[-1] and all(c.stance == "other" for c in found[first:])
                if clause.stance == "condition" and opens:
                    condition = (*condition, *clause.words)
                else:
                    if clause.instead_of is not None and clause.text.lower().startswith("not "):
                        found[-1] = replace(found[-1], is_alternative=True)
                    is_label = isinstance(part, Label) and clause.stance == "other"
                    occasion = clause.condition or condition
                    found.append(replace(clause, condition=occasion, is_label=is_label, sentence=number))
    return found


def sentences_of(rule: str) -> Iterator[list[Words]]:
    """Each as its parts. What stands in brackets comes after the part that it interrupts."""
    parts: list[list[str]] = [[]]
    aside: list[list[str]] = []
    listing, target, tokens = False, parts, [*_tokens(rule[:MAX_CHARACTERS]), ("mark", "."), ("mark", ".")]
    for (kind, token), (_, following) in pairwise(tokens):
        words, after = target[-1], "" if isinstance(following, Quoted) else following.lower()
        if kind != "mark" or (token == "--" and (after == "or" or words[-1:] == ["checkout"])):
            joins = token.lower() in ("and", "but", "so") and after in _ORDERS - {"not"}
            explains = token.lower() in ("because", "since") or (token == "as" and after in _REASONS)
            if joins or explains or (token.lower() == "except" and not _names_a_keyword(words)):
                target.append([])
            target[-1].append(token)
        elif token in "()":
            target = aside if token == "(" else parts
            aside.append([])
        elif token == ":" and _opens_a_list(tuple(words)):
            listing = True
            announcing = "these the following any of commands".split()
            words[:] = [word for word in words if word.lower() not in announcing]
            words[1:] = [word for word in words[1:] if word.lower() != "do"]
        elif listing and token.startswith("\n") and token.strip():
            words += [","] if not _opens_a_list(tuple(words)) else []
        elif token == "," and after not in _ORDERS | _REASONS | _CONDITIONS and not _is_complete(words):
            words.append(token)
        elif token[0] in ".!?;\n":
            main = [Label(part[:-1]) if part[-1] == ":" else tuple(part) for part in parts if part]
            if any(parts) or any(aside):
                yield [*main, *(Aside(part) for part in aside if part)]
            parts, aside, listing = [[]], [], False
            target = parts
        else:
            words += [token] if token == ":" and words else []
            target.append([])


def _tokens(rule: str) -> Iterator[tuple[str, str]]:
    # Emphasis is dropped, but a glob keeps its stars.
    text = re.sub(r"(?<![\w/`*])\*\*(?=[\w`])(.+?)(?<=[^/\s])\*\*(?![/*])", r"\1", rule.replace("’", "'"))
    text = re.sub(r"(?<!\S)[*_]([A-Za-z][A-Za-z' ]*)[*_](?=[\s:,]|$)|\[[ x]\] ", r"\1", text)
    text = re.sub(r"\[([^][]+)\]\([^() ]*[./][^() ]*\)", r"\1", text)
    text = re.sub(r"(?i)\bfor (?:example|instance)\b|\beg\b", "e.g", text)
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
    ban = _BAN.match(plain(rest) + " ") or _CONSENT_FIRST.match(plain(rest) + " ")
    announces = r"(?:\w+ )?(?:any of )?(?:these |the following )?(?:commands |files )?"
    return bool(ban and re.fullmatch(announces, ban.string[ban.end() :]))


def is_a_reason(part: Words) -> bool:
    return plain(part[:1]) in _REASONS


def _is_complete(words: list[str]) -> bool:
    """A comma after a condition or a mere opening ends it, where elsewhere it goes on with a list."""
    rest = plain(_after_opening(tuple(words))).split()
    is_opening = rest in ([], ["no"], ["nope"]) or rest[0] in _CONDITIONS
    return is_opening or bool(_CONSENT.search(plain(tuple(words))))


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
    elif found := _ONLY_IF_ASKED.fullmatch(said):
        act = words[1:] if found["first"] else words
        yield Clause("ban", act[: len((found["first"] or found["last"]).split())], text, asks=True)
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
    elif (found := _SUBJECT_MUST_NOT.search(said)) and said.split()[0] not in _REASONS | _CONDITIONS:
        subject, act = cut(words, found)
        yield Clause("ban", act, text, asks=bool(consent), condition=("in", *subject))
    elif _READ_ONLY.fullmatch(said) and "/" in text:
        yield Clause("ban", ("edit", words[said.split().index("§")]), text)
    elif consent and re.match(" (?:requires?|needs?) ", consent[0]):
        yield Clause("ban", words, text, asks=True)
    elif found := _PERMIT.search(said):
        yield Clause("permit", cut(words, found)[0], text)
    elif said.split()[0] in _CONDITIONS and not _WANT.match(said):
        yield Clause("condition", words, text)
    elif said.split()[0] in _REASONS and not _THIS_PROJECT.match(said):
        yield Clause("reason", words, text)
    else:
        yield from _demand(words, text)


def _demand(words: Words, text: str) -> Iterator[Clause]:
    said = plain(words)
    want = _WANT.match(said) or _THIS_PROJECT.match(said)
    stance: Stance = "want" if want else "other"
    words = cut(words, want)[1] if want else words
    instead = _INSTEAD.search(plain(words))
    head = instead.string[: instead.start()] if instead else ""
    if instead is None or not (want or len(head) < 30) or re.search(r"\b(?:is|are|do|does|will)$", head):
        yield Clause(stance, words, text, hedged=not said.startswith(("always", "only")))
        return
    wanted, banned = cut(words, instead)
    yield Clause(stance, wanted, text, hedged=True, is_alternative=True)
    yield Clause("ban", banned, text, hedged=plain(wanted).startswith("prefer "), instead_of=wanted)
