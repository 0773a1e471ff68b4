"""Reads a journal in blocks of whole lines, forwards or backwards, while it may be growing."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from .. import liveness, records
from ..paths import Home

BLOCK_BYTES = 1 << 20


class Stored(NamedTuple):
    """One journal file, as it was when its folder was listed."""

    home: Home
    session: str
    size: int
    changed: float


def journals_by_session(homes: Iterable[Home]) -> dict[str, list[Stored]]:
    """The latest changed session first. One that moved its journal has several, oldest first."""
    found = [Stored(home, s, size, changed) for home in homes for changed, size, s in home.sizes()]
    sessions: dict[str, list[Stored]] = defaultdict(list)
    for each in sorted(found, key=lambda each: each.changed, reverse=True):
        # Two folders may be one, through a link.
        if all(other[1:] != each[1:] for other in sessions[each.session]):
            sessions[each.session].insert(0, each)
    return dict(sessions)


class JournalReader:
    """It keeps no file open. A journal that is gone, or is of a newer release, reads as empty."""

    def __init__(self, home: Home, session: str) -> None:
        self.home, self.session, self.path = home, session, home.journal_of(session)
        header = b""
        with suppress(OSError), self.path.open("rb") as file:
            header = file.readline(BLOCK_BYTES)
        self.origin = records.origin_in(header)
        self.is_readable = header.endswith(b"\n") and records.is_supported_header(header)
        self.first = len(header)  # Where the records begin.

    def is_alive(self) -> bool:
        return liveness.is_alive(self.home, self.session)

    def after(self, start: int) -> bytes:
        """The next whole lines. Empty at the end, where a line may be half written."""
        size = BLOCK_BYTES
        while len(data := self._read(start, size)) == size and b"\n" not in data:
            size *= 2
        return data[: data.rfind(b"\n") + 1]

    def before(self, end: int) -> bytes:
        """What lies between the start of some earlier line and `end`."""
        size = BLOCK_BYTES
        while (start := end - size) > self.first:
            data = self._read(start, size)
            if not data or (whole := data.partition(b"\n")[2]):
                return data and whole
            size *= 2
        return self._read(self.first, max(0, end - self.first))

    def _read(self, start: int, size: int) -> bytes:
        if self.is_readable:
            with suppress(OSError), self.path.open("rb") as file:
                file.seek(start)
                return file.read(size)
        return b""
