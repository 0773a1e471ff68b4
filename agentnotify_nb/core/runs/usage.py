"""What a run has used so far."""

import threading
import time

from .. import events
from ..events import AgentEvent
from ..policy.budgets import Budget, amount, limits_of


class Totals:
    """A run's totals. `tokens` and `cost` are `None` if any successful model call lacks them."""

    def __init__(self) -> None:
        self.steps = self.denials = self.edits = self.known_tokens = 0
        self.known_cost = 0.0
        self.lacks_tokens = self.lacks_cost = self._has_usage = False

    @property
    def tokens(self) -> int | None:
        return self.known_tokens if self._has_usage and not self.lacks_tokens else None

    @property
    def cost(self) -> float | None:
        return self.known_cost if self._has_usage and not self.lacks_cost else None

    def add(self, event: AgentEvent) -> None:
        if isinstance(event, events.GenerationEnd):
            tokens = events.tokens_of(event)
            self.steps += 1
            if tokens is not None or event.error is None:
                self._has_usage = True
                self.known_tokens += tokens or 0
                self.known_cost += event.cost or 0.0
                self.lacks_tokens |= tokens is None
                self.lacks_cost |= event.cost is None
        elif isinstance(event, events.ToolEnd):
            is_refused = event.outcome not in ("cancelled", "invalid", "responded")
            self.denials += event.status == "not_run" and is_refused
            self.edits += event.outcome == "edited"


class ActiveTime:
    """A run's elapsed time, less the time in which any part of it waits for a person."""

    def __init__(self) -> None:
        self.began = self.last_activity = self._waiting_since = time.monotonic()
        self.waits, self._waited = 0, 0.0
        self._lock = threading.RLock()

    @property
    def seconds(self) -> float:
        return (self._waiting_since if self.waits else time.monotonic()) - self.began - self._waited

    def count_wait(self, change: int) -> None:
        with self._lock:
            self.last_activity = now = time.monotonic()
            if self.waits:
                self._waited += now - self._waiting_since
            self._waiting_since, self.waits = now, self.waits + change


class Meter:
    """Measures one run against one budget."""

    def __init__(self, budget: Budget, totals: Totals, active_time: ActiveTime) -> None:
        self.increments, self.limits = limits_of(budget), dict(limits_of(budget))
        self.tool_calls = 0
        self.is_asking = False
        self.warned: set[str] = set()  # The kinds that have been reported as not measurable.
        self.lock = threading.Lock()
        self._totals, self._time = totals, active_time

    def spent(self, kind: str) -> float:
        totals, seconds = self._totals, self._time.seconds
        used = {"tokens": totals.known_tokens, "cost": totals.known_cost, "seconds": seconds}
        return used.get(kind, self.tool_calls)

    def is_unknown(self, kind: str) -> bool:
        lacks = {"tokens": self._totals.lacks_tokens, "cost": self._totals.lacks_cost}
        return lacks.get(kind, False)

    def reached(self, is_tool: bool) -> list[str]:
        """The limits that the next call would go beyond."""
        kinds = ("tool_calls", "seconds") if is_tool else ("tokens", "cost", "seconds")
        return [k for k in kinds if k in self.limits and self.spent(k) >= self.limits[k] - 1e-12]

    def describe(self, kind: str) -> str:
        """`360 of 300 tokens`."""
        used = amount(kind, self.spent(kind))
        used = used.partition(" ")[0] if kind in ("tokens", "tool_calls") else used
        limit = amount(kind, self.limits[kind])
        return f"{'unknown' if self.is_unknown(kind) else used} of {limit}"
