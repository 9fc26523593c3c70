"""Starting and stopping the warm process."""

import _socket
import os
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path

from morrow_tui.common.processes import detach
from morrow_tui.connect.hooks import DEADLINE_SECONDS, rendezvous

_BACKLOG = 128
_STARTING_SECONDS = 60


def start_warm_process(name: str, deadline: float) -> _socket.socket:
    """The socket listens before the process starts, so other hooks queue on it and start no second one."""
    with folder_lock(deadline):
        with suppress(FileNotFoundError, ConnectionRefusedError):
            return rendezvous.dial(name, deadline)
        for other in _sockets(rendezvous.store_mark()):
            if other.removesuffix(".sock") < name.removesuffix(".sock"):  # An older install's.
                with suppress(OSError):
                    _unlink_and_wake(other, deadline)
        Path(name).unlink(missing_ok=True)
        with closing(_socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)) as listener:
            listener.bind(name)
            os.chmod(name, 0o600)
            listener.listen(_BACKLOG)
            handle = listener.fileno()
            process = detach("morrow_tui.connect.hooks.server", name, str(handle), keep=[handle])
            pid_file(name).write_text(f"{process}\n")
            return rendezvous.dial(name, deadline)


def stop_warm_process(db: str = "") -> None:
    """Have this store's warm process, if there is one, finish its calls and exit. The next hook starts another."""
    mark, deadline = rendezvous.store_mark(db), time.monotonic() + DEADLINE_SECONDS
    with suppress(OSError), chdir("."):
        rendezvous.enter_private_folder()
        for name in _sockets(mark):
            _dismiss(name, deadline)
            while pid_file(name).exists() and not os.path.exists(name):
                time.sleep(min(0.01, rendezvous.time_left(deadline)))


def abandon_stuck_process() -> None:
    """After a missed deadline, so that the next prompt need not wait too. A slow start is left to finish."""
    name = rendezvous.socket_name()
    with suppress(OSError):
        if time.time() - os.stat(name).st_mtime > _STARTING_SECONDS:
            _dismiss(name, time.monotonic() + 1)


def _sockets(mark: str) -> list[str]:
    return [name for name in os.listdir() if name.startswith(mark) and name.endswith(".sock")]


def _dismiss(name: str, deadline: float) -> None:
    with folder_lock(deadline):
        _unlink_and_wake(name, deadline)


def _unlink_and_wake(name: str, deadline: float) -> None:
    """A process that finds its socket gone exits. No signal is sent, since a recorded id may have been reused."""
    old = Path(name).rename(f"{name}.old")
    try:
        rendezvous.dial(str(old), deadline).close()
    except ConnectionRefusedError:
        pid_file(name).unlink(missing_ok=True)
    finally:
        old.unlink()


def pid_file(name: str) -> Path:
    return Path(name).with_suffix(".pid")


@contextmanager
def folder_lock(deadline: float) -> Iterator[None]:
    """Held while a socket is made or removed. Locking the working folder itself leaves no file behind."""
    import fcntl

    handle = os.open(".", os.O_RDONLY)
    try:
        while True:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(min(0.005, rendezvous.time_left(deadline)))
        yield
    finally:
        os.close(handle)
