"""Moving live rules out of their files, and restoring them. The backup is in the store, where erase reaches it.

A rule leaves only if Morrow is sure to bring it to every assistant that reads the file.
"""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from morrow_tui.assistants import registering
from morrow_tui.assistants.hosts import HOSTS, MAX_CONTEXT_BYTES, Host
from morrow_tui.common.errors import InputError, NotFoundError
from morrow_tui.common.paths import home_dir
from morrow_tui.common.settings import Connection
from morrow_tui.common.text import canonical
from morrow_tui.common.user_files import Document, read_document
from morrow_tui.common.workspaces import is_within
from morrow_tui.domain import Entry, reminding_on
from morrow_tui.projects import git
from morrow_tui.projects.rulefiles.cuts import cut_out, put_back
from morrow_tui.projects.rulefiles.files import PROJECT_FILES, RuleFile, base_of, owner_of
from morrow_tui.projects.rulefiles.survey import Row, Survey
from morrow_tui.projects.team import Team
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import main_root, scope_name
from morrow_tui.selection.injection import compose
from morrow_tui.store import audit, lessons, passages
from morrow_tui.store.database import LESSONS
from morrow_tui.store.passages import Move

_MAY_ALSO_READ = {"claude-code": ("AGENTS.md",), "cursor": ("CLAUDE.md",)}
"""In some versions, or under some settings."""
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
class MovePlan:
    """What moving would do to one file."""

    before: Document
    after: Document
    move: Move
    gaps: tuple[str, ...]
    """Why some assistant that reads the file would go without any rule that left it."""
    staying: Mapping[str, str]
    """Why each of these lessons stays, even so."""

    @property
    def diff(self) -> str:
        return self.before.diff(self.after)


@dataclass(frozen=True)
class Backup:
    path: Path
    lessons: tuple[str, ...]
    paused: tuple[str, ...]
    """Those of them that the file would put in force again."""
    diff: str = ""
    """What restoring would add to the file as it is now."""
    problem: str = ""

    @property
    def rules(self) -> int:
        return len(self.lessons)


class RuleMover:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def plans(self, survey: Survey) -> Iterator[MovePlan]:
        """For each file that holds approved rules. Each is planned after the one before is done."""
        for file in survey.files:
            held = [r for r in survey.rows if r.file is file and any(e.status != "draft" for e in r.lessons)]
            if held:
                hosts = _readers(file)
                staying = _must_stay(self._runtime, file, hosts, held)
                leaving = {r.passage: r.lessons[0].id for r in held if r.lessons[0].id not in staying}
                gaps = tuple(_gaps(self._runtime, file, hosts))
                yield MovePlan(file.document, *cut_out(file.document, leaving), gaps, staying)

    def move_out(self, plan: MovePlan, *, cause: str) -> None:
        # The backup comes first. After a kill in between, restoring finds the rules in place and adds nothing.
        with self._runtime.store.write(LESSONS) as db:
            if not all(lessons.entry(db, cut.lesson) for cut in plan.move.cuts):
                raise InputError(
                    f"A lesson was erased meanwhile, so {plan.before.path} was left alone. Try again."
                )
            number = passages.put_move(db, str(plan.before.path), plan.move)
        try:
            plan.before.become(plan.after)
        except InputError:
            with self._runtime.store.write(LESSONS) as db:
                passages.delete_moves(db, [number])
            raise
        self._record("move out", cause, [plan.move])

    def backups(self, host: str = "", project: Path | None = None) -> list[Backup]:
        """The files that rules were moved out of: all, or all but other hosts' own, or those in a folder."""
        with self._runtime.store.read() as connection:
            found = {
                Path(path): passages.moves(connection, path) for path in passages.moved_paths(connection)
            }
        paused = {entry.id for entry in self._runtime.snapshot().entries.values() if entry.status == "paused"}
        return [
            _backup(path, moves, paused)
            for path, moves in found.items()
            if (not host or _named_for(path) in ("", host))
            and (project is None or path.is_relative_to(os.path.realpath(project)))
        ]

    def restore(self, path: Path, *, cause: str) -> int:
        """Put a file's rules back, but for erased ones, and say how many. The lessons stay as they are."""
        path = Path(os.path.realpath(path))
        with self._runtime.store.read() as connection:
            moves = passages.moves(connection, str(path))
        if not moves:
            raise NotFoundError(f"No rules have been moved out of {path}.")
        before, after = _restored(path, moves)
        if after.lines != before.lines:
            before.become(after)
        return self._record("restore", cause, moves, done_with=[move.number for move in moves])

    def _record(self, action: str, cause: str, moves: list[Move], done_with: Sequence[int] = ()) -> int:
        ids = dict.fromkeys(cut.lesson for move in moves for cut in move.cuts)
        with self._runtime.store.write(LESSONS) as db:
            passages.delete_moves(db, done_with)
            for lesson_id in ids:
                if lessons.entry(db, lesson_id):
                    audit.record(db, action, cause, lesson_id, "rule file")
        return len(ids)


def _backup(path: Path, moves: list[Move], all_paused: set[str]) -> Backup:
    ids = tuple(dict.fromkeys(cut.lesson for move in moves for cut in move.cuts))
    paused = tuple(lesson_id for lesson_id in ids if lesson_id in all_paused)
    try:
        before, after = _restored(path, moves)
    except InputError as error:
        return Backup(path, ids, paused, problem=str(error))
    return Backup(path, ids, paused, before.diff(after))


