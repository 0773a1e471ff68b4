"""Filtering for built-in backends: which events they get, and whether with tool arguments."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import msgspec

from ..core import events as kinds
from ..core import parsing
from ..core.events import AgentEvent, HumanIntervention
from ..core.notifications import EventFilter, NotificationBackend
from ..core.outcomes import request_of
from ..core.policy.options import event_filter
from ..formatting import Formatter, message_for

Events: TypeAlias = str | type[AgentEvent] | Iterable[str | type[AgentEvent]] | None


class FilteringBackend(NotificationBackend):
    # Defaults for a subclass whose `__init__` does not call `super().__init__`.
    _events: EventFilter | None = None
    _include_arguments = True

    def __init__(self, *, events: Events = None, include_arguments: bool = True) -> None:
        self._events = None if events is None else event_filter("events", parsing.names(events))
        self._include_arguments = parsing.flag("include_arguments", include_arguments)

    def _wants_by_default(self, event: AgentEvent) -> bool:
        return True


def wants(backend: NotificationBackend, event: AgentEvent, option: EventFilter | None) -> bool:
    """A backend's own `events` override `option`, so a filter for toasts cannot mute a pager."""
    if not isinstance(backend, FilteringBackend):
        return option is None or option.admits(event)
    chosen = backend._events or option
    return backend._wants_by_default(event) if chosen is None else chosen.admits(event)


def hides_arguments(backend: NotificationBackend) -> bool:
    return isinstance(backend, FilteringBackend) and not backend._include_arguments


def view_for(backend: NotificationBackend, event: AgentEvent) -> AgentEvent:
    """Remove from a redacted event the fields that this backend must not get."""
    if isinstance(event, kinds.InterventionResolved):  # Only the journal gets these.
        event = msgspec.structs.replace(event, digest=None, cell=None)
    return _without_arguments(event) if hides_arguments(backend) else event


def _without_arguments(event: AgentEvent) -> AgentEvent:
    """Also removes results, errors and a hook's reason to ask, as they often repeat arguments."""
    names = ("arguments", "edited_arguments")
    changes: dict[str, Any] = {name: {} for name in names if getattr(event, name, None)}
    if isinstance(event, kinds.GenerationEnd | kinds.MessageAdded):
        changes["tool_calls"] = kinds.calls_without_arguments(event)
    if isinstance(event, kinds.MessageAdded) and event.role == "tool":
        changes["content"] = ""
    if isinstance(event, kinds.ToolEnd):
        changes.update(output=None, error=event.error and "details left out")
        changes["reason"] = "" if event.outcome in ("blocked", "invalid") else event.reason
    elif isinstance(event, kinds.AgentEnd | kinds.AgentError | kinds.GenerationEnd) and event.error:
        kind = re.match(r"\w+(?=: |$)", str(event.error))
        changes["error"] = f"{kind[0]} (details left out)" if kind else "details left out"
    elif isinstance(event, kinds.HumanIntervention) and event.tool_name:
        changes["reason"] = ""
    elif isinstance(event, kinds.InterventionResolved) and event.tool_name:
        changes["response"] = None
    return msgspec.structs.replace(event, **changes)


def message_to(backend: NotificationBackend, event: AgentEvent, formatter: Formatter | None) -> str:
    """Like `message_for`, but states that hidden arguments were left out, rather than empty."""
    is_bare = isinstance(event, HumanIntervention) and event.tool_name and hides_arguments(backend)
    if is_bare and formatter is None:
        request = request_of(getattr(event, "name", ""))
        return f"{request}: {getattr(event, 'tool_name', '')} (arguments left out)"
    return message_for(event, formatter)
