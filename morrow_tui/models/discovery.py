"""Finds the language models at hand. Unbidden, it asks only servers on this machine, and runs no program."""

import contextlib
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import httpx

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import one_line
from morrow_tui.models.assistants import ASSISTANTS
from morrow_tui.models.endpoints import (
    OPENAI_URL,
    is_cloud,
    is_local,
    ollama_url,
    openai_key,
    openai_query,
    openai_url,
    place,
)
from morrow_tui.models.ollama_server import OllamaServer
from morrow_tui.models.providers import is_large

ENDPOINTS = ("openai:", "ollama:")
"""These specs stand for a remote server, which `endpoint_models` asks once the user has chosen it."""
PROBE_SECONDS = 1.0
_SENT = "Each correction, what it answers and an outline of the project are sent"
_NOT_FOR_CHAT = (
    "embed",
    "minilm",
    "bert",
    "bge-",
    "rerank",
    "whisper",
    "tts",
    "transcribe",
    "moderation",
    "image",
)
_UNUSABLE = (InputError, httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class ModelChoice:
    spec: str
    label: str
    hosted: bool
    recommended: bool
    """It is large enough to write a whole lesson. The first such choice is the best at hand."""

    def terms(self, settings: Settings) -> str:
        """One sentence on where a writer's requests go and who pays for them."""
        return writer_terms(self.spec, settings, hosted=self.hosted)


def best_of(choices: Sequence[ModelChoice]) -> ModelChoice | None:
    return next((choice for choice in choices if choice.recommended), None)


def writer_terms(spec: str, settings: Settings, *, hosted: bool, sent: str = _SENT) -> str:
    kind, _, name = spec.partition(":")
    if kind == "openai" and not hosted:
        return f"{sent} to {place(openai_url(settings))} on this machine, and to wherever that forwards them."
    if not hosted:
        return "Nothing leaves this machine, and nothing is billed."
    if kind == "cli":
        return f"{sent} through {ASSISTANTS[name].title}, billed to {ASSISTANTS[name].payer()}."
    if kind == "openai" and not is_local(url := openai_url(settings)):
        return f"{sent} to {place(url)}, billed to the key in {settings.openai_key_variable}."
    if kind == "ollama" and not is_local(url := ollama_url(settings)):
        return f"{sent} to {place(url)}."
    return f"{sent} to Ollama's cloud, billed to your Ollama account."


def find_models(settings: Settings) -> list[ModelChoice]:
    """Recommended models first. A server that is down or misconfigured adds nothing."""
    choices = [
        ModelChoice(f"cli:{name}", assistant.title, True, assistant.frontier)
        for name, assistant in ASSISTANTS.items()
        if shutil.which(name)
    ]
    with ThreadPoolExecutor() as pool:
        for probe in [pool.submit(find, settings) for find in (_openai_choices, _ollama_choices)]:
            with contextlib.suppress(*_UNUSABLE):
                choices += probe.result()
    return sorted(choices, key=lambda choice: not choice.recommended)


def endpoint_models(spec: str, settings: Settings) -> list[ModelChoice]:
    """The chat models of one of the `ENDPOINTS`. Raises ModelError if it does not say."""
    if spec == "ollama:":
        ollama = OllamaServer(settings)
        with ollama.errors_as(ModelError, "a list of models"):
            url, listed = ollama.url, ollama.models(min(15, settings.model_timeout))
    else:
        from morrow_tui.models.openai_server import OpenAIServer

        url, listed = openai_url(settings), {name: {} for name in OpenAIServer(settings).model_names()}
    names = [name for name, entry in listed.items() if _can_chat(name, entry)]
    return [_choice(spec.rstrip(":"), name, place(url), not is_local(url)) for name in names]


def _ollama_choices(settings: Settings) -> list[ModelChoice]:
    url = ollama_url(settings)
    if not is_local(url):
        return _unasked("ollama", f"Ollama at {place(url)}", settings)
    models = OllamaServer(settings).models(PROBE_SECONDS)
    choices = []
    for name, entry in sorted(models.items(), key=lambda item: -(item[1].get("size") or 0)):
        if _can_chat(name, entry):
            cloud = is_cloud(name, entry)
            choices.append(
                _choice("ollama", name, "Ollama cloud" if cloud else "Ollama, on this machine", cloud)
            )
    return choices


def _openai_choices(settings: Settings) -> list[ModelChoice]:
    url = openai_url(settings)
    if url == OPENAI_URL and not openai_key(settings):
        return []
    if not is_local(url):
        return _unasked("openai", place(url), settings)
    response = httpx.get(
        f"{url}/models",
        params=openai_query(settings),
        headers={"authorization": f"Bearer {openai_key(settings) or 'none'}"},
        timeout=PROBE_SECONDS,
        trust_env=False,
    )
    names = [entry["id"] for entry in response.raise_for_status().json()["data"] or ()]
    return [_choice("openai", name, place(url), is_cloud(name)) for name in names if _can_chat(name, {})]


def _unasked(kind: str, where: str, settings: Settings) -> list[ModelChoice]:
    """The models that the settings name, and the server itself."""
    specs = dict.fromkeys((settings.writer, settings.chat_model))
    names = [spec.removeprefix(f"{kind}:") for spec in specs if spec.startswith(f"{kind}:")]
    server = ModelChoice(f"{kind}:", one_line(f"ask {where} for its models", 100), True, False)
    return [*(_choice(kind, name, where, True) for name in names), server]


def _can_chat(name: str, entry: dict[str, Any]) -> bool:
    if capabilities := entry.get("capabilities"):
        return "completion" in capabilities
    described = f"{name} {(entry.get('details') or {}).get('family')}".lower()
    return not any(mark in described for mark in _NOT_FOR_CHAT)


def _choice(kind: str, name: str, where: str, hosted: bool) -> ModelChoice:
    spec = f"{kind}:{name}"
    return ModelChoice(spec, one_line(f"{name} ({where})", 100), hosted, is_large(spec, hosted))
