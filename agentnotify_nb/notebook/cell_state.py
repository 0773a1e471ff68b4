"""How a cell stands now: its timeline's model, and what only the live cell and its runs know."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Any, Protocol

from ..core.events import AgentEnd, AgentEvent, AgentStart, RunStatus
from ..core.redaction.secrets import Masker
from ..core.runs.labels import label_of
from ..core.runs.notes import Note
from ..core.runs.run import Run
from ..core.runs.steering import HeldCall
from ..core.util.text import shorten
from ..timeline.state.header import Live
from ..timeline.state.runs import Runs
from .cells import Cell

_ALARMS = 3
_NOTES = 5
_RECIPIENTS = 50
_TEXT_LIMIT = 200


class Redraw(Protocol):
    def __call__(self, *, urgent: bool = False) -> None: ...


class Timeline(Protocol):
    """What is needed of `Timeline`, which keeps the rows and feeds the model."""

    model: Runs

    @property
    def is_busy(self) -> bool: ...

    def add(self, event: AgentEvent, masker: Masker, halt: RunStatus | None) -> None: ...

    def hold(self, held: Sequence[HeldCall]) -> None: ...

    def head(self, live: Live | None) -> dict[str, Any]: ...


class CellState:
    """The panel calls `add`, `head`, `alarms` and `recipients` under its lock."""

    def __init__(self, cell: Cell, timeline: Timeline, redraw: Redraw) -> None:
        self.cell, self._timeline, self._redraw = cell, timeline, redraw
        self._model = timeline.model
        self._open: dict[str | None, Run] = {}  # By task id.
        self._latest: Run | None = None
        self._notes: deque[Note] = deque(maxlen=_NOTES)

    def add(self, event: AgentEvent, run: Run) -> None:
        """Add a live event to the timeline."""
        if self._latest is None:  # Not sooner, as the same cell may also show a past run.
            self.cell.context.jobs.on_change = self._redraw
            self.cell.on_end = self._give_up_notes
        self._latest = run
        if isinstance(event, AgentStart) and run.number:
            self._open[run.id] = run
        elif isinstance(event, AgentEnd) and run.is_over:
            self._open.pop(run.id, None)
        halt = run.halted if event.task_id is None else None
        self._timeline.add(event, run.masker, halt.status if halt else None)

    @property
    def is_going(self) -> bool:
        """Whether the cell, or any work that it started, has yet to end."""
        context, sweep = self.cell.context, self._model.sweep
        sweep.batches = context.jobs.with_runs
        is_held = context.steering.paused_calls > 0
        return self.cell.running or self._timeline.is_busy or is_held or sweep.has_jobs_to_start

    def head(self, *, is_waiting: bool, is_past: bool) -> dict[str, Any]:
        if is_past:
            return {**self._timeline.head(None), "notes": []}
        self._timeline.hold(self.cell.context.steering.held)
        steered = self._activity() if self.is_going else None
        live = Live("waiting for you" if is_waiting else steered, self.cell.ending)
        notes = [_note_view(note) for note in list(self._notes)]
        return {**self._timeline.head(live), "notes": notes}

    def _activity(self) -> str:
        steering = self.cell.context.steering
        # A cell that is interrupted, or stopped after its end, has a new context by now.
        before = self._latest.cell_context if self._latest else None
        is_ending = self._timeline.is_busy or not self.cell.running
        if steering.stop_reason is not None or (before and before.halted and is_ending):
            return "stopping"
        if not steering.is_paused:
            return "running"
        is_still = steering.paused_calls and not self._model.has_call_under_way
        return "paused" if is_still else "pausing"

    def alarms(self) -> dict[str, Any]:
        standing = self._model.alarms.standing
        listed = [
            {
                "run": task_id,
                "label": self._label(task_id),
                "reason": shorten(alarm.event.reason, _TEXT_LIMIT),
                "isStopping": alarm.is_stopping,
            }
            for task_id, alarm in islice(standing.items(), _ALARMS)
        ]
        return {"listed": listed, "more": len(standing) - len(listed)}

    def stop(self, reason: str) -> None:
        if self.is_going:  # A panel stays live for a moment after all has ended.
            self.cell.ending = "stopped"
        self.cell.stop(reason)

    def stop_run(self, task_id: str | None, reason: str) -> None:
        if alarm := self._model.alarms.standing.get(task_id):
            alarm.is_stopping = True
        if run := self._open.get(task_id):
            run.stop(reason)

    def recipients(self) -> list[dict[str, Any]]:
        """The runs that could take a note: agents, and tasks with calls of their own."""
        model = self._model
        calling = {*model.calls, *(call.run_id for call in self.cell.context.steering.held)}
        able = (
            task_id
            for task_id, row in model.open.items()  # A run comes before those inside it.
            if row.is_agent or (task_id in calling and not any(o.is_agent for o in row.ancestors()))
        )
        return [{"run": each, "label": self._label(each)} for each in islice(able, _RECIPIENTS)]

    def leave_note(self, text: str, task_id: str | None, label: str) -> None:
        """`label` is the page's, and names the run if that has ended meanwhile."""
        notes, label = self.cell.context.steering.notes, self._label(task_id) or label
        self._notes.append(note := Note(text, task_id, label))
        notes.listeners[self] = lambda _: self._redraw()
        notes.leave(note)
        run = self._open.get(task_id)
        if task_id is not None and (run is None or run.is_over):
            self._report(notes.give_up(task_id))

    def _give_up_notes(self) -> None:
        """At the cell's end: those for no particular run, unless a call waits to take them."""
        steering = self.cell.context.steering
        if not steering.paused_calls:
            self._report(steering.notes.give_up(None))

    def _report(self, notes: list[Note]) -> None:
        if notes and self._latest is not None:
            run = Run(self._latest.session, "implicit", within=(self.cell.context, None))
            for note in notes:
                run.publish(note.notice(), run.scopes)

    def _label(self, task_id: str | None) -> str:
        return label_of(run) if (run := self._open.get(task_id)) else ""


def _note_view(note: Note) -> dict[str, str]:
    masker = Masker()
    text = shorten(masker.mask(note.text, _TEXT_LIMIT + 1), _TEXT_LIMIT)
    notice = Note(text, label=masker.mask(note.label, _TEXT_LIMIT), state=note.state).notice()
    return {"text": notice.text, "tone": notice.level}
