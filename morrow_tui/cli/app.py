"""Opening the full-screen app."""

import click

from morrow_tui.cli.shared import Scope, at_terminal, show_progress


def _need_terminal() -> None:
    if not at_terminal():
        raise click.ClickException(
            "The app needs a terminal. `morrow --help` lists the commands for scripts."
        )


def open_app(scope: Scope) -> None:
    _need_terminal()
    from morrow_tui.tui.app import MorrowApp

    MorrowApp(scope.runtime, scope.workspace).run()


@click.command()
def demo() -> None:
    """Open the app on a throwaway copy of the example lessons."""
    _need_terminal()
    from morrow_tui.service.demo import demo_runtime
    from morrow_tui.tui.app import MorrowApp

    with demo_runtime(show_progress) as runtime:
        show_progress.clear()
        MorrowApp(runtime).run()
