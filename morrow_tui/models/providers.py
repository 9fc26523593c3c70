"""Opens the language model that a spec names. Each client library is imported only when it is chosen."""

import re

from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import one_line
from morrow_tui.models.assistants import ASSISTANTS
from morrow_tui.models.chat import ChatModel

LARGE_BILLIONS = 20
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+)x|e)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_FRONTIER_FAMILY = re.compile(r"\b(gpt-[4-9]|o[1-9]\b|claude|gemini|grok)")


def open_chat_model(spec: str, settings: Settings) -> ChatModel:
    """Nothing is sent or run until the model is asked something."""
    kind, name = check_model_spec(spec)
    if kind == "ollama":
        from morrow_tui.models.ollama_server import OllamaChat

        return OllamaChat(name, settings)
    if kind == "openai":
        from morrow_tui.models.openai_server import OpenAIChat

        return OpenAIChat(name, settings)
    from morrow_tui.models.cli_chat import CommandLineChat

    return CommandLineChat(ASSISTANTS[name], settings)


def check_model_spec(spec: str) -> tuple[str, str]:
    """Its kind and its name."""
    kind, _, name = (part.strip() for part in spec.partition(":"))
    if (
        name
        and name.isprintable()
        and (kind in ("ollama", "openai") or (kind == "cli" and name in ASSISTANTS))
    ):
        return kind, name
    raise InputError(
        f"Unknown model {one_line(spec, 80)!r}. "
        "Use ollama:NAME, openai:NAME, cli:claude, cli:codex, cli:copilot or cli:llm."
    )


def is_large(spec: str, hosted: bool) -> bool:
    """Whether a model can be given long, many-part tasks: by the size in its name, else by its home."""
    name = spec.partition(":")[2].lower()
    if size := _SIZE.search(name):
        experts, number, unit = size.groups()
        return unit == "b" and int(experts or 1) * float(number) >= LARGE_BILLIONS
    return hosted or bool(_FRONTIER_FAMILY.search(name))
