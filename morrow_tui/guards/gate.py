"""The separation gate for guards: every example must come out on its own side."""

from morrow_tui.assistants.tool_calls import FileChange, ToolCall
from morrow_tui.common.errors import InputError
from morrow_tui.domain import Case, GateReport, Guard, GuardExample, Lesson
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import MENTIONS, command_patterns
from morrow_tui.guards.describing import example_text
from morrow_tui.guards.expressions import compiled
from morrow_tui.guards.index import GuardIndex, Hit
from morrow_tui.guards.replies import fault_in


class GuardTrial:
    """One lesson's guards, tried on examples. No file is read."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, self._index = lesson, GuardIndex([lesson])

    def hits(self, example: GuardExample) -> list[Hit]:
        """Where guards stop it, or for an example of holding, where they respond to it at all."""
        if example.kind == "reply":
            faults = [(g, fault_in(example.text, g)) for g in self._lesson.guards if g.kind == "reply"]
            return [Hit(self._lesson.id, guard, "reply", fault[1]) for guard, fault in faults if fault]
        hits = self._index.hits(Actions(call_of(example)), lambda path, workspace: [path.lstrip("/")])
        return [h for h in hits if not h.in_passing and (example.hold or h.guard.effect in ("ask", "deny"))]

    def is_right(self, example: GuardExample) -> bool:
        return bool(self.hits(example)) == example.positive


def call_of(example: GuardExample, folder: str = "") -> ToolCall:
    if example.kind == "command":
        return ToolCall(command=example.text, folder=folder)
    if example.kind == "read":
        return ToolCall(reads=(example.path,), folder=folder)
    change = FileChange(example.path, example.text, deleted=example.kind == "delete")
    return ToolCall(changes=(change,), folder=folder)


def misplaced(lesson: Lesson) -> list[GuardExample]:
    if not lesson.guard_examples:
        return []
    trial = GuardTrial(lesson)
    return [example for example in lesson.guard_examples if not trial.is_right(example)]


def check_guard(guard: Guard) -> Guard:
    """Refuses a guard that cannot work, or that would stop everything."""
    if not (all(map(str.strip, (*guard.patterns, *guard.unless))) and (guard.patterns or guard.limit)):
        raise InputError("A guard needs a pattern that is not empty.")
    if guard.kind != "reply" and (guard.limit or guard.required):
        raise InputError("Only a check of the reply can have a length or require a pattern.")
    if guard.kind != "text" and guard.files:
        raise InputError("Only a check of added text can be limited to some files.")
    if guard.kind == "reply" and guard.effect != "deny":
        raise InputError("A check of the reply can only send it back: its effect must be `deny`.")
    for pattern in (*guard.patterns, *guard.unless):
        if guard.kind in ("text", "reply") and compiled(pattern).search("") and not guard.required:
            raise InputError(f"The pattern `{pattern}` matches any text.")
        if guard.kind == "command":
            compiled(pattern.partition(MENTIONS)[2])
        if guard.kind == "command" and not command_patterns(pattern):
            raise InputError(f"The pattern `{pattern}` names no program.")
    return guard


def guards_report(lesson: Lesson) -> GateReport:
    try:
        for guard in lesson.guards:
            check_guard(guard)
    except InputError as error:
        return GateReport(problem=str(error))
    cases = [Case(example_text(e), e.positive, float(not e.positive)) for e in misplaced(lesson)]
    return GateReport(misplaced=tuple(cases))
