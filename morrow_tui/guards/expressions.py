"""Regular expressions and globs from users, matched by RE2 in time linear in the text."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import bracex
import re2
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line, storable

_MAX_ALTERNATIVES = 256
_SET_MEMORY = 256 << 20


class ExpressionSet:
    """Says in one pass which of many expressions match. One that cannot be compiled matches nothing."""

    def __init__(self, expressions: Iterable[str]) -> None:
        self._set, self._added = re2.Set.SearchSet(_options(_SET_MEMORY)), []
        for expression in dict.fromkeys(expressions):
            try:
                self._set.Add(f"(?m){expression}")
            except re2.error:
                continue
            self._added.append(expression)
        self._set.Compile()

    def matching(self, text: str) -> set[str]:
        found = self._set.Match(storable(text)) if self._added else None
        return {self._added[at] for at in found or ()}


@lru_cache(maxsize=512)
def compiled(expression: str) -> Any:
    try:
        return re2.compile(f"(?m){storable(expression)}", _options(8 << 20))
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise InputError(
            f"`{one_line(expression, 80)}` is no usable pattern ({one_line(str(cause), 80)}). Patterns are RE2 "
            "regular expressions, which have no look-around and no back-references."
        ) from None


def forget_compiled() -> None:
    """Recent expressions are kept, and may be an erased lesson's."""
    re2.purge()
    glob_expression.cache_clear()
    compiled.cache_clear()


def literal(text: str) -> str:
    return re.sub(r"([\\.^$|?*+()\[\]{}])", r"\\\1", text)


def fits_globs(path: str, globs: Sequence[str]) -> bool:
    """A glob that begins with `!` leaves files out. With no other, every file fits."""

    def fits(glob: str) -> bool:
        return bool(compiled(glob_expression(glob)).search(storable(path)))

    wanted = [glob for glob in globs if not glob.startswith("!")]
    return (not wanted or any(map(fits, wanted))) and not any(fits(g[1:]) for g in globs if g.startswith("!"))


@lru_cache(maxsize=4096)
def glob_expression(glob: str) -> str:
    """As in .gitignore, with {a,b}: with no slash it fits at any depth, and a folder stands for all it holds."""
    found = []
    for plain in alternatives(glob.strip().replace("\\", "/")):
        plain = "/" + plain[2:] if plain.startswith("./") else plain
        plain = f"\\{plain}" if plain.startswith(("#", "!")) else plain
        # Brackets are also literal in the names of web routes, such as [id].tsx.
        for form in dict.fromkeys((plain, re.sub(r"([\[\]])", r"\\\1", plain))):
            try:
                expression, _ = GitIgnoreSpecPattern.pattern_to_regex(form)
            except ValueError:
                continue
            text = re.sub(r"\(\?P<\w+>", "(?:", str(expression or ""))
            # `docs/*` means the files in docs, and not those further down.
            files_only = re.search(r"(?<!\*)\*(?!\*)[^/]*$", plain)
            found += [text.replace("(?:(?:/)|$)", "$") if files_only else text] if text else []
    return "|".join(f"(?:{expression})" for expression in found) or r"\b\B"


def alternatives(text: str) -> list[str]:
    try:
        return bracex.expand(text, keep_escapes=True, limit=_MAX_ALTERNATIVES) if "{" in text else [text]
    except (bracex.ExpansionLimitException, RecursionError):
        return [text]


def _options(memory: int) -> Any:
    options = re2.Options()
    options.log_errors, options.max_mem = False, memory
    return options
