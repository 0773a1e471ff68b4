"""The notes that a person leaves for a model, and whether a model has read each."""

import threading
from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

from ..events import Level, Notice, new_id

NoteState = Literal["waiting", "attached", "read", "unread", "unknown"]
_WORDS: dict[NoteState, tuple[str, Level]] = {
    "waiting": ("Goes with the next tool result", "info"),
    "attached": ("Goes with the next model call", "info"),
    "read": ("Told the model", "success"),
    "unread": ("No model read this note", "warning"),
    "unknown": ("Added to a tool's result, but no model call was seen after it", "warning"),
}


class Note(Struct, eq=False):
    """With no `run_id` it is for whichever run next gets a tool's result."""

    text: str
    run_id: str | None = None
    label: str = ""
    id: str = field(default_factory=lambda: new_id("note"))
    state: NoteState = "waiting"
    is_with_agent: bool = False  # If not, model calls may be made that nobody reports.

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "attached")

    def notice(self) -> Notice:
        words, level = _WORDS[self.state]
        whose = self.label or ("whichever run is next" if self.state == "waiting" else "")
        return Notice(text=f"{words}: {self.text}{f' (for {whose})' if whose else ''}", level=level)


class Notes:
    """A cell's notes. Each method that changes some returns those."""

    def __init__(self) -> None:
        self.open: list[Note] = []
        self.listeners: dict[object, Callable[[Note], object]] = {}  # By owner.
        self._lock = threading.RLock()

    def leave(self, note: Note) -> None:
        with self._lock:
            self.open = [*self.open, note]
            self._tell(note)

    def attach(self, run_id: str | None, *, is_agent: bool) -> list[Note]:
        """Take those that go with a tool's result in this run."""
        with self._lock:
            notes = [n for n in self.open if n.state == "waiting" and n.run_id in (None, run_id)]
            for note in notes:
                note.run_id, note.is_with_agent = run_id, is_agent
                self.update(note.id, "attached")
        return notes

    def mark_read(self, run_id: str | None, *, is_agent: bool) -> list[Note]:
        """A model call has begun in this run."""
        with self._lock:
            attached = (note for note in self.open if note.state == "attached")
            notes = [n for n in attached if (n.run_id, n.is_with_agent) == (run_id, is_agent)]
            for note in notes:
                self.update(note.id, "read")
        return notes

    def give_up(self, run_id: str | None) -> list[Note]:
        """This run has ended."""
        with self._lock:
            notes = [note for note in self.open if note.run_id == run_id]
            for note in notes:
                is_sure = note.state == "waiting" or note.is_with_agent
                self.update(note.id, "unread" if is_sure else "unknown")
        return notes

    def update(self, note_id: str, state: NoteState) -> None:
        with self._lock:
            for note in [n for n in self.open if n.id == note_id and n.state != state]:
                note.state = state
                self.open = [each for each in self.open if each.is_open]
                self._tell(note)

    def _tell(self, note: Note) -> None:
        for listener in list(self.listeners.values()):
            listener(note)
