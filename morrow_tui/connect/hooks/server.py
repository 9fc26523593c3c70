"""The warm process: keeps the encoder and the heads in memory between prompts."""

import os
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from morrow_tui.connect.hooks import DEADLINE_SECONDS
from morrow_tui.connect.hooks.launching import folder_lock, pid_file
from morrow_tui.connect.hooks.responder import Responder
from morrow_tui.morrow import Morrow

IDLE_SECONDS = 30 * 60
_TICK_SECONDS = 1.0


def main(name: str, handle: str) -> None:
    morrow = Morrow(download=False)
    Server(socket.socket(fileno=int(handle)), name, morrow).serve(IDLE_SECONDS)


class Server:
    def __init__(self, listener: socket.socket, name: str, morrow: Morrow) -> None:
        self._listener, self._name, self._morrow = listener, name, morrow
        self._responder = Responder(morrow)
        self._socket_file = _identity(name)
        self._anchor = self._nearest_to_store()
        self._workers: list[threading.Thread] = []
        modules = [module for name, module in sys.modules.copy().items() if name.startswith("morrow_tui")]
        self._code = {path: _stamp(path) for module in modules if (path := module.__file__)}

    def serve(self, idle_seconds: float) -> None:
        self._listener.settimeout(min(_TICK_SECONDS, idle_seconds))
        self._workers.append(threading.Thread(target=self._responder.warm_up, daemon=True))
        self._workers[0].start()
        last_call = time.monotonic()
        while time.monotonic() - last_call < idle_seconds and self._wanted():
            if self._accept():
                last_call = time.monotonic()
            elif self._is_outdated():
                break
            else:
                self._responder.drop_erased_text()
        self._retire()

    def _accept(self) -> bool:
        try:
            connection, _ = self._listener.accept()
        except (TimeoutError, BlockingIOError):
            return False
        # An install replaces every file, so one will do here. The hook calls again, and then starts the new code.
        if _stamp(__file__) != self._code.get(__file__):
            self._unlink_socket()
            connection.close()
            return True
        worker = threading.Thread(target=self._attend, args=(connection,), daemon=True)
        worker.start()
        self._workers = [*(other for other in self._workers if other.is_alive()), worker]
        return True

    def _attend(self, connection: socket.socket) -> None:
        def deliver(reply: bytes) -> None:
            connection.sendall(reply)
            if not connection.recv(1):
                raise ConnectionResetError

        with connection, connection.makefile("rb") as stream, suppress(OSError):
            connection.settimeout(DEADLINE_SECONDS)
            size = int.from_bytes(stream.read(8), "big")
            if size and len(request := stream.read(size)) == size:
                self._responder.respond(request, deliver)

    def _wanted(self) -> bool:
        """False once the socket or the store's folder is gone."""
        if not self._owns_socket() or not os.path.isdir(self._anchor):
            return False
        self._anchor = self._nearest_to_store()
        return True

    def _is_outdated(self) -> bool:
        """Whether the code that this process runs has been replaced or removed."""
        return any(_stamp(path) != stamp for path, stamp in self._code.items())

    def _unlink_socket(self) -> None:
        with suppress(OSError), folder_lock(time.monotonic() + DEADLINE_SECONDS):
            if self._owns_socket():
                os.unlink(self._name)

    def _nearest_to_store(self) -> Path:
        """The store's folder. Until the first lesson makes it, the nearest one above."""
        return next(folder for folder in self._morrow.store.path.parents if os.path.isdir(folder))

    def _owns_socket(self) -> bool:
        return self._socket_file is not None and _identity(self._name) == self._socket_file

    def _retire(self) -> None:
        """Hooks that are already in the queue still get their answer."""
        deadline = time.monotonic() + DEADLINE_SECONDS
        self._unlink_socket()
        self._listener.setblocking(False)
        while self._accept():
            pass
        for worker in self._workers:
            worker.join(max(deadline - time.monotonic(), 0))
        self._morrow.close()
        self._listener.close()
        with suppress(OSError), folder_lock(time.monotonic() + 1):
            if not os.path.exists(self._name):  # Or the file is a successor's.
                pid_file(self._name).unlink(missing_ok=True)


def _identity(name: str) -> int | None:
    try:
        return os.stat(name).st_ino
    except OSError:
        return None


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
