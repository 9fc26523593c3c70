"""What differs between the assistants: their settings files, their events, and what a hook's answer can do."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

MAX_CONTEXT_BYTES = 9500
"""Claude Code and Cursor cut at 10,000 characters, Copilot at 10 KB, and Codex at 2,500 tokens of four bytes."""
Kind = Literal["start", "subagent", "prompt", "call", "result", "reply", "stop", "compacted", "other"]
"""What an event means. `call` comes before a tool runs, `result` after. `reply` only shows the model's text."""


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    program: str
    folder: str
    user_file: str
    project_file: str
    home_variable: str
    matchers: Mapping[str, str]
    """The events that Morrow listens to, each with the host's matcher for it."""
    carries: tuple[Kind, ...] = ("start", "subagent", "prompt", "call", "result")
    """The events at which added context is sure to reach the model."""
    asks: bool = False
    """Whether a hook can put a call to the user."""
    shows_messages: bool = True
    shortens_results: bool = False
    """Old tool results are cut down, and with them any rule that came in one."""
    marks_of_loss: tuple[bytes, ...] = ()
    """What a compaction or a rewind leaves in the transcript, where no event reports it."""
    grouped: bool = True
    """Whether an event's hooks stand in groups, as Claude Code's do, or in a plain list."""
    timeout_units_per_second: int = 1
    allows_comments: bool = False
    variable_names_parent: bool = False
    powershell_on_windows: bool = False
    next_step: str = "It takes effect in new sessions."

    def own_folder(self) -> Path:
        if moved := os.environ.get(self.home_variable):
            base = Path(os.path.expanduser(moved)).absolute()
            return base / self.folder if self.variable_names_parent else base
        return Path.home() / self.folder

    def settings_path(self, project: Path | None = None) -> Path:
        return self.own_folder() / self.user_file if project is None else project / self.project_file


_CLAUDE_CODE = Host(
    name="claude-code",
    title="Claude Code",
    program="claude",
    folder=".claude",
    user_file="settings.json",
    # The command holds this machine's paths, so it stays out of the file that a team shares.
    project_file=".claude/settings.local.json",
    home_variable="CLAUDE_CONFIG_DIR",
    matchers={
        "UserPromptSubmit": "",
        "PreToolUse": "",
        "PostToolUse": "",
        "PostToolUseFailure": "",
        "SessionStart": "",
        "SubagentStart": "",
        "Stop": "",
    },
    asks=True,
)
_CODEX = Host(
    name="codex",
    title="Codex",
    program="codex",
    folder=".codex",
    user_file="hooks.json",
    project_file=".codex/hooks.json",
    home_variable="CODEX_HOME",
    matchers={event: "" for event in _CLAUDE_CODE.matchers if event != "PostToolUseFailure"},
    powershell_on_windows=True,
    next_step="Codex skips new hooks until you trust them: it asks at its next start, or type /hooks.",
)
_GEMINI = Host(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    folder=".gemini",
    user_file="settings.json",
    project_file=".gemini/settings.json",
    home_variable="GEMINI_CLI_HOME",
    matchers={
        "BeforeAgent": "",
        "BeforeTool": "",
        "AfterTool": "",
        "SessionStart": "",
        # With the trigger `auto`, PreCompress fires before every request, compressed or not.
        "PreCompress": "manual",
        "AfterAgent": "",
    },
    carries=("prompt", "result"),
    asks=True,
    shortens_results=True,
    marks_of_loss=(b'"text":"Got it. Thanks for the additional context!"', b'{"$rewindTo":'),
    timeout_units_per_second=1000,
    allows_comments=True,
    variable_names_parent=True,
    powershell_on_windows=True,
)
_COPILOT = Host(
    name="copilot",
    title="Copilot CLI",
    program="copilot",
    folder=".copilot",
    user_file="hooks/morrow.json",
    project_file=".github/hooks/morrow.json",
    home_variable="COPILOT_HOME",
    matchers=dict.fromkeys(
        (
            "userPromptTransformed",
            "preToolUse",
            "postToolUse",
            "postToolUseFailure",
            "sessionStart",
            "subagentStart",
            "preCompact",
            "agentStop",
        ),
        "",
    ),
    carries=("start", "subagent", "prompt", "result"),
    asks=True,
    shows_messages=False,
    grouped=False,
    powershell_on_windows=True,
)
_CURSOR = Host(
    name="cursor",
    title="Cursor",
    program="cursor",
    folder=".cursor",
    user_file="hooks.json",
    project_file=".cursor/hooks.json",
    home_variable="",
    matchers=dict.fromkeys(
        (
            "beforeSubmitPrompt",
            "preToolUse",
            "postToolUse",
            "postToolUseFailure",
            "sessionStart",
            "preCompact",
            "afterAgentResponse",
            "stop",
        ),
        "",
    ),
    carries=("start", "result"),
    shows_messages=False,
    grouped=False,
    powershell_on_windows=True,
    next_step="It takes effect in new chats.",
)
HOSTS = {host.name: host for host in (_CLAUDE_CODE, _CODEX, _GEMINI, _COPILOT, _CURSOR)}

# These two run entries that were written for another host, and promise no context at a prompt when they do.
COPILOT_AS_GUEST = replace(_COPILOT, carries=("start", "subagent", "call", "result"))
VS_CODE = replace(COPILOT_AS_GUEST, name="vscode", title="VS Code", shows_messages=True)
