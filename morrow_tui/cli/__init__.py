"""The `morrow` command."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if "hook" in arguments:
        # Before Click, which is slow to load and exits 2 on bad usage: that would block the user's prompt.
        from morrow_tui.connect.hooks import client

        if call := client.parse(arguments):
            client.run_and_exit(call)

    from morrow_tui.cli.root import morrow

    morrow(arguments, prog_name="morrow")
