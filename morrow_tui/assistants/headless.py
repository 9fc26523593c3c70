"""Whether Gemini CLI has a user to ask. Without one it waits for ever, and its hook input does not say."""

import os
import re
import subprocess

_GEMINI = re.compile(r"(?:\S*/)?(?:node\S* (?:.*[ /])?)?gemini(?:-cli\S*|\.m?js)?(?: |$)")
_WITHOUT_A_USER = re.compile(r" (?:-p|--prompt)(?:[ =]|$)")
_SHELLS_BETWEEN = 6


def runs_under_headless_gemini(process_id: int) -> bool:
    """Where `ps` cannot tell, as on Windows, yes: the call then stays refused until the user has spoken."""
    for _ in range(_SHELLS_BETWEEN):
        try:
            asked = ["ps", "-ww", "-o", "ppid=,tty=,args=", "-p", str(process_id)]
            fields = subprocess.run(asked, capture_output=True, text=True, errors="replace").stdout.split(
                None, 2
            )
        except OSError:
            return True
        if len(fields) < 3:
            break
        parent, terminal, command = fields
        if _GEMINI.match(command):
            return "?" in terminal or bool(_WITHOUT_A_USER.search(command)) or _is_piped(process_id)
        process_id = int(parent)
    return False


def _is_piped(process_id: int) -> bool:
    """Only Linux shows this."""
    ends = filter(os.path.lexists, (f"/proc/{process_id}/fd/{number}" for number in (0, 1)))
    return not all(os.path.realpath(end).startswith(("/dev/pts/", "/dev/tty")) for end in ends)
