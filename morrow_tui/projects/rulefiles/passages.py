"""A rule file as passages that each say one thing, with the headings that they stand under."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line, words_only
from morrow_tui.common.user_files import Document
from morrow_tui.language import phrasing
from morrow_tui.lessons.examples import MAX_RULE_CHARACTERS
from morrow_tui.projects.rulefiles.markdown import Block, read_blocks, read_front_matter, visible_lines
from morrow_tui.store.passages import mark_of

MAX_PASSAGES = 10_000
_LABEL_LEVEL = 7
_MARKER = re.compile(r"(?:#+ *|> ?)?(?:(?:[-*+•◦▪‣–]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?)?")
_ANNOUNCES_RULES = re.compile(r"\b(?:rules|guidelines|principles|conventions|standards|practices|in mind)\b")
_STEPS = re.compile(
    r"\b(?:steps?|process|procedure|workflow|checklist|order|how to|[a-z]{3,}ing an?|releas\w+)\b"
)
_STUB = re.compile(
    r"(?:you )?(?:always|never|do|do not|don't|avoid|prefer|must(?: not)?|should(?: not)?|please)\W*$"
)
_NEGATES = re.compile(
    r"\b(?:never|not|don'?ts?|avoid|forbidden|banned|anti-?patterns?|mistakes|prohibited)\b"
)
_FILLER = frozenset(
    """a additional agent agents ai always and applies assistant basic best claude codex conventions copilot core
    critical cursor do file follow following for gemini general global golden ground guidance guide guidelines hard
    important in instructions it keep key lessons local md mind misc miscellaneous more my non-negotiables note notes
    of other personal please practices preferences principles project reminders rule rules standards stuff the these
    things this tips to when""".split()
)
_STATED_WHEN = re.compile(r"\s*\(Applies when: (.*)\)\Z", re.DOTALL)
_FOR_A_WHOLE_PROJECT = re.compile(r"[A-Z]+(?:\.|$)|\.cursorrules|copilot-instructions")


@dataclass(frozen=True)
class Caption:
    """A heading, or a lead-in to a list, which has level 0."""

    text: str
    start: int
    end: int
    level: int


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    captions: tuple[Caption, ...]
    prose: tuple[str, ...]
    """Its sentences and list items, without code and tables."""
    listed: bool = False
    body: str = ""
    heading: str = ""
    """The headings above it that say something."""
    lead: str = ""
    """What it goes on from, such as "Never"."""
    stated_when: str = ""
    """As Morrow's own export words it."""

    @property
    def line(self) -> int:
        return self.start + 1

    @property
    def above(self) -> str:
        return ": ".join(filter(None, [self.heading, self.lead]))

    @property
    def text(self) -> str:
        return f"{self.lead}: {self.body}" if self.lead else self.body

    @property
    def rule(self) -> str:
        return f"{self.above}: {self.body}" if self.above else self.body

    @property
    def fits(self) -> bool:
        """Whether it can be a lesson at all."""
        return len(self.rule) + 3 <= MAX_RULE_CHARACTERS and any(map(str.isalnum, self.body))

    @cached_property
    def mark(self) -> str:
        return mark_of(self.body)

    def stands_under(self, above: str) -> bool:
        """Whether it means what it meant under those headings. One more heading changes nothing, unless it negates."""
        now = " ".join([self.above, *(caption.text for caption in self.captions)])
        kept = {*words_only(above).split()} <= {*words_only(now).split()}
        return kept and (negates(above) or not negates(self.lead))


def read_passages(document: Document) -> list[Passage]:
    lines = document.bare_lines
    shown = visible_lines(lines, read_front_matter(lines).length)
    sections = [*_sections(read_blocks(shown))]
    found: list[Passage] = []
    headings: list[Caption] = []
    for heading, blocks in sections:
        if heading:
            headings = [outer for outer in headings if outer.level < heading.level]
        if heading and blocks and _is_one_rule(heading, blocks):
            prose = tuple(text for block in (heading, *blocks) for text in block.prose())
            found.append(Passage(heading.start, blocks[-1].last, tuple(headings), prose))
        elif heading and not blocks and phrasing.is_plain_order(heading.text):
            found.append(Passage(heading.start, heading.end, tuple(headings), (heading.text,)))
        else:
            if heading:
                headings.append(_caption(heading))
            found += _passages(blocks, tuple(headings))
    if len(found) > MAX_PASSAGES:
        raise InputError(f"{document.path} holds more than {MAX_PASSAGES:,} passages. Split it.")
    # The one title of a CLAUDE.md names the project, where that of a python.md names the subject.
    titles = sum(heading.level == 1 for heading, _ in sections if heading)
    titled = titles > 1 or not _FOR_A_WHOLE_PROJECT.match(document.path.name)
    return [_worded(passage, _body(shown[passage.start : passage.end]), titled) for passage in found]


def negates(caption: str) -> bool:
    return bool(_NEGATES.search(phrasing.plain(caption)))


def heading_lines(lines: Sequence[str]) -> list[int]:
    blocks = read_blocks(visible_lines(lines, read_front_matter(lines).length))
    return [heading.start for heading, _ in _sections(blocks) if heading]


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[Block | None, list[Block]]]:
    heading, body = None, list[Block]()
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if body and block.kind in ("heading", "text") and phrasing.is_example_label(block.text):
            body.append(replace(block, kind="text"))
        elif block.kind == "heading" or _is_title(block, following):
            yield heading, body
            # Capitals open a section of their own, where bold opens a part of the current one.
            level = block.level or (2 if block.text.isupper() and block.text[0] != "*" else _LABEL_LEVEL)
            heading = replace(block, level=level, children=[])
            body = list(block.children)
        else:
            body.append(block)
    yield heading, body


