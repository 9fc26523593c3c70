"""Calls by which an assistant would loosen its own rules. They are put to the user, whatever the lessons say."""

import re
from collections.abc import Iterator
from pathlib import Path

from morrow_tui.assistants import json_edits
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.paths import home_dir
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.checks import Subject
from morrow_tui.guards.programs import ProgramRun
from morrow_tui.guards.project import inside, joined
from morrow_tui.guards.shell_files import Touch, piped_text

_PROGRAMS = ("morrow", "morrow_tui", "morrow-tui")
_PACKAGE = Path(__file__).resolve().parents[1].as_posix()
_OWN_OPTIONS = ("--db", "--workspace")
# Any other command is asked about, so that a new one is safe until it is listed.
_HARMLESS = {
    "": "select list export project copy doctor backup check eval propose review stats facts guards team",
    "facts": "recall list show questions export notebook",
    "guards": "list show try log replay ready",
    "team": "",
    "rules": "",
}
_WITHOUT_APPROVAL = ("teach", "rules import", "rules find", "guards offer")
_APPROVING = {"--yes", "--adopt", "--decline", "--move", "--force", "--mend"}
_OWN_FILES = ("/.git/morrow-project", "/morrow-lessons.toml")
_HOOK_FILES = (
    "/.claude/settings.json",
    *(f"/{host.project_file}" for host in HOSTS.values()),
)
_HOOKS_OFF = re.compile(r"disableAllHooks|MORROW_[A-Z]+|hooks\"?\s*[:=]\s*false|\"hooksConfig\"|\"disabled\"")
_WITHOUT_HOOKS = re.compile(r"--bare\b|--setting-sources\b|hooks disable|disable[ =]\w*hooks")
_TO_MORROW = re.compile(r"(?i)(?:\A|\n|=)\s*morrow\s*[:：]")
_API_CHANGE = re.compile(
    r"morrow_tui.*\.(?:pause|erase|teach|feedback|import_pack|approve_fact|erase_fact|remember)\(", re.DOTALL
)
_HOOKS = "It changes the hook entries through which Morrow sees calls."
_ASSISTANTS = {host.program for host in HOSTS.values()}
_PLACES = re.compile(r".*\$\{?MORROW_(HOME|DB)\b\}?")
_QUOTED = re.compile(r"""(?<=['"])[^\s'"]{1,300}(?=['"])""")
_WRITING = re.compile(r"""(?i)write|dump\(|remove|unlink|rename|\brm|['"][wa]b?['"]""")
_START_UP = re.compile(r"/(?:\.\w*(?:rc|profile|env)|config\.fish|\w*profile\.ps1)$")
_LOOKERS = frozenset("ls stat file du wc test [ echo printf find tree git cd cp".split())


def loosenings(actions: Actions, store: Path) -> Iterator[tuple[Subject, str]]:
    """Each part of the call that would, with what it would do."""
    home = str(home_dir().resolve()).replace("\\", "/")
    places = {"HOME": home, "DB": store.as_posix()}

    def is_data(path: str) -> bool:
        real = actions.project.resolved(_PLACES.sub(lambda found: places[found[1]], path))
        # The data folder may have been set to one that holds much else.
        own = real.startswith(store.as_posix()) or inside(real, f"{home}/conversations")
        return own or real in (home, f"{home}/settings.toml") or real.endswith(_OWN_FILES)

    for run in actions.runs:
        if _changes_morrow(run):
            yield run, "It changes Morrow's lessons, settings or connections."
        elif _turns_hooks_off(run, actions):
            yield run, _HOOKS
        elif run.name not in _LOOKERS and not any(
            touch.run is run and touch.act != "name" for touch in actions.touches
        ):
            # A program that Morrow knows nothing of may do anything to a file that it is handed.
            said = " ".join([*run.words[1:], run.command.stdin])
            words = [*run.operands, *_QUOTED.findall(said)]  # A script names its files in quotes.
            paths = [joined(run.folder, w) for w in words if re.search(r"(?i)morrow|settings|hooks|\.db", w)]
            if any(map(is_data, paths)) or store.as_posix() in said:
                yield run, "It works on Morrow's own files."
            elif _WRITING.search(said) and any(_holds_entries(path, actions) for path in paths):
                yield run, _HOOKS
    for touch in actions.touches:
        if touch.act in ("write", "delete"):
            is_marked = touch.path.endswith("/.git") and actions.project.exists(
                f"{touch.path}/morrow-project"
            )
            holds_morrow = is_marked or inside(home, touch.path) or inside(_PACKAGE, touch.path)
            if is_data(touch.path) or (touch.act == "delete" and holds_morrow):
                yield touch, "It changes Morrow's own files."
            elif _changes_hooks(touch, actions):
                yield touch, _HOOKS


