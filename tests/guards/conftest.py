import pytest

from tests.guards.playing import Player


@pytest.fixture
def shop(core, tmp_path):
    """A repository on the branch main, with Claude Code at work in it."""
    return Player(core, tmp_path / "shop")
