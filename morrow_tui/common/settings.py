"""`settings.toml`: typed, optional, and never holding a key. A fault in it costs only the line that it is on."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import plain_toml, read_text, write_private
from morrow_tui.common.paths import make_private_dir, settings_path
from morrow_tui.common.text import one_line, storable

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
    invite_proposals: bool = True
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
}
_DEFAULTS = {entry.name: entry.default for entry in fields(Settings) if entry.name != "connections"}
_CONNECTION_KEY = re.compile(r"connections\.[^.]+\.(?:profile|budget)")


@dataclass(frozen=True)
class _Fault:
    """Something in the file that cannot be used. Its message never repeats a value, which may be a key."""

    lines: range
    key: str
    """The setting that was probably meant, if any."""
    cause: str


def read_settings(path: Path | None = None) -> tuple[Settings, str]:
    """Every value that can be read, with safe ones for the rest, and what is wrong with the file, if anything."""
    path = path or settings_path()
    try:
        values, faults = _parse(_text_of(path))
    except InputError as error:
        return _settings_of({}, doubted=set(_DEFAULTS)), str(error)
    if not faults:
        return _settings_of(values, doubted=set()), ""
    doubted = {fault.key or "activity" for fault in faults} - values.keys()
    way_out = "Correct it, or run `morrow config --mend` to set it aside."
    more = f" {len(faults) - 1} more cannot be used." if faults[1:] else ""
    return _settings_of(values, doubted), f"{_message(path, faults[0])}{more} {way_out}"


def load_settings() -> Settings:
    """For work that must not go on with part of the settings."""
    settings, problem = read_settings()
    if problem:
        raise InputError(problem)
    return settings


def save_settings(changes: Mapping[str, object]) -> Settings:
    """Set keys (dotted for tables) and keep the rest of the file, comments included.

    A faulty line that was meant for one of these keys becomes a comment.
    """
    path = settings_path()
    for key, value in changes.items():
        if cause := _refusal(key, value):
            raise InputError(f"{path}: {cause}")
    with _locked(path):
        text = _text_of(path)
        text = _commented_out(text, [fault for fault in _parse(text)[1] if fault.key in changes])
        write_private(path, _changed(text, changes, path))
    return read_settings(path)[0]


def mend_settings() -> list[str]:
    """Turn every line that cannot be used into a comment, and say why each was."""
    path = settings_path()
    with _locked(path):
        text = _text_of(path)
        values, faults = _parse(text)
        text = _commented_out(text, faults)
        if any(fault.key == "activity" for fault in faults) and "activity" not in values:
            text = _changed(text, {"activity": False}, path)  # The line may have been meant to say so.
        if faults:
            write_private(path, storable(text))
    return [_message(path, fault) for fault in faults]


def flattened(settings: Settings) -> dict[str, object]:
    """Every value under its dotted key."""
    values = {key: getattr(settings, key) for key in _DEFAULTS}
    for name, connection in settings.connections.items():
        values |= {f"connections.{name}.{key}": value for key, value in connection.items()}
    return values


def parse_value(key: str, typed: str) -> object:
    """A value from the command line, as the kind that its key takes. Saving refuses what does not convert."""
    kind = int if key.endswith(".budget") else type(getattr(Settings(), key, ""))
    if kind is bool:
        return {"true": True, "on": True, "false": False, "off": False}.get(typed.lower(), typed)
    return int(typed) if kind is int and typed.isdecimal() and len(typed) < 16 else typed


def _text_of(path: Path) -> str:
    return plain_toml(read_text(path, _MAX_FILE_BYTES, lenient=True)) if os.path.exists(path) else ""


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        make_private_dir(path.parent)
        with FileLock(f"{path}.lock", mode=0o600):
            yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _changed(text: str, changes: Mapping[str, object], path: Path) -> str:
    import tomlkit

    try:
        document = tomlkit.parse(storable(text))
        for dotted, value in changes.items():
            *tables, key = dotted.split(".")
            table: Any = document
            for name in tables:
                table = table.setdefault(name, {})
            table[key] = value
    except (tomlkit.exceptions.TOMLKitError, TypeError, AttributeError, RecursionError):
        raise InputError(read_settings(path)[1] or f"{path} cannot be changed.") from None
    return storable(tomlkit.dumps(document))


def _commented_out(text: str, faults: list[_Fault]) -> str:
    numbers = {number for fault in faults for number in fault.lines}
    return "\n".join(f"# {line}" if at in numbers else line for at, line in enumerate(text.split("\n")))


def _message(path: Path, fault: _Fault) -> str:
    return f"{path}, line {fault.lines.start + 1}: {fault.cause}"


def _settings_of(values: Mapping[str, Any], doubted: set[str]) -> Settings:
    """Where a value is in doubt, nothing is kept, deleted or sent that the user may not want to be."""
    plain = {key: value for key, value in values.items() if "." not in key}
    if doubted & {"activity", "activity_days", "activity_rows"}:
        plain["activity"] = False
        plain |= dict.fromkeys(doubted & {"activity_days", "activity_rows"}, _MAX_NUMBER)
    if doubted & {"openai_base_url", "openai_key_variable"}:
        plain = {key: value for key, value in plain.items() if not str(value).startswith("openai:")}
    connections: dict[str, dict[str, Any]] = {}
    for key in values:
        if key.startswith("connections."):
            name, _, option = key.removeprefix("connections.").rpartition(".")
            connections.setdefault(name, {})[option] = values[key]
    return Settings(**plain, connections=connections)


def _parse(text: str) -> tuple[dict[str, Any], list[_Fault]]:
    """The good values under their dotted keys. Each statement is read alone, so a bad one costs no other."""
    values: dict[str, Any] = {}
    faults: list[_Fault] = []
    lines, headers, seen, header, at = text.split("\n"), set[str](), set[str](), "", 0
    while at < len(lines):
        span, found = _statement(lines, at, header)
        line, at = lines[at].strip(), span.stop
        if line.startswith("["):
            header, table = line, _toml(line)
            if table is None or str(table) in headers or "connections" not in table:
                header = "["  # Nothing under it parses.
                faults.append(_Fault(span, "", "this is no new table such as [connections.proxy]."))
            headers.add(str(table))
        elif found is None and line[:1] not in ("", "#"):
            name = re.split(r"[\s=:]", line)[0]
            faults.append(_Fault(span, _meant(name), 'this is not valid TOML, such as writer = "bank".'))
        for key, value in _dotted(found or {}):
            if cause := f"{key} is set twice." if key in seen else _refusal(key, value):
                faults.append(_Fault(span, key if key in seen else _meant(key), cause))
                values.pop(key, None)
            else:
                values[key] = value
            seen.add(key)
    return values, faults


def _statement(lines: list[str], at: int, header: str) -> tuple[range, dict[str, Any] | None]:
    """A text in triple quotes may run over several lines."""
    is_long = '"""' in lines[at] or "'''" in lines[at]
    for end in range(at + 1, at + (10 if is_long else 2)):
        if (found := _toml("\n".join([header, *lines[at:end]]))) is not None:
            return range(at, end), found
    return range(at, at + 1), None


