"""A conversation's steps as rows of the activity log, and read back from there or from a transcript."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import cast

from morrow_tui.assistants.tool_calls import read_call
from morrow_tui.domain import STEP_EVENTS, ActivityRow, GuardExample, GuardKind
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import call_of, examples_of
from morrow_tui.guards.history import Step
from morrow_tui.guards.project import Project
from morrow_tui.runtime import Runtime

KEPT_CHARACTERS = 1000
"""Of the text that an edit adds, and of a tool's arguments."""
REPLAYED_ROWS = 5000
_MOST_FILES = 20
_HOLDS_SECRETS = re.compile(
    r"(?i)(?:^|/)\.env|\.(?:pem|key|p12|tfvars|netrc|npmrc|pypirc)$|secret|credential|(?:^|/)id_\w+$"
)


def rows_of(actions: Actions, blank: ActivityRow) -> list[ActivityRow]:
    """For a call that was let through. `blank` says whose it is."""
    rows = []
    for example in examples_of(actions)[-_MOST_FILES:]:
        text = "" if _HOLDS_SECRETS.search(example.path) else example.text[:KEPT_CHARACTERS]
        texts = (example.text, "") if example.kind == "command" else (example.path, text)
        rows.append(replace(blank, event="called", kind=example.kind, prompt=texts[0], context=texts[1]))
    return rows


def example_in(row: ActivityRow) -> GuardExample:
    """The call or the reply that a row is about. A command's `path` is the folder that it ran in."""
    kind = cast(GuardKind, "reply" if row.kind == "finish" else row.kind)
    if kind == "command":
        root = Project().root(row.workspace)
        folder = (
            os.path.relpath(row.workspace, root).replace(os.sep, "/") if os.path.isabs(row.workspace) else "."
        )
        return GuardExample(kind, row.prompt, True, "" if folder == "." else folder, source="history")
    if kind == "reply":
        return GuardExample(kind, row.prompt, True, source="history")
    return GuardExample(kind, row.context, True, row.prompt, source="history")


def steps_in(rows: Iterable[ActivityRow], project: Project) -> Iterator[Step]:
    for row in rows:
        if not row.event and row.prompt and not row.fault:
            yield Step("user", row.prompt)
        elif row.event in STEP_EVENTS:
            is_command = row.kind == "command"
            folder = row.workspace if is_command else project.root(row.workspace)
            example = GuardExample(
                cast(GuardKind, row.kind), row.prompt if is_command else row.context, True, row.prompt
            )
            call = call_of(example, folder)
            call = replace(
                call, changes=tuple(replace(c, created=row.kind == "create") for c in call.changes)
            )
            if row.kind in ("reply", "finish"):
                yield Step("reply", row.prompt, replace(call, changes=()))
            else:
                yield Step("call", "", call, "failed" if row.event == "failed" else "done")


def logged_conversations(runtime: Runtime) -> list[tuple[str, list[Step]]]:
    """The latest ones, each with the workspace that it was held in."""
    rows: dict[str, list[ActivityRow]] = defaultdict(list)
    for row in reversed(runtime.log.recent(REPLAYED_ROWS, actions=True, steps=True)):
        if row.conversation:
            rows[row.conversation].append(row)
    project = Project()
    return [(own[0].workspace, [*steps_in(own, project)]) for own in rows.values()]


def recorded_conversations(paths: Sequence[str | os.PathLike[str]]) -> Iterator[list[Step]]:
    """Those of an assistant's transcripts."""
    if not paths:
        return
    from morrow_tui.transcripts import CallMade, Turn, read_steps

    for path in paths:
        for _, records in groupby(read_steps(path), key=lambda record: record.conversation):
            steps = []
            for record in records:
                if isinstance(record, CallMade):
                    call = read_call(record.tool, record.arguments, record.cwd)
                    steps.append(Step("call", "", call, "failed" if record.succeeded is False else "done"))
                elif isinstance(record, Turn) and record.role == "user":
                    steps.append(Step("user", record.text))
            yield steps
