"""A host's settings file: read exactly, shown as a diff, and replaced with its links and permissions kept."""

import difflib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from morrow_tui.assistants import json_edits
from morrow_tui.assistants.hosts import Host
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text, write_private
from morrow_tui.common.secrets import hidden
from morrow_tui.common.user_files import overwrite

_MAX_BYTES = 8 * 2**20


@dataclass(frozen=True)
class SettingsChange:
    """None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    @property
    def needed(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        """Only the lines that change, with keys hidden: these files often hold some."""
        old, new = (hidden(text or "").splitlines() for text in (self.before, self.after))
        return "\n".join(difflib.unified_diff(old, new, str(self.path), str(self.path), n=0, lineterm=""))

    def apply(self) -> None:
        if not self.needed:
            return
        if _exact_text(self.path) != self.before:
            raise InputError(f"{self.path} has changed meanwhile, and was left alone. Try again.")
        target = Path(os.path.realpath(self.path))
        try:
            if self.after is None:
                target.unlink()
            elif self.before is None:
                write_private(target, self.after)
            else:
                overwrite(target, self.after.encode())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None


def read_settings(host: Host, path: Path) -> str | None:
    """The file's text, once it is known to be settings that the host can read."""
    text = _exact_text(path)
    if text is None or not text.lstrip("\ufeff").strip():
        return text
    try:
        data = json_edits.parsed(text) if host.allows_comments else json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        place = f"{path}, line {getattr(error, 'lineno', 1)}"
        raise InputError(f"{place}: not JSON that {host.title} can read. Nothing changed.") from None
    hooks = data.get("hooks", {}) if isinstance(data, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(e, []), list) for e in host.matchers):
        raise InputError(f"{path}: expected an object whose `hooks` maps events to lists. Nothing changed.")
    return text


def _exact_text(path: Path) -> str | None:
    if not os.path.exists(path):
        return None
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    read_text(path, _MAX_BYTES)  # For its checks. What it returns has lost its mark and line endings.
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which the assistant needs. Save it as UTF-8.") from None
