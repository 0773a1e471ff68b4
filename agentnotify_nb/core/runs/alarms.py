"""Detecting a stalled run, which repeats a call or reports nothing, and remembering denials."""

import math
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ..events import AgentStalled, new_id
from ..parsing import duration
from ..util.threads import BackgroundLoop, after_fork
from .usage import ActiveTime

REPEATS = 5
SILENCE = 300.0
_REST_PER_RUN = 0.0002  # Seconds between looks at all runs, so that many cost no more than a few.
_TEXT_AND_INTEGERS = frozenset({str, int, type(None)})
_SCALARS = _TEXT_AND_INTEGERS | {float, bool}
_MAX_COMPARED = 1_000  # Values per call. Comparing more would slow every tool call.


def _freeze(value: Any, room: list[int]) -> object:
    """A copy of plain data and its types, using up `room[0]`. Else raises `LookupError`."""
    if (kind := type(value)) not in (dict, list, tuple) or (left := room[0] - len(value) - 10) < 0:
        raise LookupError
    room[0] = left
    members = {
        key: (type(item), item) if type(item) in _SCALARS else _freeze(item, room)
        for key, item in (value.items() if kind is dict else enumerate(value))
    }
    return kind is dict, members


class Denial(Struct):
    """A call that is denied again, without a prompt, until another call runs or it is lifted."""

    id: str
    call: str
    reason: str
    made: float
    repeats: int = 0


class RepeatDetector:
    """Counts a run's consecutive identical calls, and remembers those that were just denied."""

    def __init__(self) -> None:
        self.denials: dict[Hashable, Denial] = {}
        self._latest: object = None
        self._times = 0

    def count_repeats(self, tool: str, given: Mapping[str, Any]) -> int:
        call: object
        if _TEXT_AND_INTEGERS.issuperset(map(type, given.values())):
            call = tool, dict(given)  # No two of these types have equal values.
        else:
            try:
                call = tool, _freeze(given, [_MAX_COMPARED])
            except LookupError:
                call = object()
        self._latest, self._times = call, self._times + 1 if call == self._latest else 1
        return self._times

    def note_denial(self, key: Hashable, call: str, reason: str) -> None:
        self.denials[key] = Denial(new_id("denial"), call, reason, time.monotonic())

    def clear_denials(self, matches: Callable[[Denial], bool]) -> None:
        for key, denial in list(self.denials.items()):
            if matches(denial):
                self.denials.pop(key, None)


class _Watched(Struct):
    limit: float
    alarm: Callable[[], object]
    alarmed_after: float = math.nan  # The `last_activity` for which the alarm last fired.


class StallMonitor:
    """Fires the stall alarms of all runs, from one thread that sleeps until the next is due."""

    def __init__(self) -> None:
        self._thread = BackgroundLoop("alarm", self._step, lambda: self._wakes_at < math.inf)
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._runs: dict[ActiveTime, _Watched] = {}
        self._wakes_at = math.inf

    def add(self, run: ActiveTime, limit: float, alarm: Callable[[], object]) -> None:
        with self._thread.changed:
            self._runs[run] = _Watched(limit, alarm)
            if (due := run.last_activity + limit) < self._wakes_at:
                self._wakes_at = due
                self._thread.wake()

    def remove(self, run: ActiveTime) -> None:
        self._runs.pop(run, None)

    def _step(self) -> None:
        with self._thread.changed:
            due = self._wakes_at
            self._thread.wait_until(lambda: self._wakes_at < due, due)
            silent, self._wakes_at = self._find_silent()
        for watched in silent:
            with suppress(Exception):
                watched.alarm()

    def _find_silent(self) -> tuple[list[_Watched], float]:
        now, silent, soonest = time.monotonic(), [], math.inf
        for run, watched in list(self._runs.items()):
            due = run.last_activity + watched.limit
            if due <= now and not run.waits and watched.alarmed_after != run.last_activity:
                watched.alarmed_after = run.last_activity
                silent.append(watched)
            soonest = min(soonest, due if due > now else now + watched.limit)
        return silent, max(soonest, now + len(self._runs) * _REST_PER_RUN)


STALL_MONITOR = StallMonitor()


def watch_for_silence(
    run: ActiveTime, limit: float, report: Callable[[AgentStalled], object]
) -> None:
    reason = f"nothing has happened for {duration(limit)}"
    STALL_MONITOR.add(run, limit, lambda: report(AgentStalled(reason=reason, cause="silence")))
