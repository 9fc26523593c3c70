import pytest

from morrow_tui.cli import rules
from morrow_tui.projects.rulefiles import readers
from tests.support.commands import run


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
    monkeypatch.setattr(readers.shutil, "which", lambda program: None)


@pytest.fixture
def connected():
    run("connect", "claude-code", "--yes")
