"""What a link shows of a prompt that is no longer open: its outcome, and its call as journalled."""

from collections.abc import Sequence
from typing import Any

from ..core import events
from ..core.outcomes import decided
from ..core.prompts.card import too_late
from ..core.redaction.secrets import Masker
from ..inbox import client, files
from ..journal import records
from ..journal.history.lookup import PromptRecord, find_prompt
from ..journal.paths import Home
from ..timeline.row_details.sections import DECISION, Section, sections_of


def closed_prompt(homes: Sequence[Home], ticket: str) -> dict[str, Any]:
    """`status`, `message` and `outcome` as an answer gets them, and `call` if a journal has it."""
    result = client.outcome_of(ticket)
    is_ticket = files.is_ticket(ticket)
    found = find_prompt(homes, ticket, client.session_of(ticket)) if is_ticket else None
    # A session keeps its outcomes for a day, and the journal for much longer.
    if found and result.status == "unknown":
        event = records.event_of(found.record)
        if isinstance(event, events.InterventionResolved):
            result = too_late(decided(event.outcome, event.by, event.via, name=event.name))
        elif not found.reader.is_alive():
            result = client.DEAD
    said = {"status": result.status, "message": result.text, "outcome": result.outcome}
    return {**said, "call": found and _call(found, result.outcome)}


def _call(found: PromptRecord, outcome: str | None) -> dict[str, Any]:
    same = {key: found.record.get(key) for key in ("agent", "tool_name", "task_id", "timestamp")}
    where = {"session_id": found.reader.session, "origin": found.reader.origin}
    sections = _sections(records.event_of(found.record))
    return {**same, **where, "sections": [it for it in sections if it != (DECISION, outcome)]}


def _sections(event: Any) -> list[Section]:
    masker = Masker()
    decision = event if isinstance(event, events.InterventionResolved) else None
    if event.tool_name is not None:
        call = events.ToolStart(tool_name=event.tool_name, arguments=event.arguments)
        return sections_of(call, decision, masker)
    if decision is None:
        return [("Question", masker.mask(event.reason))]
    return sections_of(decision, decision, masker)
