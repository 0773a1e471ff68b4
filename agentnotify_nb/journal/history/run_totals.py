"""A row of totals for each run that ends among some records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...core.policy.prices import cost_of
from ..records import Record, time_of
from .field_types import well_typed
from .summary import RUN_TYPES

NEEDED_TYPES = frozenset({*RUN_TYPES, "generation_ended"})
_DEFAULTS: Record = {
    "timestamp": None,
    "task_name": "",
    "task_description": None,
    "status": None,
    "duration_seconds": 0.0,
    "steps": 0,
    "tokens": None,
    "cost": None,
    "denials": 0,
    "edits": 0,
    "task_id": None,
}
_KEPT = (*_DEFAULTS, "agent", "parent_task_id", "waiting")
_DEEPEST = 200  # A user's own events could form a cycle of parents.


def run_totals(records: Iterable[Record]) -> Iterator[Record]:
    """Runs without a cost budget have no cost yet, so are priced here. No record is held whole."""
    runs: dict[str | None, Record] = {}
    calls: list[tuple[str | None, float | None]] = []
    for record in (well_typed(each) for each in records if each["type"] in NEEDED_TYPES):
        if record["type"] == "generation_ended":
            calls.append((record.get("task_id"), _cost(record)))
        elif "task_name" in record:
            kept = {key: record.get(key, _DEFAULTS.get(key)) for key in _KEPT}
            runs[kept["task_id"]] = kept
    costs: dict[str | None, list[float]] = defaultdict(list)
    for task_id, cost in calls:
        if cost is not None:
            for run in _lineage(runs, task_id):
                costs[run["task_id"]].append(cost)
    for task_id, run in sorted(runs.items(), key=lambda pair: time_of(pair[1])):
        around = _lineage(runs, run["parent_task_id"])
        if run["status"] and not any(each["agent"] == each["task_name"] for each in around):
            row = {key: run[key] for key in _DEFAULTS}
            if run["cost"] is None and len(costs[task_id]) == run["steps"] > 0:
                row["cost"] = sum(costs[task_id])
            yield {**row, "waiting": True} if run["waiting"] else row


def _lineage(runs: dict[str | None, Record], task_id: str | None) -> Iterator[Record]:
    for _ in range(min(len(runs), _DEEPEST)):
        if task_id not in runs:
            return
        yield (run := runs[task_id])
        task_id = run["parent_task_id"]


def _cost(call: Record) -> float | None:
    used = call.get("input_tokens"), call.get("output_tokens")
    if call.get("error") is not None and None in used:
        return 0.0
    if (recorded := call.get("cost")) is not None:
        return float(recorded)
    return cost_of(call.get("model"), used, time_of(call), cached=call.get("cached_tokens"))
