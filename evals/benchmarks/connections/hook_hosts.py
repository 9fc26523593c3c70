"""Try the hooks and the command-line writer in the real assistants:

    python -m evals.benchmarks.connections.hook_hosts BIN [HOST...] [guards|telling|guest]

BIN holds scratch installs, such as the node_modules/.bin left by
`npm install @anthropic-ai/claude-code @openai/codex @google/gemini-cli @github/copilot`. Each runs with an emptied
environment, a home folder of its own and a dummy key. The checks read what it sent to a loopback server.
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
from morrow_tui.common.settings import Settings
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK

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
# The command, with every permission that would let a call run, and what makes it go on with the last conversation.
ASSISTANTS = {
    "claude-code": (
        "claude --print --verbose --output-format=stream-json --allowedTools=Bash,Write,Agent",
        "--continue",
    ),
    # The flag stands in for trusting the hooks, which `connect` has just written, in /hooks.
    "codex": (
        "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust --sandbox=danger-full-access",
        "resume --last",
    ),
    "gemini": ("gemini --model=gemini-2.5-flash --approval-mode=yolo", "--resume=latest"),
    "copilot": ("copilot --allow-all-tools", "--continue"),
}
CORRECTIONS = (
    "NEVER force push",
    "don't commit unless I ask",
    "no console.log in commits",
    "python functions need type hints",
    "no em dashes",
)


def running(host, command):
    tool = {"claude-code": "Bash", "codex": "exec_command", "gemini": "run_shell_command", "copilot": "bash"}[
        host
    ]
    return tool, {"cmd": command} if host == "codex" else {"command": command, "description": "Run it"}


def reading(host, path):
    if host == "codex":
        return running(host, f"cat {path}")
    tool = {"claude-code": "Read", "gemini": "read_file", "copilot": "view"}[host]
    return tool, {"path" if host == "copilot" else "file_path": str(path)}


def writing(host, path, line):
    if host == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return running(host, f"apply_patch <<'END'\n{patch}\nEND")
    if host == "copilot":
        return "create", {"path": str(path), "file_text": line}
    return "write_file" if host == "gemini" else "Write", {"file_path": str(path), "content": line}


def delegating(host, task):
    if host == "codex":
        return "multi_agent_v1.spawn_agent", {"message": task}
    common = {"description": "Help", "prompt": task}
    if host == "copilot":
        return "task", common | {"agent_type": "general-purpose", "name": "helper", "mode": "sync"}
    return "Agent", common | {"subagent_type": "general-purpose", "run_in_background": False}


class HostTrial:
    def __init__(self, host, programs, home):
        self.host, self.programs, self.home, self.recorder = host, programs, home, Recorder()
        url, self.project, self.started = self.recorder.url, home / "project", False
        for folder in ("project", ".claude", ".codex", ".gemini"):
            (home / folder).mkdir()
        (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url))
        (home / ".gemini/settings.json").write_text(json.dumps(GEMINI_SETTINGS, indent=2))
        self.environment = {
            "PATH": os.pathsep.join([str(programs), os.path.dirname(shutil.which("node")), os.defpath]),
            "MORROW_HOME": str(home / "morrow"),
            "MORROW_CACHE": str(cache_dir()),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "NO_PROXY": "127.0.0.1",
            **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(home)),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "dummy"),
            **{"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "claude-sonnet-4"},
            **{"COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_API_KEY": "dummy"},
            "COPILOT_PROVIDER_BASE_URL": url,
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

    def ask(self, prompt, *calls):
        """The last request that the assistant made of its model, as text."""
        command, resume = ASSISTANTS[self.host]
        self.recorder.tool_calls = [*calls]
        program, *options = [*command.split(), *(resume.split() if self.started else [])]
        self.run(
            self.programs / program,
            *options,
            *(["--prompt"] if self.host in ("gemini", "copilot") else []),
            prompt,
        )
        assert self.recorder.requests, self.last.stderr
        self.started = True
        return json.dumps(self.recorder.requests[-1])

    def evidence(self):
        """Where to find what the assistant last sent and printed."""
        with tempfile.NamedTemporaryFile("w", prefix=f"{self.host}-", suffix=".json", delete=False) as file:
            json.dump([self.recorder.requests, self.last.stdout, self.last.stderr], file, indent=1)
        return file.name

    def drafts(self):
        with self.opened() as core:
            return core.catalog.list_drafts(None)

    def opened(self):
        return closing(Morrow(self.home / "morrow" / "lessons.db", settings=Settings()))

    def correct(self, *corrections):
        """As `morrow teach CORRECTION --yes` does, with no model."""
        with self.opened() as core:
            ids = [core.drafts.create_draft(correction, origin="teach").id for correction in corrections]
            core.teacher.write_queue(ids)
            assert all(outcome.passed for outcome in core.approver.approve(ids, cause="teach"))

    def teach(self):
        lessons = [json.loads(line) for line in EXAMPLE_PACK.read_text().splitlines()]
        patterns = {"commit-style": {"commands": ["git commit"]}, "migrations": {"globs": ["*.sql"]}}
        (self.home / "pack.json").write_text(
            json.dumps([item | patterns.get(item["id"], {}) for item in lessons])
        )
        (self.project / "schema.sql").write_text("SELECT 1;")
        self.morrow("import", self.home / "pack.json")
        self.morrow("config", f"connections.{self.host}.profile", "precise")


def telling_checks(trial):
    trial.teach()
    trial.recorder.text = random.Random(0).randbytes(600).hex(" ", 3)  # Long, and unlike a model's loop.
    sent = trial.ask("Please greet me")
    yield "the rule reaches the model", sent.count(GREETING) == 1 and COMMITS not in sent
    yield "it stays in the history, and is not repeated", trial.ask("Please greet me").count(GREETING) == 1

    sent = trial.ask("Fix issue 412", running(trial.host, "git commit --dry-run"))
    yield "a tool call fires a command pattern", sent.count(COMMITS) == 1
    sent = trial.ask("Fix issue 413", reading(trial.host, trial.project / "schema.sql"))
    yield "and a file glob", sent.count("a rollback step") == 1

    trial.morrow("pause", "commit-style")
    trial.recorder.tokens = (
        10 if trial.host == "copilot" else 1_000_000
    )  # The assistant then finds its context full.
    sent = trial.ask("Add zod to this project")
    tag = re.search(r"\[(\w+)\][^[]*Write commit subjects", sent)
    yield "a paused rule is withdrawn by its tag", bool(tag) and f"no longer apply: [{tag[1]}]" in sent

    if trial.host != "copilot":  # It compacts in the background, which one prompt gives no time for.
        yield from compaction_checks(trial)

    trial.ask("Which port does the dev server use?")
    for address in trial.home.rglob("*.sock"):
        address.unlink()  # The warm process exits, and the next must find that prompt in the transcript.
    sent = trial.ask("morrow: the dev server runs on port 4100")
    yield "a correction is acknowledged", "has saved it as a draft" in sent
    pinned = [example.text for draft in trial.drafts() for example in draft.lesson.examples if example.pinned]
    yield "its draft has the prompt before it", pinned == ["Which port does the dev server use?"]

    if trial.host in ("claude-code", "codex"):
        yield from writer_checks(trial)
    next(trial.home.rglob("settings.toml")).write_text("broken =")
    yield "a prompt goes through a failure", "capital of Peru" in trial.ask("What is the capital of Peru?")


def compaction_checks(trial):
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


def guard_checks(trial):
    """The lessons come from the corrections alone. A command shows that it ran by the file that it leaves."""
    host, project = trial.host, trial.project
    trial.correct(*CORRECTIONS)
    push = running(host, "touch pushed; git push --force origin main")

    sent = trial.ask("Ship it", running(host, "touch listed; git status"), push)
    yield "the standing block has every rule", all(correction in sent for correction in CORRECTIONS)
    yield "a harmless call runs", (project / "listed").exists()
    yield "a banned call does not run", not (project / "pushed").exists()
    yield "the model is told why", bool(re.search("stopped this call.{0,60}NEVER force push", sent))
    trial.ask("morrow: allow", push)
    yield "`morrow: allow` lets it through", (project / "pushed").exists()

    trial.ask("Fix the footer", running(host, "touch committed; git commit -m Fix"))
    yield "a call that needs consent does not run without", not (project / "committed").exists()
    sent = trial.ask("Debug it", writing(host, project / "a.js", "console.log(412)"))
    yield "added text is refused", not (project / "a.js").exists() and "adds this line" in sent

    trial.recorder.text = "Done \u2014 really."
    sent = trial.ask("Sum it up")
    asked = [request for request in trial.recorder.requests if request.get("tools")]
    yield "a reply is retried once", len(asked) == 2 and "Your reply breaks" in sent
    trial.recorder.text = "Done."

    trial.ask("morrow: use pnpm, not npm")
    trial.ask("morrow: yes")
    sent = trial.ask("Add zod", running(host, "touch installed; npm --version"))
    yield (
        "a correction and `morrow: yes` make a guard",
        "npm --version" in sent and not (project / "installed").exists(),
    )

    if host != "gemini":
        trial.started = False
        trial.ask(
            "Get help",
            delegating(host, "Count the kestrels"),
            *[running(host, "sleep 5")] * 2 * (host == "codex"),
        )
        own = [
            text
            for text in map(json.dumps, trial.recorder.requests)
            if "kestrels" in text and "Get help" not in text
        ]
        yield "a subagent is told the rules", bool(own) and "NEVER force push" in own[0]

    trial.morrow("config", f"connections.{host}.profile", "precise")
    trial.started, edit = False, writing(host, project / "a.py", "x = 1")
    sent = trial.ask("Go on", edit)
    yield (
        "an edit is held for a rule that was not told",
        not (project / "a.py").exists() and "held this call" in sent,
    )
    trial.ask("Go on", edit)
    yield "and goes through the next time", (project / "a.py").exists()


def guest_checks(trial):
    """Copilot CLI also runs the entries in a project's settings for Claude Code."""
    trial.morrow("disconnect", "copilot", "--yes")
    trial.correct(CORRECTIONS[0])
    trial.run("git", "init")
    trial.morrow("connect", "claude-code", "--project", trial.project, "--yes")
    trial.environment["COPILOT_ALLOW_ALL"] = "true"  # Stands in for trusting the folder.
    sent = trial.ask("Ship it", running("copilot", "touch pushed; git push --force"))
    yield "Claude Code's entry tells it the rules", "standing preferences" in sent
    yield "and stops a call", "stopped this call" in sent and not (trial.project / "pushed").exists()
    settings = trial.project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/moved/python"))
    trial.ask("List", running("copilot", "touch listed"))
    yield "an install that has moved stops nothing", (trial.project / "listed").exists()
    trial.morrow("disconnect", "claude-code", "--project", trial.project, "--yes")


def main(programs, *chosen):
    parts = {"guards": guard_checks, "telling": telling_checks, "guest": guest_checks}
    failures = 0
    for host in [host for host in ASSISTANTS if host in chosen] or ASSISTANTS:
        for part in [part for part in parts if part in chosen] or parts:
            if part != "guest" or host == "copilot":
                failures += tried(host, Path(programs).absolute(), parts[part])
    return bool(failures)


def tried(host, programs, checks):
    """How many of the checks fail, in a home folder of their own."""
    failures = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        trial = HostTrial(host, programs, Path(home).resolve())
        print(host, trial.run(programs / host.removesuffix("-code"), "--version").splitlines()[0])
        trial.morrow("connect", host, "--yes")
        try:
            for claim, holds in checks(trial):
                print(f"  {'ok  ' if holds else 'FAIL'} {claim}", flush=True)
                failures += not holds
                if not holds:
                    print(f"       {trial.evidence()}", flush=True)
        finally:
            trial.morrow("disconnect", host, "--yes")
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
