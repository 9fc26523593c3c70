"""How to call each assistant's command line as a bare language model, and how to read what it prints."""

import json
import os
import re
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import ModelError
from morrow_tui.common.files import read_text, write_private
from morrow_tui.models.chat import Schema, strict

ROLE = "Follow the instructions in the message and reply with nothing else."
# Where requests go and on whose account. Dropping these would send text to a service the user did not choose.
_KEPT_SETTINGS = (
    "model",
    "model_provider",
    "model_providers",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
_FEATURES_OFF = """
    apps browser_use computer_use daemon_auto_start goals hooks image_generation memories multi_agent plugins
    shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries unified_exec view_image
"""
_NO_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


@dataclass(frozen=True)
class Output:
    """What one printed line says."""

    text: str = ""
    """The next piece of the answer."""
    answer: str | None = None
    """The whole answer."""
    error: str = ""
    cut_off: bool = False
    working: bool = False
    tokens: tuple[int, ...] = ()
    """Those of the prompt, and those of the reply."""


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    holds_to_schema: bool = False


@dataclass(frozen=True)
class Assistant:
    program: str
    title: str
    prepare: Callable[[str, Path, Schema | None], Invocation]
    """Takes the program's path, a private folder that is removed after the call, and the answer's schema."""
    read: Callable[[str], Output]
    payer: Callable[[], str]
    """What pays for a request, as things are set up now."""
    frontier: bool = True
    patience: int = 1
    """How many timeouts it may stay silent for."""
    marks_the_end: bool = True
    """Whether a finished answer is always printed whole, so that pieces alone mean it broke off."""


def _event(line: str) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _read_plain(line: str) -> Output:
    return Output(text=line)


def _claude(program: str, scratch: Path, schema: Schema | None) -> Invocation:
    # Safe mode turns off rules, hooks, skills and plugins, yet keeps the user's sign-in, endpoint and model.
    isolation = ["--safe-mode", "--tools=", "--strict-mcp-config", "--disable-slash-commands"]
    streaming = ["--output-format=stream-json", "--verbose", "--include-partial-messages"]
    arguments = ["--print", "--no-session-persistence", f"--system-prompt={ROLE}", *isolation, *streaming]
    # On Windows a launcher script's arguments pass through the shell, which would mangle JSON.
    is_held = schema is not None and not program.lower().endswith((".cmd", ".bat"))
    if is_held:
        arguments.append(f"--json-schema={json.dumps(schema)}")
    return Invocation(
        arguments,
        # Otherwise `@path` in a text attaches that file, and a bad key is retried for minutes.
        {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "2"},
        is_held,
    )


def _claude_payer() -> str:
    for cloud in ("Bedrock", "Vertex", "Foundry"):
        if os.environ.get(f"CLAUDE_CODE_USE_{cloud.upper()}"):
            return f"your {cloud} account, by the token"
    return _key_among("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY") or "the account that it is signed in to"


def _key_among(*variables: str) -> str:
    """A key in the environment wins over a subscription."""
    found = next(filter(os.environ.get, variables), "")
    return found and f"the key in {found}, by the token, and not your subscription"


def _read_claude(line: str) -> Output:
    event = _event(line)
    if event.get("type") == "stream_event":
        delta = event["event"].get("delta") or {}
        return Output(text=delta.get("text") or delta.get("partial_json") or "", working=True)
    if event.get("type") != "result":
        return Output()
    if event.get("is_error") or event.get("stop_reason") == "refusal":
        return Output(error=str(event.get("result") or event.get("errors") or event.get("subtype")))
    filled, usage = event.get("structured_output"), event.get("usage") or {}
    read = sum(count for key, count in usage.items() if key.endswith("input_tokens"))
    return Output(
        answer=event["result"] if filled is None else json.dumps(filled, ensure_ascii=False),
        cut_off=event.get("stop_reason") == "max_tokens",
        tokens=(read, usage["output_tokens"]) if usage else (),
    )


def _codex(program: str, scratch: Path, schema: Schema | None) -> Invocation:
    _make_bare_codex_home(program, scratch)
    arguments = ["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--sandbox=read-only"]
    closed = strict(schema) if schema else None
    if closed:
        write_private(scratch / "schema.json", json.dumps(closed))
        arguments.append(f"--output-schema={scratch / 'schema.json'}")
    return Invocation([*arguments, "-"], {"CODEX_HOME": str(scratch)}, closed is not None)


def _codex_payer() -> str:
    account = "the account that it is signed in to"
    if os.path.exists(keys := _codex_home() / ".env"):
        account += f", or the key in {keys} if its provider takes one"
    return _key_among("CODEX_API_KEY") or account


def _read_codex(line: str) -> Output:
    event = _event(line)
    if event.get("type") == "turn.failed":
        return Output(error=event["error"]["message"])
    if event.get("type") == "turn.completed" and event.get("usage"):
        return Output(tokens=(event["usage"]["input_tokens"], event["usage"]["output_tokens"]))
    item = event.get("item") or {}
    if event.get("type") == "item.completed" and item.get("type") == "agent_message":
        return Output(answer=item["text"])
    return Output(working=item.get("type") == "reasoning")


def _codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def _make_bare_codex_home(program: str, home: Path) -> None:
    """No flag keeps Codex from reading the AGENTS.md in its usual home, so it gets a throwaway one."""
    import tomlkit

    usual = _codex_home()
    (home / "instructions.md").write_text(ROLE, encoding="utf-8")
    (home / "models.json").write_text(json.dumps(_models_without_tools(program, home)), encoding="utf-8")
    skills = (Path.home() / ".agents" / "skills").glob("*/**/SKILL.md")
    config = _codex_connection(usual / "config.toml") | {
        "model_instructions_file": str(home / "instructions.md"),
        "model_catalog_json": str(home / "models.json"),
        "analytics": {"enabled": False},
        "include_permissions_instructions": False,
        "include_environment_context": False,
        "tools": {"experimental_request_user_input": {"enabled": False}, "update_plan": {"enabled": False}},
        "project_doc_max_bytes": 0,
        "web_search": "disabled",
        "features": dict.fromkeys(_FEATURES_OFF.split(), False),
        "skills": {
            "include_instructions": False,
            "bundled": {"enabled": False},
            # Unlisted skills are still pasted in when the text names one with `$`.
            "config": [{"path": str(path), "enabled": False} for path in skills],
        },
    }
    (home / "config.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
    # Links, not copies: Morrow never reads the sign-in or the keys, and a token that Codex renews reaches the original.
    for name in ("auth.json", ".env"):
        if not (usual / name).exists():
            continue
        try:
            os.symlink(usual / name, home / name)
        except OSError:  # Windows allows symbolic links only in developer mode.
            os.link(usual / name, home / name)


def _models_without_tools(program: str, home: Path) -> dict[str, Any]:
    """Codex's own list of models grants each of them tools that no setting turns off."""
    try:
        listed = subprocess.run(
            [program, "debug", "models", "--bundled"],
            env=os.environ | {"CODEX_HOME": str(home), "MORROW_DISABLE": "1"},
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
            check=True,
        )
        return {"models": [model | _NO_TOOLS for model in json.loads(listed.stdout)["models"]]}
    except (subprocess.SubprocessError, ValueError, KeyError, TypeError):
        raise ModelError(
            "This Codex cannot be run without tools. Update it, or choose another model."
        ) from None


def _codex_connection(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(read_text(path)) if path.exists() else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ModelError(f"Codex's {path} is not valid TOML: {error}.") from None
    return {key: settings[key] for key in _KEPT_SETTINGS if key in settings}


def _copilot(program: str, scratch: Path, schema: Schema | None) -> Invocation:
    # A home of its own holds no hooks, plugins or MCP servers, and takes the saved session away with it.
    usual = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "config.json"
    try:
        state = dict(json.loads(re.sub(r"(?m)^\s*//.*", "", read_text(usual)))) if usual.exists() else {}
    except (ValueError, TypeError, RecursionError):
        raise ModelError(f"Copilot's {usual} is not a JSON object. Sign in to Copilot again.") from None
    sign_in = {key: value for key, value in state.items() if re.search(r"(?i)logged_?in|tokens$", key)}
    write_private(scratch / "config.json", json.dumps(sign_in))
    write_private(scratch / "settings.json", json.dumps({"disableAllHooks": True}))
    # An empty list of tools would mean all of them, so it names one that does not exist.
    isolation = ["--no-custom-instructions", "--disable-builtin-mcps", "--available-tools=none"]
    return Invocation(["--output-format=json", *isolation], {"COPILOT_HOME": str(scratch)})


def _read_copilot(line: str) -> Output:
    event = _event(line)
    kind, data = event.get("type"), event.get("data") or {}
    if kind == "assistant.message_delta":
        return Output(text=data["deltaContent"])
    if kind == "assistant.message":
        return Output(answer=data["content"])
    if kind == "session.error":
        return Output(error=data["message"])
    return Output(working=kind == "assistant.reasoning_delta")


def _llm(program: str, scratch: Path, schema: Schema | None) -> Invocation:
    # It has tools, templates and earlier turns only when asked for them.
    return Invocation(["prompt", "--no-log"])


ASSISTANTS = {
    assistant.program: assistant
    for assistant in (
        Assistant("claude", "Claude Code", _claude, _read_claude, _claude_payer),
        Assistant("codex", "Codex", _codex, _read_codex, _codex_payer, patience=5),
        Assistant("copilot", "GitHub Copilot", _copilot, _read_copilot, lambda: "your Copilot plan"),
        Assistant(
            "llm",
            "LLM's default model",
            _llm,
            _read_plain,
            lambda: "that model's key, if it has one",
            frontier=False,
            marks_the_end=False,
        ),
    )
}
