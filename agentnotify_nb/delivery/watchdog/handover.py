"""What the watchdog's process is told. It has the channels' secrets, so only a pipe carries it.

Each line sets an entry, as `NAME JSON`, or removes one, as `NAME`. `waiter.py` keeps them unparsed.
"""

from collections.abc import Iterator, Mapping
from typing import TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")

PATH, SESSION, EXIT = "path", "session", "exit"  # `waiter.py` reads the first and the last.
# Prefixes of names. What follows is a route's key for a channel, and else a number.
CHANNEL, FOLDER, START = "channel:", "folder:", "start:"


class Watched(Struct):
    session: str
    origin: dict[str, str | None]
    retry_seconds: float


def line(name: str, value: object = None) -> bytes:
    data = b"" if value is None else b" " + msgspec.json.encode(value)
    # The first line break ends a line whose write a `KeyboardInterrupt` cut short.
    return b"\n" + name.encode() + data + b"\n"


def values(entries: Mapping[str, bytes], prefix: str, kind: type[T]) -> Iterator[tuple[str, T]]:
    """The entries whose names have the prefix, each with the rest of its name."""
    for name, data in entries.items():
        if name.startswith(prefix):
            try:
                yield name.removeprefix(prefix), msgspec.json.decode(data, type=kind)
            except msgspec.DecodeError:
                continue
