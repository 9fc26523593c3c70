"""Time and memory against the size of the input, for transcripts and rule files.

    python -m evals.benchmarks.rulefiles.scale [--megabytes 10 100 1000]

Each job runs in a process of its own. Time is processor time, and memory is the peak resident size.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from evals import FIXTURES
from evals.benchmarks.rulefiles.split import read_labelled
from morrow_tui.lessons.bank.situations import situations

READ = "import sys; from morrow_tui.transcripts import read_turns; sum(1 for _ in read_turns(sys.argv[1]))"
MORROW = [sys.executable, "-m", "morrow_tui", "rules"]
PROMPTS = [prompt for situation in situations() for prompt in situation.prompts]


def conversation(number):
    """Ten exchanges with answers of about 2 KB. One in five conversations holds a correction."""
    pick = random.Random(number)
    for at in range(10):
        corrects = at == 5 and number % 5 == 0
        yield (
            "user",
            f"No, never use library{number} here" if corrects else f"{pick.choice(PROMPTS)} {number}",
        )
        yield "assistant", " ".join(pick.choices(PROMPTS, k=25))


def chatgpt(number):
    mapping = {
        str(at): {
            "parent": str(at - 1),
            "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}},
        }
        for at, (role, text) in enumerate(conversation(number))
    }
    return ("," if number else "[") + json.dumps({"id": number, "mapping": mapping, "current_node": "19"})


def claude_code(number):
    return "".join(
        json.dumps({"type": role, "sessionId": str(number), "message": {"role": role, "content": text}})
        + "\n"
        for role, text in conversation(number)
    )


def fill(path, part, megabytes):
    with path.open("w") as file:
        number = 0
        while file.tell() < megabytes * 1e6:
            file.write(part(number))
            number += 1
        file.write("]" if part is chatgpt else "")


def report(name, command, home):
    environment = os.environ | {"MORROW_HOME": home}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{name:42} {usage.ru_utime + usage.ru_stime:6.1f} s {megabytes:5.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 100, 1000])
    sizes = parser.parse_args().megabytes
    lines, _ = read_labelled(FIXTURES / "rules" / "fitting" / "messy.txt")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "CLAUDE.md")
        for copies in (1, 10, 100):
            path.write_text("".join(lines) * copies, encoding="utf-8")
            report(f"{60 * copies} rules, preview", [*MORROW, "import", path, "--preview"], folder)
        path = Path(folder, "conversations.json")
        for part in (claude_code, chatgpt):
            for size in sizes:
                fill(path, part, size)
                report(f"{part.__name__}, {size} MB, reading", [sys.executable, "-c", READ, path], folder)
                if part is chatgpt:
                    report(
                        f"{part.__name__}, {size} MB, finding corrections", [*MORROW, "find", path], folder
                    )


if __name__ == "__main__":
    main()
