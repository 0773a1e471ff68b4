"""Using a `multiprocessing` connection without blocking on the process at its other end."""

import os
import select
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .transport import messages_in

_SMALL_WRITE = 16_000  # A writable socket accepts this many bytes without blocking.


def has_room(connection: Any, size: int) -> bool:
    if size < _SMALL_WRITE and os.name == "posix":
        with suppress(OSError):
            poll = select.poll()
            poll.register(connection, select.POLLOUT)
            return bool(poll.poll(0))
    return False


class Reader:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._is_handling = False

    def read_to_end(self, handle: Callable[[Any], object]) -> None:
        """Ends by raising `EOFError` or `OSError`."""
        while True:
            self._connection.poll(None)  # Apart from the read, which would empty the socket first.
            self._is_handling = True
            try:
                for message in messages_in(self._connection.recv_bytes()):
                    handle(message)
            finally:
                self._is_handling = False

    def has_unread(self) -> bool:
        """Whether something that the other process has written is yet to be handled."""
        with suppress(OSError):
            return bool(self._connection.poll(0)) or self._is_handling
        return False
