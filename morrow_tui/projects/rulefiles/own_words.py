"""The paragraphs of a message that its author typed, and did not paste or quote."""

import re

from morrow_tui.language import cues
from morrow_tui.selection.injection import without_injections

MAX_PARAGRAPH = 600
_MAX_MESSAGE = 20_000
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|<([a-z][\w-]{1,40})[^<>\n]{0,200}>.*?(?:</\1>|\Z)", re.S
)
_NOT_TYPED = re.compile(
    r"\s*[>$#|{}\[]|\s{4}|\t|.*[;{}]$|\w*(?:Error|Warning|error|warning|WARN|ERR)\b.{0,20}:"
)
_HANDS_OVER = re.compile(
    r"\b(?:this|these|following|below|here(?:'s| is)|says|said|wrote|translate|summari[sz]e|proofread|output|got)\b"
    r"[^.!?:]{0,60}:(?:\s|$)|:[ \t]*\n",
    re.I,
)


def own_paragraphs(message: str) -> list[str]:
    """Without code, logs and quotations, and without whatever follows "here is her mail:"."""
    text = without_injections(message).strip()[:_MAX_MESSAGE]
    typed = "\n".join("" if _NOT_TYPED.match(line) else line for line in _PASTED.sub("\n", text).split("\n"))
    if handed := _HANDS_OVER.search(typed):
        is_own_rule = re.search(
            r"remember|rule|wrong|clear|things|feedback|future|now on",
            handed.string[: handed.end()][-80:],
            re.I,
        )
        typed = typed if is_own_rule else typed[: handed.end()]
    paragraphs = [part.strip() for part in typed.split("\n\n") if part.strip()]
    if len(paragraphs) > 1 and cues.is_request(paragraphs[0]) and cues.points_at_text(paragraphs[0]):
        del paragraphs[1:]
    # In a long message, the middle is mostly pasted.
    ends = paragraphs if len(paragraphs) <= 3 else [paragraphs[0], paragraphs[-1]]
    return [paragraph for paragraph in ends if len(paragraph) <= MAX_PARAGRAPH]
