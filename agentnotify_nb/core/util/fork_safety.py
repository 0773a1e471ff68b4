"""Delays a fork while a background thread may hold a lock that the child would need.

The child has no such thread to release it. It would hang for good as it imports the same module,
looks up a host, or first uses `ssl`, `hashlib` or `hmac`, which share OpenSSL's locks.
"""

import os
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType

_MAX_WAIT = 5.0  # Seconds.
_LOOKUPS = ("socket.getaddrinfo", "socket.getfqdn")
# Without this, a thread that is busy cannot be told from one that waits for the network.
_HAS_PROC = os.path.isdir("/proc/self/task")


def wait_until_safe(prefix: str) -> None:
    """Wait for the threads whose names start with `prefix`, but never for the network."""
    deadline, pause = time.monotonic() + _MAX_WAIT, 0.0
    while time.monotonic() < deadline:
        time.sleep(pause)  # First too: the GIL is then seldom lost between the check and the fork.
        if _is_safe(prefix):
            return
        pause = 0.002


def _is_safe(prefix: str) -> bool:
    """A thread that sleeps in a lookup or in TLS code waits for the network, and holds no lock.

    Reading its state yields the GIL, so its CPU time must then show that it has not run since.
    """
    try:
        suspects = [thread for thread, frame in _top_frames(prefix) if _takes_c_locks(frame)]
        times = {thread: _cpu_time(thread) for thread in suspects}
        asleep = {thread: times[thread] for thread in suspects if _is_asleep(thread)}
        return not any(
            _is_importing(frame)
            or (_takes_c_locks(frame) and asleep.get(thread) != _cpu_time(thread))
            for thread, frame in _top_frames(prefix)
        )
    except OSError:  # The thread has just ended.
        return False


def _top_frames(prefix: str) -> list[tuple[threading.Thread, FrameType]]:
    threads = [each for each in threading.enumerate() if each.name.startswith(prefix)]
    frames = sys._current_frames()  # noqa: SLF001
    frames.pop(threading.get_ident(), None)  # Under gevent, it is not there.
    return [(each, frames[each.ident]) for each in threads if each.ident in frames]


def _is_importing(top: FrameType) -> bool:
    return any(frame.f_code.co_name == "_find_and_load" for frame, _ in traceback.walk_stack(top))


def _takes_c_locks(top: FrameType) -> bool:
    """`ssl`, urllib3 and httpx call OpenSSL from a module or function with "ssl" in its name."""
    name = f"{top.f_globals.get('__name__')}.{top.f_code.co_name}"
    return _HAS_PROC and ("ssl" in name or name in _LOOKUPS)


def _is_asleep(thread: threading.Thread) -> bool:
    stat = Path(f"/proc/self/task/{thread.native_id}/stat").read_bytes()
    return stat.rpartition(b") ")[2].startswith(b"S")


def _cpu_time(thread: threading.Thread) -> int:
    """This is Linux's id for its clock. `pthread_getcpuclockid` can crash on an ended thread."""
    return time.clock_gettime_ns(~(thread.native_id or 0) << 3 | 6)
