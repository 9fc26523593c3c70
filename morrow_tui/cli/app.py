"""Opening the full-screen app."""

import click

from morrow_tui.cli.shared import Scope, at_terminal


def _need_terminal() -> None:
    if not at_terminal():
        raise click.ClickException(
            "The app needs a terminal. `morrow --help` lists the commands for scripts."
        )


def open_app(scope: Scope) -> None:
    _need_terminal()
    from morrow_tui.tui.app import MorrowApp

    click.get_current_context().exit(MorrowApp(scope.morrow, scope.workspace).run_to_end())


@click.command()
def demo() -> None:
    """Open the app on example lessons and a made-up conversation, which are thrown away afterwards."""
    _need_terminal()
    from morrow_tui.morrow import throwaway_morrow
    from morrow_tui.tui.app import MorrowApp

    with throwaway_morrow() as morrow:
        (project := morrow.store.path.with_name("shop")).mkdir()
        status = MorrowApp(morrow, str(project), demo=True).run_to_end()
    click.get_current_context().exit(status)
