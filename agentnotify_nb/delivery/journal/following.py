"""Reading the latest of all journals, without reading them whole."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import presence, records
from .home import Home
from .records import Record

_TAIL = 4_000_000  # Bytes of each journal that are searched for recent runs.
_JOURNALS = 20


class Follower:
    """Each call of `lines` gives those that were written since the last."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._read = {session: size for _, size, session in home.sizes()}

    def lines(self) -> Iterator[bytes]:
        for _, size, session in sorted(self._home.sizes()):
            if size > (start := self._read.get(session, 0)):
                whole, newline, _ = _part(self._home.journal_of(session), start).rpartition(b"\n")
                self._read[session] = start + len(whole) + len(newline)
                yield from whole.split(b"\n")


def _part(path: Path, start: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        if records.is_header_of_ours(file.readline()):
            file.seek(start)
            return file.read(_TAIL)
    return b""


def recent_runs(home: Home, most: int) -> list[Record]:
    """The outermost runs, latest first. One that has not ended is `running`, or `lost`."""
    found: dict[Any, Record] = {}
    for _, size, session in sorted(home.sizes(), reverse=True)[:_JOURNALS]:
        lines = _part(home.journal_of(session), max(0, size - _TAIL)).split(b"\n")
        unended = "running" if presence.is_alive(home, session) else "lost"
        for record in records.events_in(
            line for line in lines if line.startswith(b'{"type":"task_')
        ):
            if "task_name" in record and record.get("parent_task_id") is None:
                found[record["task_id"]] = {"status": unended, **records.fields_in(record)}
        if len(found) >= most:
            break
    return sorted(found.values(), key=records.time_of, reverse=True)[:most]
