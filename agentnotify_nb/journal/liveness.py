"""Whether a session's process still lives.

A session has a file in `live/`. On its own machine the process is looked up, so one that sleeps or
holds the GIL is never taken for dead. From another machine only the file's age can tell.
"""

import functools
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from .paths import Home, write_private

LEASE_SECONDS = 120.0


class Owner(msgspec.Struct):
    host: str
    pid: int
    started: str | None  # Tells the process from a later one that was given its id.


def path_of(home: Home, session: str) -> Path:
    return home.live / f"{session}.json"


def announce(home: Home, session: str) -> None:
    announce_in(path_of(home, session))


def announce_in(path: Path) -> None:
    """Write this process's file, which also renews its lease."""
    owner = Owner(_this_host(), os.getpid(), _started(os.getpid()))
    write_private(path, msgspec.json.encode(owner))


def is_alive(home: Home, session: str) -> bool:
    return is_alive_by(path_of(home, session))


def is_alive_by(path: Path) -> bool:
    try:
        is_leased = time.time() - path.stat().st_mtime < LEASE_SECONDS
        data = path.read_bytes()
    except FileNotFoundError:
        return False
    except OSError:
        return True
    with suppress(msgspec.DecodeError):
        owner = msgspec.json.decode(data, type=Owner)
        if owner.host == _this_host() and (runs := _runs(owner)) is not None:
            return runs
    return is_leased


def _runs(owner: Owner) -> bool | None:
    if sys.platform == "win32":
        return None  # There, `os.kill` ends a process whatever the signal.
    if owner.started is not None:
        return _started(owner.pid) == owner.started
    try:
        os.kill(owner.pid, 0)
    except OSError:  # Gone, or its id is another user's now.
        return False
    return True


def _started(pid: int) -> str | None:
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    return None if state in (b"Z", b"X") else fields[18].decode()


@functools.cache
def _this_host() -> str:
    """Containers can share a name and a home while each has process ids of its own."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return " ".join(parts)
