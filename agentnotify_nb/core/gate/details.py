"""Collects a prompt's details: the tool's description, the model's words, and where it asks."""

from collections.abc import Mapping
from typing import Any

from ..origin import process_origin
from ..prompts.details import Details
from ..runs.labels import label_of
from ..runs.replies import said_before
from ..runs.run import Run, latest_reply
from ..tools.base import Tool
from ..util.hashing import is_same
from ..util.text import count, encodable

TEXT_LIMIT = 8_000  # Characters, for a description and for the model's words.


def call_details(run: Run, tool: Tool, given: Mapping[str, Any], call_id: str | None) -> Details:
    """Call this after masking the arguments, as the model may repeat a secret of theirs."""
    description = _shown(run, str(tool.description or "").strip())
    if (over := len(description) - TEXT_LIMIT) > 0:
        description = f"{description[:TEXT_LIMIT]}… ({count(over, 'more character')})"
    is_agent = run.owner.kind == "agent"
    said = said_before(run, call_id) if is_agent else _said_in_own_loop(tool.name, given)
    context = _shown(run, said.strip()) if isinstance(said, str) else ""
    if (over := len(context) - TEXT_LIMIT) > 0:  # Its end is the part that is about the call.
        context = f"({count(over, 'earlier character')}) …{context[over:]}"
    return Details(description, context, origin_of(run), hints=tool.hints)


def _shown(run: Run, text: str) -> str:
    return encodable(run.masker.mask(text))


def _said_in_own_loop(tool_name: str, given: Mapping[str, Any]) -> str:
    """There, only the call itself shows which reply it belongs to."""
    if (reply := latest_reply.get()) is None:
        return ""
    return reply.content if any(_is_call(c, tool_name, given) for c in reply.tool_calls) else ""


def _is_call(requested: object, tool_name: str, given: Mapping[str, Any]) -> bool:
    if not isinstance(requested, Mapping) or requested.get("name") != tool_name:
        return False
    asked = requested.get("arguments") or {}
    return isinstance(asked, Mapping) and all(
        name in given and is_same(given[name], value) for name, value in asked.items()
    )


def origin_of(run: Run) -> dict[str, str | None]:
    origin = {**process_origin(), "task": label_of(run)}
    return {key: _shown(run, text) if text else None for key, text in origin.items()}


def relayed_details(details: Details, run: Run) -> Details:
    """A worker's details. The call runs in its folder, but it works for this notebook or script."""

    def mask(text: str | None) -> str | None:  # The worker lacks this process's secrets.
        return text and run.masker.mask(text)

    origin = {key: mask(text) for key, text in details.origin.items()}
    own = origin_of(run)
    origin.update(source=own["source"], task=own["task"] or origin["task"])
    description, context = map(run.masker.mask, (details.description, details.context))
    default = details.default and run.masker.mask(details.default, review=True)
    return Details(description, context, origin, default, details.hints)
