"""Lessons that an agent proposes. They are drafts and nothing more: only the user approves one."""

from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.common.errors import InputError
from morrow_tui.common.invisible import visible
from morrow_tui.common.text import canonical, one_line
from morrow_tui.domain import GLOBAL, Example, Lesson, Status
from morrow_tui.service.lessons import catalog, draft_editor
from morrow_tui.service.projects.scopes import workspace_for
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.examples import identity, with_written

ORIGIN = "mcp"
MAX_WAITING = 50
_ENOUGH_POSITIVES = 4


@dataclass(frozen=True)
class Proposal:
    id: str
    status: Status
    new: bool


def propose(
    runtime: Runtime,
    rule: str,
    when: str,
    positives: Sequence[str],
    negatives: Sequence[str],
    *,
    always: bool = False,
    workspace: str = GLOBAL,
) -> Proposal:
    """A repeat changes nothing, so that a draft cannot be altered while the user is reading it."""
    rule, when = draft_editor.checked_text(rule, "rule"), visible(when).strip()
    if always and (when or positives or negatives):
        raise InputError("An always-on lesson takes no `when` and no examples.")
    if not always and not (when and positives):
        raise InputError("Give `when` and `positives`, or set `always` for a rule that has no trigger.")
    examples, workspace = _examples(positives, negatives), workspace_for(runtime, workspace)
    for entry in catalog.list_lessons(runtime, workspace):
        if (canonical(entry.rule), canonical(entry.when)) == (canonical(rule), canonical(when)):
            return Proposal(entry.id, entry.status, new=False)
    if sum(draft.origin == ORIGIN for draft in catalog.list_drafts(runtime, workspace)) >= MAX_WAITING:
        raise InputError(f"{MAX_WAITING} proposals are waiting already. The user must review those first.")
    draft = draft_editor.create_draft(
        runtime,
        rule,
        origin=ORIGIN,
        workspace=workspace,
        rule=rule,
        when=when,
        always=always,
        examples=examples,
        written=always or sum(example.positive for example in examples) >= _ENOUGH_POSITIVES,
    )
    return Proposal(draft.id, "draft", new=True)


def _examples(positives: Sequence[str], negatives: Sequence[str]) -> tuple[Example, ...]:
    """Treated as any writer's are: repeats dropped, and a quarter held out."""
    wanted = {identity(Example(text, True)) for text in positives}
    for text in negatives:
        if identity(Example(text, False)) in wanted:
            raise InputError(f"{one_line(text, 60)!r} is among both the positives and the negatives.")
    sides = ((True, positives), (False, negatives))
    written = [Example(visible(text), side, ORIGIN) for side, texts in sides for text in texts]
    return with_written(Lesson("", "", ""), written).examples
