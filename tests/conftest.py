"""Every test gets a scratch home. Only the encoder and the bank's vectors are shared, being slow to make."""

import os
import shutil
import socket
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from morrow_tui.common.settings import Settings
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK

pytest_plugins = ["tests.support.ollama"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CACHE = os.environ.get("MORROW_TEST_CACHE") or str(Path(__file__).parents[1] / ".pytest_cache" / "morrow")
os.environ["MORROW_CACHE"] = CACHE


@pytest.fixture(scope="session")
def closed_url():
    """A loopback port that this run holds and never listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, closed_url):
    """MORROW_HOME. Nothing of the real user's is within reach: home folder, keys or model servers."""
    (tmp_path / "user").mkdir()
    for name in ("MORROW_DB", "MORROW_DISABLE", "OPENAI_API_KEY", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.startswith("XDG_")] + ["OLLAMA_API_KEY"]:
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("MORROW_HOME", str(tmp_path / "morrow"))
    monkeypatch.setenv("MORROW_NO_BACKGROUND", "1")
    monkeypatch.setenv("OLLAMA_HOST", closed_url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{closed_url}/v1")
    return tmp_path / "morrow"


@pytest.fixture
def core():
    """An empty store in the scratch home."""
    with closing(Morrow()) as opened:
        yield opened


@pytest.fixture(scope="session")
def example_store(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    path = (base if worker_id == "master" else base.parent) / "examples.db"
    with FileLock(f"{path}.building"):
        if not path.exists():
            with closing(Morrow(path, settings=Settings())) as building:
                assert not building.packs.import_pack(EXAMPLE_PACK, cause="test").refused
    return path


@pytest.fixture
def taught(example_store, home):
    """The scratch home's store, holding the example lessons: greeting, pnpm, migrations and three more."""
    home.mkdir(mode=0o700, exist_ok=True)
    shutil.copy(example_store, home / "lessons.db")
    with closing(Morrow()) as opened:
        yield opened