def _restored(path: Path, moves: list[Move]) -> tuple[Document, Document]:
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} is gone. Make it again to restore {path.name} there.")
    before = after = read_document(path, missing_ok=True)
    for move in moves:
        after = Document(path, put_back(after, move).lines)
    return before, after


def _must_stay(
    runtime: Runtime, file: RuleFile, hosts: Sequence[Host], held: Sequence[Row]
) -> dict[str, str]:
    """Why a model might not get each of these passages, by its first lesson."""
    names = [host.name for host in hosts] or ["claude-code"]
    audience = {name: runtime.settings.connection(name, "complete") for name in names}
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
    is_told = all(connection.profile == "complete" for connection in audience.values())
    is_shared = bool(Team(runtime).file_of(file.workspace)) and not file.is_personal
    reasons = {}
    for row in sorted(held, key=lambda row: not row.lessons[0].always):
        entry = row.lessons[0]
        together = [rules if entry in rules else [*rules, entry] for rules in first]
        if len(row.lessons) > 1 or any(
            canonical(row.passage.body) not in canonical(s.rule) for s in row.sources
        ):
            reasons[entry.id] = "the writer has reworded it, so its lessons may not say all that it does"
        elif entry.status != "live":
            reasons[entry.id] = "it is paused, so Morrow would not send it"
        elif is_shared and entry.id in personal:
            reasons[entry.id] = "it is personal, so the team file does not hold it"
        elif not _fit([entry], audience, 1.0):
            reasons[entry.id] = (
                f"it is too long for a hook's reply{_more_room(audience) if len(entry.rule) < _LARGEST_BUDGET else ''}"
            )
        elif file.globs and reminding_on(entry.guards, "write") and not entry.always:
            continue  # It comes with the files that it is for, as it did before.
        elif not (is_told or entry.always):
            reasons[entry.id] = "only the `complete` profile is sure to send it"
        elif all_fit or all(_fit(rules, audience, _SURE_SHARE) for rules in together):
            first = together
        else:
            reasons[entry.id] = f"the budget has no sure room for it{_more_room(audience)}"
    return reasons


def _more_room(audience: Mapping[str, Connection]) -> str:
    host, connection = min(audience.items(), key=lambda pair: pair[1].budget)
    way = f" (`morrow config connections.{host}.budget {_LARGEST_BUDGET}` makes more)"
    return way if connection.budget < _LARGEST_BUDGET else ""


def _fit(rules: Sequence[Entry], audience: Mapping[str, Connection], share: float) -> bool:
    """Budgets count characters, and a hook's reply is capped in bytes."""
    budget = min(connection.budget for connection in audience.values())
    injection = compose(rules, int(budget * share), tagged=True)
    return not injection.left_out and len(injection.text.encode()) <= MAX_CONTEXT_BYTES * share


def _named_for(path: Path) -> str:
    """The assistant whose own file it is. Empty for AGENTS.md, and for a file of any other name."""
    readers = [host for host, patterns in PROJECT_FILES.items() if _is_among(path, patterns)]
    return owner_of(path) or (readers[0] if readers and path.name != "AGENTS.md" else "")


def _is_among(path: Path, patterns: Sequence[str]) -> bool:
    return any(fnmatch(path.relative_to(base_of(path)).as_posix(), pattern) for pattern in patterns)


def _readers(file: RuleFile) -> list[Host]:
    """The assistant that the file is named for, and any other that reads such files and is in use here."""
    sure, names = {*map(_named_for, file.names)}, (*file.names, file.path)
    possible = {
        host
        for host, patterns in PROJECT_FILES.items()
        if file.workspace
        and any(_is_among(name, (*patterns, *_MAY_ALSO_READ.get(host, ()))) for name in names)
    }
    if "" in sure and not possible:
        possible = {*HOSTS}
    beside = file.path.parent / "CLAUDE.md"
    has_its_own = not _named_for(file.names[0]) and beside.exists() and beside.resolve() != file.path
    if has_its_own and os.fsencode(file.path.name) not in beside.read_bytes():
        possible.discard("claude-code")
    return [
        host for name, host in HOSTS.items() if name in sure or (name in possible and _in_use(host, file))
    ]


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


def _gaps(runtime: Runtime, file: RuleFile, hosts: Sequence[Host]) -> Iterator[str]:
    yield from filter(None, (_gap(runtime, host, file) for host in hosts))
    if not hosts:
        yield "No assistant is connected. Run `morrow connect` for each one that reads it."
    if runtime.settings.shadow:
        yield "Shadow mode is on, so Morrow sends no rules at all."
    if not os.path.isabs(file.workspace):
        return
    for tool, (program, *traces) in _WITHOUT_HOOKS.items():
        is_in_use = shutil.which(program) or any(Path(file.workspace, trace).exists() for trace in traces)
        if is_in_use and any(name.name == "AGENTS.md" for name in (*file.names, file.path)):
            yield f"{tool} reads it too, and has no hooks."
    if not is_within(main_root(str(file.path.parent)), file.workspace) and not is_within(
        str(file.path), file.workspace
    ):
        yield f"It lies outside {file.workspace}, and other projects may read it."
    inner = (place for place in runtime.snapshot().workspaces if place.startswith(file.workspace + os.sep))
    if place := min((place for place in inner if not os.path.exists(f"{place}/.git")), default=""):
        yield f"The lessons would not reach {place}, which is a workspace of its own."
    if not Team(runtime).file_of(file.workspace) and git.authors_of(file.path) > 1:
        yield "Other people work on it, and would lose the rules. `morrow team share` gives them the lessons."
