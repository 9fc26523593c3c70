"""Whether Gemini CLI has a user to ask. Without one it waits for ever, and its hook input does not say."""

import os
import re
from contextlib import suppress

import psutil

_PROGRAM = re.compile(r"gemini(?:\.m?js)?$|gemini-cli")
_WITHOUT_A_USER = re.compile(r"-p$|--prompt(?:=|$)")
_SHELLS_BETWEEN = 5


def runs_under_headless_gemini(process_id: int) -> bool:
    with suppress(psutil.Error):
        for parent in psutil.Process(process_id).parents()[:_SHELLS_BETWEEN]:
            words = parent.cmdline()
            if (
                words
                and os.path.basename(words[0]).startswith(("node", "gemini"))
                and any(map(_PROGRAM.search, words))
            ):
                in_ci = "true" in map(parent.environ().get, ("CI", "GITHUB_ACTIONS"))
                return in_ci or any(map(_WITHOUT_A_USER.match, words)) or not _has_a_terminal(parent)
    return False


def _has_a_terminal(process: psutil.Process) -> bool:
    if psutil.LINUX:
        ends = (os.path.realpath(f"/proc/{process.pid}/fd/{number}") for number in (0, 1))
        return all(end.startswith(("/dev/pts/", "/dev/tty")) for end in ends)
    return psutil.WINDOWS or process.terminal() is not None
