"""Who reads a rule file, and whether Morrow would bring each of them a rule that has left it."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from morrow_tui.assistants import registering
from morrow_tui.assistants.hosts import HOSTS, MAX_CONTEXT_BYTES, Host
from morrow_tui.common.paths import home_dir
from morrow_tui.common.repositories import is_within
from morrow_tui.common.settings import Connection
from morrow_tui.domain import Entry, reminding_on
from morrow_tui.projects import git
from morrow_tui.projects.rulefiles import locations
from morrow_tui.projects.rulefiles.discovery import RuleFile
from morrow_tui.projects.team import Team
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import main_root, scope_name
from morrow_tui.selection.injection import compose
from morrow_tui.store import passages

_ALSO_READ_BY = {
    "AGENTS.md": ("codex", "cursor", "copilot", "claude-code"),
    "AGENTS.override.md": ("codex",),
    "CLAUDE.md": ("cursor", "copilot"),
    "GEMINI.md": ("copilot",),
}
_WITHOUT_HOOKS = {
    "opencode": ("opencode", ".opencode", "opencode.json", "opencode.jsonc"),
    "Windsurf": ("windsurf", ".windsurf", ".windsurfrules"),
    "Amp": ("amp",),
    "Zed": ("zed", ".zed"),
    "Roo Code": ("", ".roo"),
    "Cline": ("cline", ".clinerules"),
}
"""Tools that read AGENTS.md: the program, then what each leaves in a project."""
_LARGEST_BUDGET = MAX_CONTEXT_BYTES // 1000 * 1000
_SURE_SHARE = 2 / 3
"""Of a standing block. The first prompt's own best rules may take the rest."""


@dataclass(frozen=True)
class Audience:
    """The assistants that read one file."""

    connections: Mapping[str, Connection]
    gaps: tuple[str, ...]
    """Why some reader would get nothing from Morrow."""


def audience_of(runtime: Runtime, file: RuleFile) -> Audience:
    hosts = _readers(file)
    gaps = [gap for host in hosts if (gap := _gap(runtime, host, file))]
    if not hosts:
        gaps.append("No assistant is connected. Run `morrow connect` for each one that reads it.")
    gaps += [f"{tool} reads it too, and has no hooks." for tool in _hookless_readers(file)]
    gaps += _beyond_this_project(runtime, file)
    if runtime.settings.shadow:
        gaps.append("Shadow mode is on, so Morrow sends no rules at all.")
    names = [host.name for host in hosts] or ["claude-code"]
    return Audience({name: runtime.settings.connection(name, "complete") for name in names}, tuple(gaps))


def must_stay(
    runtime: Runtime, file: RuleFile, audience: Audience, leaving: Sequence[tuple[Entry, bool]]
) -> dict[str, str]:
    """Why a model might not get each of these lessons. Each comes with whether it was only for some files."""
    snapshot, personal = runtime.snapshot(), Team(runtime).personal_lessons()
    with runtime.store.read() as reader:
        in_files = {source.lesson for source in passages.sources(reader)}
    # A global rule must fit beside the rules of every project.
    homes = [file.workspace] if file.workspace else sorted({"", *snapshot.workspaces})
    in_sight = [[entry for entry in snapshot.in_sight(home) if entry.status == "live"] for home in homes]
    # What has left goes first in a standing block, and must not push out an always-on rule that has no file.
    first = [
        [e for e in live if e.id in snapshot.moved or (e.always and e.id not in in_files)]
        for live in in_sight
    ]
    all_fit = all(_fit(live, audience, 1.0) for live in in_sight)
    is_told = all(connection.profile == "complete" for connection in audience.connections.values())
    is_shared = bool(Team(runtime).file_of(file.workspace)) and not locations.is_personal(file.names)
    reasons = {}
    for entry, is_limited in sorted(leaving, key=lambda pair: not pair[0].always):
        together = [rules if entry in rules else [*rules, entry] for rules in first]
        if entry.status != "live":
            reasons[entry.id] = "it is paused, so Morrow would not send it"
        elif is_shared and entry.id in personal:
            reasons[entry.id] = "it is personal, so the team file does not hold it"
        elif not _fit([entry], audience, 1.0):
            reasons[entry.id] = (
                f"it is too long for a hook's reply{_more_room(audience) if len(entry.rule) < _LARGEST_BUDGET else ''}"
            )
        elif is_limited and reminding_on(entry.guards, "write") and not entry.always:
            continue  # It comes with the files that it is for, as it did before.
        elif not (is_told or entry.always):
            reasons[entry.id] = "only the `complete` profile is sure to send it"
        elif all_fit or all(_fit(rules, audience, _SURE_SHARE) for rules in together):
            first = together
        else:
            reasons[entry.id] = f"the budget has no sure room for it{_more_room(audience)}"
    return reasons


