"""Leaving out what happens inside a call whose result a person has yet to review.

That result may be what a guarded function returned inside the call, or a sub-agent's last reply.
"""

from contextvars import ContextVar
from typing import Any, TypeVar

from msgspec.structs import replace

from .. import events
from ..events import AgentEvent

E = TypeVar("E", bound=AgentEvent)

NOT_RECORDED = "(not recorded, as it is part of a result under review)"
_OUTPUTS: dict[type[AgentEvent], tuple[str, ...]] = {
    events.ToolEnd: ("output", "error"),
    events.GenerationEnd: ("content",),
    events.MessageAdded: ("content",),
    events.AgentEnd: ("result", "error"),
    events.AgentError: ("error",),
}


class PendingResult:
    is_over = False  # A thread that the call started keeps a copy of the context.


pending_results: ContextVar[tuple[PendingResult, ...]] = ContextVar(
    "agentnotify_pending_results", default=()
)


def is_under_review() -> bool:
    pending = pending_results.get()
    return bool(pending) and not all(each.is_over for each in pending)


def without_output(event: E) -> E:
    if isinstance(event, events.MessageAdded) and event.role == "user":
        return event
    names = (name for kind, own in _OUTPUTS.items() if isinstance(event, kind) for name in own)
    filled = (name for name in names if _is_filled(getattr(event, name)))
    changes: dict[str, Any] = dict.fromkeys(filled, NOT_RECORDED)
    if isinstance(event, events.GenerationEnd | events.MessageAdded):
        # A model may give its last reply as a call, as to smolagents' `final_answer`.
        changes["tool_calls"] = events.calls_without_arguments(event)
    return replace(event, **changes)


def _is_filled(value: object) -> bool:
    return value != "" if isinstance(value, str) else value is not None
