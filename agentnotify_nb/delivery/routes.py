"""The queue in memory for a backend that is not a channel. Each event is tried once."""

import time
from collections import deque
from typing import NamedTuple

from ..core.errors import describe, name_of
from ..core.events import AgentEvent, HumanIntervention
from ..core.notifications import NotificationBackend
from . import workers
from .reports import say
from .styles import Formatter, message_to


class _Item(NamedTuple):
    number: int
    queued_at: float
    event: AgentEvent
    formatter: Formatter | None


class Route(workers.Worker):
    def __init__(self, backend: NotificationBackend) -> None:
        super().__init__(backend, name_of(backend))
        self._waiting = self._numbered = 0
        self._retires = False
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
            overflows = len(self._events) > workers.BACKLOG_LIMIT
            if overflows:
                self._events.popleft()  # The oldest: how a run ended matters most.
            else:
                self._waiting += 1
            self._wake()
        if overflows:
            self._note_drop()

    def _step(self, deadline: float | None) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._retires, workers.IDLE_EXIT)
            if (item := self._take()) is None:
                self._working = self._retires = False
                self._changed.notify_all()
                return False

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
        return True

    def retire(self, deadline: float) -> None:
        """Send what waits, and end the thread. The next event starts another."""
        with self._changed:
            self._retires = self._working
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._working, deadline - time.monotonic())

    def _take(self) -> _Item | None:
        if self._prompts and (
            not self._events
            or self._prompts[0].number < self._events[0].number
            or time.monotonic() - self._prompts[0].queued_at > workers.PROMPT_PATIENCE
        ):
            return self._prompts.popleft()
        return self._events.popleft() if self._events else None

    def _note(self, error: BaseException | None) -> None:
        if error is None:
            return
        self.failed += 1
        self.last_cause = describe(error)
        if self.failed == 1:
            say(
                f"{self.label} failed ({self.last_cause}). The agent is not affected. "
                "Further failures are counted, not reported."
            )

    def close(self, deadline: float) -> None:
        if self._drain(deadline):
            self._note(self._release(deadline))
        if self.waiting or self.dropped:
            say(f"{self.waiting + self.dropped:,} events never reached {self.label}.")
