"""The hook against a bare Python start, side by side, in processor time with the background process included.

    python -m evals.benchmarks.connections.hook_speed [ROUNDS]

It runs the command that `morrow connect` writes, on a scratch store of 1,000 lessons with a guard each, in a
conversation that has made 2,000 calls. Use a regular install: an editable one slows every Python start, which
flatters the ratio. It needs Linux, for the background process's time.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.registering import hook_command
from morrow_tui.connect.hooks.launching import stop_warm_process
from morrow_tui.morrow import Morrow

GUARDS, CHECKS, EARLIER_CALLS = 1000, 10, 2000
BARE = "python -c pass"
_numbers = count()


def lesson(number):
    test = f"due(['task{number} verify'], ['*.kt']) or run.has('--now')"
    check = f"def check(run):\n    if {test}:\n        return deny('No.')"
    plain = [
        {"kind": "command", "patterns": [f"tool{number} wipe"]},
        {"kind": "command", "patterns": [f"git push --option{number}"]},
        {"kind": "write", "patterns": [f"folder{number}/**"]},
        {"kind": "text", "patterns": [f"marker{number}"]},
    ]
    guard = (
        {"kind": "command", "patterns": ["ship"], "check": check} if number < CHECKS else plain[number % 4]
    )
    return {"id": f"guard-{number}", "correction": f"Keep to house rule {number}.", "guards": [guard]}


def call(tool, **arguments):
    return {
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": arguments,
        "tool_use_id": str(next(_numbers)),
    }


def edit(number, lines=1):
    return call(
        "Edit", file_path=f"src/{number}.py", old_string="a", new_string="total = add(a, b)\n" * lines
    )


EVENTS = {
    "a command that no guard concerns": lambda: call("Bash", command="cd app && git status | tail"),
    "an edit of 200 lines": lambda: edit(0, 200),
    "a command that runs ten checks": lambda: call("Bash", command="ship it"),
    "the end of a call": lambda: call("Bash", command="ls") | {"hook_event_name": "PostToolUse"},
    "a prompt that needs no head": lambda: {"hook_event_name": "UserPromptSubmit", "prompt": "Carry on."},
}


def processor_seconds():
    """Of the commands that have ended, the background process, and the sandbox's workers."""
    usage, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), 0.0
    processes = [file.read_text().strip() for file in Path(os.environ["XDG_RUNTIME_DIR"]).rglob("*.pid")]
    for process in processes:
        processes += [
            child
            for file in Path("/proc", process, "task").glob("*/children")
            for child in file.read_text().split()
        ]
        # The clock of a whole process, as clock_getcpuclockid(3) names it.
        seconds += time.clock_gettime((~int(process) << 3) | 2)
    return seconds + usage.ru_utime + usage.ru_stime


def measure(folder, rounds):
    hook = shlex.split(hook_command(HOSTS["claude-code"]))

    def send(event, command=hook):
        given = json.dumps(event | {"session_id": "one", "cwd": folder}).encode()
        return subprocess.run(command, input=given, capture_output=True, check=True).stdout

    for number in range(EARLIER_CALLS):
        event = edit(number) if number % 2 else call("Bash", command=f"pytest tests/test_{number}.py")
        send(event)
        send(event | {"hook_event_name": "PostToolUse"})
    for make in EVENTS.values():
        send(make())
    spent = dict.fromkeys((BARE, *EVENTS), 0.0)
    for name in [*spent] * (rounds // 5):
        before = processor_seconds()
        for _ in range(5):
            printed = send({}, [sys.executable, "-c", "pass"]) if name == BARE else send(EVENTS[name]())
            assert b"failed" not in printed and b"deny" not in printed, printed
            time.sleep(0.03)  # The background process saves its notes after it has answered.
        spent[name] += processor_seconds() - before
    for name, seconds in spent.items():
        print(f"{name:36} {seconds * 1000 / rounds:6.1f} ms {seconds / spent[BARE]:6.2f}")


def main(rounds="200"):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(MORROW_HOME=folder, MORROW_DB="", MORROW_DISABLE="", XDG_RUNTIME_DIR=folder)
        subprocess.run(["git", "init", "-q", project := os.path.join(folder, "project")], check=True)
        (pack := Path(folder, "guards.json")).write_text(json.dumps([*map(lesson, range(GUARDS))]))
        with closing(Morrow()) as core:
            assert not core.packs.import_pack(pack, cause="benchmark").refused
        try:
            measure(project, int(rounds))
        finally:
            stop_warm_process()


if __name__ == "__main__":
    main(*sys.argv[1:])
