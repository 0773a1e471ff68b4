"""Sending on a link without waiting for it."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ..core.errors import describe
from ..core.util.threads import Condition
from ..diagnostics import warn_once
from .child import LinkMessage

_BATCH = 500
_MOST_EVENTS = 100_000
_IDLE_SECONDS = 5.0  # The thread outlasts a burst, since starting one makes the agent wait.


class Transport:
    """Messages keep their order. `write` takes a pickled list of them, and may block or raise.

    If `has_room` says that it would not block, a message goes out on the caller's thread: a pool
    kills its workers as soon as it has their results.
    """

    def __init__(
        self,
        write: Callable[[bytes], object],
        has_room: Callable[[int], bool] = lambda size: False,
    ) -> None:
        self._write, self._has_room = write, has_room
        self._waiting: deque[bytes] = deque()
        self._changed = Condition()
        self._is_working = self._has_thread = False

    def send(self, message: LinkMessage) -> None:
        data = pickle.dumps(message)
        with self._changed:
            if not self._is_working and self._has_room(len(data)):
                with suppress(OSError):  # Its reader hears of that too.
                    self._write(pickle.dumps([data]))
                return None
            if len(self._waiting) >= _MOST_EVENTS and message[0] == "event":
                text = (
                    f"The parent process is {_MOST_EVENTS:,} events behind; new ones are dropped."
                )
                return warn_once(self, text)
            self._waiting.append(data)
            if not self._has_thread:
                with suppress(RuntimeError):  # At exit.
                    threading.Thread(
                        target=self._work, name="agentnotify-link", daemon=True
                    ).start()
                    self._has_thread = True
            self._is_working = self._has_thread
            self._changed.notify_all()
        return None

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._is_working = False
                    self._changed.notify_all()
                if not self._changed.wait_for(lambda: self._waiting, _IDLE_SECONDS):
                    self._has_thread = False
                    return
                batch = [self._waiting.popleft() for _ in range(min(_BATCH, len(self._waiting)))]
            try:
                self._write(pickle.dumps(batch))
            except Exception as error:
                if not isinstance(error, OSError):
                    warn_once(
                        (self, type(error)),
                        f"A link to another process failed ({describe(error)}).",
                    )

    def flush(self, deadline: float) -> bool:
        with self._changed:
            left = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
            return self._changed.wait_for(lambda: not self._is_working, left)


def messages_in(data: bytes) -> list[LinkMessage]:
    return [pickle.loads(each) for each in pickle.loads(data)]
