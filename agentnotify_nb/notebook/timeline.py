"""What one cell's runs have done: exact totals, and a bounded list of the latest rows."""

import time
from collections import deque
from collections.abc import Hashable
from typing import Any

from ..core import events
from ..core.events import AgentEvent
from ..core.runs import Run, Totals
from ..core.text import count, shorten
from .rows import Row, duration, run_status

ROW_LIMIT = 100
_DECISION_LIMIT = 200
_OPEN_LIMIT = 5_000

_STARTS = (events.AgentStart, events.GenerationStart, events.ToolStart, events.HumanIntervention)
_STATES = {"finished": "success", "stopped": "warning", "interrupted": "warning", "failed": "error"}


class Timeline:
    """Not thread-safe: its panel holds a lock."""

    def __init__(self) -> None:
        self.rows: deque[Row] = deque(maxlen=ROW_LIMIT)
        self.decisions: deque[Row] = deque(maxlen=_DECISION_LIMIT)  # Outlast other rows.
        self.changed: dict[int, Row] = {}
        self.row_count = self.event_count = self.call_count = 0
        self.totals = Totals()
        self._open: dict[Hashable, list[Row]] = {}
        self._names: dict[str, None] = {}
        self._state = "finished"
        self._began = self.last_active = time.monotonic()

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    def add(self, event: AgentEvent, run: Run) -> None:
        self.event_count += 1
        self.last_active = time.monotonic()
        self.totals.add(event)
        if isinstance(event, events.MessageAdded):
            return
        self._note_heading(event)
        row = self._row_for(event, run)
        if row.number > self.row_count - ROW_LIMIT:
            self.changed[row.number] = row

    def _note_heading(self, event: AgentEvent) -> None:
        is_outermost = getattr(event, "parent_task_id", event.task_id) is None
        name = getattr(event, "task_name", event.agent) if is_outermost else None
        if name and len(self._names) < 4:
            self._names[name] = None
        self.call_count += isinstance(event, events.ToolStart)
        if isinstance(event, events.AgentEnd) and is_outermost:
            if event.status != "completed" and self._state != "failed":
                self._state = run_status(event)
        elif is_outermost and getattr(event, "outcome", None) == "stopped":
            self._state = "stopped"

    def _row_for(self, event: AgentEvent, run: Run) -> Row:
        key = _pairing(event)
        candidates = self._open.get(key, [])
        is_about_call = getattr(event, "ticket", None) and getattr(event, "tool_name", None)
        if candidates and (is_about_call or not isinstance(event, _STARTS)):
            row = _best(candidates, event)
        else:
            row = self._new_row(event, run)
            if key and isinstance(event, _STARTS) and len(self._open) < _OPEN_LIMIT:
                self._open.setdefault(key, []).append(row)
                row.is_open = True
        row.waiting = isinstance(event, events.HumanIntervention)
        if isinstance(event, events.InterventionResolved):
            row.decision = event
        if not is_about_call and not isinstance(event, _STARTS):
            self._close(row, key, event)
        return row

    def _new_row(self, event: AgentEvent, run: Run) -> Row:
        depth = sum(outer.kind != "loose" for outer in run.lineage)
        depth -= isinstance(event, events.AgentStart | events.AgentEnd)
        self.row_count += 1
        self.changed.pop(self.row_count - ROW_LIMIT, None)
        self.rows.append(row := Row(self.row_count, max(0, depth), run.masker, event))
        return row

    def _close(self, row: Row, key: Hashable, event: AgentEvent) -> None:
        if isinstance(event, events.ToolEnd):
            row.seconds = None if event.status == "not_run" else event.elapsed_ms / 1000
        elif row.is_open:
            row.seconds = max(0, (event.timestamp - row.event.timestamp).total_seconds())
        if row.is_open:
            self._open[key].remove(row)
            if not self._open[key]:
                del self._open[key]
        row.event, row.is_open = event, False
        if row.decision or getattr(event, "outcome", None) == "blocked":
            self.decisions.append(row)

    def head(self, *, waiting: bool) -> dict[str, Any]:
        running = self.is_busy or waiting
        seconds = (time.monotonic() if running else self.last_active) - self._began
        state = "waiting for you" if waiting else "running" if running else self._state
        names = list(self._names)
        return {
            "title": shorten(", ".join(names[:3]) + (", …" if names[3:] else ""), 80)
            or "This cell",
            "state": state.capitalize(),
            "tone": "waiting" if waiting else _STATES.get(state, "running"),
            "seconds": seconds,
            "time": duration(seconds),
            "running": running,
            "totals": self._totals(),
        }

    def _totals(self) -> list[str]:
        steps, tokens = self.totals.steps, self.totals.tokens
        parts = [
            steps and count(steps, "step"),
            steps and ("tokens unknown" if tokens is None else count(tokens, "token")),
            self.call_count and count(self.call_count, "tool call"),
            self.totals.denials and f"{self.totals.denials:,} refused",
            (self.row_count > ROW_LIMIT or not (steps or self.call_count))
            and count(self.event_count, "event"),
        ]
        return [part for part in parts if part]

    def kept_rows(self) -> list[Row]:
        """The latest rows, and the decisions from before them."""
        return sorted({*self.decisions, *self.rows}, key=lambda row: row.number)


def _pairing(event: AgentEvent) -> Hashable:
    """The same for a start, its end, and any prompt between them."""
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


def _best(rows: list[Row], event: AgentEvent) -> Row:
    """Models reuse call ids, even for parallel calls; then the arguments tell them apart."""

    def fit(row: Row) -> tuple[bool, bool]:
        edited = row.decision and row.decision.edited_arguments
        arguments = edited or getattr(row.event, "arguments", None)
        is_next = (row.decision is not None) == isinstance(event, events.ToolEnd)
        return arguments == getattr(event, "arguments", None), is_next

    return rows[0] if len(rows) == 1 else max(rows, key=fit)
