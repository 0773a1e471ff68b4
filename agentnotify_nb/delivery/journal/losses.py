"""The ends that a killed process could not write."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from typing import Any

from ...core import events
from ...core.events import AgentEvent
from .records import Record, Routing, event_of, time_of

_LOST = "The process ended before this did."

# By a record's type: the kind of span, and the fields that tell one from another.
_SESSION, _TASK = ("session",), ("task", "task_id")
_TOOL, _PROMPT = ("tool", "task_id", "tool_call_id"), ("prompt", "ticket")
_GENERATION = ("generation", "task_id", "generation_id")
STARTS = {
    "session_started": _SESSION,
    "task_started": _TASK,
    "generation_started": _GENERATION,
    "tool_started": _TOOL,
    "human_intervention": _PROMPT,
}
ENDS = {
    "session_ended": _SESSION,
    "task_completed": _TASK,
    "task_failed": _TASK,
    "generation_ended": _GENERATION,
    "tool_ended": _TOOL,
    "intervention_resolved": _PROMPT,
}


def _span(record: Record, shape: tuple[str, ...]) -> Hashable:
    return shape[0], *(str(record.get(name)) for name in shape[1:])


class Unended:
    """The starts, among the records that it is given, that have no end yet."""

    def __init__(self) -> None:
        self._starts: dict[Hashable, list[Record]] = {}  # Lists, as models reuse call ids.
        self._last: Record | None = None

    def add(self, record: Record) -> None:
        unended, self._last = self._starts, record
        if shape := STARTS.get(record["type"]):
            if not record.get("_repeat"):
                unended.setdefault(_span(record, shape), []).append(record)
            elif shape is _SESSION and (same := unended.get(_span(record, shape))):
                same[0].setdefault("_end_routes", []).extend(record.get("_end_routes", ()))
        elif (shape := ENDS.get(record["type"])) and not record.get("_repeat"):
            unended.get(key := _span(record, shape), [record]).pop()
            if unended.get(key) == []:
                del unended[key]

    def ends(self, when: datetime) -> Iterator[tuple[AgentEvent, Routing]]:
        """An end for each, innermost first. `when` is the last sign of life."""
        when = max(when, time_of(self._last)) if self._last else when
        starts = [start for same in self._starts.values() for start in same]
        waited = {_span(start, _TOOL) for start in starts if start["type"] == "human_intervention"}
        for start in reversed(starts):
            end = lost_end(event_of(start), when, never_ran=_span(start, _TOOL) in waited)
            yield end, Routing(dict.fromkeys(start.get("_end_routes", ())))


def missing_ends(records: Iterable[Record], when: datetime) -> Iterator[tuple[AgentEvent, Routing]]:
    unended = Unended()
    for record in records:
        unended.add(record)
    return unended.ends(when)


def lost_end(start: Any, when: datetime, *, never_ran: bool = False) -> AgentEvent:
    def copied(*names: str) -> dict[str, Any]:
        fields = {name: getattr(start, name) for name in ("agent", "session_id", "task_id", *names)}
        return {**fields, "timestamp": when}

    call = ("tool_name", "tool_call_id", "arguments")
    if isinstance(start, events.AgentStart):
        return events.AgentEnd(
            **copied("task_name", "task_description", "parent_task_id"),
            status="lost",
            error=_LOST,
            duration_seconds=(when - start.timestamp).total_seconds(),
        )
    if isinstance(start, events.GenerationStart):
        return events.GenerationEnd(**copied("generation_id", "model"), error=_LOST)
    if isinstance(start, events.ToolStart) and never_ran:
        return events.ToolEnd(**copied(*call), status="not_run", outcome="cancelled", reason=_LOST)
    if isinstance(start, events.ToolStart):
        return events.ToolEnd(**copied(*call), status="error", error=f"{_LOST} It may have run.")
    if isinstance(start, events.HumanIntervention):
        question = None if start.tool_name else start.reason
        return events.InterventionResolved(
            **copied("ticket", *call), outcome="cancelled", reason=_LOST, question=question
        )
    return events.SessionEnd(**copied(), success=False)
