"""The labelled sections of an opened row, which the page and the saved record both show.

A section is a label with a text, or with a list of fields. A field is an argument,
`{"name", "text"}`, or a change to one, `{"name", "before", "after"}` (see `changes.py`).
"""

import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from ...core import events
from ...core.events import AgentEvent, InterventionResolved, decision_text
from ...core.redaction.secrets import Masker
from ...core.tools.edits import as_text
from ...core.util.text import count, shorten
from ...formatting import message_for
from ...journal.history.deciding_rule import deciding_rule
from .changes import changes_in
from .masking import masked_again

ARGUMENTS, CHANGES, DECISION, RESPONSE = "Arguments", "Changes", "Decision", "Response"
REVIEW = "Review"
TEXT_LIMIT = 2_000
_NAME_LIMIT = 200
_NOT_KEPT = "What was changed is masked, or is in a part too long to keep."
_CUT = re.compile(r"… \((\d[\d,]{0,20}) more characters?\)\Z")
_Call = events.ToolStart | events.ToolEnd
_Run = events.AgentStart | events.AgentEnd
_Generation = events.GenerationStart | events.GenerationEnd
_NotNote = _Call | _Run | _Generation | events.HumanIntervention | InterventionResolved

Section = tuple[str, str | list[dict[str, Any]]]


def sections_of(
    event: AgentEvent,
    decision: InterventionResolved | None,
    masker: Masker,
    review: InterventionResolved | None = None,
) -> list[Section]:
    """Each value is masked whole, and then cut by itself."""
    sections: list[Section] = []
    for label, value in values_of(event, decision, review):
        if label == CHANGES and decision is not None:
            changes = changes_in(decision, masker)
            named = [{**it, "name": shorten(it["name"], _NAME_LIMIT)} for it in changes]
            sections.append((label, named or _NOT_KEPT))
        elif label == ARGUMENTS and isinstance(value, Mapping):
            pairs = masked_again(value, masker).items()
            fields = [
                {"name": shorten(name, _NAME_LIMIT), "text": _shown(it)} for name, it in pairs
            ]
            sections.append((label, fields))
        else:
            value = value[0] if label == RESPONSE else value
            sections.append((label, _shown(masked_again(value, masker))))
    return sections


def _shown(value: Any) -> str:
    return cut(as_text(value), TEXT_LIMIT) or '""'


def cut(text: str, limit: int) -> str:
    """The start of a text, and how much is left out, counting what was cut from it before."""
    earlier = _CUT.search(text, max(0, len(text) - 50))
    kept, left_out = (text[: earlier.start()], earlier[1]) if earlier else (text, "0")
    if len(kept) <= limit:
        return text
    more = len(kept) - limit + int(left_out.replace(",", ""))
    return f"{kept[:limit]}… ({count(more, 'more character')})"


def arguments_of(call: _Call, decision: InterventionResolved | None) -> Mapping[str, Any]:
    """While an edited call runs, its start event still has the arguments from before."""
    is_running = isinstance(call, events.ToolStart)
    return (is_running and decision and decision.edited_arguments) or call.arguments


def values_of(
    event: AgentEvent,
    decision: InterventionResolved | None,
    review: InterventionResolved | None = None,
) -> Iterator[tuple[str, Any]]:
    """Each section's label and whole value, as masked when its event was reported."""
    pairs = chain(_values(event, decision), [(REVIEW, review and decision_text(review))])
    return (pair for pair in pairs if pair[1] not in (None, "", {}, [], ()))


def _values(event: AgentEvent, decision: InterventionResolved | None) -> Iterator[tuple[str, Any]]:
    if isinstance(event, _Run):
        yield "Task", event.task_description
    if decision:
        yield "Question", decision.question
        yield DECISION, decision_text(decision)
        yield CHANGES, [decision.arguments] if decision.outcome == "edited" else None
    yield from _given(event, decision)
    if isinstance(event, _Call):
        yield ARGUMENTS, arguments_of(event, decision)
    if rule := deciding_rule(event, was_asked=decision is not None):
        yield rule.label, rule.rule
    if isinstance(event, events.ToolEnd):
        yield "Reason", None if decision and decision.reason == event.reason else event.reason
        yield "Result", None if event.outcome == "responded" else event.output
    elif isinstance(event, events.GenerationEnd):
        yield "Reply", event.content
        names = (c.get("name") if isinstance(c, dict) else c for c in event.tool_calls)
        yield "Tool calls", ", ".join(map(str, names))
    elif isinstance(event, events.AgentEnd):
        yield "Result", event.result
        yield "Reason", None if event.status == "completed" else event.stop_reason
    elif not isinstance(event, _NotNote):
        text = message_for(event, None)
        yield "Text", text if len(text) > 60 or "\n" in text else None
    yield "Error", getattr(event, "error", None)


def _given(event: AgentEvent, decision: InterventionResolved | None) -> Iterator[tuple[str, Any]]:
    """What a person gave. A response is in a list, so that it is shown even if it is empty."""
    if decision and decision.outcome == "responded":
        yield RESPONSE, [decision.response]
    elif isinstance(event, events.ToolEnd) and event.outcome == "responded":
        yield RESPONSE, [event.output]
    elif decision:
        yield "Answer", decision.response
