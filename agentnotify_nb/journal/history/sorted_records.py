"""Puts any number of records in order of time, in a few megabytes of memory."""

import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from ..records import Record
from .entries import Entry


class SortedRecords:
    """It can be read more than once. It raises `sqlite3.Error` if the disk has no room.

    What does not fit in SQLite's cache goes to a private temporary file that has no name.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE records (time REAL, record BLOB)")
        self._database.execute("CREATE INDEX by_time ON records (time)")
        self._count = 0

    def extend(self, entries: Iterable[Entry]) -> None:
        rows = ((when, msgspec.json.encode(record)) for when, record in entries)
        with self._database:
            added = self._database.executemany("INSERT INTO records VALUES (?, ?)", rows)
        self._count += added.rowcount

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Record]:
        rows = self._database.execute("SELECT record FROM records ORDER BY time, rowid")
        return (msgspec.json.decode(record) for (record,) in rows)

    def close(self) -> None:
        self._database.close()
