"""What waits for one channel, in order: stretches of journals, and events that no file took."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct, field

from ..core.events import AgentEvent
from ..core.prompts.prompt import Prompt
from ..journal.cursor import Cursor, RecordRange
from ..journal.records import event_of
from .worker import PROMPT_PATIENCE


class Entry(NamedTuple):
    """An event for a channel, and where the journal has it, if it does."""

    event: AgentEvent
    message: str | None  # If it is not the event's own.
    cursor: Cursor | None = None
    start: int = 0
    end: int = 0
    prompt: Prompt | None = None  # The one that the event tells of.


class Backlog:
    """Any thread adds; one takes. No file is read under the lock."""

    def __init__(self, on_loss: Callable[[int, str], None]) -> None:
        self._entries: deque[RecordRange | Entry] = deque()
        self._lock = threading.RLock()
        self._on_loss = on_loss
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
        """True if the oldest in memory was dropped to make room: how a run ended matters most."""
        with self._lock:
            self._entries.append(entry)
            if self.in_memory >= limit:
                del self._entries[next(n for n, e in enumerate(self._entries) if type(e) is Entry)]
                return True
            self.count, self.in_memory = self.count + 1, self.in_memory + 1
            return False

    def add_adopted(self, ranges: Iterable[RecordRange]) -> int:
        """They are older than all else. Returns how many events they hold."""
        adopted = list(ranges)
        with self._lock:
            self._entries.extendleft(reversed(adopted))
            self.count += (added := sum(unread.count for unread in adopted))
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
            entry, gone = _read(first, end, known)
            with self._lock:
                first.count, self.count = first.count - gone, self.count - gone
                if not first.count:
                    self._entries.popleft()
            if entry is None:
                self._on_loss(gone, f"{first.cursor.file.path} was changed or cannot be read")
            else:
                taken.append(entry)
        return taken


def _read(unread: RecordRange, end: int, known: int) -> tuple[Entry | None, int]:
    """The next posting, if it can be read, and how many of the `known` records that used up."""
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


_MOST_DEFERRED = 100
_PAUSE_IN_FLUSH = 1.0  # The longest pause of our own choosing while someone waits in `flush`.


class Batch(Struct, eq=False):
    """What goes out in one try: one event, or a batch that stays the same on every retry."""

    entries: list[Entry]
    only: tuple[str, ...] | None = None  # The recipients, if not all.
    tries: int = 0
    made: float = field(default_factory=time.monotonic)
    tried: float = 0.0
    due: float = 0.0
    ahead: int = 0  # For a prompt, how many events came before it and still wait.
    is_closed: bool = False  # For a prompt, whether it has been settled.
    is_digest: bool = False


class Schedule:
    """Events keep their order. A prompt may go ahead of them, but none overtakes a prompt.

    A parcel that only some recipients still need is set aside, so as not to hold up the others.
    Not thread-safe: its courier holds a lock.
    """

    def __init__(self) -> None:
        self.line: deque[Batch] = deque()
        self.prompts: dict[str, Batch] = {}  # By ticket.
        self.deferred: list[Batch] = []
        self.not_before = 0.0  # The receiver's own wish, which binds every parcel.
        self.flushing = 0
        self.digest_at: float | None = None  # In a flood, the backlog waits until then.
        self.owes_outcome = False  # Then it does not, as buttons must not outlive their prompt.

    def __len__(self) -> int:
        return self.in_line + len(self.prompts) + len(self.deferred)

    @property
    def in_line(self) -> int:
        return sum(len(batch.entries) for batch in self.line)

    def choose(self, has_backlog: bool) -> tuple[Batch | None, float]:
        """What is next and when. `None` at a finite time means a new parcel from the backlog."""
        options: list[tuple[Batch | None, float]] = []
        for prompt in self.prompts.values():
            turn = prompt.made + PROMPT_PATIENCE if prompt.ahead else 0.0
            options.append((prompt, max(turn, self._due(prompt))))
        options += ((batch, self._due(batch)) for batch in self.deferred)
        packing = 0.0 if self.flushing or self.owes_outcome else self.digest_at or 0.0
        if all(prompt.ahead for prompt in self.prompts.values()) and (self.line or has_backlog):
            options.append(
                (self.line[0], self._due(self.line[0])) if self.line else (None, packing)
            )
        soonest = max(self.not_before, time.monotonic())
        batch, due = min(options, key=lambda o: max(o[1], soonest), default=(None, math.inf))
        return batch, max(due, self.not_before)

    def _due(self, batch: Batch) -> float:
        return min(batch.due, batch.tried + _PAUSE_IN_FLUSH) if self.flushing else batch.due

    def room(self, most: int) -> int:
        """A batch ends where a prompt stands."""
        return min([most, *(prompt.ahead for prompt in self.prompts.values() if prompt.ahead)])

    def shift(self, events: int) -> None:
        for prompt in self.prompts.values():
            prompt.ahead = max(0, prompt.ahead + events)

    def remove(self, batch: Batch) -> None:
        if self.line and self.line[0] is batch:
            self.shift(-len(self.line.popleft().entries))
        elif batch in self.deferred:
            self.deferred.remove(batch)
        else:
            self.prompts = {key: each for key, each in self.prompts.items() if each is not batch}

    def defer(self, batch: Batch) -> bool:
        if batch not in self.deferred and len(self.deferred) < _MOST_DEFERRED:
            self.remove(batch)
            self.deferred.append(batch)
        return batch in self.deferred

    def split(self, batch: Batch) -> None:
        """A batch was refused: send its events singly, so that one spoils no other."""
        self.line.popleft()
        self.line.extendleft(Batch([entry]) for entry in reversed(batch.entries))