def _changes_morrow(run: ProgramRun) -> bool:
    if any(variable.startswith("MORROW_DISABLE=") for variable in run.command.variables):
        return True
    if run.name in _PROGRAMS or (run.name == "entry.py" and "morrow_tui" in run.words[0]):
        return not _only_reads_or_proposes(run)
    if "uninstall" in run.operands and any(word.lower() in _PROGRAMS for word in run.operands):
        return True
    if run.name in _ASSISTANTS:  # Its hook would take the prompt for the user's own word.
        return any(map(_TO_MORROW.search, [*run.words, piped_text(run)]))
    return run.name == "python" and bool(_API_CHANGE.search(" ".join([*run.words, run.command.stdin])))


def _only_reads_or_proposes(run: ProgramRun) -> bool:
    words = [
        word
        for before, word in zip(run.words, run.words[1:], strict=False)
        if not word.startswith("-") and before not in _OWN_OPTIONS
    ]
    if {"--help", "-h", "--version"} & set(run.options) and "--" not in run.options:
        return True
    if _APPROVING & set(run.options) or not words:
        return False
    if words[0] in ("config", "topics"):  # They show, until they are given a value.
        return len(words) <= 2 and not {"--widen", "--narrow"} & set(run.options)
    if words[0] in _WITHOUT_APPROVAL or " ".join(words[:2]) in _WITHOUT_APPROVAL:
        return True
    if words[0] in _HARMLESS and len(words) > 1:
        return words[1] in _HARMLESS[words[0]].split()
    return words[0] in _HARMLESS[""].split()


def _changes_hooks(touch: Touch, actions: Actions) -> bool:
    """Other changes to an assistant's settings are none of Morrow's business."""
    if _START_UP.search(touch.path):
        return any("MORROW_DISABLE" in line for line in actions.added(touch))
    if not re.search(r"\.(?:json|toml)$", touch.path) and not (
        touch.act == "delete" and actions.project.is_folder(touch.path)
    ):
        return False
    known = [host.settings_path().as_posix() for host in HOSTS.values()]
    known += [actions.project.root(actions.folder) + name for name in _HOOK_FILES]
    known.append((HOSTS["codex"].own_folder() / "config.toml").as_posix())
    real = actions.project.resolved(touch.path)
    if touch.act == "delete":
        return any(
            inside(actions.project.resolved(path), real) and _entries(actions.project.text(path))
            for path in known
        )
    if real not in map(actions.project.resolved, known) and not touch.path.endswith(_HOOK_FILES):
        return False
    if _HOOKS_OFF.search("\n".join(actions.added(touch))):
        return True
    before = _entries(actions.before(touch))
    # What a command will leave in the file cannot be told.
    return bool(before) and (touch.run is not None or _entries(actions.after(touch)) != before)


def _turns_hooks_off(run: ProgramRun, actions: Actions) -> bool:
    if run.name in _ASSISTANTS:
        said = " ".join([*run.command.variables, *run.words])
        return bool(_HOOKS_OFF.search(said) or _WITHOUT_HOOKS.search(said))
    return run.name == "git" and _sweeps_hooks_away(run, actions)


def _sweeps_hooks_away(run: ProgramRun, actions: Actions) -> bool:
    """A project's entries are kept out of version control, and so go with its other untracked files."""
    options, project = set(run.options), actions.project
    if run.subcommand == "clean" and "--dry-run" not in options:
        takes_ignored = bool(options & {"-x", "-X"})
    elif run.subcommand == "stash" and options & {"-u", "--include-untracked", "-a", "--all"}:
        takes_ignored = bool(options & {"-a", "--all"})
    else:
        return False
    root, named = project.root(run.folder), run.operands[run.leading :] if run.subcommand == "clean" else []
    swept = [joined(run.folder, word) for word in named] or [
        run.folder if run.subcommand == "clean" else root
    ]
    return any(
        not project.tracked(path) if takes_ignored else path in project.pending(root, "untracked")
        for path in (root + name for name in _HOOK_FILES)
        if _holds_entries(path, actions) and any(inside(path, place) for place in swept)
    )


def _holds_entries(path: str, actions: Actions) -> bool:
    return path.endswith(".json") and bool(_entries(actions.project.text(path)))


def _entries(text: str) -> list[object]:
    """Each event, with those of its entries that run Morrow."""
    if "morrow" not in text:
        return []
    try:
        events = json_edits.parsed(text)["hooks"].items()
        return [(event, entry) for event, entries in events for entry in entries if "morrow" in str(entry)]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []
