"""One journal file: appended to by one process, and read by position."""

import os
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .paths import BINARY

_CHUNK = 1 << 16


class JournalFile:
    """The file stays open, so it can be read even after it is deleted."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        flags = os.O_RDWR | os.O_APPEND | BINARY | (os.O_CREAT if create else 0)
        self.path = path
        self._descriptor = os.open(path, flags, 0o600)
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self.size = os.fstat(self._descriptor).st_size
        self._may_be_torn = self.size > 0  # Whether the file may end in the middle of a line.

    def append(self, line: bytes) -> int:
        """Write a whole line and return its position, or raise `OSError`. Not thread-safe."""
        if self._may_be_torn:
            self._end_last_line()
        start, self._may_be_torn = self.size, True  # In case `KeyboardInterrupt` hits mid-write.
        written = os.write(self._descriptor, line)
        try:
            while written < len(line):  # The disk is full, so the next write should raise.
                written += os.write(self._descriptor, line[written:])
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._descriptor, start)
            raise
        self.size, self._may_be_torn = start + written, False
        return start

    def _end_last_line(self) -> None:
        self.size = os.fstat(self._descriptor).st_size
        if self.size and self._read(self.size - 1, 1) != b"\n":
            self.size += os.write(self._descriptor, b"\n")

    def lines(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Each line between two positions, with the position at which it starts."""
        rest, position = b"", start
        while position < end and (chunk := self._read(position, min(_CHUNK, end - position))):
            position += len(chunk)
            *whole, rest = (rest + chunk).split(b"\n")
            for line in whole:
                yield start, line
                start += len(line) + 1
        if rest:
            yield start, rest

    def _read(self, position: int, size: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._descriptor, size, position)
        with self.path.open("rb") as file:  # Windows has no pread, but cannot delete an open file.
            file.seek(position)
            return file.read(size)
