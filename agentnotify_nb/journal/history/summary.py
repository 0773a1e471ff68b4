"""What a list of runs needs of one journal. Each byte is read once, the latest first."""

import heapq
from collections import Counter
from datetime import MAXYEAR, MINYEAR, datetime
from typing import Any

import msgspec

from ...core.outcomes import WAITING
from ..records import Record
from .entries import records_in
from .reader import JournalReader

MOST_RUNS = 300
RUN_KEYS = (
    *("task_id", "task_name", "task_description", "agent", "status", "timestamp", "error"),
    *("duration_seconds", "steps", "tokens", "cost", "denials", "edits", "session_id"),
)
RUN_TYPES = ("task_started", "task_completed", "task_failed")
# These are in no task either, but tell of no work.
NOT_WORK = ("session_started", "session_ended", "agent_initialized", "delivery_failed")
_OPENS = {"tool_started": 1, "generation_started": 1, "tool_ended": -1, "generation_ended": -1}
_NOT_REFUSALS = ("cancelled", "invalid", "responded")
_EDGE_YEARS = (MINYEAR, MAXYEAR)  # In another time zone, these may be out of range.
_MAY_MATTER = (b'"task_id":null', b'"parent_task_id":null')


class _Head(msgspec.Struct):
    """The few fields that say whether a line matters. Skipping the rest is what makes this fast."""

    type: str
    timestamp: datetime
    task_id: str | None = None
    parent_task_id: Any = None
    status: Any = None
    outcome: Any = None
    success: Any = None
    repeat: bool = msgspec.field(default=False, name="_repeat")
    lost: bool = msgspec.field(default=False, name="_lost")


_decode_head = msgspec.json.Decoder(_Head).decode


class JournalSummary:
    """The order in which it takes lines does not matter, so it can read both ways."""

    def __init__(self, reader: JournalReader, size: int) -> None:
        self.reader = reader
        self.unended: dict[str, Record] = {}  # The starts of outermost runs, by task id.
        self.success: bool | None = None  # Of the session, once it has ended by itself.
        self.counts: Counter[str] = Counter()  # These three are of what is in no task.
        self.last_active: datetime | None = None
        self.last_decision: tuple[datetime, bytes] | None = None
        self._ended: list[tuple[datetime, str, Record]] = []  # A heap of the latest.
        self._unstarted: set[str] = set()  # Ends whose start is still to be read.
        tail = reader.before(size)
        self._low = size - len(tail)
        self.high = self._low + tail.rfind(b"\n") + 1  # All between the two has been read.
        self._add(tail[: self.high - self._low])

    @property
    def ended(self) -> list[Record]:
        return [run for _, _, run in self._ended]

    @property
    def has_earlier(self) -> bool:
        return self._low > self.reader.first

    def read_later(self, size: int) -> None:
        while self.high < size and (block := self.reader.after(self.high)):
            self.high += len(block)
            self._add(block)

    def read_earlier(self) -> int:
        """Read one more block, and return its size."""
        block = self.reader.before(self._low)
        self._low = self._low - len(block) if block else 0
        self._add(block)
        return len(block)

    def _add(self, block: bytes) -> None:
        if not any(mark in block for mark in _MAY_MATTER):
            return
        for line in block.split(b"\n"):
            try:
                head = _decode_head(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                continue
            if head.repeat or head.timestamp.tzinfo is None or head.timestamp.year in _EDGE_YEARS:
                continue
            if head.task_id is None:
                self._add_outside(head, line)
            elif head.type in RUN_TYPES and head.parent_task_id is None:
                self._add_run(head, head.task_id, line)

    def _add_run(self, head: _Head, task_id: str, line: bytes) -> None:
        if head.type == "task_started":
            if task_id in self._unstarted:
                self._unstarted.remove(task_id)
            elif run := _run_in(line):
                self.unended[task_id] = run
            return
        if self.unended.pop(task_id, None) is None:
            self._unstarted.add(task_id)
        is_full = len(self._ended) >= MOST_RUNS
        if not (is_full and head.timestamp < self._ended[0][0]) and (run := _run_in(line)):
            add = heapq.heappushpop if is_full else heapq.heappush
            add(self._ended, (head.timestamp, f"{task_id} {id(run)}", run))

    def _add_outside(self, head: _Head, line: bytes) -> None:
        if head.type == "session_ended" and not head.lost:
            self.success = bool(self.success or head.success)
        if head.type in NOT_WORK:
            return
        self.last_active = max(head.timestamp, self.last_active or head.timestamp)
        counts = self.counts
        counts[head.type] += 1
        counts["open"] += _OPENS.get(head.type, 0)
        counts["refused"] += head.status == "not_run" and head.outcome not in _NOT_REFUSALS
        if head.type == "intervention_resolved":
            latest = head.timestamp, line
            self.last_decision = max(latest, self.last_decision or latest)


def _run_in(line: bytes) -> Record | None:
    record = next(records_in([line]), {})
    if "task_name" not in record:
        return None
    run = {key: record.get(key) for key in RUN_KEYS}
    return {**run, "status": WAITING} if record.get("waiting") else run
