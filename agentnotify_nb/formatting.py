"""The options that select a backend's events, and the formatting of an event as text."""

from collections.abc import Callable

from msgspec import Struct

from .core.errors import describe, name_of
from .core.events import AgentEvent
from .core.notifications import EventFilter
from .diagnostics import warn_once

Formatter = Callable[[AgentEvent], str]


class Style(Struct, frozen=True):
    """The notification options in force for one event."""

    events: EventFilter | None = None
    formatter: Formatter | None = None
    silent: bool = False


def message_for(event: AgentEvent, formatter: Formatter | None) -> str:
    """The event's text. If the user's formatting code fails, warn and use the default text."""
    for format_event in filter(None, (formatter, type(event).format_notification)):
        try:
            message = format_event(event)
            if isinstance(message, str):
                return message
            raise TypeError(f"it returned {type(message).__name__}, not text")
        except Exception as error:
            warn_once(
                getattr(format_event, "__code__", type(format_event)),
                f"{name_of(format_event)} failed on {event.type} ({describe(error)}). "
                "The default text is used; further failures are not reported.",
            )
    return AgentEvent.format_notification(event)
