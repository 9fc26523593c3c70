import pytest

from tests.projects.machines import Person, git, repository


@pytest.fixture
def ann(tmp_path):
    return Person(tmp_path / "ann.db", repository(tmp_path / "shop"))


@pytest.fixture
def bob(tmp_path, ann):
    """A second store and a second clone. Both people push to one bare repository."""
    git(tmp_path, "clone", "--bare", ann.folder, "hub.git")
    git(ann.folder, "remote", "add", "origin", tmp_path / "hub.git")
    git(tmp_path, "clone", "hub.git", "bobs")
    return Person(tmp_path / "bob.db", tmp_path / "bobs")
