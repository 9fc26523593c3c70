"""Between a lesson and its table in the team file. This is where what is private is kept out."""

import re
from dataclasses import replace
from difflib import get_close_matches

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import canonical, one_line
from morrow_tui.domain import FROM_BANK, GLOBAL, TOPIC_SAMPLE, Example, GuardExample, Lesson
from morrow_tui.lessons.examples import identity, with_written
from morrow_tui.lessons.pack_format import _KEYS, _bare, lesson_from, pack_line
from morrow_tui.projects.team_format import Table, plainest

_MADE_UP = ("user", "pack", "writer", "assistant", "catalogue")
"""The sources, beside a model, of examples that were written as examples and never sent to an assistant."""
_DERIVED = "derived"
"""These stay out too: they would double the file, and tell a reader nothing."""
_WORDING = ("rule", "when", "unenforced")
_OWN_KEYS = ("paused", "situations")
_COMPOSED = {"teach", "python", "rules"}
"""Where a rule is written to be a rule. Anywhere else it was said in the moment."""
_HEATED = re.compile(
    r"[!?]{2}|\b(?:f+u+c+k|shit|damn|idiot|stupid|moron|wtf\b|ffs\b|I (?:\w+ )?told you)", re.I
)
_WORD = re.compile(r"[a-z0-9]+")

AS_TYPED = "its rule is your correction as you typed it"
HEATED = "its rule is your correction as you typed it, and reads as heated"
SECRET_IN_GUARD = "one of its guards seems to hold a secret"


def table_of(lesson: Lesson, *, paused: bool, with_prompts: bool = False) -> Table:
    """The correction stays out: it is what the user typed in the moment, and the rule says the same."""
    own = [example for example in lesson.examples if not example.source.startswith(FROM_BANK)]
    shared = replace(
        lesson,
        examples=tuple(example for example in own if with_prompts or not _is_personal(example)),
        guard_examples=tuple(case for case in lesson.guard_examples if _is_shared(case, with_prompts)),
    )
    table = pack_line(shared) | {
        "paused": paused,
        "situations": _situations(lesson),
        "id": "",
        "correction": "",
    }
    return plainest(table | {field: hidden(getattr(lesson, field)) for field in _WORDING})


def key_for(lesson: Lesson, name: str) -> str:
    """An id is made of the correction's first words, so those that the rule does not share are dropped."""
    said, shared = (
        set(_WORD.findall(t.lower().replace("'", ""))) for t in (lesson.correction, hidden(lesson.rule))
    )
    words = name.split("-")
    if not all(word in said or word.isdigit() for word in words):
        return name
    return "-".join(word for word in words if word in shared or word not in said) or "lesson"


def private_parts(lesson: Lesson, origins: set[str]) -> dict[str, str]:
    """The keys that must wait for the user's word, each with the reason. `origins` are those of its drafts."""
    found = {}
    rule, correction = canonical(lesson.rule), canonical(lesson.correction)
    if origins - {"rules"} and lesson.workspace != GLOBAL and (rule in correction or correction in rule):
        if _HEATED.search(lesson.rule):
            found["rule"] = HEATED
        elif origins - _COMPOSED:
            found["rule"] = AS_TYPED
    parts = [text for g in lesson.guards for text in (*g.patterns, *g.unless, *g.files, g.label, g.check)]
    if any(map(_holds_secret, parts)):
        found |= dict.fromkeys(("guards", "commands", "globs"), SECRET_IN_GUARD)
    return found


def lesson_of(key: str, table: Table, source: str) -> Lesson:
    """What the table says, checked as a pack's line is."""
    for field in table:
        if _bare(field) not in _KEYS and field not in _OWN_KEYS:
            near = get_close_matches(field[:40], [*_KEYS.values(), *_OWN_KEYS], 1)
            advice = (
                f"Did you mean `{near[0]}`?" if near else "Take it out, or upgrade Morrow if it is a new one."
            )
            raise InputError(
                f"{source}, {one_line(key, 60)}: `{one_line(field, 40)}` is no key of a lesson. {advice}"
            )
    names = table.get("situations", [])
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(f"{source}, {one_line(key, 60)}: `situations` must be a list of names.")
    if not isinstance(table.get("paused", False), bool):
        raise InputError(f"{source}, {one_line(key, 60)}: `paused` must be true or false.")
    data = {"positives": [], "negatives": [], **table, "id": key, "correction": table.get("rule", "")}
    try:
        return lesson_from(JsonRecord("", 0, data))
    except InputError as error:
        raise InputError(f"{source}, {one_line(key, 60)}: {str(error).partition(': ')[2]}") from None


def completed(arrived: Lesson, table: Table, before: Lesson | None) -> Lesson:
    """With the bank's examples that the table names, and with all that the user's own copy kept to itself."""
    names = table.get("situations", [])
    if before and (_situations(before), before.topics) == (names, arrived.topics):
        from_bank = [example for example in before.examples if example.source.startswith(FROM_BANK)]
    else:
        from_bank = _bank_examples(names)
    lesson = with_written(arrived, from_bank)
    if before is None:
        return lesson
    personal = [e for e in before.examples if _is_personal(e) and e not in from_bank]
    overruled = set(map(identity, personal))
    # A call that had to be stopped may not be under the new guards, but an exception always stands.
    own_cases = [
        case
        for case in before.guard_examples
        if not _is_shared(case, with_prompts=False) and (before.guards == lesson.guards or case.is_excused)
    ]
    rule, when, unenforced = (
        getattr(before if hidden(getattr(before, field)) == getattr(lesson, field) else lesson, field)
        for field in _WORDING
    )
    return replace(
        lesson,
        rule=rule,
        when=when,
        unenforced=unenforced,
        correction=before.correction if before.rule == rule else lesson.correction,
        overrides=before.overrides,
        examples=(*(e for e in lesson.examples if identity(e) not in overruled), *personal),
        guard_examples=(*lesson.guard_examples, *own_cases),
    )


def _bank_examples(names: list[str]) -> list[Example]:
    if not names:
        return []
    from morrow_tui.lessons.bank.matching import bank_examples
    from morrow_tui.lessons.bank.situations import situations

    known = {situation.id for situation in situations()}
    return bank_examples([name for name in names if name in known])


def _situations(lesson: Lesson) -> list[str]:
    sources = {example.source for example in lesson.examples} - {TOPIC_SAMPLE}
    return sorted(source.removeprefix(FROM_BANK) for source in sources if source.startswith(FROM_BANK))


def _is_personal(example: Example | GuardExample) -> bool:
    """Any source that is not known to be harmless counts as a real prompt."""
    if isinstance(example, Example) and (example.pinned or example.context):
        return True
    is_model = example.source.startswith(("ollama:", "openai:", "cli:"))
    return not (is_model or example.source in _MADE_UP or example.source.startswith(FROM_BANK))


def _is_shared(case: GuardExample, with_prompts: bool) -> bool:
    # An exception is one person's leave for one call, which a teammate's guard would go on stopping.
    if case.is_excused or case.source == _DERIVED:
        return False
    texts = (case.text, case.path, case.removed, *case.before)
    if case.source != "catalogue" and any(map(_holds_secret, texts)):
        return False  # With the secret hidden it might fall on the other side of its guard.
    return with_prompts or not _is_personal(case)


def _holds_secret(text: str) -> bool:
    """A wildcard where a password would stand is none."""
    without = hidden(text)
    return any(word not in without for word in re.findall(r"[^\W_]{6,}", text))
