"""A time limit for a whole try. A socket's own timeout starts again with each byte that comes."""

import functools
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from ...core.util.threads import start_thread

_Connection = TypeVar("_Connection")


class Deadline:
    """Its time starts with the first use of the network, so imports and rendering do not count."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end: float | None = None

    @property
    def has_passed(self) -> bool:
        return self._end is not None and time.monotonic() >= self._end

    def left(self) -> float:
        """The seconds that are left. Raises `TimeoutError` if there are none."""
        now = time.monotonic()
        if self._end is None:
            self._end = now + self.seconds
        if now >= self._end:
            raise TimeoutError
        return self._end - now


def connect_within(
    deadline: Deadline, host: str, port: int, connect: Callable[[str, int, float], _Connection]
) -> _Connection:
    """Call `connect(address, port, timeout)` for each of the host's addresses, until one works.

    An address that is silent, as on a network with broken IPv6, leaves time for the next.
    """
    *others, last = (
        socket.getnameinfo(found[4], socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)
        for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    )
    for address, number in others:
        with suppress(Exception):
            return connect(address, int(number), deadline.left() / 2)
    return connect(last[0], int(last[1]), deadline.left())


class Cutoff:
    """Shuts sockets down at a deadline, which ends any wait on them. It needs a thread for that."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline, self.has_cut = deadline, False
        self._sockets: list[socket.socket] = []
        self._is_over = threading.Event()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> "Cutoff":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._is_over.set()
        if self._thread is not None:
            self._thread.join()
        for each in self._sockets:
            each.close()

    def watch(self, connection: socket.socket) -> None:
        # A duplicate, since TLS takes over the descriptor of the socket that it wraps.
        self._sockets.append(socket.fromfd(connection.fileno(), connection.family, connection.type))
        left = self.deadline.left()
        if self._thread is None:
            with suppress(RuntimeError):  # With no thread to be had, each read keeps its timeout.
                self._thread = start_thread("deadline", self._cut_after, left)

    def _cut_after(self, seconds: float) -> None:
        if self._is_over.wait(min(seconds, threading.TIMEOUT_MAX)):
            return
        self.has_cut = True
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def watching_new_sockets(self) -> Iterator[None]:
        """Watch each socket that this thread connects, for a library that hands out none."""
        _report_connections(socket.socket)
        token = _watching.set((self, threading.get_ident()))
        try:
            yield
        finally:
            _watching.reset(token)


# With the thread's id, since a thread that the library starts may inherit the context.
_watching: ContextVar[tuple[Cutoff | None, int]] = ContextVar(
    "agentnotify_cutoff", default=(None, 0)
)


@functools.cache
def _report_connections(socket_class: Any) -> None:
    """Wrap `connect`, which is unchanged outside `watching_new_sockets`."""
    original = socket_class.connect

    @functools.wraps(original)
    def connect(self: socket.socket, address: Any) -> Any:
        cutoff, thread = _watching.get()
        if cutoff is None or thread != threading.get_ident():
            return original(self, address)
        cutoff.watch(self)
        if not (timeout := self.gettimeout()):
            return original(self, address)
        self.settimeout(
            min(timeout, cutoff.deadline.left() / 2)
        )  # The host may have more addresses.
        original(self, address)
        return self.settimeout(timeout)

    socket_class.connect = connect
