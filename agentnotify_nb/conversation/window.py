"""The slice of a conversation that one page is showing."""

import time
from contextlib import suppress
from typing import Any

import msgspec

from .entries import Entry
from .layout import as_element, heading_element
from .wording import depth_of, heading_of, wording_of

WINDOW_ROWS = 60
_RENDER_SECONDS = 0.1  # For one update, since the same thread draws the prompts.


class MessageQuery(msgspec.Struct):
    request: int = 0
    start: int | None = None  # `None` follows the end.
    keep: bool = False  # The page wants the rows that it asked for last.


class MessageWindow:
    """The rows that one page has. Only those that are new to it, or have changed, are sent."""

    def __init__(self) -> None:
        self.query, self.unanswered = MessageQuery(), 0
        self._served: MessageQuery | None = None
        self._start: int | None = None
        self._first: Entry | None = None
        self._sent: dict[int, object] = {}
        self._state: object = None

    def changes(
        self, entries: list[Entry], dropped: int, *, everything: bool, is_past: bool
    ) -> dict[str, Any] | None:
        query, deadline = self.query, time.monotonic() + _RENDER_SECONDS
        start = self._place(query, entries)
        places = range(start, min(len(entries), start + WINDOW_ROWS))
        numbers = [entries[at].number for at in places]
        self._sent = {} if everything else {n: self._sent[n] for n in numbers if n in self._sent}
        rows: list[dict[str, Any]] = []
        is_pending = False
        for at in sorted(places, key=lambda at: (entries[at].number in self._sent, -at)):
            entry, previous = entries[at], entries[at - 1] if at else None
            key = (entry.revision, previous and previous.group, entry.masker.known)
            if self._sent.get(entry.number) != key:
                if is_pending := bool(rows) and time.monotonic() > deadline:
                    break
                rows.append(_row(entry, previous, is_past))
                self._sent[entry.number] = key
        state = {"request": query.request, "start": start, "numbers": numbers}
        state |= {"total": len(entries), "dropped": dropped, "isPending": is_pending}
        if state == self._state and not (rows or everything):
            return None
        self._state, self.unanswered = state, self.unanswered + 1
        return {**state, "rows": rows}

    def _place(self, query: MessageQuery, entries: list[Entry]) -> int:
        """A window stays on its entries, though an earlier run grows or old entries are dropped."""
        if query is not self._served and not (query.keep and self._served):
            self._start, self._first = query.start, None
        self._served, last = query, max(0, len(entries) - WINDOW_ROWS)
        if self._start is None:
            return last
        if self._first is not None:
            with suppress(ValueError):
                self._start = entries.index(self._first)
        self._start = max(0, min(self._start, last))
        self._first = entries[self._start] if entries else None
        return self._start


def _row(entry: Entry, previous: Entry | None, is_past: bool) -> dict[str, Any]:
    wording, heading = wording_of(entry, is_past=is_past), heading_of(entry, previous)
    body = as_element(wording, entry.masker.mask, 20_000)
    nodes = [heading_element(heading), body] if heading else [body]
    return {"number": entry.number, "kind": wording.kind, "depth": depth_of(entry), "nodes": nodes}
