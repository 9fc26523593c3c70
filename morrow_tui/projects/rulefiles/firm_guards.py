"""Which guards an imported rule may enforce. A batch is approved at a glance, so a doubtful one only holds."""

import re
from collections.abc import Iterator
from dataclasses import replace

from morrow_tui.domain import Guard, Lesson
from morrow_tui.guards.deriving import checks_every_reply, derive
from morrow_tui.guards.gate import GuardTrial
from morrow_tui.guards.programs import is_known
from morrow_tui.projects.rulefiles.splitter import Item

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z*`])")
_FIRM = re.compile(r"\b(?:never|do not|don['’]t|must not|forbidden|banned|prohibited|only)\b", re.IGNORECASE)
_CODE = re.compile(r"`([^`]+)`")
_SHORT = 120


def with_firm_guards_only(lesson: Lesson, item: Item) -> Lesson:
    """A guard keeps its force if one sentence forbids, in so many words, a thing that it names exactly."""
    firm = {(guard.kind, pattern) for guard in _firm_guards(item) for pattern in guard.patterns}
    # A reply check has no occasion, so it suits only a rule that is about every reply.
    about_replies = item.kind == "always" and len(item.text) <= _SHORT and checks_every_reply(lesson)
    guards = []
    for guard in lesson.guards:
        if guard.kind == "reply":
            guards += [guard] if about_replies else []
        elif guard.effect in ("ask", "deny") and not any((guard.kind, p) in firm for p in guard.patterns):
            guards.append(replace(guard, effect="hold"))
        else:
            guards.append(guard)
    lesson = replace(lesson, guards=tuple(guards))
    if not lesson.guard_examples:
        return lesson
    return replace(lesson, guard_examples=tuple(filter(GuardTrial(lesson).is_right, lesson.guard_examples)))


def _firm_guards(item: Item) -> Iterator[Guard]:
    prose = item.passage.prose
    # In a list under "Never", the word stands in the lead-in.
    parts = [item.text] if len(prose) == 1 and len(item.text) <= _SHORT else prose
    for sentence in (sentence for part in parts for sentence in _SENTENCE_END.split(part)):
        if _FIRM.search(sentence):
            yield from (found.guard for found in derive(sentence) if _is_named(found.guard, sentence))


def _is_named(guard: Guard, sentence: str) -> bool:
    code = " ".join(_CODE.findall(sentence))
    if guard.kind != "command":
        return bool(code) or (guard.kind != "text" and any(pattern in sentence for pattern in guard.patterns))
    program = guard.patterns[0].split()[0]
    return program in code.split() or is_known(program)
