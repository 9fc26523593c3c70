"""Changing a setting, refusing a value that would only fail later."""

from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import Settings, parse_value, save_settings
from morrow_tui.models.encoders.specs import encoder_parts
from morrow_tui.models.endpoints import ollama_url, openai_url
from morrow_tui.models.providers import check_model_spec

CONNECTIONS = ("claude-code", "codex", "gemini", "copilot", "cursor", "proxy", "python", "mcp", "chat")


def change_setting(key: str, typed: str) -> Settings:
    if key.startswith("connections.") and key.split(".")[1] not in CONNECTIONS:
        raise InputError(f"There is no such connection. The connections are {', '.join(CONNECTIONS)}.")
    if key == "encoder":
        encoder_parts(typed)
    elif key == "writer":
        check_writer(typed)
    elif typed and key == "chat_model":
        check_model_spec(typed)
    elif typed and key == "ollama_host":
        ollama_url(Settings(ollama_host=typed))
    elif typed and key == "openai_base_url":
        openai_url(Settings(openai_base_url=typed))
    return save_settings({key: parse_value(key, typed)})


def check_writer(spec: str) -> None:
    if spec not in ("", "bank"):
        check_model_spec(spec)
