"""The `real_ollama` fixture: a server of the tests' own, on models loaded by evals/tools/ollama_models.py."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

VARIABLE = "MORROW_TEST_OLLAMA_MODELS"
CHAT_MODEL = "smollm2:135m"
EMBEDDING_MODEL = "minilm"


@dataclass(frozen=True)
class RealOllama:
    url: str
    chat_model: str = CHAT_MODEL
    embedding_model: str = EMBEDDING_MODEL


def why_unavailable():
    folder = os.environ.get(VARIABLE)
    if not folder:
        return f"{VARIABLE} does not name a models folder (see docs/architecture.md)"
    if not shutil.which("ollama"):
        return "`ollama` is not on PATH"
    for name in (CHAT_MODEL, f"{EMBEDDING_MODEL}:latest"):
        if not any(Path(folder).glob(f"manifests/*/*/{name.replace(':', '/')}")):
            return f"{folder} lacks {name}; load it with evals/tools/ollama_models.py"
    return ""


# Read at import, before any fixture points PATH and HOME at scratch folders.
UNAVAILABLE = why_unavailable()
REQUIRED = bool(os.environ.get("CI") and os.environ.get(VARIABLE))
PROGRAM = shutil.which("ollama")
MODELS = os.path.abspath(os.environ.get(VARIABLE, ""))


@pytest.fixture(scope="session")
def real_ollama(tmp_path_factory):
    """Each xdist worker gets a server, port and home of its own, and only reads the shared models."""
    if UNAVAILABLE:
        (pytest.fail if REQUIRED else pytest.skip)(f"No real Ollama: {UNAVAILABLE}.")
    home = tmp_path_factory.mktemp("ollama")
    log = home / "server.log"
    link_models(home / "models")
    for _ in range(3):  # Another process may take the port between our finding it and Ollama binding it.
        address = f"127.0.0.1:{free_port()}"
        server = start(address, home, log)
        try:
            if listens(server, address, log):
                use_one_thread(address)
                yield RealOllama(f"http://{address}")
                return
        finally:
            stop(server)
    pytest.fail(f"Ollama did not start:\n{log.read_text(errors='replace')[-2000:]}")


def link_models(folder):
    shutil.copytree(Path(MODELS, "manifests"), folder / "manifests")
    shutil.copytree(Path(MODELS, "blobs"), folder / "blobs", copy_function=os.symlink)


def use_one_thread(address):
    """Ollama's threads spin while they wait for each other, which beside other tests is many times slower."""
    import ollama

    client = ollama.Client(address, trust_env=False)
    for name in (CHAT_MODEL, EMBEDDING_MODEL):
        client.create(name, from_=name, parameters={"num_thread": 1})


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start(address, home, log):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")} | {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NOPRUNE": "1",
        "OLLAMA_NO_CLOUD": "1",
    }
    with log.open("wb") as output:
        return subprocess.Popen(
            [PROGRAM, "serve"], env=environment, stdout=output, stderr=output, start_new_session=True
        )


def listens(server, address, log):
    """Read from its log, since a reply on the port could be another server's."""
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        if f"Listening on {address}" in log.read_text(errors="replace"):
            return True
        time.sleep(0.1)
    return False


def stop(server):
    server.terminate()
    try:
        server.wait(10)
    except subprocess.TimeoutExpired:
        if sys.platform == "win32":
            server.kill()
        else:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
