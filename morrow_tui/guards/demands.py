"""Guards for what a clause asks for: a reply's length or ending, one tool among its rivals, or a ready convention."""

import re
from typing import cast

from morrow_tui.domain import Guard, LengthUnit
from morrow_tui.guards import catalogue, phrases
from morrow_tui.guards.clauses import PREPOSITIONS, Clause, Words, cut, plain
from morrow_tui.guards.expressions import literal
from morrow_tui.guards.phrases import Found, found, items_of, known, split_verb

_NUMBERS = {word: at for at, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}
_LENGTH = re.compile(
    r"(?:(?:answer|reply|respond) in|(?:keep|limit) (?:your |all )?(?P<what>[\w ]+?)(?: to)?|"
    r"(?:answers|replies|responses)(?: must be| should be)?)"
    r" (?P<under>under |(?:less|fewer) than )?(?:at most |no more than |within )?(?P<number>\d{1,6}|[a-z]+) "
    r"(?P<unit>word|sentence|paragraph|line|character)s?(?: or (?:less|fewer)| max)?"
)
_REPLIES = ("answers", "replies", "responses", "it")
_NOT_PROSE = re.compile(
    r"commit|subject|title|comment|docstring|function|method|file|class|line|name|\bpr|description|summar"
)
_ENDING = re.compile(
    r"(?P<side>end|start|begin|sign|finish|open) (?:every|each|all|your)(?: \w+)? (?:repl|answer"
    r"|response|message)\w* with §"
)


def demanded(clause: Clause, label: Words, *, beside_a_ban: bool) -> tuple[list[Found], bool]:
    """Its guards, and whether they cover all of it. The `label` is what heads it, as "Line length:" may."""
    words = phrases.without_harmless_tail(clause.words)
    if examples := re.search(r" (?:, )?(?:e\.g|such as|like)\b", plain(words)):
        words = cut(words, examples)[0]
    whole = _about_replies(words) or ready_demand(clause.words) or ready_demand(words)
    if not (whole or beside_a_ban or clause.is_label):
        whole = _rivals((*label, *words), is_firm=not clause.hedged)
    items = items_of(words)
    read = [ready_demand(item) for item in items] if not whole and 1 < len(items) < 10 else []
    if not read or not (read[0] or plain(words[:1]) in ("use", "keep", "write", "add", "follow")):
        return [*filter(None, [whole])], bool(whole)
    if read[-1] is None and not PREPOSITIONS.isdisjoint(plain(items[-1]).split()):
        return [], False  # What is left over at the end may bear on every item.
    return [*filter(None, read)], all(read)


def ready_demand(words: Words) -> Found | None:
    return phrases.from_catalogue(catalogue.named_by(" ".join(words), ban=False))


def _rivals(words: Words, *, is_firm: bool) -> Found | None:
    """ "Always use pnpm" bans its rivals. "Use pnpm for packages" only keeps them from installing."""
    for line in known()["rivals"]:
        for name in line:
            rest = tuple(word for word in words if word.lower() != name)
            if rest == words or not rest or not phrases.is_for(name, rest):
                continue
            rivals = [other for other in line if other != name]
            is_whole = is_firm and split_verb(rest) == ("use", ()) and "npm" in line
            patterns = tuple(rivals) if is_whole else (f"{{{','.join(rivals)}}} {{install,add,ci,remove}}",)
            guard = Guard(
                "command", "deny", patterns, () if is_whole else ("* -g", f"* install {name}", name)
            )
            return found(guard, [f"$ {rivals[0]} install"], [f"$ {name} add left"])
    return None


def _about_replies(words: Words) -> Found | None:
    said = plain(words)
    if (length := _LENGTH.fullmatch(said)) and (limit := _length_limit(length)):
        return limit
    if ending := _ENDING.fullmatch(said):
        phrase, at_end = words[-1], ending["side"] in ("end", "sign", "finish")
        pattern = rf"(?i){literal(phrase)}\W*\z" if at_end else rf"(?i)\A\W*{literal(phrase)}"
        label = f"“{phrase}” at its {'end' if at_end else 'start'}"
        guard = Guard("reply", "deny", (pattern,), required=True, label=label)
        return found(guard, ["reply: It is ready."], [f"reply: {phrase}"])
    return None


def _length_limit(length: re.Match[str]) -> Found | None:
    number = int(length["number"]) if length["number"].isdecimal() else _NUMBERS.get(length["number"], 0)
    limit, unit = number - bool(length["under"]), cast(LengthUnit, f"{length['unit']}s")
    is_prose = unit not in ("lines", "characters") and not _NOT_PROSE.search(length["what"] or "")
    if limit < 1 or not (length["what"] in (None, *_REPLIES) or is_prose):
        return None
    one = {"words": "Yes ", "sentences": "Yes. ", "paragraphs": "Yes.\n\n", "lines": "Yes.\n"}.get(unit, "y")
    cases = [f"reply: {one * (limit + 1)}"] if limit < 2000 else []
    return found(Guard("reply", "deny", limit=limit, unit=unit), cases, [f"reply: {one}"])


def names_an_occasion(clause: Clause) -> bool:
    length = _LENGTH.fullmatch(plain(phrases.without_harmless_tail(clause.words)))
    return bool(clause.condition or (length and length["what"] not in (None, *_REPLIES)))
