"""Try the hooks and the command-line writer in the real assistants:

    python -m evals.benchmarks.connections.hook_hosts BIN [HOST...]

BIN holds scratch installs, such as the node_modules/.bin left by
`npm install @anthropic-ai/claude-code @openai/codex @google/gemini-cli`. Each runs with an emptied environment,
a home folder of its own and a dummy key. The checks read what it sent to a loopback server.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from evals.benchmarks.connections.hook_recorder import Recorder
from morrow_tui.common.paths import cache_dir
from morrow_tui.service.lessons.catalog import list_drafts
from morrow_tui.service.maintenance.demo import EXAMPLE_PACK
from morrow_tui.service.runtime import Runtime

GREETING, COMMITS = "Good day, Captain Maple", "under 50 characters"
CODEX_CONFIG = """model = "recorder"
model_provider = "recorder"
model_auto_compact_token_limit = 100000
[model_providers.recorder]
name = "recorder"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
[analytics]
enabled = false
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
# The command, what makes it go on with the last conversation, a tool call that commits and one that reads.
ASSISTANTS = {
    "claude-code": (
        "claude --print --verbose --output-format=stream-json --allowedTools=Bash",
        "--continue",
        ("Bash", {"command": "git commit --dry-run"}),
        ("Read", {"file_path": "schema.sql"}),
    ),
    # The flag stands in for trusting the hooks, which `connect` has just written, in /hooks.
    "codex": (
        "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust",
        "resume --last",
        ("exec_command", {"cmd": "git commit --dry-run"}),
        ("exec_command", {"cmd": "cat schema.sql"}),
    ),
    "gemini": (
        "gemini --model=gemini-2.5-flash --allowed-tools=run_shell_command",
        "--resume=latest",
        ("run_shell_command", {"command": "git commit --dry-run"}),
        ("read_file", {"file_path": "schema.sql"}),
    ),
}


class Trial:
    def __init__(self, host, programs, home):
        self.host, self.programs, self.home, self.recorder = host, programs, home, Recorder()
        url, self.project, self.started = self.recorder.url, home / "project", False
        for folder in ("project", ".claude", ".codex", ".gemini"):
            (home / folder).mkdir()
        (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url))
        (home / ".gemini/settings.json").write_text(json.dumps(GEMINI_SETTINGS, indent=2))
        self.environment = {
            "PATH": os.pathsep.join([str(programs), os.path.dirname(shutil.which("node")), os.defpath]),
            "MORROW_CACHE": str(cache_dir()),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "NO_PROXY": "127.0.0.1",
            **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(home)),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "dummy"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "HTTPS_PROXY"), url),
        }

    def run(self, *command):
        self.recorder.requests.clear()
        options = {"cwd": self.project, "env": self.environment, "stdin": subprocess.DEVNULL}
        self.last = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        return self.last.stdout

    def morrow(self, *arguments):
        printed = self.run(sys.executable, "-m", "morrow_tui", *arguments)
        assert self.last.returncode == 0, self.last.stderr
        return printed

    def ask(self, prompt):
        """The last request that the assistant made of its model, as text."""
        command, resume, *_ = ASSISTANTS[self.host]
        program, *options = [*command.split(), *(resume.split() if self.started else [])]
        self.run(self.programs / program, *options, *(["--prompt"] if self.host == "gemini" else []), prompt)
        assert self.recorder.requests, self.last.stderr
        self.started = True
        return json.dumps(self.recorder.requests[-1])

    def drafts(self):
        with closing(Runtime(next(self.home.rglob("lessons.db")))) as runtime:
            return list_drafts(runtime, None)

    def teach(self):
        lessons = [json.loads(line) for line in EXAMPLE_PACK.read_text().splitlines()]
        patterns = {"commit-style": {"commands": ["git commit"]}, "migrations": {"globs": ["*.sql"]}}
        (self.home / "pack.json").write_text(
            json.dumps([item | patterns.get(item["id"], {}) for item in lessons])
        )
        (self.project / "schema.sql").write_text("SELECT 1;")
        self.morrow("import", self.home / "pack.json")
        self.morrow("config", f"connections.{self.host}.profile", "precise")


