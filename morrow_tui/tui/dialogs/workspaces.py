"""Going to another workspace."""

from morrow_tui.common import workspaces
from morrow_tui.scopes import scope_name
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.shell import Shell


def choose_workspace(shell: Shell) -> None:
    def choices() -> list[Choice]:
        known = dict.fromkeys(
            [*shell.morrow.catalog.known_workspaces(), shell.project, shell.morrow.scopes.project_of()]
        )
        return [
            Choice("", "global", "lessons that apply everywhere"),
            *(_choice(name) for name in known if name),
        ]

    def chosen(workspace: str | None) -> None:
        if workspace is not None:
            shell.workspace = workspaces.normalise(workspace)
            shell.project = shell.workspace or shell.project
            shell.check_store()

    picker = Picker(
        "Go to a project",
        choices,
        intro="A project sees its own lessons and the global ones. What you teach there stays there.",
        placeholder="Or type a name or a folder",
        other="a new project",
        current=shell.workspace,
    )
    shell.push_screen(picker, chosen)


def _choice(workspace: str) -> Choice:
    """A folder goes by its last part, since a long path is cut off at the end."""
    name = scope_name(workspace)
    return Choice(workspace, name, "" if name == workspace else workspace)
