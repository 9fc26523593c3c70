"""What a training run is, and the folder that keeps it between commands."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_json, write_private

_NOTE = "scribe.json"
_FIXED = ("model", "worlds", "seed", "budget")


@dataclass(frozen=True)
class Tuning:
    """Chosen for small models on a processor, and not fitted. `morrow eval train` measures them."""

    lora_rank: int = 16
    supervised_steps: int = 100
    supervised_batch: int = 2
    supervised_rate: float = 1e-3
    group: int = 4
    """The notebooks that one step of reinforcement samples for one chat, and compares."""
    reinforcement_rate: float = 5e-5
    temperature: float = 0.8
    checkpoint_every: int = 10
    needs_start_below: float = 0.3
    """A model with less lift than this seldom samples a notebook that is worth reinforcing."""
    refuse_above: float = 0.9


TUNING = Tuning()


@dataclass(frozen=True)
class Course:
    model: str
    worlds: tuple[str, ...]
    steps: int
    folder: Path
    seed: int = 0
    budget: int = 350
    supervised_steps: int | None = None
    """Without a number, the untrained model's lift decides."""


def read_note(folder: Path) -> dict[str, Any]:
    """What was trained in a folder. Empty if nothing was."""
    if not (folder / _NOTE).is_file():
        return {}
    note = read_json(folder / _NOTE)
    if not isinstance(note, dict) or not note.keys() >= {*_FIXED, "run", "started", "supervised_steps"}:
        raise InputError(f"{folder / _NOTE} is damaged. Train into another folder.")
    return note


def note_to_resume(course: Course) -> dict[str, Any]:
    """Refuses a folder that holds anything but this course."""
    folder = course.folder
    note, wanted = read_note(folder), json.loads(json.dumps(_fields(course)))
    if not note and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and holds no training. Give another --out.")
    for key in (*_FIXED, "supervised_steps") if note else ():
        if None not in (note[key], wanted[key]) and note[key] != wanted[key]:
            raise InputError(f"{folder} was trained with {key} {note[key]}. Give the same, or another --out.")
    return note


def write_note(course: Course, run: int, started: float) -> None:
    write_private(
        course.folder / _NOTE, json.dumps(_fields(course) | {"run": run, "started": started}, indent=1)
    )


def _fields(course: Course) -> dict[str, Any]:
    return {key: value for key, value in asdict(course).items() if key != "folder"}
