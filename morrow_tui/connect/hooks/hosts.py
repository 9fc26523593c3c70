"""What differs between the assistants: their settings files and the events that Morrow listens to."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    folder: str
    user_file: str
    project_file: str
    home_variable: str
    prompt_event: str
    tool_event: str
    tools: str
    """The host's matcher for the tools that run a command or touch a file."""
    lifecycle: Mapping[str, str]
    """Further events, with their matchers. They start the warm process early and report compaction."""
    compaction_mark: bytes = b""
    """What a compaction leaves in the transcript, where no event reports it."""
    timeout_units_per_second: int = 1
    allows_comments: bool = False
    variable_names_parent: bool = False
    next_step: str = "It takes effect in new sessions."

    @property
    def matchers(self) -> dict[str, str]:
        return {self.prompt_event: "", self.tool_event: self.tools, **self.lifecycle}

    def settings_path(self, project: Path | None = None) -> Path:
        if project is not None:
            return project / self.folder / self.project_file
        if moved := os.environ.get(self.home_variable):
            base = Path(os.path.expanduser(moved)).absolute()
            return (base / self.folder if self.variable_names_parent else base) / self.user_file
        return Path.home() / self.folder / self.user_file


_HOSTS = (
    Host(
        name="claude-code",
        title="Claude Code",
        folder=".claude",
        user_file="settings.json",
        # The command holds this machine's paths, so it stays out of the file that a team shares.
        project_file="settings.local.json",
        home_variable="CLAUDE_CONFIG_DIR",
        prompt_event="UserPromptSubmit",
        tool_event="PreToolUse",
        tools="Bash|PowerShell|Read|Edit|MultiEdit|Write|NotebookEdit",
        lifecycle={"SessionStart": ""},
    ),
    Host(
        name="codex",
        title="Codex",
        folder=".codex",
        user_file="hooks.json",
        project_file="hooks.json",
        home_variable="CODEX_HOME",
        prompt_event="UserPromptSubmit",
        tool_event="PreToolUse",
        tools="Bash|apply_patch",
        lifecycle={"SessionStart": ""},
        next_step="Codex skips new hooks until you trust them: it asks at its next start, or type /hooks.",
    ),
    Host(
        name="gemini",
        title="Gemini CLI",
        folder=".gemini",
        user_file="settings.json",
        project_file="settings.json",
        home_variable="GEMINI_CLI_HOME",
        prompt_event="BeforeAgent",
        # BeforeTool cannot add context.
        tool_event="AfterTool",
        tools="^(run_shell_command|read_file|write_file|replace)$",
        # With the trigger `auto`, PreCompress fires before every request, compressed or not.
        lifecycle={"SessionStart": "", "PreCompress": "manual"},
        compaction_mark=b'"text":"Got it. Thanks for the additional context!"',
        timeout_units_per_second=1000,
        allows_comments=True,
        variable_names_parent=True,
    ),
)
HOSTS = {host.name: host for host in _HOSTS}
