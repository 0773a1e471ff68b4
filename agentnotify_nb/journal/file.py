"""One journal file: appended to by one process, and read by position."""

import os
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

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
        self._appends = 0

    def append(self, line: bytes) -> int:
        """Write a whole line, or raise `OSError`. Not thread-safe.

        Returns a position: the line is between that and `size`. So is any line that a signal
        handler has appended meanwhile.
        """
        number = self._appends = self._appends + 1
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
        if self._appends == number:
            self.size, self._may_be_torn = start + written, False
        else:
            self.size, self._may_be_torn = os.fstat(self._descriptor).st_size, True
        return start

    def is_deleted(self) -> bool:
        return not os.path.exists(self.path)

    def restore(self, lock: AbstractContextManager[object]) -> None:
        """Write the deleted file again, with each line in its place. `lock` keeps `append` out."""
        draft = self.path.with_suffix(".restoring")
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC | BINARY
        try:
            with open(os.open(draft, flags, 0o600), "ab") as copy:
                self._copy_to(copy)  # Most of it, while the agent can still append.
                with lock:
                    self._copy_to(copy)
                    draft.replace(self.path)
                    os.dup2(copy.fileno(), self._descriptor, inheritable=False)
        finally:
            draft.unlink(missing_ok=True)

    def _copy_to(self, copy: BinaryIO) -> None:
        end = self.size
        while chunk := self._read(copy.tell(), min(_CHUNK, max(0, end - copy.tell()))):
            copy.write(chunk)
        copy.flush()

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
