"""Checking that everything Morrow needs is in order, and finishing work that was cut short."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from morrow_tui.activity import Activity
from morrow_tui.common.errors import InputError, MorrowError, StoreError
from morrow_tui.common.paths import settings_path
from morrow_tui.common.text import counted
from morrow_tui.domain import BANK
from morrow_tui.erasure.eraser import Eraser
from morrow_tui.facts.memory import Memory
from morrow_tui.lessons.approval import Approver
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.bank.topics import topics
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.teaching import Teacher
from morrow_tui.models.encoder import PROBE
from morrow_tui.models.providers import open_chat_model
from morrow_tui.projects.moves import Moves
from morrow_tui.runtime import Runtime
from morrow_tui.upkeep.reembedding import upgrade_offer


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    ok: bool
    message: str


def examine(runtime: Runtime) -> Iterator[Diagnosis]:
    """A check says what it found, or raises."""
    checks: dict[str, Callable[[Runtime], str]] = {
        "settings": _settings,
        "store": _store,
        "encoder": _encoder,
        "bank": _bank,
        "heads": _heads,
        "erasures": _erasures,
        "projects": lambda runtime: Moves(runtime).check_projects(),
        "writer": _writer,
    }
    said = set()
    for subject, check in checks.items():
        try:
            yield Diagnosis(subject, True, check(runtime))
        except MorrowError as error:
            yield Diagnosis(subject, False, "Not checked: see above." if str(error) in said else str(error))
            said.add(str(error))


def _settings(runtime: Runtime) -> str:
    if runtime.settings_problem:
        raise InputError(runtime.settings_problem)
    settings = runtime.settings
    kept = (
        f"prompts kept for {counted(settings.activity_days, 'day')}"
        if settings.activity
        else "prompts not kept"
    )
    return f"{settings_path() if settings_path().exists() else 'defaults'}; {kept}"


def _store(runtime: Runtime) -> str:
    statuses = [entry.status for entry in Catalog(runtime).list_lessons(None)]
    path = runtime.store.path
    if not path.exists():
        return f"{path} will be made with the first lesson"
    if problems := runtime.store.integrity_problems():
        raise StoreError(f"{path} is damaged ({problems[0]}). Restore a backup (`morrow restore FILE`).")
    Activity(runtime).expire()
    return f"{path}: " + ", ".join(
        f"{statuses.count(status)} {status}" for status in ("live", "paused", "draft")
    )


def _encoder(runtime: Runtime) -> str:
    Memory(runtime).recall(PROBE)  # Facts keep their own record of the encoder.
    found = f"{runtime.settings.encoder}, {len(runtime.embed([PROBE])[0])} dimensions"
    return f"{found}. {offer}" if (offer := upgrade_offer(runtime)) else found


def _bank(runtime: Runtime) -> str:
    background_of(runtime)
    return f"{len(topics())} topics, {len(situations())} situations"


def _heads(runtime: Runtime) -> str:
    fitted = Approver(runtime).finish_heads(runtime.progress)
    return f"{counted(len(fitted), 'pending head')} finished" if fitted else "none pending"


def _erasures(runtime: Runtime) -> str:
    if not Eraser(runtime).finish_erasures():
        raise StoreError(
            "Erased text is still in the files, because another program is reading the store. Close it."
        )
    return "none unfinished"


def _writer(runtime: Runtime) -> str:
    spec = Teacher(runtime).current_writer()
    at_hand = ", ".join(choice.spec for choice in Teacher(runtime).writer_choices())
    name = spec if spec == BANK else open_chat_model(spec, runtime.settings).identity()
    return f"{name} (at hand: {at_hand})"
