"""The processor time to judge a call that matches nothing, with few guards and with many, side by side.

python -m evals.benchmarks.guards.speed
"""

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from morrow_tui.assistants.tool_calls import FileChange, ToolCall
from morrow_tui.common.settings import Settings
from morrow_tui.domain import Guard, Lesson
from morrow_tui.morrow import Morrow

SIZES = (4, 1000)


def lesson(number: int) -> Lesson:
    guard = (
        Guard("command", patterns=(f"tool{number} wipe",)),
        Guard("command", patterns=(f"git push --flag{number}", f"npm run task{number}")),
        Guard("write", patterns=(f"**/area{number}/*.{{py,ts}}",)),
        Guard("text", patterns=(rf"\bcall{number}\s*\(",), files=("*.py",)),
    )[number % 4]
    return Lesson(f"rule-{number}", f"Rule {number}.", f"Rule {number}.", guards=(guard,))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        calls = {
            "command": ToolCall(
                "Bash", "cd app && npm run lint 2>&1 | tail; git push origin topic", folder=folder
            ),
            "edit of 200 lines": ToolCall(
                "Edit", changes=(FileChange("src/a.py", "total = add(a, b)\n" * 200),), folder=folder
            ),
        }
        stores = {
            size: stack.enter_context(closing(Morrow(Path(folder, f"{size}.db"), settings=Settings())))
            for size in SIZES
        }
        for size, core in stores.items():
            core.packs.import_lessons([*map(lesson, range(size))], cause="benchmark")
        for name, call in calls.items():
            times: dict[int, list[float]] = {size: [] for size in SIZES}
            for _ in range(300):
                for size, core in stores.items():
                    started = time.process_time()
                    assert not core.guards.judge_call(call).findings
                    times[size].append(1000 * (time.process_time() - started))
            for size, taken in times.items():
                print(f"{name}, {size} guards: {median(taken):.2f} ms (the first call {taken[0]:.0f} ms)")


if __name__ == "__main__":
    main()
