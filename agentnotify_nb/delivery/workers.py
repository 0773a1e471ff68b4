"""A backend's own thread and event loop, so that it delays neither the agent nor another."""

import asyncio
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from ..core.locks import Condition
from ..core.notifications import NotificationBackend
from .reports import say

BACKLOG_LIMIT = 100_000
PROMPT_PATIENCE = 0.25  # Seconds that a prompt keeps its place in line before it goes first.
IDLE_EXIT = 5.0


class Worker(ABC):
    def __init__(self, backend: NotificationBackend, label: str) -> None:
        self.backend, self.label = backend, label
        self.sent = self.failed = self.dropped = 0
        self.last_cause: str | None = None
        self._changed = Condition()
        self._working = False
        # It outlives idle threads, since a backend may keep a client that is bound to it.
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    @abstractmethod
    def waiting(self) -> int: ...

    @abstractmethod
    def _step(self, deadline: float | None) -> bool:
        """Do the next thing, waiting for it if need be. False, with `_working` unset, to retire."""

    def _is_done(self) -> bool:
        return not self.waiting

    def _wake(self) -> None:
        """With `_changed` held."""
        self._changed.notify_all()
        if self._working:
            return
        name = f"agentnotify-{self.label}"
        try:
            threading.Thread(target=self._work, name=name, daemon=True).start()
        except RuntimeError:
            return  # Python 3.12 may start no thread at exit. `close` sends what is left.
        self._working = True

    def _work(self) -> None:
        while self._step(None):
            pass

    def _run(self, job: Callable[[], object], deadline: float | None) -> BaseException | None:
        """Call the backend's own code. Not even `sys.exit` in it may end the worker."""

        async def main() -> None:
            if inspect.isawaitable(result := job()):
                left = None if deadline is None else deadline - time.monotonic()
                await (result if left is None else asyncio.wait_for(result, left))

        try:
            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(main())
        except BaseException as error:
            return error
        return None

    def _note_drop(self) -> None:
        self.dropped += 1
        if self.dropped == 1:
            say(
                f"{self.label} is {BACKLOG_LIMIT:,} events behind, so its oldest are being "
                "dropped. They are counted, and the total is reported at exit."
            )

    def flush(self, deadline: float) -> bool:
        with self._changed:
            timeout = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
            return self._changed.wait_for(self._is_done, timeout)

    def _drain(self, deadline: float) -> bool:
        while not self._working and not self._is_done() and time.monotonic() < deadline:
            self._step(deadline)
        return self.flush(deadline)

    def _release(self, deadline: float) -> BaseException | None:
        """Close the backend and its loop. Only once nothing is left to send."""
        error = None
        if type(self.backend).aclose is not NotificationBackend.aclose:
            error = self._run(self.backend.aclose, max(deadline, time.monotonic() + 1))
        loop, self._loop = self._loop, None
        if loop is not None and not loop.is_running():
            loop.close()
        return error

    @abstractmethod
    def close(self, deadline: float) -> None:
        """At exit: send what can be sent by the deadline, and say what could not."""
