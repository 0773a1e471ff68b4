"""Detects whether a session's process is still running.

Each session has a file in `live/`. On the same machine the process is looked up by id, so a
suspended or busy process is never considered dead. Other machines go by the file's age.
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
    started: str | None  # The start time, which detects a reused process id.


def path_of(home: Home, session: str) -> Path:
    return home.live / f"{session}.json"


def announce(path: Path) -> None:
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
        if owner.host == _this_host() and (running := _is_running(owner)) is not None:
            return running
    return is_leased


def _is_running(owner: Owner) -> bool | None:
    if sys.platform == "win32":
        return _is_running_on_windows(owner)
    if owner.started is not None:
        return _started(owner.pid) == owner.started
    try:
        os.kill(owner.pid, 0)
    except OSError:  # The process is gone, or another user's process has reused the id.
        return False
    return True


def _is_running_on_windows(owner: Owner) -> bool | None:
    """There, `os.kill(pid, 0)` is not a harmless probe."""
    import psutil

    if not psutil.pid_exists(owner.pid):
        return False
    started = _started(owner.pid)
    return started == owner.started if started and owner.started else None


def _started(pid: int) -> str | None:
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            return str(psutil.Process(pid).create_time())
        return None
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    return None if state in (b"Z", b"X") else fields[18].decode()


@functools.cache
def _this_host() -> str:
    """Identifies the pid namespace, as containers can share a host name and a home folder."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return " ".join(parts)
