"""The audit trail as a file."""

import csv
import io
import json
from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import write_private
from morrow_tui.common.text import printable
from morrow_tui.domain import AuditEvent
from morrow_tui.service.lessons.catalog import audit_events
from morrow_tui.service.runtime import Runtime


def export_audit(runtime: Runtime, name: str, search: str = "") -> tuple[Path, int]:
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
        for event in reversed(audit_events(runtime, search))
    ]
    if path.suffix.lower() == ".csv":
        writer = csv.writer(text := io.StringIO())
        writer.writerow(field.name for field in fields(AuditEvent))
        writer.writerows(map(_never_a_formula, row.values()) for row in rows)
        write_private(path, text.getvalue())
    else:
        write_private(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return path, len(rows)


def _never_a_formula(value: object) -> str:
    """Spreadsheets run a cell that starts with one of these signs."""
    text = str(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
