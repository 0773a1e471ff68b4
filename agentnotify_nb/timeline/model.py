"""What one cell's runs have done: a bounded list of the latest rows, and a model of the runs."""

from collections import deque
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Any

from ..core import events
from ..core.events import AgentEvent, RunStatus
from ..core.redaction.secrets import Masker
from ..core.runs.steering import HeldCall
from .rows import Row
from .state.header import Header, Live
from .state.runs import Runs
from .state.states import state_of
from .state.waits import Waits

ROW_LIMIT = 25_000
RECORD_ROWS = 100
_DECISION_LIMIT = 200
_OPEN_LIMIT = 50_000

_STARTS = (events.AgentStart, events.GenerationStart, events.ToolStart, events.HumanIntervention)


class Timeline:
    """It is not thread-safe: the panel changes it under its lock."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.decisions: deque[Row] = deque(maxlen=_DECISION_LIMIT)  # Kept when `rows` is cut.
        self.row_count = 0
        self.version = 0  # It changes whenever a row may have.
        self.model = Runs()
        self.is_interleaved = False  # Whether the rows of different runs are mixed.
        self.runs: dict[str | None, Row] = {}  # By task id.
        self._header, self._waits = Header(self.model), Waits()
        self._open: dict[Hashable, list[Row]] = {}
        self._first: datetime | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    @property
    def last_active(self) -> float:
        return self._header.last_active

    @property
    def event_count(self) -> int:
        return self._header.event_count

    def add(self, event: AgentEvent, masker: Masker, halt: RunStatus | None = None) -> None:
        self._header.add(event)
        if isinstance(event, events.MessageAdded):
            return
        self._first = self._first or event.timestamp
        at = max(0.0, event.timestamp.timestamp() - self._first.timestamp())
        self._header.latest = max(self._header.latest, at)
        self.model.add(event, self._row_for(event, masker, at), halt)
        self.version += 1

    def hold(self, held: Sequence[HeldCall]) -> None:
        """Say which calls wait for Resume."""
        self._waits.sees_pauses = True
        self.version += self.model.hold(held, self._header.now)

    def _row_for(self, event: AgentEvent, masker: Masker, at: float) -> Row:
        key = _pair_key(event)
        candidates = self._open.get(key, [])
        is_about_call = getattr(event, "ticket", None) and getattr(event, "tool_name", None)
        if candidates and (is_about_call or not isinstance(event, _STARTS)):
            row = _best_match(candidates, event)
        else:
            row = self._new_row(event, masker, at)
            if key and isinstance(event, _STARTS) and len(self._open) < _OPEN_LIMIT:
                self._open.setdefault(key, []).append(row)
                row.is_open, row.ended = True, None
        self._waits.add(event, row, at, self.model.calls.get(event.task_id, ()))
        if not is_about_call and not isinstance(event, _STARTS):
            self._close(row, key, event, at)
        return row

    def _new_row(self, event: AgentEvent, masker: Masker, at: float) -> Row:
        is_run = isinstance(event, events.AgentStart | events.AgentEnd)
        parent = self.runs.get(getattr(event, "parent_task_id", None) if is_run else event.task_id)
        if parent and not self.is_interleaved and (last := self.rows[-1]) is not parent:
            self.is_interleaved = last.parent is not parent and parent not in last.ancestors()
        self.row_count += 1
        depth = parent.depth + 1 if parent else 0
        row = Row(self.row_count, parent, masker, event, at, at, depth=depth)
        self.rows.append(row)
        if isinstance(event, events.AgentStart) and event.task_id is not None:
            self.runs[event.task_id] = row
        if len(self.rows) > ROW_LIMIT * 1.1:
            self.rows = self.rows[-ROW_LIMIT:]
            oldest = self.rows[0].number
            self.runs = {k: r for k, r in self.runs.items() if r.is_open or r.number >= oldest}
        return row

    def _close(self, row: Row, key: Hashable, event: AgentEvent, at: float) -> None:
        self._waits.close(event, row, at)
        if row.is_open:
            self._open[key].remove(row)
            if not self._open[key]:
                del self._open[key]
        row.event, row.is_open, row.ended = event, False, at
        if row.decision or row.review or getattr(event, "outcome", None) == "blocked":
            self.decisions.append(row)

    def head(self, live: Live | None) -> dict[str, Any]:
        """The panel's header. Without `live`, it is that of a past run."""
        return self._header.view(live, is_busy=self.is_busy, is_cut=self.row_count > RECORD_ROWS)

    def shrink(self) -> None:
        """Drop the rows that only the widget could show, once it is closed."""
        self.rows = self.rows[-RECORD_ROWS:]

    def kept_rows(self) -> list[Row]:
        """For the record: the latest rows, or runs, and the decisions from before them."""
        runs = self.model.sweep.runs if self.row_count > RECORD_ROWS else []
        failed = [run for run in runs if state_of(run) == "failed"][-RECORD_ROWS // 2 :]
        latest = (runs or self.rows)[len(failed) - RECORD_ROWS :]
        unended = (row for rows in self._open.values() for row in rows)
        asked = [*self.decisions, *[r for r in unended if r.waiting or r.decision][:RECORD_ROWS]]
        around = (outer for row in asked for outer in row.ancestors()) if runs else ()
        return sorted({*asked, *around, *failed, *latest}, key=lambda row: row.number)


def _pair_key(event: AgentEvent) -> Hashable:
    """A key that is equal for a start event, its end event, and any prompt between them."""
    if isinstance(event, events.AgentStart | events.AgentEnd):
        return "run", event.task_id
    if isinstance(event, events.GenerationStart | events.GenerationEnd):
        return "model", event.task_id, event.generation_id
    if isinstance(event, events.ToolStart | events.ToolEnd):
        return "tool", event.task_id, event.tool_call_id, event.tool_name
    if isinstance(event, events.HumanIntervention | events.InterventionResolved):
        if event.tool_name is None:
            return "question", event.ticket
        return "tool", event.task_id, event.tool_call_id, event.tool_name
    return None


def _best_match(rows: list[Row], event: AgentEvent) -> Row:
    """Pick a row by its arguments, since models reuse call ids, even for parallel calls."""

    def fit(row: Row) -> tuple[bool, bool]:
        edited = row.decision and row.decision.edited_arguments
        arguments = edited or getattr(row.event, "arguments", None)
        is_late = isinstance(event, events.ToolEnd) or getattr(event, "name", None) == "result"
        is_next = ((row.decision or row.review) is not None) == is_late
        return arguments == getattr(event, "arguments", None), is_next

    return rows[0] if len(rows) == 1 else max(rows, key=fit)
