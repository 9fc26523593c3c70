"""What a Git command acts on without saying so: its branch, its message and the files that it stages."""

import re
from collections.abc import Iterable

from morrow_tui.guards.programs import ProgramRun
from morrow_tui.guards.project import Pending, Project, inside, joined
from morrow_tui.guards.shell_files import printed_text

ANY_BRANCH = "*"
_ON_THE_CURRENT_BRANCH = ("commit", "merge", "rebase", "reset", "cherry-pick", "revert")
_ASKS_FOR_THE_BRANCH = re.compile(r"git (?:branch --show-current|rev-parse --abbrev-ref|symbolic-ref)")
_FROM_A_HERE_DOCUMENT = re.compile(r"""\$\(cat <<-? *(['"]?)(\w+)\1\n(.*)\n\s*\2\s*\)""", re.DOTALL)


def add_branch(run: ProgramRun, switched_to: str, project: Project) -> str:
    """Fill in `run.implied`. Returns the branch that the command line has switched to so far, if any."""
    operands = run.operands[run.leading :]
    if run.subcommand in ("checkout", "switch") and "--" not in run.options:
        made = [name for option in ("-b", "-B", "-c") for name in run.options.get(option, ())]
        return next(iter(made + operands), switched_to)
    if run.subcommand == "push":
        if "--mirror" in run.options or any(spec.startswith("+") for spec in operands):
            run.options["--force"] = []
        if "--prune" in run.options or any(spec.startswith(":") and spec != ":" for spec in operands):
            run.options["--delete"] = []
        targets = [spec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for spec in operands[1:]]
        run.operands[run.leading + 1 :] = targets
        # Forcing cannot be undone, so there a branch that cannot be told counts as any.
        unknown = ANY_BRANCH if any(option.startswith("--force") for option in run.options) else ""
        current = any(target in ("HEAD", "@") or _ASKS_FOR_THE_BRANCH.search(target) for target in targets)
        if {"--all", "--mirror"} & set(run.options):
            run.implied.append(ANY_BRANCH)
        elif current or not (targets or "--tags" in run.options):
            run.implied.append(switched_to or project.branch(run.folder) or unknown)
        elif any("$" in target or "`" in target for target in targets):
            run.implied.append(unknown)
    elif run.subcommand in _ON_THE_CURRENT_BRANCH:
        run.implied.append(f"branch={switched_to or project.branch(run.folder)}")
    return switched_to


def branches(run: ProgramRun) -> list[str]:
    """Those that a push goes to, or the one that a commit lands on."""
    named = run.operands[run.leading + 1 :] if run.name == "git" and run.subcommand == "push" else []
    return [name for name in (*named, *(word.removeprefix("branch=") for word in run.implied)) if name]


def message(run: ProgramRun, project: Project) -> str:
    """Of a commit or a tag, or the title and body of a pull request. Empty if the command line does not show it."""
    names = ("--title", "-t", "--body", "-b") if run.name in ("gh", "glab") else ("--message", "-m")
    parts = [value for name in names for value in run.options.get(name, ())]
    for path in (value for name in ("-F", "--file", "--body-file") for value in run.options.get(name, ())):
        if path == "-":
            parts.append(run.command.stdin or (printed_text(run.upstream) if run.upstream else ""))
        else:
            parts.append(project.text(joined(run.folder, path)))
    parts = [_FROM_A_HERE_DOCUMENT.sub(r"\3", part) for part in parts] + run.options.get("--trailer", [])
    if any(re.fullmatch(r"\$\w+|\$[({].*[)}]", part) for part in parts[:1]):
        return ""
    return "\n\n".join(part.strip() for part in parts).strip()


def staging(run: ProgramRun, earlier: Iterable[ProgramRun], project: Project) -> list[str]:
    """The files that `git add` would stage, or that `git commit` would hold after the `earlier` runs."""
    if run.name != "git" or run.subcommand not in ("add", "commit"):
        return []
    if run.subcommand == "add":
        return _named(run, project, ("modified",) if "--update" in run.options else ("modified", "untracked"))
    added = [path for add in earlier if add.subcommand == "add" for path in staging(add, (), project)]
    return [
        *dict.fromkeys([*project.pending(run.folder, "staged"), *added, *_named(run, project, ("modified",))])
    ]


def _named(run: ProgramRun, project: Project, states: tuple[Pending, ...]) -> list[str]:
    paths = [joined(run.folder, word) for word in run.operands[run.leading :]]
    if not paths and {"--all", "--update"} & set(run.options):
        paths = [project.root(run.folder)]
    found = []
    for path in paths:
        if project.is_folder(path):
            found += [
                name for state in states for name in project.pending(run.folder, state) if inside(name, path)
            ]
        else:
            found += project.matching(path) or [path]
    return found
