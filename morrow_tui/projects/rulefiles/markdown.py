"""A rule file's front matter and blocks, as its author meant them.

A CommonMark parser would run rules that stand one to a line into one paragraph, read an indented file as
code, and miss `•` bullets.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from morrow_tui.language import phrasing

_KEY = re.compile(r"([A-Za-z][\w-]*)[ \t]*:(.*)")
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_MAX_LINES = 500
_EVERY_FILE = ("*", "**", "**/*", "*.*", "**/*.*", "**/**")

_MAX_DEPTH = 12
_FENCE = re.compile(r"(`{3,})[^`]*$|(~{3,})")
_HEADING = re.compile(r"(#{1,6})\s+(?=\S)|(#{2,6})(?=\w)")
_DIVIDER = re.compile(r"(?:[-*_=⸻—─] ?){3,}$|⸻$")
_TAG = re.compile(r"</?[A-Za-z][\w-]*(?: [^<>]*)?/?>$")
_BULLET = re.compile(r"(?:[-*+•◦▪‣–]|(?P<number>\d{1,3})[.)])\s+(?:\[[ xX]\]\s+)?|[•◦▪‣]|(?=[✅❌🚫⛔✓✗])")
_QUOTE = re.compile(r"(?:> ?)+(?:\[![A-Z]+\]$)?")

_COMMENT = re.compile(r"\s*<!--(.{1,400}?)-->\s*")
_PAIRED_TAG = re.compile(r"\s*<(/?)([A-Za-z][\w.:-]{0,80})(?:\s[^<>]{0,400})?>\s*")
_OPENS, _CLOSES = {"begin", "start"}, {"end", "stop"}
_NOT_A_NAME = {"of", "the", "section", "block"}
_SAYS_GENERATED = re.compile(
    r"auto-?\s?generated|automatically (?:generated|managed|updated|maintained)|(?:generated|managed) by"
    r"|will be overwritten|do not edit (?:this (?:section|block)|content|below|between)",
    re.IGNORECASE,
)
_TOOL_TAG = re.compile(r"claude-mem|generated|managed|[-_](?:mem|memory)[-_]|^laravel-boost", re.IGNORECASE)
_BY_HAND = {"manual", "custom", "user", "prettier", "markdownlint"}
_OPENING_LINES = 4


@dataclass(frozen=True)
class FrontMatter:
    length: int = 0
    """In lines, with its dashes."""
    globs: tuple[str, ...] = ()
    description: str = ""
    always: bool | None = None
    manual: bool = False
    """The tool sends the file only when the user names it."""


def read_front_matter(lines: Sequence[str], name: str = "") -> FrontMatter:
    """It is often not YAML, as in `globs: *.py`. `name` is the file's."""
    filled = [at for at, line in enumerate(lines[:_MAX_LINES]) if line.strip()]
    if len(filled) < 2 or lines[filled[0]].strip() != "---":
        return FrontMatter()
    end = next((at for at in filled[1:] if lines[at].strip() in ("---", "...")), None)
    values = _values(lines[filled[0] + 1 : end]) if end else {}
    if not end or (not values and end != filled[1]):
        return FrontMatter()  # A divider, with ordinary text below it.
    globs = [glob for key in ("globs", "paths", "applyto") for glob in _globs(values.get(key, ""))]
    flag = _unquoted(values.get("alwaysapply", "").partition("#")[0]).lower()
    always = {"true": True, "yes": True, "false": False, "no": False}.get(flag)
    description = _unquoted(" ".join(values.get("description", "").strip().lstrip("|>+-").split()))
    description = "" if description in ("null", "~") else description
    # Claude Code loads a file with no `paths` every time. Cursor and Copilot load one with no trigger on request.
    waits = name.endswith((".mdc", ".instructions.md")) or {"alwaysapply", "globs", "applyto"} & {*values}
    has_no_trigger = bool(waits) and not (always or globs or description)
    return FrontMatter(
        end + 1,
        () if any(glob in _EVERY_FILE for glob in globs) else tuple(dict.fromkeys(globs)),
        description,
        always,
        has_no_trigger or "manual" in (_unquoted(values.get(key, "")) for key in ("trigger", "inclusion")),
    )


def _values(lines: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    key = ""
    for line in lines:
        if found := _KEY.match(line):
            key = found[1].lower()
            values[key] = found[2]
        elif key:
            values[key] += f"\n{line}"
        elif line.strip() and not line.startswith("#"):
            return {}
    return values


def _globs(value: str) -> list[str]:
    rows = (f" {row}".partition(" #")[0].strip().removeprefix("- ") for row in value.split("\n"))
    listed = "\n".join(rows).strip()
    if listed.startswith("[") and listed.endswith("]"):
        listed = listed[1:-1]
    globs = (glob.strip().strip("\"'").strip() for glob in _GLOB.findall(listed))
    return [glob for glob in globs if glob not in ("", "-", "null", "~")]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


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
    generated = _generated_spans(lines)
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


def _generated_spans(lines: Sequence[str]) -> dict[int, int]:
    """Where each part that a program writes ends, by its first line. The program would only write it again.

    People seldom write a pair of marker comments, but they do write pairs of tags, so a tag needs a further sign.
    """
    spans, opened = {}, dict[str, int]()
    for at, line in enumerate(lines):
        name, closes = _marker(line)
        if closes and name in opened:
            start = opened.pop(name)
            if not name.startswith("<") or _TOOL_TAG.search(name) or _announced(lines, start, at):
                spans[start] = at + 1
        elif name and not closes:
            opened[name] = at
    return spans


def _marker(line: str) -> tuple[str, bool]:
    """The name that pairs it with another, and whether it closes."""
    if tag := _PAIRED_TAG.fullmatch(line):
        return f"<{tag[2].lower()}", bool(tag[1])
    comment = _COMMENT.fullmatch(line)
    words = re.findall(r"[a-z0-9]+", comment[1].lower())[:8] if comment else []
    closes = comment is not None and (comment[1].strip().startswith("/") or not _CLOSES.isdisjoint(words))
    is_marker = not _OPENS.isdisjoint(words[:5])
    names = [word for word in words if word not in _OPENS | _CLOSES | _NOT_A_NAME]
    if not comment or not names or _BY_HAND.intersection(names[:2]):
        return "", False
    return names[0], closes and not is_marker


def _announced(lines: Sequence[str], start: int, end: int) -> bool:
    """Only a comment counts, since a rule may well speak of generated files."""
    opening = lines[start : min(start + _OPENING_LINES, end)]
    return any("<!--" in line and _SAYS_GENERATED.search(line) for line in opening)
