"""Trying a command, a path or a reply on the live lessons. Nothing is run, and nothing is logged."""

import os

from morrow_tui.domain import GLOBAL, GuardExample
from morrow_tui.service.guards.judging import Verdict, check_reply, judge_call
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.guards.gate import call_of
from morrow_tui.teach.guards.typed import typed_example


def try_action(runtime: Runtime, line: str, workspace: str = GLOBAL) -> Verdict:
    """`line` is written as `typed.typed_example` reads it."""
    return try_example(runtime, typed_example(line), workspace) if line.strip() else Verdict()


def try_example(runtime: Runtime, example: GuardExample, workspace: str = GLOBAL) -> Verdict:
    """A reply is checked by every lesson, as if all had fired. Paths start at the project or the current folder."""
    if example.kind == "reply":
        return check_reply(example.text, runtime.snapshot().live(workspace).entries.values())
    folder = os.path.abspath(workspace if os.path.isdir(workspace) else os.curdir)
    return judge_call(runtime, call_of(example, folder), workspace)
