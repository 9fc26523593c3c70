"""The branch that a Git command acts on, which it often leaves unsaid."""

from contextlib import suppress
from pathlib import Path

from morrow_tui.guards.program_run import ProgramRun

ANY_BRANCH = "*"
_ON_THE_CURRENT_BRANCH = ("commit", "merge", "rebase", "reset", "cherry-pick", "revert")


def add_branch(run: ProgramRun, switched_to: str) -> str:
    """Fill in `run.implied`. Returns the branch that the command line has switched to so far, if any."""
    operands = run.operands[run.leading :]
    if run.subcommand in ("checkout", "switch") and "--" not in run.options:
        return next(iter(run.options.get("-c", []) + operands), switched_to)
    if run.subcommand == "push":
        if any(spec.startswith("+") for spec in operands):
            run.options["--force"] = []
        if any(spec.startswith(":") for spec in operands):
            run.options["--delete"] = []
        targets = [spec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/") for spec in operands[1:]]
        run.operands[run.leading + 1 :] = targets
        if {"--all", "--mirror"} & set(run.options):
            run.implied.append(ANY_BRANCH)
        elif "HEAD" in targets or not (targets or "--tags" in run.options):
            # Forcing cannot be undone, so there a branch that cannot be told counts as any.
            unknown = ANY_BRANCH if any(option.startswith("--force") for option in run.options) else ""
            run.implied.append(switched_to or _checked_out(run) or unknown)
    elif run.subcommand in _ON_THE_CURRENT_BRANCH:
        run.implied.append(f"branch={switched_to or _checked_out(run)}")
    return switched_to


def _checked_out(run: ProgramRun) -> str:
    start = Path(run.folder, *run.options.get("-C", [])[:1])
    with suppress(OSError, ValueError):
        for folder in (start, *start.parents) if start.is_absolute() else ():
            if (git := folder / ".git").is_file():
                git = folder / git.read_text().removeprefix("gitdir:").strip()
            if (git / "HEAD").is_file():
                return (git / "HEAD").read_text().strip().removeprefix("ref: refs/heads/")
    return ""
