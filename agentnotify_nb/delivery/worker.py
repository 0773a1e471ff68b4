"""Workers give each backend a thread and an event loop, so a slow backend delays only itself."""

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
from .loop_runner import LoopRunner

BACKLOG_LIMIT = 100_000
PROMPT_MAX_WAIT = 0.25  # Seconds that a prompt waits behind earlier events before overtaking.
IDLE_EXIT = 5.0


class Worker(ABC):
    """One backend's thread, event loop and counts. A subclass adds the queue."""

    def __init__(self, backend: NotificationBackend, label: str) -> None:
        self.backend, self.label = backend, label
        self.sent = self.failed = self.dropped = 0
        self.last_cause: str | None = None
        self.thread = BackgroundLoop(label, self._step, self._has_work, linger=IDLE_EXIT)
        self._changed = self.thread.changed
        self._loop = LoopRunner()  # It outlives idle threads.

    @property
    @abstractmethod
    def waiting(self) -> int: ...

    @abstractmethod
    def _step(self, deadline: float | None = None) -> None:
        """Do the next job, or wait until it is due. Only `flush` passes a deadline."""

    @abstractmethod
    def close(self, deadline: float) -> None:
        """Send what can be sent by the deadline, close the backend, and report what is left."""

    def release(self, deadline: float) -> None:
        """Close for good. After `close` alone, what a later exit handler emits is still sent."""
        self.close(deadline)
        self.thread.close()

    def is_unused(self) -> bool:
        """Whether the queue is empty and only this worker refers to the backend.

        A weak reference would report that only after the backend is gone, too late to call
        `aclose`.
        """
        return sys.getrefcount(self.backend) == 2 and not self._has_work()  # Self and argument.

    def _has_work(self) -> bool:
        return not self._is_done()

    def _is_done(self) -> bool:
        return not self.waiting

    def _run(self, job: Callable[[], object], deadline: float | None) -> BaseException | None:
        """Run the backend's code, and return any exception, even `SystemExit`."""

        async def main() -> None:
            if inspect.isawaitable(result := job()):
                left = None if deadline is None else deadline - time.monotonic()
                await (result if left is None else asyncio.wait_for(result, left))

        try:
            self._loop.run(main)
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
        """Wait for the queue to empty. With no thread, as at exit, send from the caller's."""
        while not self._is_done() and not self.thread.wake() and time.monotonic() < deadline:
            self._step(deadline)
        return self.thread.wait_until(self._is_done, deadline)

    def _close_backend(self, deadline: float) -> BaseException | None:
        """Close the backend and its event loop. Call only when nothing is left to send."""
        error = None
        if type(self.backend).aclose is not NotificationBackend.aclose:
            error = self._run(self.backend.aclose, max(deadline, time.monotonic() + 1))
        self._loop.close()
        return error


class _Item(NamedTuple):
    number: int
    queued_at: float
    event: AgentEvent
    formatter: Formatter | None


class MemoryWorker(Worker):
    waiting = 0  # The queued events, and the one being sent.

    def __init__(self, backend: NotificationBackend) -> None:
        super().__init__(backend, name_of(backend))
        self._numbered = 0
        self._events: deque[_Item] = deque()
        self._prompts: deque[_Item] = deque()

    def put(self, event: AgentEvent, formatter: Formatter | None) -> None:
        with self._changed:
            self._numbered += 1
            lane = self._prompts if isinstance(event, HumanIntervention) else self._events
            lane.append(_Item(self._numbered, time.monotonic(), event, formatter))
            overflows = len(self._events) > BACKLOG_LIMIT
            if overflows:
                self._events.popleft()  # Drop the oldest, as a run's end matters more.
            else:
                self.waiting += 1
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
            self.waiting -= 1
            if not self.waiting:
                self._changed.notify_all()

    def _take(self) -> _Item:
        if self._prompts and (
            not self._events
            or self._prompts[0].number < self._events[0].number
            or time.monotonic() - self._prompts[0].queued_at > PROMPT_MAX_WAIT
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
            self._note(self._close_backend(deadline))
        if self.waiting or self.dropped:
            warn(f"{self.waiting + self.dropped:,} events never reached {self.label}.")
