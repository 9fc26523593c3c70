"""Where Morrow keeps things. Looking a path up creates nothing."""

import os
from pathlib import Path


def home_dir() -> Path:
    """Settings and data."""
    if moved := os.environ.get("MORROW_HOME"):
        return Path(os.path.expanduser(moved)).absolute()
    import platformdirs

    return platformdirs.user_data_path("morrow", appauthor=False)


def cache_dir() -> Path:
    """Downloads and derived files. Holds none of the user's text, and can be deleted."""
    if moved := os.environ.get("MORROW_CACHE"):
        return Path(os.path.expanduser(moved)).absolute()
    import platformdirs

    return platformdirs.user_cache_path("morrow", appauthor=False)


def settings_path() -> Path:
    return home_dir() / "settings.toml"


def store_path(chosen: str | os.PathLike[str] | None = None) -> Path:
    path = chosen or os.environ.get("MORROW_DB")
    # Resolved, so that every name for a store leads to the same lock and activity log.
    return Path(os.path.realpath(os.path.expanduser(path) if path else home_dir() / "lessons.db"))


def make_private_dir(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
