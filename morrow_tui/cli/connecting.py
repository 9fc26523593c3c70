"""`morrow connect`, `disconnect` and `hook`."""

from contextlib import chdir
from pathlib import Path

import click

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.cli.shared import Scope, pass_scope, say, scope_options
from morrow_tui.connect.hooks import HOST_NAMES, client, setup

_host_argument = click.argument("host_name", type=click.Choice(HOST_NAMES))
_yes_option = click.option("--yes", is_flag=True, help="Make the change without asking.")
_project_option = click.option(
    "--project",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Change this project's settings, not your own.",
)


@click.command()
@_host_argument
@_project_option
@_yes_option
@scope_options
@pass_scope
def connect(scope: Scope, host_name: str, project: Path | None, yes: bool) -> None:
    """Add Morrow's hooks to an assistant's settings, after showing the change.

    The hooks take the workspace from the assistant's working folder, unless --workspace fixes one.
    """
    change = setup.plan_connect(host_name, scope.db, project, scope.workspace)
    if change.needed:
        _insist(change.diff(), f"Connect {HOSTS[host_name].title}?", yes)
    say(setup.connect(host_name, change, scope.db))


@click.command()
@_host_argument
@_project_option
@_yes_option
@scope_options
@pass_scope
def disconnect(scope: Scope, host_name: str, project: Path | None, yes: bool) -> None:
    """Take Morrow's hooks out of an assistant's settings, and offer to put moved rules back in its files."""
    from morrow_tui.cli.rules import offer_restore

    change = setup.plan_disconnect(host_name, project)
    if change.needed:
        _insist(change.diff(), f"Disconnect {HOSTS[host_name].title}?", yes)
    say(setup.disconnect(host_name, change, scope.db))
    offer_restore(scope, host=host_name, project=project, yes=yes)


@click.command()
@_host_argument
@scope_options
@pass_scope
def hook(scope: Scope, host_name: str) -> None:
    """What a connected assistant runs: its hook JSON in, Morrow's out. Always exits 0."""
    # `cli.main` goes straight to the client. This is for the help text, and for callers of the group.
    with chdir("."):
        client.run(client.Call(host_name, {"--db": scope.db, "--workspace": scope.workspace}))


def _insist(diff: str, question: str, yes: bool) -> None:
    say(diff)
    try:
        if yes or click.confirm(question, err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing changed. Answer y, or pass --yes, to make this change.")
