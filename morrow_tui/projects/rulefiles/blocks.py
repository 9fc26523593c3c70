"""A rule file's blocks, as its author meant them.

A CommonMark parser would run rules that stand one to a line into one paragraph, read an indented file as
code, and miss `•` bullets.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from morrow_tui.language import phrasing
from morrow_tui.projects.rulefiles.generated import generated_spans

_MAX_DEPTH = 12
_FENCE = re.compile(r"(`{3,})[^`]*$|(~{3,})")
_HEADING = re.compile(r"(#{1,6})\s+(?=\S)|(#{2,6})(?=\w)")
_DIVIDER = re.compile(r"(?:[-*_=⸻—─] ?){3,}$|⸻$")
_TAG = re.compile(r"</?[A-Za-z][\w-]*(?: [^<>]*)?/?>$")
_BULLET = re.compile(r"(?:[-*+•◦▪‣–]|(?P<number>\d{1,3})[.)])\s+(?:\[[ xX]\]\s+)?|[•◦▪‣]|(?=[✅❌🚫⛔✓✗])")
_QUOTE = re.compile(r"(?:> ?)+(?:\[![A-Z]+\]$)?")


@dataclass
class Block:
    kind: Literal["heading", "item", "text", "code", "table", "break"]
    start: int
    end: int
    """The line after its own last one. Its children may follow."""
    indent: int = 0
    text: str = ""
    level: int = 0
    ordered: bool = False
    children: "list[Block]" = field(default_factory=list)

    @property
    def last(self) -> int:
        return self.children[-1].last if self.children else self.end

    def prose(self) -> Iterator[str]:
        """Its words and its children's, without code and tables."""
        if self.text:
            yield self.text
        for child in self.children:
            yield from child.prose()


def visible_lines(lines: Sequence[str], skip: int) -> list[str]:
    """Blank in place of the front matter, of block comments, which assistants never see, and of generated text."""
    shown, fence, in_comment = [""] * skip, "", False
    generated = generated_spans(lines)
    for at, line in enumerate(lines[skip:], skip):
        if at < len(shown):
            continue
        if not fence and not in_comment and at in generated:
            shown += [""] * (generated[at] - at)
        elif not fence and (in_comment or line.lstrip().startswith("<!--")):
            _, closed, line = line.partition("-->")
            in_comment, line = not closed, line.lstrip()
        else:
            fence = _fence_after(line.strip(), fence)
        if at == len(shown):
            shown.append(line.rstrip())
    return shown


def read_blocks(lines: Sequence[str]) -> list[Block]:
    """The top-level blocks. Those indented under another are its children."""
    top: list[Block] = []
    parents: list[Block] = []
    for block in _flat_blocks(lines):
        while parents and (block.kind in ("heading", "break") or block.indent < parents[-1].indent + 2):
            parents.pop()
        (parents[-1].children if parents else top).append(block)
        if block.kind in ("item", "text") and len(parents) < _MAX_DEPTH:
            parents.append(block)
    return top


def _fence_after(line: str, fence: str) -> str:
    """The fence that is open after this line."""
    if fence:
        return "" if line.startswith(fence) and not line.strip(fence[0]) else fence
    bullet = _BULLET.match(line)
    opening = _FENCE.match(line, bullet.end() if bullet else 0)
    return opening[1] or opening[2] if opening else ""


def _flat_blocks(lines: Sequence[str]) -> list[Block]:
    margin = min((_indent(line) for line in lines if line), default=0)
    blocks: list[Block] = []
    fence = ""
    for at, raw in enumerate(lines):
        if not (line := raw.strip()):
            continue
        was_fenced, fence = fence, _fence_after(line, fence)
        above = blocks[-1] if blocks and blocks[-1].end == at else None
        block = _opened_by(line, at, _indent(raw) - margin, is_code=bool(fence))
        if was_fenced:
            blocks[-1].end = at + 1
        elif above and _underlines(above, line):
            above.kind, above.level, above.end = "heading", 1 if line[0] == "=" else 2, at + 1
        elif above and _goes_on(above, block, lines[at - 1]):
            above.end = at + 1
            above.text = f"{above.text} {block.text}"[: phrasing.READ_CHARACTERS].strip()
        else:
            blocks.append(block)
    return blocks


def _opened_by(line: str, at: int, indent: int, *, is_code: bool) -> Block:
    block = Block("text", at, at + 1, indent)
    if quote := _QUOTE.match(line):
        line = line[quote.end() :].strip()
    if is_code:
        block.kind = "code"
    elif not line or _DIVIDER.match(line) or _TAG.match(line):
        block.kind = "break"
    elif indent < 4 and (heading := _HEADING.match(line)):
        block.kind, block.level = "heading", len(heading[1] or heading[2])
        block.text = line[heading.end() :]
    elif line.startswith("|"):
        block.kind = "table"
    elif bullet := _BULLET.match(line):
        block.kind, block.ordered, block.text = "item", bool(bullet["number"]), line[bullet.end() :]
    else:
        block.text = line
    block.text = block.text[: phrasing.READ_CHARACTERS]
    return block


def _underlines(above: Block, line: str) -> bool:
    is_title = above.kind == "text" and above.end == above.start + 1 and not above.text.endswith((".", "!"))
    return (
        is_title
        and len(line) >= 3
        and set(line) in ({"="}, {"-"})
        and not phrasing.is_plain_order(above.text)
    )


def _goes_on(above: Block, block: Block, previous_line: str) -> bool:
    """Whether a line carries on the block above it, or starts a rule of its own."""
    if above.kind == "table" or block.kind != "text":
        return above.kind == block.kind == "table"
    if above.kind not in ("item", "text"):
        return False
    if block.indent > above.indent:
        return above.kind == "item" or not above.text.endswith(":")
    if above.end == above.start + 1 and phrasing.is_label(above.text):
        return False
    if phrasing.breaks_off(previous_line) or phrasing.leans_back(block.text):
        return True
    signs = (phrasing.is_order, phrasing.is_custom, phrasing.is_label)
    starts_anew = above.kind == "item" or any(sign(block.text) for sign in signs)
    is_wrapped = above.kind == "text" and above.end > above.start + 1 and len(previous_line) > 60
    if block.text[0].islower():
        return not (len(previous_line) < 60 and phrasing.is_plain_order(block.text))
    return not starts_anew or (is_wrapped and not phrasing.is_label(block.text))


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
