"""From a history's records, one summary per run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.prices import cost_of
from .journal.records import Record, time_of

_KEYS = (
    *("timestamp", "task_name", "task_description", "status", "duration_seconds", "steps"),
    *("tokens", "cost", "denials", "edits", "task_id"),
)


def compared(records: Sequence[Record]) -> Iterator[Record]:
    """A run with no cost budget was not priced as it ran, so its model calls are priced now."""
    runs = {r["task_id"]: r for r in records if r["type"].startswith("task_") and "task_name" in r}
    costs: dict[str, list[float | None]] = defaultdict(list)
    for call in (record for record in records if record["type"] == "generation_ended"):
        cost = _cost(call)
        for run in _lineage(runs, call["task_id"]):
            costs[run["task_id"]].append(cost)
    for task_id, run in sorted(runs.items(), key=lambda pair: time_of(pair[1])):
        around = _lineage(runs, run["parent_task_id"])
        if "status" in run and not any(each["agent"] == each["task_name"] for each in around):
            known = [cost for cost in costs[task_id] if cost is not None]
            priced = sum(known) if len(known) == run["steps"] > 0 else None
            cost = priced if run.get("cost") is None else run["cost"]
            yield {**{key: run.get(key) for key in _KEYS}, "cost": cost}


def _lineage(runs: dict[str, Record], task_id: str | None) -> Iterator[Record]:
    for _ in runs:  # Bounded, as events of the user's own could name each other.
        if task_id not in runs:
            return
        yield (run := runs[task_id])
        task_id = run["parent_task_id"]


def _cost(call: Record) -> float | None:
    used = call["input_tokens"], call["output_tokens"]
    if call["error"] is not None and None in used:
        return 0.0
    recorded: float | None = call.get("cost")
    return cost_of(call["model"], used, time_of(call)) if recorded is None else recorded
