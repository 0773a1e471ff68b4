"""How a cell stands now."""

from typing import Any, Protocol

from ...core.events import AgentEvent
from ...core.runs.run import Run
from ..cells import Cell
from ..timeline import Timeline


class Redraw(Protocol):
    def __call__(self, *, urgent: bool = False) -> None: ...


class CellState:
    """The panel calls `add` and `head` under its lock."""

    def __init__(self, cell: Cell, timeline: Timeline, redraw: Redraw) -> None:
        self.cell, self._timeline, self._redraw = cell, timeline, redraw
        self._latest: Run | None = None

    def add(self, event: AgentEvent, run: Run) -> None:
        """Add a live event to the timeline."""
        self._latest = run
        self._timeline.add(event, run.masker)

    @property
    def is_going(self) -> bool:
        """Whether the cell, or any work that it started, has yet to end."""
        is_held = self.cell.context.steering.paused_calls > 0
        return self.cell.running or self._timeline.is_busy or is_held

    def head(self, *, is_waiting: bool, is_past: bool) -> dict[str, Any]:
        steering, activity = self.cell.context.steering, None
        if is_waiting:
            activity = "waiting for you"
        elif self.is_going and not is_past and steering.stop_reason is not None:
            activity = "stopping"
        elif self.is_going and not is_past and steering.is_paused:
            activity = "paused" if steering.paused_calls else "pausing"
        pending_runs = self.cell.context.pending_runs()
        return self._timeline.head(activity, is_past=is_past, pending_runs=pending_runs)
