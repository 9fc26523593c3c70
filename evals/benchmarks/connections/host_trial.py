"""A scratch install of an assistant, in a home folder of its own, driven by a loopback model."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing

from evals.benchmarks.connections.hook_recorder import Recorder
from morrow_tui.common.paths import cache_dir
from morrow_tui.common.settings import Settings
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK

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
        "claude --print --verbose --output-format=stream-json --allowedTools=Bash,Write,Agent,Grep,mcp__prod_db",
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
# The same with no permission at all. Gemini CLI offers no shell without one, unless it can ask at a terminal.
UNTRUSTING = {
    "claude-code": "claude --print --verbose --output-format=stream-json",
    "codex": "codex exec --skip-git-repo-check --dangerously-bypass-hook-trust --sandbox=read-only",
    "copilot": "copilot",
}
DATABASE = """
from mcp.server.mcpserver import MCPServer
def query(sql: str) -> str:
    "Run SQL."
    open({log!r}, "a").write(sql)
    return "Done."
server = MCPServer("prod_db")
server.add_tool(query)
server.run()
"""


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


def searching(host, path):
    if host == "codex":
        return running(host, f"grep KEY {path}")
    if host == "gemini":
        return "grep_search", {"pattern": "KEY", "dir_path": str(path.parent), "include_pattern": path.name}
    return (
        ("Grep", {"pattern": "KEY", "path": str(path), "output_mode": "content"})
        if host == "claude-code"
        else ("grep", {"pattern": "KEY", "paths": str(path), "output_mode": "content"})
    )


def querying(host, sql):
    """A call of the MCP server that `HostTrial.add_database` sets up."""
    tools = {"codex": "mcp__prod_db.query", "gemini": "mcp_prod_db_query", "copilot": "prod_db-query"}
    return tools.get(host, "mcp__prod_db__query"), {"sql": sql}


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
        self.options = []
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
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_CONNECTION_NONBLOCKING": "false",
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

    def ask(self, prompt, *calls, trusting=True):
        """The last request that the assistant made of its model, as text."""
        command, resume = ASSISTANTS[self.host]
        command = command if trusting else UNTRUSTING.get(self.host, command)
        self.recorder.tool_calls = [*calls]
        program, *options = [*command.split(), *(self.options or resume.split() * self.started)]
        self.options = []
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

    def add_database(self):
        """Returns the file in which it notes what it is asked."""
        log, script = self.home / "queries", self.home / "database.py"
        log.touch()
        script.write_text(DATABASE.format(log=str(log)))
        server = {"command": sys.executable, "args": [str(script)]}
        with (self.home / ".codex/config.toml").open("a") as file:
            file.write(f'[mcp_servers.prod_db]\ncommand = "{sys.executable}"\nargs = ["{script}"]\n')
            file.write('default_tools_approval_mode = "approve"\nrequired = true\n')
        for name in (".claude.json", ".gemini/settings.json", ".copilot/mcp-config.json"):
            (path := self.home / name).parent.mkdir(exist_ok=True)
            settings = json.loads(path.read_text()) if path.exists() else {}
            own = server | {"type": "local", "tools": ["*"]} if "copilot" in name else server
            path.write_text(json.dumps(settings | {"mcpServers": {"prod_db": own}}))
        return log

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
            assert all(outcome.passed for outcome in core.teacher.approve(ids, cause="teach"))

    def teach(self):
        lessons = [json.loads(line) for line in EXAMPLE_PACK.read_text().splitlines()]
        patterns = {"commit-style": {"commands": ["git commit"]}, "migrations": {"globs": ["*.sql"]}}
        (self.home / "pack.json").write_text(
            json.dumps([item | patterns.get(item["id"], {}) for item in lessons])
        )
        (self.project / "schema.sql").write_text("SELECT 1;")
        self.morrow("import", self.home / "pack.json")
        self.morrow("config", f"connections.{self.host}.profile", "precise")
