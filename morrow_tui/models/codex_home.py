"""A throwaway home for Codex. No flag keeps it from reading the AGENTS.md in its usual one."""

import json
import os
import subprocess
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from morrow_tui.common.errors import ModelError
from morrow_tui.common.files import read_text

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


def usual_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def make_bare_home(program: str, home: Path, instructions: str) -> None:
    usual = usual_home()
    (home / "instructions.md").write_text(instructions, encoding="utf-8")
    (home / "models.json").write_text(json.dumps(_models_without_tools(program, home)), encoding="utf-8")
    skills = (Path.home() / ".agents" / "skills").glob("*/**/SKILL.md")
    config = _connection(usual / "config.toml") | {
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


def _connection(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(read_text(path)) if path.exists() else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ModelError(f"Codex's {path} is not valid TOML: {error}.") from None
    return {key: settings[key] for key in _KEPT_SETTINGS if key in settings}
