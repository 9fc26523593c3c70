"""Small text helpers. Users' text stays text wherever it goes."""

import re
import unicodedata

from morrow_tui.common.invisible import bare

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WORD = re.compile(r"\w+")
# The dots of `git add .` and `cd ..` are no stops.
_FINAL_STOP = re.compile(r"(?<=[^\s./])[.。．।۔]\Z")


def printable(text: str) -> str:
    """Drop what a terminal would act on: controls other than newline and tab, and direction overrides."""
    return _CONTROLS.sub("", text)


def storable(text: str) -> str:
    """Replace NULs and lone surrogates, which SQLite and the tokenizer cannot take."""
    return _UNSTORABLE.sub("\ufffd", text)


def one_line(text: str, limit: int | None = None) -> str:
    """Text for a table cell or a message: printable, on one line, cut with an ellipsis."""
    if limit is not None:
        text = text[: limit * 20]
    line = " ".join(printable(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def canonical(text: str) -> str:
    """The form under which two texts are repeats: the same but for case, spacing and a final stop."""
    return _FINAL_STOP.sub("", " ".join(unicodedata.normalize("NFC", bare(text).casefold()).split()))


def words_only(text: str) -> str:
    """A text's words, for finding it inside another. It makes C++ and C# alike, so it never shows a repeat."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(_WORD.findall(folded)) or folded.strip()


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def rule_name(rule: str, limit: int = 48) -> str:
    """A rule in its own first words, in quotes, for a line that the user reads."""
    line = one_line(rule.replace("`", ""), 4 * limit).removesuffix(".")
    if len(line) > limit:
        line = (line[:limit].rpartition(" ")[0] or line[: limit - 1]).rstrip(",;:") + "…"
    return f"“{line}”"
