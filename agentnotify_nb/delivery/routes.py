"""One queue and one worker per backend, so that none delays the agent or another."""

import asyncio
import inspect
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ..core.errors import describe, name_of
from ..core.events import AgentEvent, HumanIntervention
from ..core.notifications import NotificationBackend
from .reports import say
from .styles import Formatter, message_for

BACKLOG_LIMIT = 100_000
_PROMPT_PATIENCE = 0.25  # Seconds that a prompt keeps its place in line before it goes first.
_IDLE_EXIT = 5.0


class _Item(NamedTuple):
    number: int
    queued_at: float
    event: AgentEvent
    formatter: Formatter | None


class Route:
    def __init__(self, backend: NotificationBackend) -> None:
        self.backend = backend
        self.sent = self.failed = self.dropped = 0
        self.last_cause: str | None = None
        self.reset()

    def reset(self) -> None:
        """Start empty. After a fork, the worker is gone and its queue is the parent's to send."""
        self.waiting = self._numbered = 0
        self._events: deque[_Item] = deque()
        self._prompts: deque[_Item] = deque()
        self._changed = threading.Condition()
        self._working = False
        # It outlives idle workers, since a backend may keep a client that is bound to it.
        self._loop: asyncio.AbstractEventLoop | None = None

    def put(self, event: AgentEvent, formatter: Formatter | None) -> None:
        with self._changed:
            self._numbered += 1
            lane = self._prompts if isinstance(event, HumanIntervention) else self._events
            lane.append(_Item(self._numbered, time.monotonic(), event, formatter))
            overflows = len(self._events) > BACKLOG_LIMIT
            if overflows:
                self._events.popleft()  # The oldest: how a run ended matters most.
                self.dropped += 1
            else:
                self.waiting += 1
            is_first_drop = overflows and self.dropped == 1
            self._changed.notify_all()
            self._start_worker()
        if is_first_drop:
            say(
                f"{name_of(self.backend)} is {BACKLOG_LIMIT:,} events behind, so its oldest are "
                "being dropped. They are counted, and the total is reported at exit."
            )

    def _start_worker(self) -> None:
        if self._working:
            return
        name = f"agentnotify-{name_of(self.backend)}"
        try:
            threading.Thread(target=self._work, name=name, daemon=True).start()
        except RuntimeError:
            return  # From Python 3.12, no thread starts at exit. `close` sends what is left.
        self._working = True

    def _work(self) -> None:
        while (item := self._next_or_retire()) is not None:
            self._send(item)

    def _next_or_retire(self) -> _Item | None:
        with self._changed:
            self._changed.wait_for(lambda: self.waiting, _IDLE_EXIT)
            item = self._take()
            self._working = item is not None
            return item

    def _send(self, item: _Item, timeout: float | None = None) -> None:
        def send() -> object:
            return self.backend.send(item.event, message_for(item.event, item.formatter))

        self.sent += self._attempt(send, timeout)
        with self._changed:
            self.waiting -= 1
            if not self.waiting:
                self._changed.notify_all()

    def _attempt(self, job: Callable[[], object], timeout: float | None) -> bool:
        async def main() -> None:
            if inspect.isawaitable(result := job()):
                await (result if timeout is None else asyncio.wait_for(result, timeout))

        try:
            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(main())
        except BaseException as error:  # Not even `sys.exit` in a backend may end its worker.
            self._note_failure(error)
            return False
        return True

    def _take(self) -> _Item | None:
        with self._changed:
            if self._prompts and (
                not self._events
                or self._prompts[0].number < self._events[0].number
                or time.monotonic() - self._prompts[0].queued_at > _PROMPT_PATIENCE
            ):
                return self._prompts.popleft()
            return self._events.popleft() if self._events else None

    def _note_failure(self, error: BaseException) -> None:
        self.failed += 1
        self.last_cause = describe(error)
        if self.failed == 1:
            say(
                f"{name_of(self.backend)} failed ({self.last_cause}). The agent is not affected. "
                "Further failures are counted, not reported."
            )

    def flush(self, deadline: float) -> bool:
        with self._changed:
            timeout = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
            return self._changed.wait_for(lambda: not self.waiting, timeout)

    def close(self, deadline: float) -> None:
        """At exit: send what can be sent by the deadline, and say what could not."""
        while not self._working and time.monotonic() < deadline and (item := self._take()):
            self._send(item, deadline - time.monotonic())
        if self.flush(deadline) and type(self.backend).aclose is not NotificationBackend.aclose:
            self._attempt(self.backend.aclose, max(1.0, deadline - time.monotonic()))
        if self.waiting or self.dropped:
            say(f"{self.waiting + self.dropped:,} events never reached {name_of(self.backend)}.")
