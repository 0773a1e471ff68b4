"""The tool calls among journal records: each as the model made it, and what the gate said."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from ....core.gate.new_grants import GRANTED
from ....core.policy.rules import Kind
from ...records import Record
from ..deciding_rule import is_blocked_after_asking, is_granted


class PastCall(NamedTuple):
    end: Record
    arguments: dict[str, Any]
    was: Kind
    is_original: bool  # False for an edited call, if the records lack its earlier arguments.


def past_calls(records: Iterable[Record]) -> Iterator[PastCall]:
    """In the order of their ends. Leaves out those that never reached the rules."""
    starts: dict[Hashable, list[Record]] = defaultdict(list)
    answers: dict[Hashable, list[Record]] = defaultdict(list)
    for record in records:
        if not isinstance(record.get("arguments"), dict) or not record.get("tool_name"):
            continue
        key = tuple(map(record.get, ("session_id", "task_id", "tool_call_id", "tool_name")))
        if record["type"] == "tool_started":
            starts[key].append(record)
        elif record["type"] == "intervention_resolved" and record.get("name") != "result":
            answers[key].append(record)
        elif record["type"] == "tool_ended" and (call := _call(record, starts[key], answers[key])):
            yield call


def _call(end: Record, starts: list[Record], answers: list[Record]) -> PastCall | None:
    """Takes this call's records from the lists. Models reuse ids, even for parallel calls."""
    is_alone = len(starts) <= 1
    answer = _take(answers, end["arguments"], or_first=is_alone)
    made = answer["arguments"] if answer and answer["outcome"] == "edited" else end["arguments"]
    start = _take(starts, made, or_first=True)
    if (was := _verdict(end, answer, has_start=start is not None)) is None:
        return None
    if end.get("outcome") != "edited":
        return PastCall(end, end["arguments"], was, is_original=True)
    original = (start if is_alone else None) or answer
    return PastCall(end, (original or end)["arguments"], was, is_original=original is not None)


def _take(records: list[Record], arguments: object, *, or_first: bool) -> Record | None:
    for place, record in enumerate(records):
        if (record.get("edited_arguments") or record["arguments"]) == arguments:
            return records.pop(place)
    return records.pop(0) if records and or_first else None


def _verdict(end: Record, answer: Record | None, *, has_start: bool) -> Kind | None:
    outcome, reason, rule = end.get("outcome"), end.get("reason") or "", end.get("rule")
    if outcome == "invalid":
        return None
    if is_granted(outcome, reason, rule):
        return "allow"
    if outcome is None:  # The end that is written for a killed process has no outcome.
        return "ask" if answer and answer.get("reason") != GRANTED else "allow"
    if outcome == "blocked":
        return "ask" if is_blocked_after_asking(outcome, reason) else "block"
    has_no_prompt = answer is None and not rule and (has_start or "rule" in end)
    return None if outcome in ("cancelled", "stopped") and has_no_prompt else "ask"
