"""Changes to a lesson's examples. Each returns a new lesson."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import canonical, storable
from morrow_tui.domain import PAST_PROMPT, Example, Lesson, stops_calls
from morrow_tui.store.transactions import dumped

MAX_RULE_CHARACTERS = 20_000
MAX_EXAMPLE_CHARACTERS = 1_000_000


def wording_of(lesson: Lesson) -> list[str]:
    return [text for text in dict.fromkeys((lesson.rule, lesson.correction, lesson.when)) if text]


def head_digest(lesson: Lesson) -> str:
    """Equal for two lessons that would get the same head and the same report on it."""
    wording = (lesson.rule, lesson.correction, lesson.when)
    parts = (wording, lesson.topics, lesson.examples, lesson.has_head, stops_calls(lesson.guards))
    return hashlib.sha256(dumped(parts).encode(errors="replace")).hexdigest()


def identity(example: Example) -> tuple[str, str]:
    """A prompt's final stop may be a question mark."""
    return canonical(example.text).removesuffix("?"), canonical(example.context).removesuffix("?")


def checked(example: Example) -> Example:
    text = storable(example.text).strip()
    if not re.search(r"[^\W_]", text):
        raise InputError("An example needs at least one word.")
    if len(text) > MAX_EXAMPLE_CHARACTERS:
        raise InputError(f"An example may have at most {MAX_EXAMPLE_CHARACTERS:,} characters.")
    return replace(example, text=text, context=storable(example.context).strip())


def with_example(lesson: Lesson, example: Example) -> Lesson:
    return with_examples(lesson, [example])


def with_examples(lesson: Lesson, examples: Iterable[Example]) -> Lesson:
    """Add the user's own examples. Each takes the place of the same prompt on either side."""
    added = {identity(example): example for example in map(checked, examples)}
    others = [other for other in lesson.examples if identity(other) not in added]
    return replace(lesson, examples=(*others, *added.values()))


def with_written(lesson: Lesson, written: Iterable[Example]) -> Lesson:
    """Add a writer's examples, or the bank's. A repeat is dropped.

    None is set aside, since the held-out check leaves each out in turn.
    """
    known, added = {identity(example) for example in lesson.examples}, dict[tuple[str, str], Example]()
    for example in map(checked, written):
        if identity(example) not in known:
            added.setdefault(identity(example), example)
    return replace(lesson, examples=(*lesson.examples, *added.values()))


def with_held_out_released(lesson: Lesson) -> Lesson:
    """Train on the held-out examples, so that a further attempt is judged on fresh ones."""
    return replace(lesson, examples=tuple(replace(example, held_out=False) for example in lesson.examples))


def with_replaced(lesson: Lesson, old: Example, new: Example | None) -> Lesson:
    """Edit, flip, pin or unpin an example in its place, or drop it."""
    new = new and checked(new)
    examples = []
    for example in lesson.examples:
        if example == old:
            examples += [new] if new and new not in examples else []
        elif new is None or identity(example) != identity(new):
            examples.append(example)
    return replace(lesson, examples=tuple(examples))


def with_feedback_of(live: Lesson, incoming: Lesson) -> Lesson:
    """A pack's new content does not undo the user's own pinned feedback, unless it pins the same prompt."""
    pinned = {identity(example) for example in incoming.examples if example.pinned}
    for example in () if incoming.always else live.examples:
        if example.source in ("feedback", PAST_PROMPT) and example.pinned and identity(example) not in pinned:
            incoming = with_example(incoming, example)
    return incoming


def merged(base: Lesson, mine: Lesson, theirs: Lesson) -> Lesson:
    """Replay the edits that led from `base` to `mine` on a lesson that has moved on meanwhile."""
    names = ("correction", "rule", "when", "always", "unenforced", "topics")
    edited = {name: getattr(mine, name) for name in names if getattr(mine, name) != getattr(base, name)}
    for name in ("guards", "guard_examples", "overrides"):
        was, now, others = (getattr(lesson, name) for lesson in (base, mine, theirs))
        staying = [each for each in now if each in others or each not in was]
        edited[name] = tuple(dict.fromkeys((*staying, *(each for each in others if each not in was))))
    added = [example for example in mine.examples if example not in base.examples]
    gone = {identity(example) for example in (*added, *(set(base.examples) - set(mine.examples)))}
    kept = [example for example in theirs.examples if identity(example) not in gone]
    return replace(theirs, examples=(*kept, *added), **edited)
