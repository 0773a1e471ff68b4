"""The latest runs in several state folders, for a page that asks again and again."""

import heapq
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.outcomes import decided
from .. import records
from ..paths import SESSION, Home, names_in
from ..records import Record
from .entries import records_in
from .reader import CLOCK_SKEW, JournalReader, Stored, journals_by_session
from .summary import RUN_KEYS, JournalSummary

READ_BYTES = 16_000_000  # For one listing, besides the last block of each new journal.
_MOST_KEPT = 1_000  # Summaries.


class Listing(NamedTuple):
    """`runs` have `RUN_KEYS` and `origin`. What a session did in no task has `task_id` `None`."""

    runs: list[Record]  # Latest first. It may have more than were asked for, and all that run.
    is_partial: bool  # Some journal has yet to be read to its start. Ask again.


class RunIndex:
    """Thread-safe. A listing reads only what earlier ones have not."""

    def __init__(self) -> None:
        self._summaries: dict[Path, JournalSummary] = {}
        self._lock = threading.Lock()
        self._room = 0

    def latest(self, homes: Sequence[Home], most: int, *, only_tasks: bool = False) -> Listing:
        live = {match[1] for home in homes for match in names_in(home.live, rf"({SESSION})\.json")}
        runs: list[Record] = []
        times: list[float] = []  # A heap of the latest.
        used: dict[Path, JournalSummary] = {}
        with self._lock:
            self._room = READ_BYTES
            for session, stored in journals_by_session(homes).items():
                is_older = len(times) >= most and stored[-1].changed < times[0] - CLOCK_SKEW
                if is_older and session not in live:
                    continue
                summaries = list(map(self._refreshed, stored))
                used.update((each.reader.path, each) for each in summaries)
                for run in _runs_of(summaries, only_tasks):
                    runs.append(run)
                    add = heapq.heappushpop if len(times) >= most else heapq.heappush
                    add(times, records.time_of(run).timestamp())
            if len(self._summaries) > _MOST_KEPT:
                self._summaries = used
            is_partial = any(each.has_earlier for each in used.values())
        return Listing(sorted(runs, key=records.time_of, reverse=True), is_partial)

    def _refreshed(self, stored: Stored) -> JournalSummary:
        summary = self._summaries.get(path := stored.home.journal_of(stored.session))
        growth = 0 if summary is None else stored.size - summary.high
        if summary is None or not summary.reader.is_readable or not 0 <= growth <= READ_BYTES:
            reader = JournalReader(stored.home, stored.session)
            summary = self._summaries[path] = JournalSummary(reader, stored.size)
        else:
            summary.read_later(stored.size)
            self._room -= growth
        while summary.has_earlier and self._room > 0:
            self._room -= summary.read_earlier()
        return summary


def outside_status(success: bool | None, *, is_alive: bool, is_busy: bool) -> str:
    """The status of what a session did in no task. `success` is `None` if it wrote no end."""
    if success is not None:
        return "completed" if success else "failed"
    return "lost" if not is_alive else "running" if is_busy else "idle"


def _runs_of(summaries: list[JournalSummary], only_tasks: bool) -> Iterator[Record]:
    reader = summaries[-1].reader
    where = {"session_id": reader.session, "origin": reader.origin}
    has_ended = any(each.success is not None for each in summaries)
    is_alive = not has_ended and reader.is_alive()
    unended = {"status": "running" if is_alive else "lost"}
    runs = {key: run | unended for each in summaries for key, run in each.unended.items()}
    # If a run's end went to another journal than its start, the first may call it lost.
    ended = (run for each in summaries for run in each.ended)
    runs.update((run["task_id"], run) for run in sorted(ended, key=lambda r: r["status"] != "lost"))
    yield from (run | where for run in runs.values())
    if not only_tasks and (outside := _outside(summaries, is_alive)):
        yield outside | where


def _outside(summaries: list[JournalSummary], is_alive: bool) -> Record | None:
    last_active = max((each.last_active for each in summaries if each.last_active), default=None)
    if last_active is None:
        return None
    counts: Counter[str] = Counter()
    for each in summaries:
        counts.update(each.counts)
    success = max((each.success for each in summaries if each.success is not None), default=None)
    return dict.fromkeys(RUN_KEYS) | {
        "status": outside_status(success, is_alive=is_alive, is_busy=counts["open"] > 0),
        "timestamp": last_active.isoformat(),
        "steps": counts["generation_ended"],
        "denials": counts["refused"],
        "calls": counts["tool_started"],
        "decisions": counts["intervention_resolved"],
        "last_decision": _last_decision(summaries),
    }


def _last_decision(summaries: Iterable[JournalSummary]) -> str | None:
    latest = max((each.last_decision for each in summaries if each.last_decision), default=None)
    if latest is None or not (record := next(records_in(latest[1:]), None)):
        return None
    about = record.get("tool_name") or record.get("question")
    outcome, name = str(record.get("outcome")), str(record.get("name"))
    return f"{decided(outcome, record.get('by'), record.get('via'), name=name)}: {about}"
