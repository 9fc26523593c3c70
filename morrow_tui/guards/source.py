"""Source code as a guard sees it: what is code and what is comment or string, and its syntax."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from morrow_tui.common.errors import InputError

_CONTEXT = 20_000
"""So much of a file before an edit is read, to learn whether the edit stands inside a comment or a string."""
_GRAMMARS = {
    "python": "py pyi ipynb",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "cpp": "cpp cc cxx hpp hh h",
    "csharp": "cs",
    "rust": "rs",
    "ruby": "rb rake",
    "kotlin": "kt kts",
    "bash": "sh bash",
    "elixir": "ex exs",
    "yaml": "yaml yml",
    "hcl": "tf hcl",
    "haskell": "hs",
    "solidity": "sol",
    **{name: name for name in "c css dart go html java json lua nix php scala swift tsx".split()},
}
_GRAMMAR_OF = {suffix: name for name, suffixes in _GRAMMARS.items() for suffix in suffixes.split()}
_LEXERS = {"tsx": "typescript", "hcl": "terraform"}
_SHARED_SUFFIXES = {".fs": "fsharp", ".m": "objective-c", ".pl": "perl", ".r": "r", ".sql": "sql"}
"""Several languages claim these."""
_LINE_COMMENT = re.compile(r"(?<!\S)(?://|# ).*")


class SourceLine(NamedTuple):
    """`code` and `comment` are as long as `text`, with spaces for whatever they leave out."""

    text: str
    code: str
    """Strings keep their quotes, and lose what is between them."""
    comment: str


def added_lines(path: str, after: str, edit: str, added: Sequence[str]) -> list[SourceLine]:
    """`after` is the whole file with the `edit` in it. In an unknown language, `//` and `#` begin comments."""
    start = max(after.rfind(edit), 0) if edit != after else 0
    # A cut may fall inside a string, so a long file is read from a line at its margin.
    cut = re.search(r"\n\n(?=\S)", after[start - _CONTEXT : start]) if start > _CONTEXT else None
    opening = start - _CONTEXT + cut.end() if cut else 0 if start <= _CONTEXT else start
    end = start + len(edit)
    text = after[opening : end + _CONTEXT // 10]
    parts = [part[start - opening : end - opening].split("\n") for part in (text, *_parted(path, text))]
    wanted, found = Counter(map(str.strip, added)), []
    for line in map(SourceLine._make, zip(*parts, strict=True)):
        if wanted[line.text.strip()] > 0:
            wanted[line.text.strip()] -= 1
            found.append(line)
    return found


def new_matches(path: str, before: str, after: str, pattern: str | dict[str, Any]) -> list[str]:
    """The text of what fits an ast-grep pattern, or a rule, and was not there before."""
    grammar = _grammar(path)
    if not grammar:
        return []
    from ast_grep_py import SgRoot

    rule: Any = {"rule": {"pattern": pattern} if isinstance(pattern, str) else pattern}
    try:
        old, new = (
            Counter(n.text() for n in SgRoot(text, grammar).root().find_all(rule)) for text in (before, after)
        )
    except Exception as error:
        raise InputError(f"{pattern!r} is no syntax pattern for {grammar}: {error}") from None
    return [*(new - old).elements()]


def _grammar(path: str) -> str:
    return _GRAMMAR_OF.get(os.path.splitext(path)[1][1:].lower(), "")


def _parted(path: str, text: str) -> tuple[str, str]:
    """A lexer, unlike a parser, copes with a piece cut out of a file."""
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.token import Comment, String
    from pygments.util import ClassNotFound

    grammar = _grammar(path) or _SHARED_SUFFIXES.get(os.path.splitext(path)[1].lower())
    try:
        if grammar:
            lexer = get_lexer_by_name(_LEXERS.get(grammar, grammar), startinline=True)
        else:
            lexer = get_lexer_for_filename(path)
    except ClassNotFound:
        bare = _LINE_COMMENT.sub(lambda comment: _blank(comment[0]), text)
        return bare, "".join(a if a != b or a == "\n" else " " for a, b in zip(text, bare, strict=True))
    code, comments = [], []
    for _, kind, word in lexer.get_tokens_unprocessed(f"{text}\n"):
        # Lexers file `#include` and `#[test]` under comments, and JavaScript's attributes under strings.
        is_comment = kind in String.Doc or (
            kind in Comment and kind not in (Comment.Preproc, Comment.PreprocFile)
        )
        is_string = kind in String and kind not in (String.Interpol, String.Affix, String.Symbol)
        code.append(_blank(word) if is_comment else _blank(word, keeping="\"'`") if is_string else word)
        comments.append(word if is_comment else _blank(word))
    if len("".join(code)) != len(text) + 1:  # Some lexers skip or repeat text that they cannot follow.
        return text, _blank(text)
    return "".join(code), "".join(comments)


def _blank(text: str, keeping: str = "") -> str:
    return re.sub(f"[^\\n{keeping}]", " ", text)
