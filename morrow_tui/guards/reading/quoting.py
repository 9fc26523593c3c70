"""Quoted spans, made into single words so that their punctuation and their "not" are never read as grammar."""

import re

_SPAN = re.compile(
    r"`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”|(?<![\w)])['‘]((?:[^'’\n]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
_FENCE = re.compile(r"```\w*\n.*?(?:```|\Z)", re.DOTALL)
_LINK = re.compile(r"\[([^\]\n]+)\]\([^)\s]+\)|\*\*([^*\n/]+)\*\*")
_VERBATIM = re.compile(r"\b(exactly|verbatim): ([^\n`\"'“‘][^\n`\"]{0,200})$")
_CALL = re.compile(r"(?<=\w)(?:\([^()\n]+\)|\[[^\[\]\n]+\])")
CODE, QUOTE, END = "\ue000", "\ue001", "\ue002"
LITERAL = re.compile(f"([{CODE}{QUOTE}])([^{END}]*){END}")
_SHIFT = 0xF0000


def protected(text: str) -> str:
    """Inside a span, each ASCII character moves to a private plane."""

    def hidden(span: str) -> str:
        return "".join(chr(_SHIFT + ord(c)) if ord(c) < 0x2100 else c for c in span)

    text = re.sub("[\ue000-\ue002\U000f0000-\U000fffff]", "", _FENCE.sub("\n", text))
    text = _VERBATIM.sub(r'\1 "\2"', text)
    text = _SPAN.sub(
        lambda span: f"{CODE if span[1] else QUOTE}{hidden(span[span.lastindex or 0])}{END}", text
    )
    text = _CALL.sub(lambda arguments: hidden(arguments[0]), _LINK.sub(r"\1\2", text))
    return re.sub(r"[ \t]+", " ", text.replace("’", "'"))


def plain(text: str) -> str:
    """The spans restored, without their quotation marks."""
    marks = CODE + QUOTE + END
    return "".join(chr(ord(c) - _SHIFT) if ord(c) >= _SHIFT else c for c in text if c not in marks)


def leading_literal(text: str) -> tuple[str, str] | None:
    """The span that the text begins with, and what follows it."""
    span = LITERAL.match(text)
    return (plain(span[2]).strip(), text[span.end() :].strip()) if span else None
