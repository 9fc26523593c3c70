import socket
import subprocess
import sys

import pytest

from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import Settings
from morrow_tui.models.discovery import find_models
from morrow_tui.models.endpoints import is_local, ollama_url, quoted
from morrow_tui.models.providers import is_large
from tests.support.fake_models import FakeModelServer

REMOTE = "https://models.invalid"


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def lookups(monkeypatch):
    """Records every attempt to connect, and lets none through."""
    asked = []

    def refuse(host, *_, **__):
        asked.append(host)
        raise OSError

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return asked


def summary(settings):
    return [(choice.spec, choice.hosted, choice.recommended) for choice in find_models(settings)]


def test_ollamas_chat_models_are_offered():
    with FakeModelServer() as server:
        server.models = [
            {"name": "small:1b", "size": 1},
            {"name": "medium:latest", "size": 5},
            {"name": "vectors:latest", "details": {"family": "nomic-bert"}},
            {"name": "big:120b", "remote_host": REMOTE},
        ]
        assert summary(Settings(ollama_host=server.url)) == [
            ("ollama:big:120b", True, True),
            ("ollama:medium", False, False),
            ("ollama:small:1b", False, False),
        ]


def test_a_local_endpoint_is_asked_for_its_models():
    with FakeModelServer() as server:
        server.models = [{"name": "chatty"}, {"name": "text-embedding-3"}]
        assert summary(server.settings(ollama_host=f"{server.url}/wrong")) == [
            ("openai:chatty", False, False)
        ]


def test_a_server_that_is_down_or_misnamed_adds_nothing(lookups):
    assert summary(Settings(openai_base_url="not a url")) == []
    assert lookups == ["127.0.0.1"]


def test_remote_servers_are_offered_but_not_contacted(lookups, monkeypatch):
    assert summary(Settings(ollama_host=REMOTE, openai_base_url=REMOTE, writer="ollama:tiny:1b")) == [
        ("openai:", True, False),
        ("ollama:tiny:1b", True, False),
        ("ollama:", True, False),
    ]
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    assert summary(Settings(ollama_host=REMOTE)) == [("openai:", True, False), ("ollama:", True, False)]
    assert lookups == []


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script")
def test_assistants_are_found_without_being_run(lookups, tmp_path):
    for name in ("claude", "llm"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho > '{tmp_path}/ran'\n")
        (tmp_path / name).chmod(0o755)
    assert summary(Settings()) == [("cli:claude", True, True), ("cli:llm", True, False)]
    assert not (tmp_path / "ran").exists()


def test_discovery_imports_no_client_library():
    code = "import sys, morrow_tui.models.discovery; print({'openai', 'ollama'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("given", "url", "local"),
    [
        ("", "http://127.0.0.1:11434", True),
        (":8080", "http://127.0.0.1:8080", True),
        ("0.0.0.0", "http://127.0.0.1:11434", True),
        ("[::1]:99", "http://[::1]:99", True),
        ("http://localhost", "http://localhost:80", True),
        ("box.invalid", "http://box.invalid:11434", False),
        ("https://localhost.invalid/ollama/", "https://localhost.invalid:443/ollama", False),
    ],
)
def test_ollama_host_forms(given, url, local):
    assert ollama_url(Settings(ollama_host=given)) == url
    assert is_local(url) == local


@pytest.mark.parametrize("given", ["host:port", "[::1", "ftp://host", "two words", ":99999"])
def test_a_bad_ollama_host_is_named(given):
    with pytest.raises(InputError, match="OLLAMA_HOST"):
        ollama_url(Settings(ollama_host=given))


def test_anything_shaped_like_a_secret_is_hidden():
    said = "sk-proj-abc***********xyz9, Bearer abcdefghijklmnopq and http://me:word@host"
    assert quoted(said, Settings()) == "[hidden], Bearer [hidden] and http://[hidden]@host"


@pytest.mark.parametrize(
    ("spec", "hosted", "large"),
    [
        ("ollama:smollm2:1.7b", True, False),
        ("openai:SmolLM2-360M-Instruct", False, False),
        ("ollama:llama3.2", False, False),
        ("ollama:llama3.3:70b", False, True),
        ("ollama:mixtral:8x7b", False, True),
        ("openai:gpt-5", False, True),
        ("cli:codex", True, True),
    ],
)
def test_size_is_read_from_the_name_first(spec, hosted, large):
    assert is_large(spec, hosted) == large
