"""Between a lesson and its table in the team file. This is where the user's own prompts are kept out."""

from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord
from morrow_tui.common.text import one_line
from morrow_tui.domain import FROM_BANK, TOPIC_SAMPLE, Example, GuardExample, Lesson
from morrow_tui.guards.samples import DERIVED
from morrow_tui.lessons.examples import identity, with_written
from morrow_tui.lessons.pack_format import lesson_from, pack_line
from morrow_tui.projects.team_format import Table

_MADE_UP = ("user", "pack")
"""The sources, beside a model, of examples that were written as examples and never sent to an assistant.
Examples that were derived from a guard stay out too: they would double the file, and tell a reader nothing."""


def table_of(lesson: Lesson, *, paused: bool, with_prompts: bool = False) -> Table:
    """The correction stays out: it is what the user typed in the moment, and the rule says the same."""
    own = [example for example in lesson.examples if not example.source.startswith(FROM_BANK)]
    shared = replace(
        lesson,
        examples=tuple(example for example in own if with_prompts or not _is_personal(example)),
        guard_examples=tuple(
            e for e in lesson.guard_examples if not _is_personal(e) or (with_prompts and e.source != DERIVED)
        ),
    )
    table = pack_line(shared) | {"paused": paused, "situations": _situations(lesson)}
    return {key: value for key, value in table.items() if value and key not in ("id", "correction")}


def lesson_of(key: str, table: Table, source: str) -> Lesson:
    """What the table says, checked as a pack's line is."""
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
    from morrow_tui.lessons.bank.matching import bank_examples
    from morrow_tui.lessons.bank.situations import situations

    names = table.get("situations", [])
    if before and (_situations(before), before.topics) == (names, arrived.topics):
        from_bank = [example for example in before.examples if example.source.startswith(FROM_BANK)]
    else:
        known = {situation.id for situation in situations()}
        from_bank = bank_examples([name for name in names if name in known])
    lesson = with_written(arrived, from_bank)
    if before is None:
        return lesson
    personal = [e for e in before.examples if _is_personal(e) and e not in from_bank]
    overruled = set(map(identity, personal))
    return replace(
        lesson,
        correction=before.correction if before.rule == lesson.rule else lesson.correction,
        examples=(*(e for e in lesson.examples if identity(e) not in overruled), *personal),
        guard_examples=(
            *lesson.guard_examples,
            *(e for e in before.guard_examples if _is_personal(e) and before.guards == lesson.guards),
        ),
    )


def _situations(lesson: Lesson) -> list[str]:
    sources = {example.source for example in lesson.examples} - {TOPIC_SAMPLE}
    return sorted(source.removeprefix(FROM_BANK) for source in sources if source.startswith(FROM_BANK))


def _is_personal(example: Example | GuardExample) -> bool:
    """Any source that is not known to be harmless counts as a real prompt."""
    if isinstance(example, Example) and (example.pinned or example.context):
        return True
    is_model = example.source.startswith(("ollama:", "openai:", "cli:"))
    return not (is_model or example.source in _MADE_UP or example.source.startswith(FROM_BANK))