def _is_title(block: Block, following: Block | None) -> bool:
    """A heading without the hashes: in bold, in capitals, or a few words above a list."""
    below = block.children[0] if block.children else following
    if block.kind != "text" or block.text.rstrip("*_").endswith((":", ".", "!")) or not below:
        return False
    is_sentence = len(block.text.split()) > 4 and phrasing.is_order(block.text)
    if is_sentence or phrasing.is_plain_order(block.text) or block.text[0] == "@":
        return False
    above_list = below.kind == "item" and len(block.text.split()) <= 4
    return above_list or phrasing.is_label(block.text)


def _is_one_rule(heading: Block, blocks: Sequence[Block]) -> bool:
    """The heading is the rule and the rest explains it, or the section is a procedure."""
    if heading.level > 1 and phrasing.is_plain_order(re.sub(r"^\W*(?:Rule )?\d+\W+", "", heading.text)):
        return sum(block.kind == "item" for block in blocks) < 2
    items = [block for block in blocks if block.kind in ("item", "text")]
    return bool(items) and all(item.ordered for item in items) and _are_steps(heading, items)


def _are_steps(lead: Block, items: Sequence[Block]) -> bool:
    words = phrasing.plain(lead.text)
    is_sequence = len(items) > 1 and items[0].ordered and not _ANNOUNCES_RULES.search(words)
    return is_sequence and (lead.kind != "heading" or bool(_STEPS.search(words)))


def _passages(blocks: Sequence[Block], context: tuple[Caption, ...]) -> list[Passage]:
    found: list[Passage] = []
    is_open = False
    for block in _with_lists_adopted(blocks):
        if block.kind == "break":
            is_open = False
        elif is_open and _belongs_to(found[-1], block):
            found[-1] = replace(found[-1], end=block.last, prose=(*found[-1].prose, *block.prose())[:50])
        elif _leads_separate_rules(block):
            found += _passages(block.children, (*context, _caption(block)))
            is_open = True
        else:
            found.append(Passage(block.start, block.last, context, (*block.prose(),), block.kind == "item"))
            is_open = True
    return found


def _with_lists_adopted(blocks: Sequence[Block]) -> Iterator[Block]:
    """A line that ends in a colon owns the list below it, indented or not."""
    at = 0
    while at < len(blocks):
        block, at = blocks[at], at + 1
        if block.kind == "text" and not block.children and block.text.rstrip("*_").endswith(":"):
            rest = (blocks[later] for later in range(at, len(blocks)))
            block = replace(block, children=list(takewhile(lambda other: other.kind == "item", rest)))
            at += len(block.children)
        yield block


def _belongs_to(passage: Passage, block: Block) -> bool:
    announced = bool(passage.prose) and passage.prose[-1].endswith(":") and block.start <= passage.end + 1
    if block.kind in ("code", "table"):
        return block.kind == "code" or announced or not passage.listed
    is_sample = announced and not phrasing.is_order(block.text) and not phrasing.is_label(block.text)
    return block.kind == "text" and (is_sample or _illustrates(block.text))


def _illustrates(text: str) -> bool:
    caption, colon, _ = text.partition(":")
    return phrasing.leans_back(text) or bool(colon and phrasing.is_example_label(caption))


def _leads_separate_rules(block: Block) -> bool:
    items = [child for child in block.children if child.kind == "item"]
    lead = phrasing.plain(block.text)
    if not items or _are_steps(block, items) or phrasing.is_example_label(block.text):
        return False
    names_a_case = phrasing.opens_with_condition(lead) and "," not in lead and not phrasing.is_order(lead)
    if _STUB.match(lead) or (names_a_case and lead.endswith(":")):
        return True
    is_lead_in = lead.endswith(":") or (len(lead.split()) <= 5 and not lead.endswith("."))
    is_rule_itself = phrasing.is_plain_order(lead) or (len(lead.split()) > 3 and phrasing.is_order(lead))
    if not is_lead_in or (is_rule_itself and not _ANNOUNCES_RULES.search(lead)):
        return False
    return sum(phrasing.is_order(item.text) or phrasing.is_custom(item.text) for item in items) * 2 >= len(
        items
    )


def _caption(block: Block) -> Caption:
    text = re.sub(r"^[^\w`.@]+|^\d+(?:\.\d+)*[.)]?\s+", "", block.text.replace("**", "").strip())
    return Caption(re.sub(r"^\d+[.)]\s+", "", text).rstrip("#:_ "), block.start, block.end, block.level)


def _body(lines: Sequence[str]) -> str:
    first, *rest = textwrap.dedent("\n".join(lines)).split("\n")
    marker = _MARKER.match(first := first.strip())
    text = "\n".join([first[marker.end() if marker else 0 :], textwrap.dedent("\n".join(rest))])
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _worded(passage: Passage, body: str, titled: bool) -> Passage:
    stated = _STATED_WHEN.search(body[-2000:])
    leads, headings = list[str](), list[str]()
    for caption in passage.captions:
        words = {*re.findall(r"[\w'-]+", _NEGATES.sub("", caption.text.lower()))} - _FILLER
        if negates(caption.text) and not phrasing.is_negative(body):
            leads.append(caption.text)
        elif words and (titled or caption.level != 1):
            (headings if caption.level else leads).append(caption.text)
    return replace(
        passage,
        body=body.removesuffix(stated[0]) if stated else body,
        heading=one_line(" › ".join(headings), 200),
        lead=": ".join(leads),
        stated_when=stated[1] if stated else "",
    )
