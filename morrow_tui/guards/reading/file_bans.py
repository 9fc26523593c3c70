"""Bans on editing, deleting, reading or committing files."""

import re
from collections.abc import Sequence

from morrow_tui.domain import Guard
from morrow_tui.guards import knowledge
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.reading.places import is_path, place_at_start
from morrow_tui.guards.reading.quoting import plain
from morrow_tui.guards.reading.verbs import CREATES, ON_FILES

IN_DOUBT = "?doubtful"
"""Given as what is left unexplained, so that the ban only holds."""
_KEPT_OUT_OF_GIT = ("", "env files", "secrets", "lock files", "build output")


def file_ban(verb: str, thing: str) -> tuple[Derived, str] | None:
    kinds = [kind for kind, verbs in ON_FILES.items() if verbs.fullmatch(verb)]
    if kinds == ["read"] and re.match(r"(?:in|inside|to|under)\b", thing):
        return None  # "No print in Swift files" is not about printing them.
    creates = bool(CREATES.fullmatch(verb)) or verb.lower() in ("add", "adding", "write", "writing")
    first = plain(thing.partition(" ")[0])
    # "Use pyproject.toml, not setup.py" may not forbid a last edit of setup.py.
    merely_named = not kinds and not creates and is_path(first) and not first.startswith(("./", "bin/"))
    found = place_at_start(thing, sure=bool(kinds)) if kinds or creates or merely_named else None
    if not found:
        return None
    place, rest = found
    if creates and place.kind not in ("", "Markdown", "README", "documentation", "summaries"):
        return None
    is_new = bool(re.match(r"(?i)creat|generat|mak|.*\bnew\b", verb)) or (creates and bool(place.kind))
    guard = Guard(kinds[0] if kinds else "create" if is_new else "write", "deny", place.globs, place.unless)
    known = knowledge.concept("files", place.kind) if place.kind else None
    derived = Derived(guard, known.stops, known.passes) if known else Derived(guard)
    # "Do not change the code" is about the task in hand, and no ban for good.
    vague = place.kind == "code" or (guard.kind == "read" and place.kind not in ("", "env files", "secrets"))
    return derived, IN_DOUBT if merely_named or vague else rest


def staging_ban(thing: str) -> tuple[Derived, str] | None:
    """For "never commit X", where X is a file."""
    found = place_at_start(thing)
    if not found or found[0].kind not in _KEPT_OUT_OF_GIT:
        return None
    place, rest = found
    label = f"git add of {place.kind or place.globs[0].removeprefix('**/')}"
    return Derived(Guard("command", "deny", _adding(place.globs), _adding(place.unless), label=label)), rest


def _adding(globs: Sequence[str]) -> tuple[str, ...]:
    names = [glob.removeprefix("**/") for glob in globs]
    return tuple(f"git add {{,*/}}{name.rstrip('/')}{'{,/*}' * name.endswith('/')}" for name in names)
