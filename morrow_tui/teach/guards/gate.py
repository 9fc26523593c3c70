"""The separation gate for guards: every example must come out on its own side."""

from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.domain import Case, GateReport, Guard, GuardExample, Lesson
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import MENTIONS, command_patterns
from morrow_tui.guards.expressions import compiled
from morrow_tui.guards.index import GuardIndex
from morrow_tui.guards.replies import fault_in
from morrow_tui.guards.tool_call import FileChange, ToolCall
from morrow_tui.teach.guards.describing import example_text


class Trial:
    """One lesson's guards, tried on examples. No file is read."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, self._index = lesson, GuardIndex([lesson])

    def catching(self, example: GuardExample) -> list[Guard]:
        """The guards that stop it, or for an example of holding, those that respond to it at all."""
        if example.kind == "reply":
            return [g for g in self._lesson.guards if g.kind == "reply" and fault_in(example.text, g)]
        hits = self._index.hits(Actions(call_of(example)), lambda path, workspace: [path.lstrip("/")])
        found = dict.fromkeys(hit.guard for hit in hits if not hit.in_passing)
        return [guard for guard in found if example.hold or guard.effect in ("ask", "deny")]

    def is_right(self, example: GuardExample) -> bool:
        return bool(self.catching(example)) == example.positive


def call_of(example: GuardExample) -> ToolCall:
    if example.kind == "command":
        return ToolCall(command=example.text)
    if example.kind == "read":
        return ToolCall(reads=(example.path,))
    return ToolCall(changes=(FileChange(example.path, example.text, deleted=example.kind == "delete"),))


def misplaced(lesson: Lesson) -> list[GuardExample]:
    trial = Trial(lesson)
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


def gated(lesson: Lesson, report: GateReport) -> GateReport:
    """The report on the lesson's head, with what the gate finds about its guards."""
    try:
        for guard in lesson.guards:
            check_guard(guard)
    except InputError as error:
        return replace(report, problem=str(error))
    cases = [Case(example_text(e), e.positive, float(not e.positive)) for e in misplaced(lesson)]
    return replace(report, misplaced=(*report.misplaced, *cases))
