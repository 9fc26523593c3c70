"""`morrow hook HOST`: hands the host's JSON to the warm process, unread, and prints what comes back."""

import os
import sys
import time

from morrow_tui.connect.hooks import DEADLINE_SECONDS, HOST_NAMES, IN_COPILOT, NOTHING, rendezvous

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from typing import NoReturn

_PLACES = {"--db": "MORROW_DB", "--home": "MORROW_HOME", "--cache": "MORROW_CACHE"}
_OPTIONS = (*_PLACES, "--workspace")
USAGE = f"Usage: morrow hook [--db PATH] [--workspace NAME] {'|'.join(HOST_NAMES)}"


class Call:
    def __init__(self, host: str, options: "dict[str, str | None] | None" = None, problem: str = "") -> None:
        self.host, self.problem, given = host, problem, options or {}
        self.workspace = given.get("--workspace") or ""
        self.places = {variable: given.get(option) or "" for option, variable in _PLACES.items()}


def parse(arguments: list[str]) -> Call | None:
    """None if this is another command, or a request for help."""
    options, words, rest = {}, [], iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if name in _OPTIONS:
            options[name] = value if equals else next(rest, None)
        else:
            words.append(argument)
    if words[:1] != ["hook"]:
        # An unknown option in front, or `--db $UNSET hook codex`.
        after = arguments[arguments.index("hook") + 1 :] if "hook" in arguments else []
        if not (after and after[0] in HOST_NAMES and arguments[0].startswith("-")):
            return None
    elif words[1:] in (["-h"], ["--help"]):
        return None
    elif len(words) == 2 and words[1] in HOST_NAMES and None not in options.values():
        return Call(words[1], options)
    return Call("", problem=USAGE)


def run_and_exit(call: Call) -> "NoReturn":
    try:
        run(call)
    finally:
        # Whatever happened, and without waiting for a thread that has missed the deadline.
        os._exit(0)


def run(call: Call) -> None:
    if os.environ.get("MORROW_DISABLE", "") not in ("", "0"):
        _read_input()
    elif call.problem or _at_terminal():
        os.write(2, f"{call.problem or 'morrow hook reads JSON from an assistant.'}\n".encode())
        _print(NOTHING)
    else:
        _relay(call, _read_input())


def _relay(call: Call, payload: bytes) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    try:
        folder = os.getcwd()
    except OSError:
        folder = ""
    rendezvous.pin_environment(call.places)
    workspace = call.workspace
    if workspace.startswith(".") or os.sep in workspace:
        workspace = os.path.join(folder, os.path.expanduser(workspace))
    caller = call.host + (IN_COPILOT if "COPILOT_PROJECT_DIR" in os.environ else "") + f"@{os.getpid()}"
    request = b"\0".join([*map(os.fsencode, (caller, folder, workspace)), payload])
    try:
        _ask_warm_process(request, deadline)
    except Exception as error:
        _load_site()
        from morrow_tui.connect.hooks import fallback, launching

        if isinstance(error, TimeoutError):
            launching.abandon_stuck_process()
        fallback.answer(request, deadline, _print)


def _load_site() -> None:
    """`entry` starts without it, and so without Morrow's libraries."""
    if sys.flags.no_site:
        import site

        site.main()


def _ask_warm_process(request: bytes, deadline: float) -> None:
    """It is started if there is none, or if it has just given way to a new install."""
    rendezvous.enter_private_folder()
    name = rendezvous.socket_name()
    try:
        _ask(rendezvous.dial(name, deadline), request, deadline)
    except (FileNotFoundError, ConnectionError):
        from morrow_tui.connect.hooks.launching import start_warm_process

        _ask(start_warm_process(name, deadline), request, deadline)


def _ask(connection: "socket", request: bytes, deadline: float) -> None:
    connection.sendall(len(request).to_bytes(8, "big") + request)
    reply = b""
    while not reply.endswith(b"\n"):
        connection.settimeout(rendezvous.time_left(deadline))
        if not (chunk := connection.recv(65536)):
            raise ConnectionResetError
        reply += chunk
    try:
        _print(reply)
        # The receipt: only now do the rules count as being in the conversation.
        connection.send(b"\n")
    except OSError:
        return


def _at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _read_input() -> bytes:
    return sys.stdin.buffer.read() if sys.stdin and not _at_terminal() else b""


def _print(reply: bytes) -> None:
    # An answer of several lines travels with returns between them.
    sys.stdout.buffer.write(reply.replace(b"\r", b"\n"))
    sys.stdout.buffer.flush()
