"""A backend's own thread and event loop, so that it delays neither the agent nor another."""

import asyncio
import inspect
import sys
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ..backends.base import message_to
from ..core.errors import describe, name_of
from ..core.events import AgentEvent, HumanIntervention
from ..core.notifications import NotificationBackend
from ..core.util.threads import BackgroundLoop
from ..diagnostics import warn
from ..formatting import Formatter

BACKLOG_LIMIT = 100_000
PROMPT_PATIENCE = 0.25  # Seconds that a prompt keeps its place in line before it goes first.
IDLE_EXIT = 5.0


class Worker(ABC):
    """One backend's thread, event loop and counts. A subclass adds the queue."""

    def __init__(self, backend: NotificationBackend, label: str) -> None:
        self.backend, self.label = backend, label
        self.sent = self.failed = self.dropped = 0
        self.last_cause: str | None = None
        self.thread = BackgroundLoop(label, self._step, self._has_work, linger=IDLE_EXIT)
        self._changed = self.thread.changed
        # It outlives idle threads, since a backend may keep a client that is bound to it.
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    @abstractmethod
    def waiting(self) -> int: ...

    @abstractmethod
    def _step(self, deadline: float | None = None) -> None:
        """Do the next thing, or wait for it to be due. There is a deadline only in `flush`."""

    @abstractmethod
    def close(self, deadline: float) -> None:
        """Send what can be sent by the deadline, close the backend, and report what is left."""

    def is_unused(self) -> bool:
        """Whether nothing waits, and nothing but this worker refers to the backend.

        A weak reference would tell that only once the backend is gone, too late for its `aclose`.
        """
        return sys.getrefcount(self.backend) == 2 and not self._has_work()  # One is the argument.

    def _has_work(self) -> bool:
        return not self._is_done()

    def _is_done(self) -> bool:
        return not self.waiting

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
            warn(
                f"{self.label} is {BACKLOG_LIMIT:,} events behind, so its oldest are being "
                "dropped. They are counted, and the total is reported at exit."
            )

    def flush(self, deadline: float) -> bool:
        """With no thread, as at exit or after `close`, the caller does the work."""
        while not self._is_done() and not self.thread.wake() and time.monotonic() < deadline:
            self._step(deadline)
        return self.thread.wait_until(self._is_done, deadline)

    def _release(self, deadline: float) -> BaseException | None:
        """Close the backend and its loop. Only once nothing is left to send."""
        error = None
        if type(self.backend).aclose is not NotificationBackend.aclose:
            error = self._run(self.backend.aclose, max(deadline, time.monotonic() + 1))
        loop, self._loop = self._loop, None
        if loop is not None and not loop.is_running():
            loop.close()
        return error


class _Item(NamedTuple):
    number: int
    queued_at: float
    event: AgentEvent
    formatter: Formatter | None


class MemoryWorker(Worker):
    def __init__(self, backend: NotificationBackend) -> None:
        super().__init__(backend, name_of(backend))
        self._waiting = self._numbered = 0
        self._events: deque[_Item] = deque()
        self._prompts: deque[_Item] = deque()

    @property
    def waiting(self) -> int:
        return self._waiting

    def put(self, event: AgentEvent, formatter: Formatter | None) -> None:
        with self._changed:
            self._numbered += 1
            lane = self._prompts if isinstance(event, HumanIntervention) else self._events
            lane.append(_Item(self._numbered, time.monotonic(), event, formatter))
            overflows = len(self._events) > BACKLOG_LIMIT
            if overflows:
                self._events.popleft()  # The oldest: how a run ended matters most.
            else:
                self._waiting += 1
            self.thread.wake()
        if overflows:
            self._note_drop()

    def _step(self, deadline: float | None = None) -> None:
        with self._changed:
            item = self._take()

        def send() -> object:
            message = message_to(self.backend, item.event, item.formatter)
            return self.backend.send(item.event, message)

        error = self._run(send, deadline)
        self.sent += error is None
        self._note(error)
        with self._changed:
            self._waiting -= 1
            if not self._waiting:
                self._changed.notify_all()

    def _take(self) -> _Item:
        if self._prompts and (
            not self._events
            or self._prompts[0].number < self._events[0].number
            or time.monotonic() - self._prompts[0].queued_at > PROMPT_PATIENCE
        ):
            return self._prompts.popleft()
        return self._events.popleft()

    def _note(self, error: BaseException | None) -> None:
        if error is None:
            return
        self.failed += 1
        self.last_cause = describe(error)
        if self.failed == 1:
            warn(
                f"{self.label} failed ({self.last_cause}). The agent is not affected. "
                "Further failures are counted, not reported."
            )

    def close(self, deadline: float) -> None:
        if self.flush(deadline):
            self._note(self._release(deadline))
        self.thread.close()
        if self.waiting or self.dropped:
            warn(f"{self.waiting + self.dropped:,} events never reached {self.label}.")