def _more_room(audience: Audience) -> str:
    host, connection = min(audience.connections.items(), key=lambda pair: pair[1].budget)
    way = f" (`morrow config connections.{host}.budget {_LARGEST_BUDGET}` makes more)"
    return way if connection.budget < _LARGEST_BUDGET else ""


def _fit(rules: Sequence[Entry], audience: Audience, share: float) -> bool:
    """Budgets count characters, and a hook's reply is capped in bytes."""
    budget = min(connection.budget for connection in audience.connections.values())
    injection = compose(rules, int(budget * share), tagged=True)
    return not injection.left_out and len(injection.text.encode()) <= MAX_CONTEXT_BYTES * share


def _readers(file: RuleFile) -> list[Host]:
    """The assistant that the file is named for, and any other that reads such files and is in use here."""
    sure = {locations.sole_reader(name) for name in file.names}
    possible = {host for name in (*file.names, file.path) for host in _ALSO_READ_BY.get(name.name, ())}
    if not file.workspace:
        possible.clear()  # Each reads its own settings folder only.
    if "" in sure and not possible:
        possible = {*HOSTS}
    if locations.sole_reader(file.names[0]) == "" and (file.path.parent / "CLAUDE.md").exists():
        possible -= set() if _mentions(file.path.parent / "CLAUDE.md", file.path) else {"claude-code"}
    return [
        host for name, host in HOSTS.items() if name in sure or (name in possible and _in_use(host, file))
    ]


def _mentions(other: Path, path: Path) -> bool:
    return os.path.realpath(other) == str(path) or os.fsencode(path.name) in other.read_bytes()


def _in_use(host: Host, file: RuleFile) -> bool:
    in_project = os.path.isabs(file.workspace) and Path(file.workspace, host.folder).is_dir()
    return bool(
        in_project or host.own_folder().is_dir() or shutil.which(host.program) or _entries(host, file)
    )


def _entries(host: Host, file: RuleFile) -> dict[str, str]:
    own = registering.registered(host, Path(file.workspace)) if os.path.isabs(file.workspace) else {}
    return registering.registered(host) | own


def _gap(runtime: Runtime, host: Host, file: RuleFile) -> str:
    entries, connect = _entries(host, file), f"Run `morrow connect {host.name}`."
    if not entries:
        return f"{host.title} reads it, and is not connected. {connect}"
    if host.matchers.keys() - entries.keys():
        return f"{host.title}'s connection is from an earlier Morrow, and misses some events. {connect}"
    command = next(iter(entries.values()))
    home = _value_after("MORROW_HOME=", command) or str(home_dir())
    store = _value_after("--db", command) or os.path.join(home, "lessons.db")
    if os.path.realpath(store) != str(runtime.store.path):
        return f"{host.title} is connected to another store, {store}."
    place = _value_after("--workspace", command) or (file.workspace if os.path.isabs(file.workspace) else "")
    if file.workspace and runtime.snapshot().home_of(place) != file.workspace:
        return f"{host.title}'s hook does not send the lessons of {scope_name(file.workspace)}."
    return ""


def _value_after(word: str, command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        return ""
    if word.endswith("="):
        return next((each.removeprefix(word) for each in words if each.startswith(word)), "")
    return words[words.index(word) + 1] if word in words[:-1] else ""


def _hookless_readers(file: RuleFile) -> Iterator[str]:
    if os.path.isabs(file.workspace) and any(name.name == "AGENTS.md" for name in (*file.names, file.path)):
        for tool, (program, *traces) in _WITHOUT_HOOKS.items():
            if shutil.which(program) or any(Path(file.workspace, trace).exists() for trace in traces):
                yield tool


def _beyond_this_project(runtime: Runtime, file: RuleFile) -> Iterator[str]:
    if not os.path.isabs(file.workspace):
        return
    if not is_within(main_root(str(file.path.parent)), file.workspace) and not is_within(
        str(file.path), file.workspace
    ):
        yield f"It lies outside {file.workspace}, and other projects may read it."
    inner = (place for place in runtime.snapshot().workspaces if place.startswith(file.workspace + os.sep))
    if place := min((place for place in inner if not os.path.exists(f"{place}/.git")), default=""):
        yield f"The lessons would not reach {place}, which is a workspace of its own."
    if not Team(runtime).file_of(file.workspace) and git.authors_of(file.path) > 1:
        yield "Other people work on it, and would lose the rules. `morrow team share` gives them the lessons."
