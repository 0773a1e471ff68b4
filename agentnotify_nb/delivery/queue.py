"""One channel's queues: the backlog of unsent events, and the schedule of batches to send."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from ..core.events import AgentEvent
from ..core.prompts.prompt import Prompt
from ..journal.cursor import Cursor, RecordRange
from ..journal.records import event_of
from .worker import PROMPT_MAX_WAIT

_MAX_DEFERRED = 100
_PAUSE_IN_FLUSH = 1.0  # The longest retry backoff while a `flush` is waiting.


class Entry(NamedTuple):
    """An event for a channel, with its position in the journal if it was written there."""

    event: AgentEvent
    message: str | None  # `None` means the event's default text.
    cursor: Cursor | None = None
    start: int = 0
    end: int = 0
    prompt: Prompt | None = None  # The event's prompt.


class Backlog:
    """Journal ranges and in-memory events. Many threads add, one takes; reads are not locked."""

    def __init__(self, on_unreadable: Callable[[int, str], None]) -> None:
        self._entries: deque[RecordRange | Entry] = deque()
        self._lock = threading.RLock()
        self._on_unreadable = on_unreadable
        self.count = self.in_memory = 0

    def add_written(self, cursor: Cursor, start: int, end: int) -> None:
        with self._lock:
            last = self._entries[-1] if self._entries else None
            if type(last) is RecordRange and last.cursor is cursor:
                last.end = end
                last.count += 1
            else:
                self._entries.append(RecordRange(cursor, start, end, 1))
            self.count += 1

    def add_unwritten(self, entry: Entry, limit: int) -> bool:
        """Returns True if the oldest in-memory event was dropped; a run's end matters more."""
        with self._lock:
            self._entries.append(entry)
            if self.in_memory >= limit:
                del self._entries[next(n for n, e in enumerate(self._entries) if type(e) is Entry)]
                return True
            self.count, self.in_memory = self.count + 1, self.in_memory + 1
            return False

    def add_adopted(self, ranges: Sequence[RecordRange]) -> int:
        """Put a dead session's ranges first, as they are oldest. Returns their event count."""
        added = sum(unread.count for unread in ranges)
        with self._lock:
            self._entries.extendleft(reversed(ranges))
            self.count += added
        return added

    def take(self, most: int) -> list[Entry]:
        taken: list[Entry] = []
        while len(taken) < most:
            with self._lock:
                if not self._entries:
                    break
                first = self._entries[0]
                if isinstance(first, Entry):
                    self._entries.popleft()
                    self.count, self.in_memory = self.count - 1, self.in_memory - 1
                    taken.append(first)
                    continue
                end, known = first.end, first.count
            entry, consumed = _read(first, end, known)
            with self._lock:
                first.count, self.count = first.count - consumed, self.count - consumed
                if not first.count:
                    self._entries.popleft()
            if entry is None:
                cause = f"{first.cursor.file.path} was changed or cannot be read"
                self._on_unreadable(consumed, cause)
            else:
                taken.append(entry)
        return taken


def _read(unread: RecordRange, end: int, known: int) -> tuple[Entry | None, int]:
    """The next entry, or `None` if unreadable, and how many of `known` records were consumed."""
    cursor = unread.cursor
    try:
        found = next(unread.reading, None)
        if found is None:
            unread.reading = cursor.records(unread.start, end)
            found = next(unread.reading)
    except (OSError, StopIteration):
        unread.start = end
        return None, known
    start, unread.start, record = found
    try:
        message = record["_routes"][cursor.key]
        return Entry(event_of(record), message, cursor, start, unread.start), 1
    except (KeyError, TypeError, ValueError):
        return None, 1


class Batch(Struct, eq=False):
    """The events that are sent in one attempt. They stay the same on every retry."""

    entries: list[Entry]
    only: tuple[str, ...] | None = None  # The recipients that still need it; `None` for all.
    tries: int = 0
    made: float = field(default_factory=time.monotonic)
    tried: float = 0.0
    due: float = 0.0
    ahead: int = 0  # For a prompt: how many earlier events are still unsent.
    is_closed: bool = False  # For a prompt, whether it has been settled.
    is_digest: bool = False


class Schedule:
    """Decides what to send next. Events keep their order, and only prompts may overtake them.

    No event overtakes a prompt. A batch that only some recipients still need is deferred, so that
    it does not delay the other recipients. Not thread-safe: the sender holds a lock.
    """

    def __init__(self) -> None:
        self.queue: deque[Batch] = deque()
        self.prompts: dict[str, Batch] = {}  # By ticket.
        self.deferred: list[Batch] = []
        self.not_before = 0.0  # From Retry-After or the channel's spacing. Applies to all batches.
        self.flushing = 0
        self.digest_at: float | None = None  # In a flood, the backlog waits until this time.
        self.has_outcome = False  # A queued outcome overrides `digest_at`, to remove stale buttons.

    def __len__(self) -> int:
        return self.queued + len(self.prompts) + len(self.deferred)

    @property
    def queued(self) -> int:
        return sum(len(batch.entries) for batch in self.queue)

    def choose(self, has_backlog: bool) -> tuple[Batch | None, float]:
        """The next batch and when it is due. `None` with a finite time means the backlog."""
        options: list[tuple[Batch | None, float]] = []
        soonest = max(self.not_before, time.monotonic())
        for prompt in self.prompts.values():
            turn = prompt.made + PROMPT_MAX_WAIT if prompt.ahead else 0.0
            if (due := max(turn, self._due(prompt))) <= soonest:
                return prompt, max(due, self.not_before)
            options.append((prompt, due))
        options += ((batch, self._due(batch)) for batch in self.deferred)
        batch_at = 0.0 if self.flushing or self.has_outcome else self.digest_at or 0.0
        if all(prompt.ahead for prompt in self.prompts.values()) and (self.queue or has_backlog):
            first = self.queue[0] if self.queue else None
            options.append((first, self._due(first) if first else batch_at))
        batch, due = min(options, key=lambda o: max(o[1], soonest), default=(None, math.inf))
        return batch, max(due, self.not_before)

    def _due(self, batch: Batch) -> float:
        return min(batch.due, batch.tried + _PAUSE_IN_FLUSH) if self.flushing else batch.due

    def room(self, most: int) -> int:
        """The size limit for the next batch, which must not extend past a queued prompt."""
        return min([most, *(prompt.ahead for prompt in self.prompts.values() if prompt.ahead)])

    def shift(self, events: int) -> None:
        for prompt in self.prompts.values():
            prompt.ahead = max(0, prompt.ahead + events)

    def remove(self, batch: Batch) -> None:
        if self.queue and self.queue[0] is batch:
            self.shift(-len(self.queue.popleft().entries))
        elif batch in self.deferred:
            self.deferred.remove(batch)
        else:
            key = next((key for key, each in self.prompts.items() if each is batch), "")
            self.prompts.pop(key, None)

    def defer(self, batch: Batch) -> bool:
        if batch not in self.deferred and len(self.deferred) < _MAX_DEFERRED:
            self.remove(batch)
            self.deferred.append(batch)
        return batch in self.deferred

    def split(self, batch: Batch) -> None:
        """Requeue a rejected batch as single events, so one bad event cannot fail the rest."""
        self.queue.popleft()
        self.queue.extendleft(Batch([entry]) for entry in reversed(batch.entries))
