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

    click.get_current_context().exit(MorrowApp(scope.runtime, scope.workspace).run_to_end())


@click.command()
def demo() -> None:
    """Open the app on a throwaway copy of the example lessons."""
    _need_terminal()
    from morrow_tui.service.maintenance.demo import throwaway_runtime
    from morrow_tui.tui.app import MorrowApp

    with throwaway_runtime() as runtime:
        status = MorrowApp(runtime, demo=True).run_to_end()
    click.get_current_context().exit(status)
