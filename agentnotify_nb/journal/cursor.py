"""Cursors, which record how far a route (a channel's key) has been sent in a journal."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, field

from .file import JournalFile
from .paths import write_private
from .records import Record, parse


class _Saved(Struct):
    offset: int = 0
    deferred: dict[int, tuple[str, ...]] = field(default_factory=dict, name="aside")


class Cursor:
    """A file in `outbox/`. While it exists, the journal may have unsent records for the route.

    Every record before `offset` is done, except for those in `deferred`, which some recipients
    still need.
    """

    def __init__(self, path: Path, key: str, file: JournalFile, offset: int) -> None:
        self.path, self.key, self.file, self.offset = path, key, file, offset
        self.deferred: dict[int, tuple[str, ...]] = {}  # Recipients, by record position.
        self.last: int | None = None  # For a dead session: the end of the route's last record.
        self.is_saved = False

    @classmethod
    def load(cls, path: Path, key: str, file: JournalFile) -> "Cursor":
        try:
            saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
        except msgspec.DecodeError:
            saved = _Saved()  # Start over: duplicates are better than lost events.
        cursor = cls(path, key, file, saved.offset)
        cursor.deferred = saved.deferred
        return cursor

    def records(self, start: int, end: int) -> Iterator[tuple[int, int, Record]]:
        """This route's records, each with its start and end."""
        marker = f'"{self.key}":'.encode()
        for position, line in self.file.lines(start, end):
            record = parse(line) if marker in line else None
            if record is not None and self.key in record.get("_routes", ()):
                yield position, position + len(line) + 1, record

    def save(self) -> None:
        if self.last is not None and self.offset >= self.last and not self.deferred:
            self.remove()
            return
        self.is_saved = True
        with suppress(OSError):  # At worst, a later process sends something twice.
            write_private(self.path, msgspec.json.encode(_Saved(self.offset, self.deferred)))

    def remove(self) -> None:
        self.is_saved = False
        with suppress(OSError):
            self.path.unlink()


class RecordRange(Struct):
    """A byte range of a journal that has `count` unread records for the cursor's route."""

    cursor: Cursor
    start: int
    end: int
    count: int
    reading: Iterator[tuple[int, int, Record]] = field(default_factory=lambda: iter(()))
