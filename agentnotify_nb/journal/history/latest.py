"""Finds the last records by time, reading journals from their ends and no further than it must.

A journal is in the order of writing, which is nearly that of time: a child's events come late, a
clock can be set back, and an event can be given any `timestamp`. So a journal is left only after a
margin with nothing late enough to count, and if samples of the rest have nothing either.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..records import Record
from .entries import entries_in, times_in
from .reader import CLOCK_SKEW, JournalReader, Stored

MARGIN_BYTES = 4 << 20  # For the journal that changed last. Each next one has half as much.
_LEAST_MARGIN_BYTES = 8 << 10
_LEAST_MARGIN_RECORDS = 8
_BLOCK_BYTES = 256 << 10  # There is one sample for each block of a margin.
_SAMPLE_BYTES = 1 << 10

_Place = tuple[float, int, float]  # A record's time, then its journal and line, to settle a tie.


class Latest(NamedTuple):
    records: list[Record]  # Oldest first.
    total: int | None  # How many match in all, if enough was read to know.


class LatestSearch:
    """One search, for the last `limit` records that `matches` accepts."""

    def __init__(self, matches: Callable[[float, Record], bool], limit: int, since: float | None):
        self._matches, self._limit = matches, limit
        self._since: _Place = (since or -math.inf, -1, 0)
        self._cutoff: _Place = self._since  # No record before this can be in the result.
        self._kept: list[tuple[_Place, Record]] = []  # A heap.
        # A session that changed folders has its start in each journal. Only the first counts.
        self._starts: dict[str, tuple[_Place, Record]] = {}
        self._total = self._lines = self._bytes = 0
        self._is_total_known = True

    def find(self, journals: Sequence[Stored], unwritten: Sequence[bytes]) -> Latest:
        """Of records with the same time, those in a later journal count as later."""
        self._add(unwritten, len(journals))
        ranks = sorted(range(len(journals)), key=lambda rank: journals[rank].changed)
        for turn, rank in enumerate(reversed(ranks)):
            journal = journals[rank]
            if self._bytes >= MARGIN_BYTES and journal.changed + CLOCK_SKEW < self._cutoff[0]:
                self._note_unread()
                break
            reader = JournalReader(journal.home, journal.session)
            self._read(reader, journal.size, rank, max(MARGIN_BYTES >> turn, _LEAST_MARGIN_BYTES))
            reader.warn_of_fault()
        starts = (each for each in self._starts.values() if self._matches(each[0][0], each[1]))
        found = sorted([*self._kept, *starts])
        total = self._total + len(found) - len(self._kept)
        last = [record for _, record in found[-self._limit :]]
        return Latest(last, total if self._is_total_known else None)

    def _read(self, reader: JournalReader, end: int, rank: int, margin: int) -> None:
        last_late, early = end, 0  # Where a record was late enough, and how many since were not.
        while block := reader.before(end, min(margin, _BLOCK_BYTES)):
            end -= len(block)
            self._bytes += len(block)
            times = times_in(block)
            is_late = self._is_late(times, rank)
            if is_late or self._bytes <= MARGIN_BYTES:  # Only for `total`, unless it is late.
                self._add(block.split(b"\n"), rank)
            elif times:
                self._note_unread()
            last_late, early = (
                (min(end, last_late), 0) if is_late else (last_late, early + len(times))
            )
            is_past_margin = last_late - end >= margin and early >= _LEAST_MARGIN_RECORDS
            if is_past_margin and self._bytes >= MARGIN_BYTES and end > reader.first:
                sampled = self._late_sample(reader, end, rank, max(1, margin // _BLOCK_BYTES))
                if sampled is None:
                    self._note_unread()
                    return
                last_late, early = sampled, 0

    def _is_late(self, times: list[float], rank: int) -> bool:
        """Whether any is after the cutoff. They are from before all that was read of a journal."""
        return bool(times) and (max(times), rank, -math.inf) > self._cutoff

    def _add(self, lines: Sequence[bytes], rank: int) -> None:
        for when, record in entries_in(reversed(lines)):
            self._lines += 1
            place: _Place = when, rank, -self._lines
            if record["type"] == "session_started":
                first = self._starts.get(key := str(record.get("id")))
                if first is None or place[1:] < first[0][1:]:
                    self._starts[key] = place, record
            elif self._matches(when, record):
                self._keep(place, record)

    def _keep(self, place: _Place, record: Record) -> None:
        self._total += 1
        add = heapq.heappush if len(self._kept) < self._limit else heapq.heappushpop
        add(self._kept, (place, record))
        if len(self._kept) == self._limit:
            self._cutoff = self._kept[0][0]

    def _late_sample(self, reader: JournalReader, end: int, rank: int, count: int) -> int | None:
        """The first of `count` even steps towards `end` that has a record after the cutoff."""
        for step in range(count):
            start = reader.first + (end - reader.first) * step // count
            if self._is_late(times_in(reader.after(start, _SAMPLE_BYTES)), rank):
                return start
        return None

    def _note_unread(self) -> None:
        self._is_total_known &= self._cutoff == self._since
