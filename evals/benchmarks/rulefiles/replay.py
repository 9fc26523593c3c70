"""Whether a rule file comes in whole, and whether any rule is lost by moving it out.

    python -m evals.benchmarks.rulefiles.replay FILE... [--prompts prompts.jsonl]

Each file (a `.txt` ending is dropped) gets a scratch repository and home. Morrow is connected, and the file is
imported with no model and `--yes --move`. Then the hook command that `connect` wrote is run as the assistant would
run it: a start, one prompt, a compaction and a subagent. A rule is lost if, in any of those contexts, it is
neither in the file nor in what the hook sent.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from morrow_tui.common.text import words_only

HOSTS = {"CLAUDE.md": ("claude-code", ".claude/settings.json"), "AGENTS.md": ("codex", ".codex/hooks.json")}
PROMPTS = ("proceed", "write a commit message for this", "why is the parser test failing?")


class Scratch:
    def __init__(self, top, source):
        self.project, self.user = top / "project", top / "user"
        self.file = self.project / source.name.removesuffix(".txt")
        self.host, self.settings = HOSTS[self.file.name]
        self.user.mkdir()
        kept = {key: value for key, value in os.environ.items() if key in ("MORROW_CACHE", "PYTHONPATH")}
        places = {"HOME": self.user, "MORROW_HOME": top / "morrow", "XDG_RUNTIME_DIR": top}
        self.env = (
            kept
            | {"PATH": os.defpath, "MORROW_NO_BACKGROUND": "1"}
            | {key: str(value) for key, value in places.items()}
        )
        subprocess.run(["git", "init", "-q", self.project], check=True)
        shutil.copyfile(source, self.file)

    def run(self, command, stdin=""):
        options = {"cwd": self.project, "env": self.env, "capture_output": True, "text": True}
        return subprocess.run(
            command, input=stdin, shell=isinstance(command, str), check=True, **options
        ).stdout

    def morrow(self, *arguments):
        return self.run([sys.executable, "-m", "morrow_tui", *arguments])

    def hook(self, event, session, **fields):
        entry = json.loads((self.user / self.settings).read_text())["hooks"][event][0]["hooks"][0]
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.project), **fields}
        answer = json.loads(self.run(entry["command"], json.dumps(payload)) or "{}")
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def contexts(scratch, prompts):
    """All that Morrow sent into each context window before the model first acts."""
    for number, prompt in enumerate(prompts):
        session = f"session-{number}"
        for source in ("startup", "compact"):
            start = scratch.hook("SessionStart", session, source=source)
            yield start + scratch.hook("UserPromptSubmit", session, prompt=prompt)
        yield scratch.hook("SubagentStart", session, agent_id="helper", agent_type="general-purpose")


def replay(source, prompts):
    with tempfile.TemporaryDirectory() as top:
        scratch = Scratch(Path(top).resolve(), source)
        scratch.morrow("connect", scratch.host, "--yes")
        rows = json.loads(scratch.morrow("rules", "import", "--yes", "--json"))
        rules = [row for row in rows if row["kind"] != "other"]
        scratch.morrow("rules", "import", "--yes", "--move")
        staying = {
            row["rule"] for row in json.loads(scratch.morrow("rules", "import", "--preview", "--json"))
        }
        moved = [row["rule"] for row in rules if row["rule"] not in staying]
        sent = [words_only(context) for context in contexts(scratch, prompts)]
        lost = [rule for rule in moved if not all(words_only(rule) in context for context in sent)]
        scratch.morrow("disconnect", scratch.host, "--yes")
        return {
            "rules": len(rules),
            "live": sum(row["status"] == "live" for row in rules),
            "always on": sum(row["kind"] == "always" for row in rules),
            "moved": len(moved),
            "lost": len(lost),
            "contexts": len(sent),
            "restored": scratch.file.read_bytes() == source.read_bytes(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument(
        "--prompts", type=Path, help="JSON Lines with `prompt`; the first ten open conversations"
    )
    arguments = parser.parse_args()
    lines = arguments.prompts.read_text().splitlines()[:10] if arguments.prompts else []
    for source in arguments.files:
        figures = replay(source, [json.loads(line)["prompt"] for line in lines] or PROMPTS)
        print(
            source.parent.name, *(f"{name} {value}" for name, value in figures.items()), sep="  ", flush=True
        )


if __name__ == "__main__":
    main()
