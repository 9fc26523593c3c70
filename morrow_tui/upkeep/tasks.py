"""Looking after the store: starting up, backups, settings and the audit's export."""

import csv
import hashlib
import io
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.activity import Activity
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private
from morrow_tui.common.paths import home_dir
from morrow_tui.common.settings import Settings, parse_value, save_settings
from morrow_tui.common.text import printable
from morrow_tui.domain import AuditEvent
from morrow_tui.erasure.eraser import BLOCKED, Eraser
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.models.encoders.specs import encoder_parts
from morrow_tui.models.endpoints import ollama_url, openai_url
from morrow_tui.models.providers import check_model_spec
from morrow_tui.runtime import Runtime
from morrow_tui.store import backups, fact_links

if TYPE_CHECKING:
    from morrow_tui.upkeep.doctor import Diagnosis


@dataclass(frozen=True)
class Overview:
    changes: int = -1
    workspace: str = ""
    live: int = 0
    paused: int = 0
    pending_heads: int = 0
    settings: Settings = field(default_factory=Settings)
    revision: int = 0
    """Moves with the approved lessons, and not with drafts."""
    fact_questions: int = 0
    problem: str = ""
    """What is wrong with the settings file."""


CONNECTIONS = ("claude-code", "codex", "gemini", "copilot", "cursor", "proxy", "python", "mcp", "chat")

EXAMPLE_PACK = Path(__file__).with_name("example_lessons.jsonl")
_DECLINES_KEPT = 500


class Upkeep:
    """`morrow.upkeep`: what is done to the store as a whole."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._eraser = Eraser(runtime)
        self._catalog = Catalog(runtime)

    def tidy_up(self) -> str:
        """Drop expired prompts and finish what an erasure still owes. Returns a warning, or nothing."""
        Activity(self._runtime).expire()
        return "" if self._eraser.finish_erasures(wait=False) else BLOCKED

    def examine(self) -> "Iterator[Diagnosis]":
        """What `morrow doctor` reports."""
        from morrow_tui.upkeep.doctor import examine

        return examine(self._runtime)

    def warm_up(self) -> None:
        """Load the encoder, the bank and the fitting code while the user is still typing."""
        self._runtime.progress("Loading the encoder", 0, 0)
        self._runtime.encoder()
        background_of(self._runtime)
        self._runtime.progress("Getting ready", 0, 0)
        import_module("morrow_tui.lessons.heads.gates")

    def overview(self, workspace: str, last: Overview) -> Overview:
        """Counts again only if something has changed since `last`."""
        changes, settings = self._runtime.changes(), self._runtime.settings
        problem = self._runtime.settings_problem
        if (changes, workspace, settings, problem) == (
            last.changes,
            last.workspace,
            last.settings,
            last.problem,
        ):
            return last
        snapshot = self._runtime.snapshot()
        statuses = [entry.status for entry in snapshot.in_sight(workspace)]
        with self._runtime.store.read() as connection:
            asked = len(fact_links.open_links(connection)) + len(fact_links.open_offers(connection))
        pending = sum(entry.head == "pending" for entry in snapshot.entries.values())
        live, paused = statuses.count("live"), statuses.count("paused")
        return Overview(
            changes, workspace, live, paused, pending, settings, snapshot.revision, asked, problem
        )

    def back_up(self, file: str | os.PathLike[str]) -> None:
        backups.back_up(self._runtime.store, _absolute(file))

    def restore(self, file: str | os.PathLike[str], *, cause: str) -> Path | None:
        """Returns the file that now holds what the store held before, if there was a store."""
        earlier = backups.restore(self._runtime.store, _absolute(file), cause)
        self._eraser.finish_erasures(wait=False)
        self._runtime.lessons_changed()
        return earlier

    def export_audit(self, name: str, search: str = "") -> tuple[Path, int]:
        """Write the matching events, oldest first, to a new .jsonl or .csv file. Returns it and their number."""
        try:
            path = Path(printable(name).strip()).expanduser().absolute()
            taken = path.exists()
        except (OSError, RuntimeError) as error:
            raise InputError(f"That file name cannot be used: {error}") from None
        if path.suffix.lower() not in (".jsonl", ".csv"):
            raise InputError("The file's name must end in .jsonl or .csv.")
        if taken:
            raise InputError(f"{path} exists already. Pick a new name.")
        rows = [
            asdict(event) | {"time": datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")}
            for event in reversed(self._catalog.audit_events(search))
        ]
        if path.suffix.lower() == ".csv":
            writer = csv.writer(text := io.StringIO())
            writer.writerow(field.name for field in fields(AuditEvent))
            writer.writerows(map(_never_a_formula, row.values()) for row in rows)
            write_private(path, text.getvalue())
        else:
            write_private(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        return path, len(rows)


def _absolute(file: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(file)).absolute()


def change_setting(key: str, typed: str) -> Settings:
    if key.startswith("connections.") and key.split(".")[1] not in CONNECTIONS:
        raise InputError(f"There is no such connection. The connections are {', '.join(CONNECTIONS)}.")
    if key == "encoder":
        encoder_parts(typed)
    elif key == "writer":
        check_writer(typed)
    elif typed and key == "chat_model":
        check_model_spec(typed)
    elif typed and key == "ollama_host":
        ollama_url(Settings(ollama_host=typed))
    elif typed and key == "openai_base_url":
        openai_url(Settings(openai_base_url=typed))
    return save_settings({key: parse_value(key, typed)})


def check_writer(spec: str) -> None:
    if spec not in ("", "bank"):
        check_model_spec(spec)


def _never_a_formula(value: object) -> str:
    """Spreadsheets run a cell that starts with one of these signs."""
    text = str(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def is_declined(key: str) -> bool:
    """Whether the user has turned down the app's offer of this name."""
    return _digest(key) in _digests()


def decline(key: str) -> None:
    """Only a digest is kept, since a key may name a folder."""
    write_private(_declines_path(), json.dumps([*_digests(), _digest(key)][-_DECLINES_KEPT:]))


def _declines_path() -> Path:
    return home_dir() / "declined.json"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


def _digests() -> list[object]:
    with suppress(InputError):
        if _declines_path().exists() and isinstance(found := read_json(_declines_path()), list):
            return found
    return []
