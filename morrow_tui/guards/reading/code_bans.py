"""Bans on what is written in code: a construct, a name or a library."""

import re
import sys

from morrow_tui.domain import Guard
from morrow_tui.guards import knowledge
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.expressions import literal
from morrow_tui.guards.reading.places import is_path
from morrow_tui.guards.reading.quoting import CODE, leading_literal, plain

NOT_PROSE = (f"!{knowledge.DOCUMENTS}",)
_NOUNS = re.compile(
    r"(?:statements?|calls?|keywords?|types?|blocks?|macros?|functions?|methods?|comments?|annotations?|decorators?"
    r"|declarations?|clauses?|operators?|directives?|class|hooks?|library|lib|package|module|crate"
    r"|gem|imports?|api|attributes?|debugging)\b\s*",
    re.IGNORECASE,
)
_CODE_SHAPED = re.compile(
    r"[@$#.]?[A-Za-z_][\w$]*(?:(?:\.|::|->)[\w$*]+)*!?(?:\(.*\)|\{\}|\[.*\]|=\w+)?|@\w+(?:-\w+)+|#!?\[.+\]"
)
_DIRECTIVE = re.compile(r"#(?:pragma|define|region|nullable)\b(?: (?:warning|disable|once|ignored?))*")
_CODE_MARK = re.compile(
    r"\w(?:\.|::|->|_|=)\w|[(@${\[]|\w!$|^\.\w|^[a-z]{2,}[A-Z]\w|^[A-Z][a-z]+[A-Z][a-z]+[A-Z]|^NS[A-Z]"
)


def construct_ban(text: str) -> tuple[Derived, str] | None:
    span = leading_literal(text)
    found = knowledge.longest_at_start("constructs", plain(text))
    if span and not (found and len(found[1]) <= len(plain(span[1]))):
        found = knowledge.longest_at_start("constructs", span[0])
        found = (found[0], plain(span[1])) if found and not found[1] else None
    if not found:
        return None
    construct, rest = found[0], _same_end(text, found[1])
    unless = construct.unless if construct.prose else (*construct.unless, knowledge.COMMENT)
    guard = Guard(
        "text", "deny", construct.patterns, unless, construct.files or NOT_PROSE, label=construct.name
    )
    rest = knowledge.words(construct.takes).sub("", rest) if construct.takes else rest
    return Derived(guard, construct.stops, construct.passes), without_noun(rest)


def name_ban(text: str, *, in_code: bool) -> tuple[Derived, str] | None:
    """Anything in backticks, or a word that is spelt as only code is. `in_code` admits other quoted text too."""
    if directive := _DIRECTIVE.match(text):
        name, rest, span = directive[0], text[directive.end() :].strip(), None
    elif span := leading_literal(text):
        name, rest = span
        if not (
            text.startswith(CODE)
            or in_code
            or (_CODE_SHAPED.fullmatch(name) and _CODE_MARK.search(name.rstrip("!")))
        ):
            return None
    else:
        first, _, rest = text.partition(" ")
        name = plain(first)
        called = re.match(r"(?:calls?|keyword|statements?|macros?|decorators?|annotations?)\b", rest)
        named = _CODE_MARK.search(name) or (
            in_code and re.fullmatch(r"\w+", name) and not knowledge.is_english(name)
        )
        # In files that are named, a token with digits or signs is plainly meant letter for letter.
        is_token = in_code and bool(re.search(r"\S[:=./@]\s?\S", name)) and not is_path(name)
        if not is_token and not (
            _CODE_SHAPED.fullmatch(name)
            and not is_path(name)
            and (
                named
                or (called and (name in knowledge.word_list("keywords") or not knowledge.is_english(name)))
            )
        ):
            return None
        if re.fullmatch(r"e\.g|i\.e|.*\.(?:com|org|net|io)", name):
            return None
    name = re.sub(r"\((?:\.\.\.|…)?\)$", "(", name).removesuffix(".*")
    if not name.strip():
        return None
    expression = r"\s*".join(literal(part) for part in re.split(r"\s*(?:(?<!\w)\s|\s(?!\w))\s*", name))
    expression = expression.replace(" ", r"\s+").replace(r"\.\.\.", ".*")
    start = (
        ""
        if not re.match(r"\w", name)
        else r"(?:^|[^\w.])"
        if re.fullmatch(r"\w+\(", name) and not in_code
        else r"\b"
    )
    expression = start + expression + (r"\b" if re.search(r"\w$", name) else "")
    in_comments = (
        re.match(r"//|#|/\*|@ts-", name)
        or name.isupper()
        or "comment" in rest
        or (not text.startswith(CODE) and span)
    )
    guard = Guard(
        "text",
        "deny",
        (expression,),
        () if in_comments else (knowledge.COMMENT,),
        NOT_PROSE,
        label=name + ")" * name.endswith("("),
    )
    sample = f"{'x' if name.startswith('.') else ''}{name}{')' * name.endswith('(')}"
    return Derived(guard, (sample,)), without_noun(rest)


def library_ban(name: str) -> list[Derived]:
    """Importing it, in any of the usual syntaxes, and installing it."""
    word = literal(name).replace("-", "[-_]")
    patterns = (
        r"(?i)^\s*(?:import|from|use|using|extern crate)\s+(?:static\s+)?"
        rf"(?:(?:org|com|io|net)\.(?:\w+\.)*)?{word}(?:[\s.;:,]|$)",
        rf"""(?i)(?:\bfrom|\bimport|\brequire)\s*\(?\s*['"](?:[\w.]+\.\w+/\S*/|io/|@)?{word}(?:[/.-][^'"]*)?['"]""",
        rf"""(?i)^\s*(?:\w+\s+)?"(?:[\w.]+\.\w+/\S*/|io/){word}(?:/[^"]*)?"\s*$""",
    )
    installs = (
        f"{{npm,pnpm,yarn,bun,pip,uv,poetry,cargo,bundle,gem}} {{add,install}} {name}",
        f"uv pip install {name}",
    )
    found = [
        Derived(
            Guard("text", "deny", patterns, files=NOT_PROSE, label=f"an import of {name}"),
            (f"import {name}",),
            (f"import {name}_shim",),
        ),
        Derived(
            Guard("command", "deny", installs, label=f"installing {name}"),
            (f"npm install {name}",),
            (f"npm uninstall {name}",),
        ),
    ]
    return found[:1] if name in sys.stdlib_module_names else found


def without_noun(rest: str) -> str:
    noun = _NOUNS.match(rest := rest.strip())
    return rest[noun.end() :] if noun else rest


def _same_end(text: str, plain_rest: str) -> str:
    """The end of the protected text that reads as `plain_rest`."""
    return next(
        (
            text[at:]
            for at in range(len(text))
            if plain(text[at:]) == plain_rest and (not at or text[at - 1] == " ")
        ),
        plain_rest,
    )
