"""The one model of a cell's runs, from which the header, the counts and the alarms are read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...core import events
from ...core.events import AgentEvent, RunStatus
from ...core.runs.steering import HeldCall
from ..rows import Row
from .alarms import Alarms
from .sweeps import MANY, Sweep

_CALL_STARTS = (events.GenerationStart, events.ToolStart)
_CALL_ENDS = (events.GenerationEnd, events.ToolEnd)


class Runs:
    """It needs only events, so it serves a past run too. Pause alone is no event: see `hold`."""

    def __init__(self) -> None:
        self.sweep, self.alarms = Sweep(), Alarms()
        self.open: dict[str | None, Row] = {}  # By task id.
        self.calls: dict[str | None, dict[Row, None]] = {}  # Open model and tool calls, likewise.
        self.failed_runs = self.failed_calls = 0  # Of the calls, only those in no run.
        self.outermost: Counter[RunStatus] = Counter()  # How the runs in no other have ended.
        self._last_run: RunStatus | None = None
        self._last_call: RunStatus | None = None  # Of a call in no run, since `_last_run`.
        self._good_calls = 0
        self.waiting: set[str] = set()  # The outermost runs, by name, that are still to be resumed.
        self._paused: set[Row] = set()

    def add(self, event: AgentEvent, row: Row, halt: RunStatus | None) -> None:
        """`row` already has the event. `halt` is why its run is halted, if that is known."""
        self.alarms.add(event, row)
        if isinstance(event, _CALL_STARTS) and row.is_open:
            self.calls.setdefault(event.task_id, {})[row] = None
        elif isinstance(event, _CALL_ENDS):
            self._end_call(event, row, halt)
        elif isinstance(event, events.AgentStart) and event.task_id is not None:
            self.open[event.task_id] = row
            self.sweep.add(row)
        elif isinstance(event, events.AgentEnd):
            self._end_run(event, row)
        elif isinstance(event, events.AgentError):
            self.failed_runs += 1  # It comes once, however many runs the error ends.
        elif event.task_id is None and getattr(event, "outcome", None) == "stopped":
            self._last_call = "stopped"

    def _end_run(self, event: events.AgentEnd, row: Row) -> None:
        self.open.pop(event.task_id, None)
        self.sweep.end(row)
        if row.parent is None:
            self.failed_runs += event.status == "lost"
            self.outermost[event.status] += 1
            (self.waiting.add if event.waiting else self.waiting.discard)(event.task_name)
            self._last_run, self._last_call = event.status, None

    def _end_call(
        self, event: events.GenerationEnd | events.ToolEnd, row: Row, halt: RunStatus | None
    ) -> None:
        calls = self.calls.get(event.task_id, {})
        calls.pop(row, None)
        if not calls:
            self.calls.pop(event.task_id, None)
        if event.task_id is None:
            self._last_call = halt or _status_of(event)
            self.failed_calls += self._last_call == "failed"
            self._good_calls += self._last_call == "completed"

    @property
    def ending(self) -> RunStatus:
        """How the last attempt ended. In a sweep, one failure among many is not the whole's."""
        # A call that works, such as one that reports a failed run, is no retry of that run.
        is_call = self._last_call not in (None, "completed")
        last = (self._last_call if is_call else self._last_run) or "completed"
        if last not in ("failed", "lost"):
            return last
        good = self._good_calls if is_call else self.outermost["completed"]
        attempts = good + self.failed_calls if is_call else self.outermost.total()
        return "completed" if good and attempts >= MANY else "failed"

    def hold(self, held: Sequence[HeldCall], now: float) -> bool:
        """Mark these calls and the runs around them as paused. True if that changes any row."""
        paused = set(self._rows_of(set(held)))
        for row in self._paused - paused:
            row.is_paused = False
            if row.asked is not None and row.answered is None and not row.waiting:
                row.answered = now
        for row in paused - self._paused:
            row.is_paused = True
            if isinstance(row.event, events.ToolStart):
                row.asked, row.answered = row.began, None
        before, self._paused = self._paused, paused
        return before != paused

    def _rows_of(self, held: set[HeldCall]) -> Iterator[Row]:
        for run_id in {call.run_id for call in held}:
            if run := self.open.get(run_id):
                yield from (run, *run.ancestors())
            for row in self.calls.get(run_id, ()):
                if isinstance(row.event, events.ToolStart) and (
                    HeldCall(run_id, row.event.tool_call_id) in held
                ):
                    yield row

    @property
    def has_call_under_way(self) -> bool:
        """A tool of a paused run does not count, as it may be waiting for the call that is held."""
        return any(self._is_under_way(task_id, calls) for task_id, calls in self.calls.items())

    def _is_under_way(self, task_id: str | None, calls: Mapping[Row, None]) -> bool:
        run = self.open.get(task_id)
        if run is not None and not run.is_paused:
            return True
        return any(isinstance(row.event, events.GenerationStart) for row in calls)


def _status_of(event: events.GenerationEnd | events.ToolEnd) -> RunStatus:
    if isinstance(event, events.GenerationEnd):
        return "completed" if event.error is None else "failed"
    if event.stop or event.outcome == "stopped":
        return "stopped"
    if event.outcome == "cancelled":
        return "interrupted"
    return "failed" if event.status == "error" else "completed"