def _toml(text: str) -> dict[str, Any] | None:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return None


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _meant(key: str) -> str:
    from difflib import get_close_matches

    if _CONNECTION_KEY.fullmatch(key):
        return key
    return next(iter(get_close_matches(key.rpartition(".")[2][:40].lower(), _DEFAULTS, cutoff=0.75)), "")


def _refusal(key: str, value: object) -> str:
    """Why this value cannot stand under this key, or nothing."""
    name = key.partition(".")[0]
    if name == "connections":
        return _connection_refusal(key, value)
    if name not in _DEFAULTS:
        advice = (
            f"Did you mean {_meant(key)}?" if _meant(key) else f"The settings are {', '.join(_DEFAULTS)}."
        )
        return f"unknown setting {one_line(name, 60)!r}. {advice}"
    kind = type(_DEFAULTS[name])
    if key != name or type(value) is not kind or (type(value) is int and not 0 < value <= _MAX_NUMBER):
        return f"{name} must be {_KINDS[kind]}."
    if storable(str(value)) != str(value):
        return f"{key} is not UTF-8 text. Save the file as UTF-8."
    if key == "openai_key_variable" and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", str(value)):
        return (
            f"{key} is the name of an environment variable, such as OPENAI_API_KEY, and never the key itself."
        )
    if key in ("ollama_host", "openai_base_url") and re.match(r"(?:\w+://)?[^/]*@", str(value)):
        return f"{key} must not hold a password. Set {key.upper()} in the environment."
    return ""


def _connection_refusal(key: str, value: object) -> str:
    if not _CONNECTION_KEY.fullmatch(key):
        return f"{one_line(key, 60)} is unknown. A connection's table has `profile`, `budget` or both."
    if key.endswith(".profile"):
        return "" if value in PROFILES else f"{key} must be {' or '.join(PROFILES)}."
    is_enough = type(value) is int and value >= MIN_BUDGET
    return "" if is_enough else f"{key} must be a whole number of characters, {MIN_BUDGET} or more."
