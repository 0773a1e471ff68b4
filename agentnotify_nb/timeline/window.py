"""The slice of a timeline that one page is showing. A page is never sent more rows than that."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from .model import Timeline
from .rows import Row
from .state.states import TONES, state_of

_ORDER = {state: place for place, state in enumerate(TONES)}
_LATEST, _AROUND = 40, 120  # Rows in a window that follows the end, and in one that is scrolled.


class WindowQuery(msgspec.Struct, frozen=True):
    """`start` is the first row wanted, or `None` for the default. Rows in `open` get details."""

    text: str = ""
    errors: bool = False
    calls: bool = False  # List all calls, even in a sweep.
    run: int | None = None
    start: int | None = None
    open: tuple[int, ...] = ()


class Window:
    """Reads the timeline without the panel's lock, since filtering can be slow."""

    def __init__(self) -> None:
        self.query = WindowQuery()
        self._found: tuple[object, list[Row]] = (None, [])

    def view(self, timeline: Timeline) -> dict[str, Any]:
        query, runs = self.query, timeline.model.sweep.runs
        chosen = next((row for row in runs if row.number == query.run), None)
        lists_runs = bool(runs) and chosen is None and not query.calls
        key = timeline.version, lists_runs, query.text, query.errors, query.calls, query.run
        if self._found[0] != key:
            if lists_runs:
                rows = sorted(runs, key=lambda row: _ORDER[state_of(row)])
            else:
                rows = _calls(timeline, chosen)
            self._found = key, _filtered(rows, query)
        rows = self._found[1]
        total, size = len(rows), _LATEST if query.start is None else _AROUND
        wanted = (0 if lists_runs else total) if query.start is None else query.start
        start = max(0, min(wanted, total - size))
        shift = (chosen or runs[0]).depth if chosen or lists_runs else 0
        return {
            "kind": "runs" if lists_runs else "calls",
            "run": chosen and chosen.view()["title"],
            "span": [chosen.began, chosen.ended] if chosen else [0, None],
            "total": total,
            "start": start,
            "dropped": 0 if lists_runs or chosen else timeline.row_count - len(timeline.rows),
            "rows": [
                {**row.view(details=row.number in query.open), "depth": min(row.depth - shift, 6)}
                for row in rows[start : start + size]
            ],
        }


def _calls(timeline: Timeline, run: Row | None) -> list[Row]:
    rows = timeline.rows
    if run is not None:
        rows = [run, *(row for row in list(rows) if run in row.ancestors())]
    return list(nested(rows)) if timeline.is_interleaved else rows


def nested(rows: list[Row]) -> Iterator[Row]:
    """Reorder rows so that each run's rows follow it directly, even if runs were concurrent."""
    present, children = set(rows := list(rows)), defaultdict[Row | None, list[Row]](list)
    for row in reversed(rows):
        children[row.parent if row.parent in present else None].append(row)
    todo = children[None]
    while todo:
        yield (row := todo.pop())
        todo += children.get(row, ())


def _filtered(rows: list[Row], query: WindowQuery) -> list[Row]:
    words = query.text.casefold().split()
    if query.errors:
        rows = [row for row in list(rows) if row.has_problem]
    return [row for row in list(rows) if all(w in row.text for w in words)] if words else rows
