"""Marks the time that a call's row spends waiting for a person, which is not the call's own."""

from collections.abc import Collection

from ...core import events
from ...core.events import AgentEvent
from ..rows import Row

_MIN_PAUSE = 0.25


class Waits:
    def __init__(self) -> None:
        self._calls: dict[str, tuple[Row, float]] = {}  # By a question's ticket; and since when.
        self._waited: dict[Row, float] = {}
        self.sees_pauses = False  # No event tells of a pause, so in a past run it is a guess.

    def add(self, event: AgentEvent, row: Row, at: float, open_calls: Collection[Row]) -> None:
        """`open_calls` are those of the event's run."""
        _note_prompt(event, row, at)
        if isinstance(event, events.HumanIntervention) and event.tool_name is None:
            if call := _call_that_asks(event, open_calls):
                self._calls[event.ticket] = call, at
                call.asked, call.answered = at if call.asked is None else call.asked, None
        elif isinstance(event, events.InterventionResolved) and event.ticket in self._calls:
            call, since = self._calls.pop(event.ticket)
            if call.is_open:
                call.answered = at
                self._waited[call] = self._waited.get(call, 0.0) + at - since

    def close(self, event: AgentEvent, row: Row, at: float) -> None:
        """Set the row's own time."""
        waited = self._waited.pop(row, 0.0)
        if row.asked is not None and row.answered is None and not row.is_paused:
            row.asked = None  # It ended before the answer, so the question was another thread's.
        if isinstance(event, events.ToolEnd):
            row.seconds = None if event.status == "not_run" else event.elapsed_ms / 1000
            ran_from = at - (row.seconds or 0)
            is_late = row.asked is None and ran_from - row.began > _MIN_PAUSE
            was_paused = row.asked == row.began and row.decision is None
            if was_paused or (is_late and not self.sees_pauses):
                row.asked, row.answered = row.began, ran_from
        elif row.is_open:
            row.seconds = max(0.0, at - row.began - waited)


def _note_prompt(event: AgentEvent, row: Row, at: float) -> None:
    is_waiting = isinstance(event, events.HumanIntervention) and row.is_open
    if is_waiting != row.waiting:
        row.waiting = is_waiting
        if is_waiting:
            is_first = row.asked is None or getattr(event, "name", None) == "result"
            row.asked = at if is_first else row.asked
        row.answered = None if is_waiting else at
        for outer in row.ancestors():
            outer.prompts_inside += 1 if is_waiting else -1
    if isinstance(event, events.InterventionResolved):
        row.answered = at
        if event.name == "result":
            row.review = event
        else:
            row.decision = event


def _call_that_asks(question: events.HumanIntervention, open_calls: Collection[Row]) -> Row | None:
    """The call whose hook, function or budget asks. No event says, so it must be the only one."""
    if len(open_calls) != 1:
        return None
    (call,) = open_calls
    if isinstance(call.event, events.ToolStart):
        return call if call.asked is None else None
    # A budget asks before a model call begins.
    return call if question.name == "question" and question.agent == call.event.agent else None
