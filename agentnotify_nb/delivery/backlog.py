"""What waits for one channel, in order: stretches of journals, and events that no file took."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..core.events import AgentEvent
from ..core.interrupts import Prompt
from .journal.outbox import Bookmark, Stretch
from .journal.records import event_of


class Posting(NamedTuple):
    """An event for a channel, and where the journal has it, if it does."""

    event: AgentEvent
    message: str | None  # If it is not the event's own.
    bookmark: Bookmark | None = None
    start: int = 0
    end: int = 0
    prompt: Prompt | None = None  # The one that the event tells of.


class Backlog:
    """Any thread adds; one takes. No file is read under the lock."""

    def __init__(self, on_loss: Callable[[int, str], None]) -> None:
        self._entries: deque[Stretch | Posting] = deque()
        self._lock = threading.RLock()
        self._on_loss = on_loss
        self.count = self.in_memory = 0

    def add_written(self, bookmark: Bookmark, start: int, end: int) -> None:
        with self._lock:
            last = self._entries[-1] if self._entries else None
            if type(last) is Stretch and last.bookmark is bookmark:
                last.end = end
                last.count += 1
            else:
                self._entries.append(Stretch(bookmark, start, end, 1))
            self.count += 1

    def add_unwritten(self, posting: Posting, limit: int) -> bool:
        """True if the oldest in memory was dropped to make room: how a run ended matters most."""
        with self._lock:
            self._entries.append(posting)
            if self.in_memory >= limit:
                del self._entries[
                    next(n for n, e in enumerate(self._entries) if type(e) is Posting)
                ]
                return True
            self.count, self.in_memory = self.count + 1, self.in_memory + 1
            return False

    def add_adopted(self, stretches: Iterable[Stretch]) -> int:
        """They are older than all else. Returns how many events they hold."""
        adopted = list(stretches)
        with self._lock:
            self._entries.extendleft(reversed(adopted))
            self.count += (added := sum(stretch.count for stretch in adopted))
        return added

    def take(self, most: int) -> list[Posting]:
        taken: list[Posting] = []
        while len(taken) < most:
            with self._lock:
                if not self._entries:
                    break
                entry = self._entries[0]
                if isinstance(entry, Posting):
                    self._entries.popleft()
                    self.count, self.in_memory = self.count - 1, self.in_memory - 1
                    taken.append(entry)
                    continue
                end, known = entry.end, entry.count
            posting, gone = _read(entry, end, known)
            with self._lock:
                entry.count, self.count = entry.count - gone, self.count - gone
                if not entry.count:
                    self._entries.popleft()
            if posting is None:
                self._on_loss(gone, f"{entry.bookmark.file.path} was changed or cannot be read")
            else:
                taken.append(posting)
        return taken


def _read(stretch: Stretch, end: int, known: int) -> tuple[Posting | None, int]:
    """The next posting, if it can be read, and how many of the `known` records that used up."""
    bookmark = stretch.bookmark
    try:
        found = next(stretch.reading, None)
        if found is None:
            stretch.reading = bookmark.records(stretch.start, end)
            found = next(stretch.reading)
    except (OSError, StopIteration):
        stretch.start = end
        return None, known
    start, stretch.start, record = found
    try:
        message = record["_routes"][bookmark.key]
        return Posting(event_of(record), message, bookmark, start, stretch.start), 1
    except (KeyError, TypeError, ValueError):
        return None, 1
