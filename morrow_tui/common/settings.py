"""`settings.toml`: typed, optional, and never holding a key."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text, write_private
from morrow_tui.common.paths import make_private_dir, settings_path
from morrow_tui.common.text import storable

Profile = Literal["precise", "generous", "complete"]
PROFILES: tuple[Profile, ...] = get_args(Profile)
DEFAULT_BUDGET = 4000
MIN_BUDGET = 300
_MAX_NUMBER = 10**9
_MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Connection:
    """How one assistant, proxy or client receives rules. The budget counts characters."""

    profile: Profile
    budget: int = DEFAULT_BUDGET


@dataclass(frozen=True)
class Settings:
    encoder: str = "builtin"
    writer: str = ""
    chat_model: str = ""
    ollama_host: str = ""
    openai_base_url: str = ""
    openai_key_variable: str = "OPENAI_API_KEY"
    model_timeout: int = 120
    activity: bool = True
    activity_days: int = 30
    activity_rows: int = 100_000
    shadow: bool = False
    inject_facts: bool = False
    judge_facts: bool = True
    rerank_facts: bool = True
    notebook_budget: int = 350
    theme: str = ""
    connections: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def connection(self, name: str, default_profile: Profile) -> Connection:
        return Connection(**{"profile": default_profile, **self.connections.get(name, {})})


_KINDS = {
    str: "text in quotes",
    int: f"a whole number from 1 to {_MAX_NUMBER:,}",
    bool: "true or false",
    dict: "a table",
}


def load_settings(path: Path | None = None) -> Settings:
    path = path or settings_path()
    return _parse(_text_of(path), path) if os.path.exists(path) else Settings()


def _text_of(path: Path) -> str:
    return read_text(path, _MAX_FILE_BYTES) if os.path.exists(path) else ""


def save_settings(changes: Mapping[str, object], path: Path | None = None) -> Settings:
    """Set keys (dotted for tables) and keep the rest of the file, comments included."""
    from filelock import FileLock

    path = path or settings_path()
    try:
        make_private_dir(path.parent)
        with FileLock(f"{path}.lock", mode=0o600):
            text = _changed(_text_of(path), changes, path)
            settings = _parse(text, path)
            write_private(path, text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return settings


def _changed(text: str, changes: Mapping[str, object], path: Path) -> str:
    import tomlkit

    try:
        document = tomlkit.parse(text)
        for dotted, value in changes.items():
            *tables, key = dotted.split(".")
            table: Any = document
            for name in tables:
                table = table.setdefault(name, {})
            table[key] = value
    except (tomlkit.exceptions.TOMLKitError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be changed: {error}.") from None
    return storable(tomlkit.dumps(document))


def flattened(settings: Settings) -> dict[str, object]:
    """Every value under its dotted key."""
    values = {
        entry.name: getattr(settings, entry.name) for entry in fields(Settings) if entry.name != "connections"
    }
    for name, connection in settings.connections.items():
        values |= {f"connections.{name}.{key}": value for key, value in connection.items()}
    return values


def parse_value(key: str, typed: str) -> object:
    """A value from the command line, as the kind that its key takes. Saving refuses what does not convert."""
    kind = int if key.endswith(".budget") else type(getattr(Settings(), key, ""))
    if kind is bool:
        return {"true": True, "on": True, "false": False, "off": False}.get(typed.lower(), typed)
    return int(typed) if kind is int and typed.isdecimal() and len(typed) < 16 else typed


def _parse(text: str, path: Path) -> Settings:
    import tomllib

    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    defaults = Settings()
    known = [entry.name for entry in fields(Settings)]
    for key, value in values.items():
        if key not in known:
            raise InputError(f"{path}: unknown setting {key!r}. The settings are {', '.join(known)}.")
        kind = type(getattr(defaults, key))
        if type(value) is not kind or (kind is int and not 0 < value <= _MAX_NUMBER):
            raise InputError(f"{path}: {key} must be {_KINDS[kind]}.")
    for name, connection in values.get("connections", {}).items():
        _check_connection(connection, f"{path}: connections.{name}")
    settings = Settings(**values)
    _check_holds_no_key(settings, path)
    return settings


def _check_holds_no_key(settings: Settings, path: Path) -> None:
    """Neither message repeats the value."""
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", settings.openai_key_variable):
        raise InputError(
            f"{path}: openai_key_variable is the name of an environment variable, such as OPENAI_API_KEY, "
            "and never the key itself."
        )
    for key in ("ollama_host", "openai_base_url"):
        if re.match(r"(?:\w+://)?[^/]*@", getattr(settings, key)):
            raise InputError(f"{path}: {key} must not hold a password. Set {key.upper()} in the environment.")


def _check_connection(connection: object, place: str) -> None:
    if not isinstance(connection, dict) or set(connection) - {"profile", "budget"}:
        raise InputError(f"{place} must be a table with `profile`, `budget` or both.")
    if connection.get("profile", PROFILES[0]) not in PROFILES:
        raise InputError(f"{place}.profile must be {' or '.join(PROFILES)}.")
    budget = connection.get("budget", DEFAULT_BUDGET)
    if type(budget) is not int or budget < MIN_BUDGET:
        raise InputError(f"{place}.budget must be a whole number of characters, {MIN_BUDGET} or more.")
