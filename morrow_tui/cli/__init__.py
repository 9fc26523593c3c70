"""The `morrow` command."""

import sys


def main() -> None:
    from morrow_tui.cli.root import morrow

    morrow(sys.argv[1:], prog_name="morrow")
