"""Reads a journal in blocks of whole lines, forwards or backwards, while it may be growing."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import cause_of
from ...diagnostics import warn
from .. import liveness, records
from ..paths import Home

BLOCK_BYTES = 1 << 20
CLOCK_SKEW = 60.0  # A file's time may come from another machine, as over NFS.


class Stored(NamedTuple):
    """One journal file, as it was when its folder was listed."""

    home: Home
    session: str
    size: int
    changed: float


def journals_in(homes: Iterable[Home]) -> list[Stored]:
    """By folder, then by name."""
    found = []
    for home in {home.journals: home for home in homes}.values():
        for session in home.sessions():
            with suppress(OSError):  # Making a `Path` for each would take most of the time.
                status = os.stat(f"{home.journals}/{session}.jsonl")
                found.append(Stored(home, session, status.st_size, status.st_mtime))
    return found


def journals_by_session(homes: Iterable[Home]) -> dict[str, list[Stored]]:
    """The latest changed session first. One that moved its journal has several, oldest first."""
    sessions: dict[str, list[Stored]] = defaultdict(list)
    for each in sorted(journals_in(homes), key=lambda each: each.changed, reverse=True):
        # Two folders may be one, through a link.
        if all(other[1:] != each[1:] for other in sessions[each.session]):
            sessions[each.session].insert(0, each)
    return dict(sessions)


class JournalReader:
    """It keeps no file open. A journal that is gone, or is of a newer release, reads as empty."""

    def __init__(self, home: Home, session: str) -> None:
        self.home, self.session, self.path = home, session, home.journal_of(session)
        self._fault: str | None = None
        header = b""
        try:
            with self.path.open("rb") as file:
                header = file.readline()
        except OSError as error:
            self._note_fault(error)
        self.first = len(header)  # Where the records begin.
        self.origin, is_supported = records.origin_in(header), records.is_supported_header(header)
        if not is_supported:
            self._fault = "a newer release wrote it. Upgrade agentnotify-nb"
        self.is_readable = is_supported and header.endswith(b"\n")

    def is_alive(self) -> bool:
        return liveness.is_alive(self.home, self.session)

    def warn_of_fault(self) -> None:
        if self._fault:
            warn(f"{self.path} is left out: {self._fault}.")

    def lines(self) -> Iterator[bytes]:
        """All after the header. The last may be cut short."""
        start = self.first
        while block := self.after(start):
            start += len(block)
            yield from block.split(b"\n")[:-1]
        yield from self._read(start, -1).split(b"\n")

    def after(self, start: int, size: int | None = None) -> bytes:
        """The next whole lines. Empty at the end, where a line may be half written."""
        size = size or BLOCK_BYTES
        while len(data := self._read(start, size)) == size and b"\n" not in data:
            size *= 2
        return data[: data.rfind(b"\n") + 1]

    def before(self, end: int, size: int | None = None) -> bytes:
        """What lies between the start of some earlier line and `end`."""
        size = size or BLOCK_BYTES
        while (start := end - size) > self.first:
            data = self._read(start, size)
            if not data or (whole := data.partition(b"\n")[2]):
                return data and whole
            size *= 2
        return self._read(self.first, max(0, end - self.first))

    def _read(self, start: int, size: int) -> bytes:
        try:
            if self.is_readable and size:
                with open(self.path, "rb", buffering=0) as file:
                    file.seek(start)
                    return file.read(size)
        except OSError as error:
            self._note_fault(error)
        return b""

    def _note_fault(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # That one was pruned just now.
            self._fault = f"it cannot be read ({cause_of(error)})"
