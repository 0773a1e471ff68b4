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
from ..journal.cursor import Bookmark, Stretch
from ..journal.records import event_of
from .worker import PROMPT_PATIENCE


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


_MOST_ASIDE = 100
_HURRIED = 1.0  # The longest pause of our own choosing while someone waits in `flush`.


class Parcel(Struct, eq=False):
    """What goes out in one try: one event, or a batch that stays the same on every retry."""

    postings: list[Posting]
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
        self.line: deque[Parcel] = deque()
        self.prompts: dict[str, Parcel] = {}  # By ticket.
        self.aside: list[Parcel] = []
        self.not_before = 0.0  # The receiver's own wish, which binds every parcel.
        self.hurried = 0
        self.digest_at: float | None = None  # In a flood, the backlog waits until then.
        self.owes_outcome = False  # Then it does not, as buttons must not outlive their prompt.

    def __len__(self) -> int:
        return self.in_line + len(self.prompts) + len(self.aside)

    @property
    def in_line(self) -> int:
        return sum(len(parcel.postings) for parcel in self.line)

    def choose(self, has_backlog: bool) -> tuple[Parcel | None, float]:
        """What is next and when. `None` at a finite time means a new parcel from the backlog."""
        options: list[tuple[Parcel | None, float]] = []
        for prompt in self.prompts.values():
            turn = prompt.made + PROMPT_PATIENCE if prompt.ahead else 0.0
            options.append((prompt, max(turn, self._due(prompt))))
        options += ((parcel, self._due(parcel)) for parcel in self.aside)
        packing = 0.0 if self.hurried or self.owes_outcome else self.digest_at or 0.0
        if all(prompt.ahead for prompt in self.prompts.values()) and (self.line or has_backlog):
            options.append(
                (self.line[0], self._due(self.line[0])) if self.line else (None, packing)
            )
        soonest = max(self.not_before, time.monotonic())
        parcel, due = min(options, key=lambda o: max(o[1], soonest), default=(None, math.inf))
        return parcel, max(due, self.not_before)

    def _due(self, parcel: Parcel) -> float:
        return min(parcel.due, parcel.tried + _HURRIED) if self.hurried else parcel.due

    def room(self, most: int) -> int:
        """A batch ends where a prompt stands."""
        return min([most, *(prompt.ahead for prompt in self.prompts.values() if prompt.ahead)])

    def shift(self, events: int) -> None:
        for prompt in self.prompts.values():
            prompt.ahead = max(0, prompt.ahead + events)

    def remove(self, parcel: Parcel) -> None:
        if self.line and self.line[0] is parcel:
            self.shift(-len(self.line.popleft().postings))
        elif parcel in self.aside:
            self.aside.remove(parcel)
        else:
            self.prompts = {key: each for key, each in self.prompts.items() if each is not parcel}

    def set_aside(self, parcel: Parcel) -> bool:
        if parcel not in self.aside and len(self.aside) < _MOST_ASIDE:
            self.remove(parcel)
            self.aside.append(parcel)
        return parcel in self.aside

    def split(self, parcel: Parcel) -> None:
        """A batch was refused: send its events singly, so that one spoils no other."""
        self.line.popleft()
        self.line.extendleft(Parcel([posting]) for posting in reversed(parcel.postings))
