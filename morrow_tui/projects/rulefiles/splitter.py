"""Sorting a rule file's passages into conditional rules, always-on rules, and what is no rule."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import one_line
from morrow_tui.common.user_files import Document
from morrow_tui.language import phrasing
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.language.triggers import has_no_trigger, trigger_of
from morrow_tui.lessons.examples import MAX_RULE_CHARACTERS
from morrow_tui.projects.rulefiles import subjects
from morrow_tui.projects.rulefiles.front_matter import FrontMatter, read_front_matter
from morrow_tui.projects.rulefiles.passages import Caption, Passage, read_passages

Kind = Literal["conditional", "always", "other"]
Sign = Literal["rule", "no rule", "entry"] | None
"""What a passage's wording shows. An entry names a command or a file, and is a rule only among rules."""
MAX_PASSAGES = 10_000

_FILLER = frozenset(
    """a additional agent agents ai and assistant basic best claude codex conventions copilot core critical cursor
    file follow following for gemini general global golden ground guidance guide guidelines hard important
    instructions it keep key lessons local md mind misc miscellaneous more my non-negotiables note notes of other
    personal please practices preferences principles project reminders rule rules standards stuff the these things
    this tips to when applies in""".split()
)
_CONDUCT = re.compile(
    r"\b(?:communicat\w+|tone|behaviou?r|conduct|interaction|personality|respon(?:ses?|ding)|talk\w*|philosophy"
    r"|working (?:with|together|style)|how (?:to|we|i) work|about me|collaborat\w+|etiquette|attitude|mindset)\b"
)
_REFERENCE = re.compile(
    r"\b(?:overview|about(?! me)|architecture|structure|director(?:y|ies)|stack|technolog\w+|commands|set ?up"
    r"|install\w*|getting started|quick ?start|prerequisites|glossary|roadmap|to-?dos?|known issues|what (?:this|it) is"
    r"|key files|environment variables|introduction|troubleshooting)\b"
    # "Background jobs" and "Status codes" are subjects.
    r"|\b(?:background|context|status|history|layout|map|scripts|links|resources|references?|contacts?|features"
    r"|contents|licen[sc]e|purpose|team|people)$"
)
_PRESCRIBES = re.compile(
    r"\b(?:naming|style|conventions?|rules?|standards?|guidelines|principles|practices|polic(?:y|ies)|constraints"
    r"|invariants|guardrails|expectations)\b"
)
_POLARITY = re.compile(
    r"\b(?:never|not|don'?ts?|avoid|forbidden|banned|anti-?patterns?|mistakes|prohibited)\b"
)
_ASIDE = re.compile(r"@\S+$|(?:todo|fixme|last updated|see|refer to|this (?:file|document|guide))\b")
_LISTING = re.compile(
    r"`code`(?: ?[-–—:#→(]|$)|(?:\S+ ){0,3}\S+: (?:`code`|https?:\S+)\W*(?:\(.*)?$|\[[^\]]*\]\("
)
_ROLE = re.compile(r"you are (?:an?|my|our) |act as ")
_STATED_WHEN = re.compile(r"\s*\(Applies when: (.*)\)\Z", re.DOTALL)


@dataclass(frozen=True)
class Item:
    passage: Passage
    kind: Kind
    text: str
    """The passage, after its lead-in."""
    heading: str = ""
    when: str = ""
    globs: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    subject: str = ""
    """What its section or its file is about, where that is some tasks only."""
    is_limited: bool = False
    """Its own tool sends it only for the files in `globs`."""

    @property
    def line(self) -> int:
        return self.passage.start + 1

    @property
    def rule(self) -> str:
        return f"{self.heading}: {self.text}" if self.heading else self.text

    @property
    def correction(self) -> str:
        """Its own words come first, since they make the id. Its subject helps to find examples."""
        return f"{self.text} ({self.subject})" if self.subject else self.text

    @property
    def fits(self) -> bool:
        """Whether it can be a lesson at all."""
        return max(len(self.correction), len(self.rule)) <= MAX_RULE_CHARACTERS and bool(
            re.search(r"\w", self.passage.body)
        )


def split(document: Document, subfolder: str = "", project: str = "") -> list[Item]:
    """`subfolder` is the part of the `project` folder that the file is limited to."""
    front, passages = read_front_matter(document.bare_lines), read_passages(document.bare_lines)
    if len(passages) > MAX_PASSAGES:
        raise InputError(f"{document.path} holds more than {MAX_PASSAGES:,} passages. Split it.")
    foreign = looks_foreign(" ".join(passage.prose[0] for passage in passages[:30] if passage.prose))
    verdicts = [_reads_as_rule(passage) for passage in passages]
    votes: Counter[tuple[tuple[Caption, ...], Sign]] = Counter()
    for passage, verdict in zip(passages, verdicts, strict=True):
        votes[passage.context, verdict] += passage.listed
    is_manual = is_manual_only(document)
    root = project if project and os.path.isdir(project) else ""
    items = []
    for passage, verdict in zip(passages, verdicts, strict=True):
        rules, entries = votes[passage.context, "rule"], votes[passage.context, "entry"]
        # An item with no sign of its own is taken for what most of its list is.
        is_among_rules = passage.listed and (rules > votes[passage.context, "no rule"] + entries or foreign)
        is_rule = verdict == "rule" or (
            verdict != "no rule" and is_among_rules and (rules or verdict is None)
        )
        item = _item(passage, bool(is_rule), front, subfolder, root, foreign=foreign)
        items.append(replace(item, kind="other") if is_manual else item)
    return items


