"""A channel's schedule: what is tried next, and when."""

import math
import time
from collections import deque

from msgspec import Struct, field

from . import workers
from .backlog import Posting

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
            turn = prompt.made + workers.PROMPT_PATIENCE if prompt.ahead else 0.0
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
