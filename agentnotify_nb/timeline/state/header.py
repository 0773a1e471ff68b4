"""The panel's header: a title, a state, the time and totals."""

import time
from typing import Any

from msgspec import Struct

from ...core import events
from ...core.events import AgentEvent, RunStatus
from ...core.outcomes import WAITING
from ...core.parsing import duration
from ...core.policy.budgets import dollars
from ...core.runs.usage import Totals
from ...core.util.text import count, shorten
from .runs import Runs

_TONES = {"running": "running", "finished": "success", "failed": "error"}
_TONES |= dict.fromkeys(("stopped", "interrupted", "unfinished"), "warning")


class Live(Struct, frozen=True):
    """What a cell knows and its events do not say."""

    activity: str | None  # Such as "running" or "paused", until all of its work has ended.
    ending: RunStatus | None  # If it was stopped, or raised an error.


class Header:
    def __init__(self, runs: Runs) -> None:
        self.event_count = 0
        self.latest = 0.0  # The last event's time, in seconds since the first.
        self._began = self.last_active = time.monotonic()
        self._runs, self._totals, self._call_count = runs, Totals(), 0
        self._names: dict[str, None] = {}

    def add(self, event: AgentEvent) -> None:
        self.event_count += 1
        self.last_active = time.monotonic()
        self._totals.add(event)
        self._call_count += isinstance(event, events.ToolStart)
        if len(self._names) < 4 and not isinstance(event, events.MessageAdded):
            is_outermost = getattr(event, "parent_task_id", event.task_id) is None
            if is_outermost and (name := getattr(event, "task_name", event.agent)):
                self._names[str(name)] = None

    @property
    def now(self) -> float:
        return self.latest + time.monotonic() - self.last_active

    def view(self, live: Live | None, *, is_busy: bool, is_cut: bool) -> dict[str, Any]:
        """Without `live`, it is of a past run. `is_cut`: the record lacks some rows."""
        running = live is not None and live.activity is not None
        seconds = (time.monotonic() if running else self.last_active) - self._began
        seconds = seconds if live else self.latest
        state, sweep = self._state(live, is_busy), self._runs.sweep.view(is_past=live is None)
        setbacks = self._setbacks(state, has_sweep=sweep is not None)
        is_mixed = state == "finished" and self._setbacks(state, has_sweep=False)
        names = list(self._names)
        return {
            "title": shorten(", ".join(names[:3]) + (", …" if names[3:] else ""), 80)
            or "This cell",
            "state": state.capitalize(),
            "tone": "warning" if is_mixed else _TONES.get(state, "waiting"),
            "seconds": seconds,
            "time": duration(seconds),
            "now": self.now if running else self.latest,
            "running": running,
            "totals": [*setbacks, *self._usage(is_cut)],
            "sweep": sweep,
        }

    def _state(self, live: Live | None, is_busy: bool) -> str:
        if live and live.activity:
            return live.activity
        ending = (live.ending if live else None) or self._runs.ending
        if is_busy or ending != "completed":
            return "unfinished" if is_busy else ending
        return WAITING if self._runs.waiting else "finished"

    def _setbacks(self, state: str, *, has_sweep: bool) -> list[str]:
        """What went wrong, unless the state or a sweep's counts say it already."""
        runs = self._runs
        stopped = runs.outermost["stopped"] + runs.outermost["interrupted"]
        is_stopped = state in ("stopping", "stopped", "interrupted")
        is_only_failure = state == "failed" and runs.failed_runs + runs.failed_calls == 1
        numbers = {
            "failed run": 0 if has_sweep or is_only_failure else runs.failed_runs,
            "failed job": 0 if has_sweep else runs.sweep.failed_jobs,
            "failed call": 0 if is_only_failure else runs.failed_calls,
            "stopped run": 0 if has_sweep or is_stopped else stopped,
        }
        return [count(number, noun) for noun, number in numbers.items() if number]

    def _usage(self, is_cut: bool) -> list[str]:
        totals, calls = self._totals, self._call_count
        steps, tokens, cost = totals.steps, totals.tokens, totals.cost
        parts = [
            steps and count(steps, "step"),
            steps and ("tokens unknown" if tokens is None else count(tokens, "token")),
            cost is not None and dollars(cost),
            calls and count(calls, "tool call"),
            totals.denials and f"{totals.denials:,} refused",
            (is_cut or not (steps or calls)) and count(self.event_count, "event"),
        ]
        return [part for part in parts if part]
