"""A send queue for a link to another process, so that the sender never blocks."""

import pickle
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..core.errors import describe
from ..core.util.text import count
from ..core.util.threads import BackgroundLoop
from ..diagnostics import warn, warn_once
from .messages import Event, ToChild, ToParent

_BATCH = 500
_MAX_EVENTS = 100_000
_LINGER = 5.0  # Seconds that an idle thread is kept, since starting another delays the agent.


class Transport:
    """Messages keep their order. `write` takes a pickled list of them, and may block or raise.

    If `has_room(size)` shows that `write` would not block, a message is written on the caller's
    thread. A queued one could be lost, as a pool kills its workers once it has their results.
    """

    def __init__(
        self, write: Callable[[bytes], object], has_room: Callable[[int], bool] = lambda size: False
    ) -> None:
        self._write, self._has_room = write, has_room
        self._waiting: deque[bytes] = deque()
        self._is_writing = False
        self._dropped = 0  # Since the last report.
        self.thread = BackgroundLoop("link", self._step, lambda: self._waiting, linger=_LINGER)

    def _is_idle(self) -> bool:
        return not (self._waiting or self._is_writing)

    def send(self, message: ToParent | ToChild) -> None:
        data = pickle.dumps(message)
        with self.thread.changed:
            if self._is_idle() and self._has_room(len(data)):
                with suppress(OSError):  # The reading thread handles a broken connection.
                    self._write(pickle.dumps([data]))
            elif len(self._waiting) >= _MAX_EVENTS and isinstance(message, Event):
                behind = f"The parent process is {_MAX_EVENTS:,} events behind"
                warn_once(self, f"{behind}; new ones are dropped, and counted.")
                self._dropped += 1
            else:
                self._waiting.append(data)
                self.thread.wake()

    def _step(self) -> None:
        with self.thread.changed:
            self._is_writing = True
            batch = [self._waiting.popleft() for _ in range(min(_BATCH, len(self._waiting)))]
        try:
            with suppress(OSError):
                self._write(pickle.dumps(batch))
        except Exception as error:
            warn_once((self, type(error)), f"A link to another process failed ({describe(error)}).")
        self._is_writing = False
        if not self._waiting:
            self._report_dropped()
        self.thread.wake()  # For `flush`.

    def _report_dropped(self) -> None:
        dropped, self._dropped = self._dropped, 0
        if dropped:
            warn(f"{count(dropped, 'event')} never reached the parent process.")

    def flush(self, deadline: float) -> bool:
        self.thread.wait_until(lambda: self._is_idle() or not self.thread.is_running, deadline)
        self._report_dropped()
        return self._is_idle()


def messages_in(data: bytes) -> list[Any]:
    return [pickle.loads(each) for each in pickle.loads(data)]