def is_manual_only(document: Document) -> bool:
    """Such a file waits until the user names it, so its rules must not begin to act by themselves."""
    front = read_front_matter(document.bare_lines)
    is_bare = bool(front.length) and not any(map(_names_a_trigger, document.bare_lines[: front.length]))
    return front.manual or (is_bare and document.path.name.endswith((".mdc", ".instructions.md")))


def _names_a_trigger(line: str) -> bool:
    return bool(
        re.match(
            r"(?i)(?:globs|paths|applyto|alwaysapply)\b|description *: *[^\s\"']|description *: *.\w", line
        )
    )


def _reads_as_rule(passage: Passage) -> Sign:
    verdict = _wording_says(passage)
    if verdict is None and passage.prose and _LISTING.match(phrasing.plain(passage.prose[0])):
        return "entry"
    return None if verdict is None else "rule" if verdict else "no rule"


def _wording_says(passage: Passage) -> bool | None:
    if not passage.prose:
        return False
    first = phrasing.plain(passage.prose[0])
    titles = [phrasing.plain(context.text) for context in passage.context if context.level != 1]
    nearest = titles[-1] if titles else ""
    if _ASIDE.match(first) and not any(map(phrasing.is_plain_order, phrasing.sentences(first))):
        return False
    if _POLARITY.search(nearest) or nearest in ("always", "do", "when it applies") or _ROLE.match(first):
        return True
    is_reference = any(_REFERENCE.search(title) for title in titles)
    if is_reference and not re.search(r"\b(?:rules|conventions|guidelines|standards|principles)\b", nearest):
        # Among rules, a softer order is one too.
        return any(map(phrasing.is_firm, passage.prose)) or (None if _is_soft_order(passage) else False)
    if any(map(phrasing.is_order, passage.prose)) or (
        passage.listed and phrasing.opens_with_condition(nearest)
    ):
        return True
    if passage.listed and _PRESCRIBES.search(nearest):
        return True
    if _LISTING.match(first):
        return None
    is_guidance = any(_PRESCRIBES.search(title) for title in titles) and not passage.prose[-1].endswith(":")
    return True if is_guidance or any(map(phrasing.is_custom, passage.prose)) else None


def _is_soft_order(passage: Passage) -> bool:
    return passage.listed and any(map(phrasing.is_order, passage.prose))


def _item(
    passage: Passage, is_rule: bool, front: FrontMatter, subfolder: str, root: str, *, foreign: bool
) -> Item:
    stated = _STATED_WHEN.search(passage.body[-2000:])
    body = passage.body.removesuffix(stated[0]) if stated else passage.body
    told = [context for context in passage.context if _says_something(context)]
    # Without "Never" above it, an item would say the opposite.
    negating = [c for c in told if _POLARITY.search(phrasing.plain(c.text))]
    if phrasing.is_negative(body):
        told = [c for c in told if c not in negating or subjects.has_subject(c.text)]
    leads = [c.text for c in told if c.level == 0 or c in negating]
    heading = one_line(" › ".join(c.text for c in told if c.text not in leads), 200)
    text = ": ".join([*leads, body])
    opening = ": ".join([*leads, *passage.prose[:1]])[: phrasing.READ_CHARACTERS].replace("**", "")
    conditions = (c.text for c in reversed(told) if phrasing.opens_with_condition(c.text))
    trigger = stated[1] if stated else trigger_of(opening) or trigger_of(f"{next(conditions, '')}: do")
    globs = tuple(_inside(subfolder, glob) for glob in front.globs) or (
        (f"{subfolder}/**",) if subfolder else ()
    )
    kind: Kind = "conditional"
    if not is_rule:
        kind = "other"
    elif front.always and not subfolder:
        kind = "always"
    elif not (globs or stated or front.always is False):
        kind = "always" if foreign or _is_unconditional(passage, opening, heading, trigger) else kind
    files = f"working on {', '.join(globs)}" if globs else ""
    when = one_line(", ".join(filter(None, [trigger, files])) or front.description, 300)
    topics = dict.fromkeys([*subjects.languages_of(globs)[:1], heading])
    subject = ", ".join(filter(subjects.has_subject, topics)) or one_line(front.description, 100)
    is_limited, globs = bool(globs), globs or subjects.globs_for(heading, opening, root)
    item = Item(
        passage, kind, text, heading, when, globs, subjects.commands_for(opening), subject, is_limited
    )
    return item if item.fits else Item(passage, "other", text)


def _is_unconditional(passage: Passage, opening: str, heading: str, trigger: str) -> bool:
    section = phrasing.plain(passage.context[-1].text) if passage.context else ""
    if section == "when it applies":
        return False
    is_exported = [context.text for context in passage.context] == ["Lessons", "Always"]
    if is_exported or has_no_trigger(opening) or _ROLE.match(phrasing.plain(opening)):
        return True
    if subjects.has_subject(trigger) or (trigger and not subjects.is_about_manner(opening)):
        return False
    if _CONDUCT.search(heading.lower()):
        return True
    if heading and subjects.has_subject(heading.lower().replace("style", "")):
        return False
    return not subjects.has_subject(opening) and (not heading or subjects.is_about_manner(opening))


def _says_something(context: Caption) -> bool:
    words = set(re.findall(r"[\w'-]+", context.text.lower()))
    if context.level == 1:
        # A title mostly names the project or the file.
        return bool(_POLARITY.search(context.text.lower())) or (
            len(words) <= 4 and subjects.has_subject(" ".join(words - _FILLER))
        )
    return not words <= _FILLER | {"always", "do"}


def _inside(subfolder: str, glob: str) -> str:
    if not subfolder:
        return glob
    return f"{subfolder}/{glob.removeprefix('./')}" if "/" in glob else f"{subfolder}/**/{glob}"