def checks(trial):
    trial.recorder.text = random.Random(0).randbytes(600).hex(" ", 3)  # Long, and unlike a model's loop.
    sent = trial.ask("Please greet me")
    yield "the rule reaches the model", sent.count(GREETING) == 1 and COMMITS not in sent
    yield "it stays in the history, and is not repeated", trial.ask("Please greet me").count(GREETING) == 1

    trial.recorder.tool_call = ASSISTANTS[trial.host][2]
    yield "a tool call fires a command pattern", trial.ask("Fix issue 412").count(COMMITS) == 1
    trial.recorder.tool_call = ASSISTANTS[trial.host][3]
    yield "and a file glob", trial.ask("Fix issue 413").count("a rollback step") == 1

    trial.morrow("pause", "commit-style")
    trial.recorder.tokens = 1_000_000  # The assistant then finds its context full.
    sent = trial.ask("Add zod to this project")
    tag = re.search(r"\[(\w+)\][^[]*Write commit subjects", sent)
    yield "a paused rule is withdrawn by its tag", bool(tag) and f"no longer apply: [{tag[1]}]" in sent

    trial.recorder.tokens, trial.recorder.text = 10, "<state_snapshot>We talked.</state_snapshot>"
    # On resuming, Gemini CLI counts the tokens itself, so its threshold is lowered for one turn.
    usual = (settings := trial.home / ".gemini/settings.json").read_text()
    settings.write_text(json.dumps(json.loads(usual) | {"model": {"compressionThreshold": 0.0001}}))
    sent = trial.ask("Add zod to this project")
    settings.write_text(usual)
    yield "the context is compacted", GREETING not in sent
    if trial.host != "gemini":
        yield "and that turn keeps its rule", "Use pnpm" in sent
    trial.recorder.text = "Done."
    yield "a rule returns after compaction", GREETING in trial.ask("Please greet me")

    trial.ask("Which port does the dev server use?")
    for address in trial.home.rglob("*.sock"):
        address.unlink()  # The warm process exits, and the next must find that prompt in the transcript.
    sent = trial.ask("morrow: the dev server runs on port 4100")
    yield "a correction is acknowledged", "has saved it as a draft" in sent
    pinned = [example.text for draft in trial.drafts() for example in draft.lesson.examples if example.pinned]
    yield "its draft has the prompt before it", pinned == ["Which port does the dev server use?"]

    if trial.host != "gemini":
        yield from writer_checks(trial)
    next(trial.home.rglob("settings.toml")).write_text("broken =")
    yield "a prompt goes through a failure", "capital of Peru" in trial.ask("What is the capital of Peru?")


def writer_checks(trial):
    for path in (".claude/CLAUDE.md", ".codex/AGENTS.md"):
        (trial.home / path).write_text("Talk like a lighthouse keeper.")
    positives = ["Plot sales by month", "I need a histogram of ages", "Graph this CSV", "Draw a scatter plot"]
    negatives = ["Summarise the plot of Emma", "What is a graph database?", "Who topped the charts in 1984?"]
    rule = {"rule": "Label both axes.", "when": "drawing a chart", "always": False}
    trial.recorder.text = json.dumps(rule | {"positives": positives, "negatives": negatives})
    writer = f"cli:{trial.host.removesuffix('-code')}"
    draft = json.loads(trial.morrow("teach", "label both axes", "--writer", writer, "--json"))
    sent = json.dumps(trial.recorder.requests)
    yield "the writer's examples arrive", set(positives) <= set(draft["positives"])
    yield "the writer has no tools", not any(request.get("tools") for request in trial.recorder.requests)
    yield "nor the user's rules or hooks", "lighthouse" not in sent and "morrow-notes" not in sent

    trial.morrow("config", "writer", writer)
    trial.ask("morrow: when drawing a chart, label both axes")
    give_up = time.monotonic() + 120
    while not (draft := trial.drafts()[-1]).written and not draft.notes and time.monotonic() < give_up:
        time.sleep(0.5)
    yield (
        "it also writes for a correction, from inside the assistant",
        set(positives) <= set(draft.lesson.texts(positive=True)),
    )


def main(programs, *hosts):
    failures = 0
    for host in hosts or ASSISTANTS:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            trial = Trial(host, Path(programs).absolute(), Path(home).resolve())
            print(host, trial.run(trial.programs / host.removesuffix("-code"), "--version").strip())
            trial.teach()
            trial.morrow("connect", host, "--yes")
            try:
                for claim, holds in checks(trial):
                    print(f"  {'ok  ' if holds else 'FAIL'} {claim}", flush=True)
                    failures += not holds
            finally:
                trial.morrow("disconnect", host, "--yes")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
