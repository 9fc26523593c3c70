from contextlib import ExitStack

import pytest

from morrow_tui.cli import rules
from morrow_tui.common.settings import save_settings
from morrow_tui.projects.rulefiles import moving
from tests.support.commands import run
from tests.support.fake_models import FakeModelServer


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder: the top of a Git work tree."""
    (tmp_path / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return (tmp_path / "project").resolve()


@pytest.fixture
def terminal(monkeypatch):
    """The commands ask their questions, and take the answers from standard input."""
    monkeypatch.setattr(rules, "at_terminal", lambda: True)


@pytest.fixture(autouse=True)
def _no_assistants_installed(monkeypatch):
    monkeypatch.setattr(moving.shutil, "which", lambda program: None)


@pytest.fixture
def connected():
    run("connect", "claude-code", "--yes")


@pytest.fixture
def large_writer():
    """Call it with a script, and a server that plays it is the chosen writer."""
    with ExitStack() as servers:

        def choose(*script, name="openai:fake-70b"):
            server = servers.enter_context(FakeModelServer(*script))
            save_settings({"openai_base_url": f"{server.url}/v1", "writer": name})
            return server

        yield choose
