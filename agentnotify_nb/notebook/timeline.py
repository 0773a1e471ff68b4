"""What one cell's runs have done: exact totals, and a bounded list of the latest rows."""

import time
from collections import deque
from collections.abc import Hashable
from datetime import datetime
from typing import Any

from ..core import events
from ..core.events import AgentEvent
from ..core.parsing import duration
from ..core.policy.budgets import dollars
from ..core.redaction.secrets import Masker
from ..core.runs.usage import Totals
from ..core.util.text import count, shorten
from .rows import Row, run_status
from .sweeps import Sweep, state_of

ROW_LIMIT = 25_000
RECORD_ROWS = 100
_MIN_PAUSE = 0.25
_DECISION_LIMIT = 200
_OPEN_LIMIT = 20_000

_STARTS = (events.AgentStart, events.GenerationStart, events.ToolStart, events.HumanIntervention)
_TONES = {"finished": "success", "failed": "error"}
_TONES |= dict.fromkeys(("stopped", "interrupted", "unfinished"), "warning")


class Timeline:
    """`add` is not thread-safe: the panel calls it under its lock."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.decisions: deque[Row] = deque(maxlen=_DECISION_LIMIT)  # Kept when `rows` is cut.
        self.row_count = self.event_count = self.call_count = 0
        self.totals, self.sweep = Totals(), Sweep()
        self.is_interleaved = False  # Whether the rows of different runs are mixed.
        self.runs: dict[str | None, Row] = {}  # By task id.
        self._open: dict[Hashable, list[Row]] = {}
        self._names: dict[str, None] = {}
        self._state = "finished"
        self._alarm: Row | None = None
        self._last_call: object = None
        self._began = self.last_active = time.monotonic()
        self._first: datetime | None = None
        self._latest = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    def add(self, event: AgentEvent, masker: Masker) -> None:
        self.event_count += 1
        self.last_active = time.monotonic()
        self.totals.add(event)
        if isinstance(event, events.MessageAdded):
            return
        self._first = self._first or event.timestamp
        at = max(0.0, event.timestamp.timestamp() - self._first.timestamp())
        self._latest = max(self._latest, at)
        self._note_heading(event)
        self._note_alarm(event, self._row_for(event, masker, at))

    def _note_alarm(self, event: AgentEvent, row: Row) -> None:
        """Show a stall alarm until its run does something different."""
        call = (event.tool_name, event.arguments) if isinstance(event, events.ToolStart) else None
        if isinstance(event, events.AgentStalled):
            self._alarm = row
        elif self._alarm is not None and event.task_id == self._alarm.event.task_id:
            was_silence = getattr(self._alarm.event, "cause", None) == "silence"
            is_other_call = call not in (None, self._last_call)
            if was_silence or is_other_call or isinstance(event, events.AgentEnd):
                self._alarm = None
        self._last_call = call or self._last_call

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
        _note_wait(row, event, at)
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
            self.sweep.add(row)
        if len(self.rows) > ROW_LIMIT * 1.1:
            self.rows = self.rows[-ROW_LIMIT:]
            oldest = self.rows[0].number
            self.runs = {k: r for k, r in self.runs.items() if r.is_open or r.number >= oldest}
        return row

    def _close(self, row: Row, key: Hashable, event: AgentEvent, at: float) -> None:
        if isinstance(event, events.ToolEnd):
            row.seconds = None if event.status == "not_run" else event.elapsed_ms / 1000
            if row.asked is None and at - row.began > (row.seconds or 0) + _MIN_PAUSE:
                row.asked, row.answered = row.began, at - (row.seconds or 0)  # It was paused.
        elif row.is_open:
            row.seconds = max(0.0, at - row.began)
        if row.is_open:
            self._open[key].remove(row)
            if not self._open[key]:
                del self._open[key]
        row.event, row.is_open, row.ended = event, False, at
        if row.decision or getattr(event, "outcome", None) == "blocked":
            self.decisions.append(row)

    def head(
        self, activity: str | None, *, is_past: bool = False, pending_runs: int = 0
    ) -> dict[str, Any]:
        """The panel's header. `activity` overrides the state, as "paused" does."""
        running = not is_past and (self.is_busy or activity is not None)
        seconds = (time.monotonic() if running else self.last_active) - self._began
        seconds = self._latest if is_past else seconds
        sweep = self.sweep.view(pending_runs)
        ended = "finished" if sweep and self._state == "failed" and sweep["done"] else self._state
        state = activity or ("running" if running else "unfinished" if self.is_busy else ended)
        names = list(self._names)
        title = shorten(", ".join(names[:3]) + (", …" if names[3:] else ""), 80)
        return {
            "title": title or "This cell",
            "state": state.capitalize(),
            "tone": "waiting" if activity else _TONES.get(state, "running"),
            "seconds": seconds,
            "time": duration(seconds),
            "now": self._latest + (time.monotonic() - self.last_active if running else 0),
            "running": running,
            "totals": self._totals(),
            "sweep": sweep,
            "alarm": self._alarm and shorten(getattr(self._alarm.event, "reason", ""), 200),
        }

    def _totals(self) -> list[str]:
        steps, tokens, cost = self.totals.steps, self.totals.tokens, self.totals.cost
        parts = [
            steps and count(steps, "step"),
            steps and ("tokens unknown" if tokens is None else count(tokens, "token")),
            cost is not None and dollars(cost),
            self.call_count and count(self.call_count, "tool call"),
            self.totals.denials and f"{self.totals.denials:,} refused",
            (self.row_count > RECORD_ROWS or not (steps or self.call_count))
            and count(self.event_count, "event"),
        ]
        return [part for part in parts if part]

    def shrink(self) -> None:
        """Drop the rows that only the widget could show, once it is closed."""
        self.rows = self.rows[-RECORD_ROWS:]

    def kept_rows(self) -> list[Row]:
        """For the record: the latest rows, or runs, and the decisions from before them."""
        runs = self.sweep.runs if self.row_count > RECORD_ROWS else []
        failed = [run for run in runs if state_of(run) == "failed"][-RECORD_ROWS // 2 :]
        latest = (runs or self.rows)[len(failed) - RECORD_ROWS :]
        around = (outer for row in self.decisions for outer in row.ancestors()) if runs else ()
        return sorted({*self.decisions, *around, *failed, *latest}, key=lambda row: row.number)


def _note_wait(row: Row, event: AgentEvent, at: float) -> None:
    is_waiting = isinstance(event, events.HumanIntervention) and row.is_open
    if is_waiting != row.waiting:
        row.waiting = is_waiting
        row.asked, row.answered = (at, None) if is_waiting else (row.asked, at)
        for outer in row.ancestors():
            outer.prompts_inside += 1 if is_waiting else -1
    if isinstance(event, events.InterventionResolved):
        row.decision, row.answered = event, at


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
        is_next = (row.decision is not None) == isinstance(event, events.ToolEnd)
        return arguments == getattr(event, "arguments", None), is_next

    return rows[0] if len(rows) == 1 else max(rows, key=fit)
