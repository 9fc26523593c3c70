"""Where a hook and its warm process meet: a Unix socket in a folder that only the user can enter.

Both work from inside that folder and use the socket's bare name, so no path is too long for an address.
"""

# `socket` itself takes as long to import as Python takes to start.
import _socket
import os
import sys
import time

import morrow_tui


def pin_environment(given: "dict[str, str]") -> None:
    """Make the places absolute, for processes that work in another folder. Those that are given come first."""
    for variable, place in given.items():
        if value := place or os.environ.get(variable):
            os.environ[variable] = _absolute(value)


def places(db: str = "") -> tuple[str, str, str]:
    """The store, home and cache as `common.paths` finds them, without its imports. They only name the socket."""
    mac = sys.platform == "darwin"

    def folder(variable: str, xdg_variable: str, default: str) -> str:
        base = os.environ.get(xdg_variable, "").strip() or os.path.expanduser(default)
        return os.environ.get(variable) or os.path.join(base, "morrow")

    home = folder(
        "MORROW_HOME", "XDG_DATA_HOME", "~/Library/Application Support" if mac else "~/.local/share"
    )
    cache = folder("MORROW_CACHE", "XDG_CACHE_HOME", "~/Library/Caches" if mac else "~/.cache")
    store = db or os.environ.get("MORROW_DB") or os.path.join(home, "lessons.db")
    return _absolute(store), _absolute(home), _absolute(cache)


def socket_name(db: str = "") -> str:
    """The store's mark and the install's, so that new code never talks to a process that runs the old."""
    return f"{store_mark(db)}-{os.stat(morrow_tui.__file__).st_mtime_ns:016x}.sock"


def store_mark(db: str = "") -> str:
    identity = os.fsencode("\0".join(map(os.path.realpath, places(db))))
    # The remainder by a large prime tells places apart as well as `hashlib`, which is slow to import.
    return f"{int.from_bytes(identity, 'big') % (10**30 + 57):025x}"


def time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def dial(name: str, deadline: float) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(time_left(deadline))
        connection.connect(name)
    except OSError:
        connection.close()
        raise
    return connection


def enter_private_folder() -> None:
    """A folder that someone else has made, or could write to, is passed over for the next."""
    if not hasattr(_socket, "AF_UNIX") or not hasattr(os, "getuid"):
        raise OSError("This system has no Unix sockets.")
    user = os.getuid()
    temporary = os.environ.get("TMPDIR") or "/tmp"
    for parent in (os.environ.get("XDG_RUNTIME_DIR", ""), temporary, places()[1]):
        if os.path.isabs(parent) and _enter(os.path.join(parent, f"morrow-{user}"), user):
            return
    raise OSError("There is no private folder for the socket.")


def _absolute(path: str) -> str:
    try:
        return os.path.abspath(os.path.expanduser(path))
    except OSError:  # The working folder is gone, and a path relative to it with it.
        return os.path.join(os.devnull, path)


def _enter(folder: str, user: int) -> bool:
    try:
        try:  # noqa: SIM105 (contextlib is slow to import)
            os.mkdir(folder, 0o700)
        except FileExistsError:
            pass
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        status = os.fstat(handle)
        if private := status.st_uid == user and status.st_mode & 0o777 == 0o700:
            os.fchdir(handle)
        return private
    finally:
        os.close(handle)
