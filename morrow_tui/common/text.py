"""Users' text stays text wherever it goes, and holds nothing that a model reads and a person cannot see."""

import re
import unicodedata

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WORD = re.compile(r"\w+")
# The dots of `git add .` and `cd ..` are no stops.
_FINAL_STOP = re.compile(r"(?<=[^\s./])[.。．।۔]\Z")
# Unicode's controls and default-ignorable code points, and the annotation marks, which hide what they enclose.
_UNSEEN = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_RUN = re.compile(f"{_UNSEEN}+")
_ODD_SPACE = "[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]"
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85]")
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]")
_BLACK_FLAG, _KEYCAP = "\U0001f3f4", "\u20e3"
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}
# For each character that shapes its neighbour: the first and last code points of the scripts that use it.
_JOINING = (0x600, 0x109F), (0x1780, 0x18AF), (0xA840, 0xAAFF), (0xFB50, 0xFEFC), (0x10A00, 0x11FFF)
_UNSPACED = (0xE00, 0x109F), (0x1780, 0x17FF)
_MONGOLIAN = ((0x1820, 0x18AF),)
_HAN = (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)
_PICTURES = (0xA9, 0xA9), (0xAE, 0xAE), (0x203C, 0x203C), (0x2049, 0x2049), (0x2122, 0x2BFF), (0x3030, 0x3030)
_EMOJI = (*_PICTURES, (0x303D, 0x303D), (0x3297, 0x3299), (0x1F000, 0x1FAFF))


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
    line = one_line(rule.rstrip().removesuffix(".").replace("`", ""), 4 * limit)
    if len(line) > limit:
        line = (line[:limit].rpartition(" ")[0] or line[: limit - 1]).rstrip(",;:") + "…"
    return f"“{line}”"


def visible(text: str) -> str:
    """The text without what cannot be seen. A mark that shapes a script or an emoji stays, in its place only."""
    if not _RUN.search(text):
        return text
    return _RUN.sub(_needed, _LINE_BREAK.sub("\n", _TERMINAL_STYLE.sub("", text)))


def revealed(text: str) -> str:
    """The text with what cannot be seen spelled out, for a pattern or a command, which must not be altered."""

    def spelled(run: re.Match[str]) -> str:
        return run[0] if _needed(run) == run[0] else "".join(f"<U+{ord(mark):04X}>" for mark in run[0])

    return _RUN.sub(spelled, text)


def bare(text: str) -> str:
    """The text without any unseen mark, for comparing."""
    return _RUN.sub("", visible(text))


def as_typed(pattern: str, *, expression: bool) -> str:
    """A pattern without what a web page or a word processor puts in: odd spaces, and a dash for two hyphens.

    A regular expression may be meant to find those very characters, so it loses them only between two words.
    """
    if expression:
        return re.sub(rf"(?<=[^\W\d]{{2}}){_ODD_SPACE}(?=\w)", " ", pattern)
    spaced = re.sub(_ODD_SPACE, " ", visible(pattern)).strip()
    long_options = re.sub(r"(?<= )[–—](?=[a-z][a-z-]{3})", "--", spaced)
    return re.sub(r"(?<= )[–—−](?=[A-Za-z])", "-", long_options).replace("\u2011", "-") or pattern


def _needed(run: re.Match[str]) -> str:
    """The part of a run that its neighbours need. It is never long enough to spell a message."""
    marks, text = run[0], run.string
    before, after = text[max(run.start() - 1, 0) : run.start()], text[run.end() : run.end() + 1]
    if before == _BLACK_FLAG and marks in _FLAG_TAGS:
        return marks
    if _among(before, _EMOJI):
        style = marks[0] if marks[0] in "\ufe0e\ufe0f" else ""
        joins = marks.startswith("\u200d", len(style)) and _among(after, _EMOJI)
        return style + "\u200d" * joins
    return marks[0] if _shapes(marks[0], before, after) else ""


def _shapes(mark: str, before: str, after: str) -> bool:
    if mark in "\u200c\u200d":
        return _among(before, _JOINING) or _among(after, _JOINING)
    if mark in "\u200e\u200f\u061c":
        return any(unicodedata.bidirectional(side) in ("R", "AL") for side in before + after)
    if mark == "\u200b":
        return _among(before, _UNSPACED) and _among(after, _UNSPACED)
    if "\u180b" <= mark <= "\u180f":
        return _among(before, _MONGOLIAN)
    if mark == "\ufe0f":
        return after == _KEYCAP
    return ("\ufe00" <= mark <= "\ufe02" or "\U000e0100" <= mark <= "\U000e011f") and _among(before, _HAN)


def _among(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return bool(character) and any(first <= ord(character) <= last for first, last in ranges)
