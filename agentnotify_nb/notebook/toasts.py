"""The toasts that a panel has yet to send. Only a few are formatted, however many events come."""

from collections import deque
from typing import Any, NamedTuple

from ..core import events
from ..core.events import AgentEvent, level_of
from ..core.util.text import shorten
from ..formatting import Formatter, Style, message_for

_LINES = 3
_ERRORS_AT_ONCE = 5
_ERRORS_REMEMBERED = 100
_QUIET = (events.MessageAdded, events.GenerationStart)


class _Toast(NamedTuple):
    event: AgentEvent
    formatter: Formatter | None

    def view(self) -> dict[str, Any]:
        event = self.event
        return {
            "text": shorten(message_for(event, self.formatter), 300),
            "tone": level_of(event),
            "ends": isinstance(event, events.AgentEnd) and event.parent_task_id is None,
            "ticket": event.ticket if isinstance(event, events.HumanIntervention) else None,
            "about": _subject_of(event),
        }


def _subject_of(event: AgentEvent) -> str:
    """The same for a call's start and its prompt, so that a page can leave both to the card."""
    is_before_answer = isinstance(event, events.ToolStart | events.HumanIntervention)
    return (is_before_answer and getattr(event, "tool_call_id", None)) or event.id


class Toasts:
    """Not thread-safe: the panel calls this under its lock."""

    def __init__(self) -> None:
        self._lines: deque[_Toast] = deque(maxlen=_LINES)
        self._line_count = 0
        self._errors: dict[str, _Toast] = {}
        self._errors_merged = 0
        self._repeats: dict[tuple[str, str], int] = {}
        self._last: ToastBatch | None = None
        self.was_missed = False  # A page could not receive yet, so `take` repeats the last batch.

    def add(self, event: AgentEvent, style: Style) -> None:
        wanted = style.events.admits(event) if style.events else not isinstance(event, _QUIET)
        if style.silent or not wanted:
            return
        is_alarm = isinstance(event, events.AgentStalled)
        if level_of(event) != "error" and not is_alarm:
            self._lines.append(_Toast(event, style.formatter))
            self._line_count += 1
            return
        # One error can appear in a tool's end, an error event and a run's end. Show one toast.
        key = str(getattr(event, "error", None) or getattr(event, "text", event.id))[:300]
        key = f"stalled {event.agent}" if is_alarm else key
        if len(self._repeats) > _ERRORS_REMEMBERED:
            self._repeats.clear()
        self._repeats[key, event.type] = self._repeats.get((key, event.type), 0) + 1
        self._errors[key] = _Toast(event, style.formatter)
        if len(self._errors) > _ERRORS_AT_ONCE:
            del self._errors[next(iter(self._errors))]
            self._errors_merged += 1

    def take(self) -> "ToastBatch":
        errors = [
            (key, toast, self._repeats.get((key, toast.event.type), 1))
            for key, toast in self._errors.items()
        ]
        batch = ToastBatch(list(self._lines), self._line_count, errors, self._errors_merged)
        self._lines.clear()
        self._errors.clear()
        self._line_count = self._errors_merged = 0
        self._last = batch if batch.lines or errors else self._last
        was_missed, self.was_missed = self.was_missed, False
        return self._last if was_missed and self._last else batch


class ToastBatch(NamedTuple):
    lines: list[_Toast]
    line_count: int
    errors: list[tuple[str, _Toast, int]]
    errors_merged: int

    def view(self) -> dict[str, Any]:
        """This runs the user's formatter, so call it with no lock held."""
        return {
            "lines": [toast.view() for toast in self.lines],
            "lineCount": self.line_count,
            "errors": [{**toast.view(), "key": key, "times": n} for key, toast, n in self.errors],
            "errorsMerged": self.errors_merged,
        }
