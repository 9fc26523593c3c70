"""The hook against a bare Python start, side by side:

    python -m evals.benchmarks.connections.hook_speed [ROUNDS [calls]]

It runs the command that `morrow connect` writes, on a scratch store with the example lessons and
1,000 more that each have a guard. `morrow hook` is what entries from the first release run.
With `calls` it times only tool calls, and loads only the guards.
Use a regular install: an editable one slows every Python start, which flatters the ratio.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from evals import FIXTURES
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.registering import hook_command
from morrow_tui.common.files import read_records
from morrow_tui.connect.hooks.launching import stop_warm_process
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK

LESSONS = FIXTURES / "lessons"
BARE = [sys.executable, "-c", "pass"]
TOOL_CALL = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git status"}}
COLD_STARTS, GUARDS = 2, 1000
SCRIPT = [os.path.join(sysconfig.get_path("scripts"), "morrow"), "hook", "claude-code"]


def timed(command, event, cold=False):
    time.sleep(0.05)  # Calls never come back to back, and the warm process saves its notes after each.
    started = time.perf_counter()
    printed = subprocess.run(
        command, input=json.dumps(event).encode(), capture_output=True, check=True
    ).stdout
    elapsed = (time.perf_counter() - started) * 1000
    assert cold or b"Morrow failed" not in printed, printed
    return elapsed, printed


def guarded(number):
    guard = [
        {"kind": "command", "patterns": [f"tool{number} wipe"]},
        {"kind": "command", "patterns": [f"git push --option{number}"]},
        {"kind": "write", "patterns": [f"folder{number}/**"]},
        {"kind": "text", "patterns": [f"marker{number}"]},
    ][number % 4]
    return {"id": f"guard-{number}", "correction": f"Keep to house rule {number}.", "guards": [guard]}


def measure(rounds):
    hook = shlex.split(hook_command(HOSTS["claude-code"]))
    prompts = [record.data["prompt"] for record in read_records(LESSONS / "prompts.jsonl")]
    times = {
        "python -c pass": [],
        "warm, prompt": [],
        "warm, tool call": [],
        "by `morrow hook`": [],
        "cold, prompt": [],
    }
    for _ in range(COLD_STARTS):
        stop_warm_process()
        times["cold, prompt"].append(timed(hook, {"prompt": prompts[0]}, cold=True)[0])
    for _ in range(3):  # On a busy machine the start can outlast a call's deadline.
        timed(hook, {"prompt": prompts[0]}, cold=True)
        timed(hook, TOOL_CALL, cold=True)
    answered = 0
    for number in range(rounds):
        session = {"session_id": str(number // 20)}
        times["python -c pass"].append(timed(BARE, {})[0])
        elapsed, printed = timed(hook, session | {"prompt": prompts[number * len(prompts) // rounds]})
        times["warm, prompt"].append(elapsed)
        answered += b"additionalContext" in printed
        times["warm, tool call"].append(timed(hook, session | TOOL_CALL)[0])
        times["by `morrow hook`"].append(timed(SCRIPT, session | TOOL_CALL)[0])
    print(f"{rounds} rounds; {answered} prompts got rules.")
    return times


def processor_seconds():
    """Of the commands that have ended and, on Linux, of the warm process."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    for pid_file in Path(os.environ["XDG_RUNTIME_DIR"]).rglob("*.pid"):
        if (status := Path("/proc", pid_file.read_text().strip(), "stat")).exists():
            seconds += sum(map(int, status.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


def measure_processor(rounds):
    """A call that matches nothing, in a measure that a busy machine does not blur."""
    hook = shlex.split(hook_command(HOSTS["claude-code"]))
    commands, call = (
        {"python -c pass": BARE, "tool call": hook, "by `morrow hook`": SCRIPT},
        TOOL_CALL | {"session_id": "0"},
    )
    for _ in range(5):
        timed(hook, call, cold=True)
    spent = dict.fromkeys(commands, 0.0)
    for name, command in [*commands.items()] * 3:
        before = processor_seconds()
        for _ in range(rounds // 3):
            timed(command, call)
        spent[name] += processor_seconds() - before
    for name, seconds in spent.items():
        each, ratio = seconds * 1000 / (rounds // 3 * 3), seconds / spent["python -c pass"]
        print(f"{name:16} {each:6.1f} ms of processor time {ratio:6.2f} x bare start")


def main(rounds="200", only=""):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(MORROW_HOME=folder, MORROW_DB="", MORROW_DISABLE="", XDG_RUNTIME_DIR=folder)
        with closing(Morrow()) as core:
            if only != "calls":
                core.packs.import_pack(EXAMPLE_PACK, cause="benchmark")
            (pack := Path(folder, "guards.json")).write_text(json.dumps([*map(guarded, range(GUARDS))]))
            assert not core.packs.import_pack(pack, cause="benchmark").refused
        try:
            measure_processor(int(rounds))
            if only == "calls":
                return
            times = measure(int(rounds))
        finally:
            stop_warm_process()
    bare = median(times["python -c pass"])
    print(f"{'':16} median ms    p95 ms  x bare start")
    for name, values in times.items():
        slow = quantiles(values, n=20, method="inclusive")[-1]
        print(f"{name:16} {median(values):9.1f} {slow:9.1f} {median(values) / bare:13.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
