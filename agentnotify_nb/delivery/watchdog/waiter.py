"""The watchdog's process. It reads its input until that ends or its parent dies, then reports.

It is run as a script, and imports the package only after a kill, so that it is small while it
waits. Its argument is the parent's id. On Windows it has none, and only the input's end counts.
"""

import os
import select
import signal
import sys
import time

_POLL_SECONDS = 1.0
_DYING_SECONDS = 5.0  # From a process's pipes being closed to its children getting a new parent.
_SHUTDOWN_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHUTDOWN_SECONDS = 60.0


class GroupListener:
    """A fork that stays in the parent's process group, to tell a shutdown from a kill.

    jupyter_client stops a kernel with SIGINT to its group, a request, and then SIGTERM and SIGKILL
    to its group. A kernel that is busy in C code handles none of these before it dies.
    """

    def __init__(self) -> None:
        ending, self._end = os.pipe()
        self._heard, hearing = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            os.close(self._end)
            _write_signals_to(hearing)
            os.read(ending, 1)
            os._exit(0)
        os.close(ending)
        os.close(hearing)

    def close(self) -> bool:
        """Returns whether the group was being shut down."""
        os.close(self._end)
        with open(self._heard, "rb") as lines:
            heard = dict(line.split() for line in lines)
        os.waitpid(self._pid, 0)
        recent = [when for when in heard.values() if time.time() < float(when) + _SHUTDOWN_SECONDS]
        return len(recent) == len(_SHUTDOWN_SIGNALS)


def _write_signals_to(descriptor: int) -> None:
    """Each as it comes, since SIGKILL may follow."""
    for number in _SHUTDOWN_SIGNALS:
        signal.signal(
            number, lambda each, _: os.write(descriptor, b"%d %f\n" % (each, time.time()))
        )
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SHUTDOWN_SIGNALS)


def _read_entries(parent: int | None) -> dict[str, bytes]:
    entries: dict[str, bytes] = {}
    rest = b""
    while "exit" not in entries and (chunk := _read(parent)):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            name, _, value = line.partition(b" ")
            if value:
                entries[name.decode(errors="replace")] = value
            else:
                entries.pop(name.decode(errors="replace"), None)
    return entries


def _read(parent: int | None) -> bytes:
    """A fork made in C code may hold the pipe open, so the parent is checked too."""
    while parent is not None and not select.select([0], [], [], _POLL_SECONDS)[0]:
        if os.getppid() != parent:
            return b""
    return os.read(0, 1 << 16)


def _has_died(parent: int) -> bool:
    """A parent that calls `exec` closes the pipe too."""
    deadline = time.monotonic() + _DYING_SECONDS
    while os.getppid() == parent and time.monotonic() < deadline:
        time.sleep(0.01)
    return os.getppid() != parent


def _close_inherited_files() -> None:
    """Someone may be waiting for the end of a pipe that the parent was given."""
    highest = max(map(int, os.listdir("/dev/fd"))) if os.path.isdir("/dev/fd") else 255
    os.closerange(3, highest + 1)


def _wait_on_posix(parent: int) -> dict[str, bytes] | None:
    _close_inherited_files()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    listener = GroupListener()
    os.setsid()  # Jupyter kills a dead kernel's whole group as it restarts it.
    entries = _read_entries(parent)
    is_killed = "exit" not in entries and _has_died(parent)
    return entries if not listener.close() and is_killed else None


def main() -> None:
    entries = _wait_on_posix(int(sys.argv[1])) if sys.argv[1:] else _read_entries(None)
    if entries is None or "exit" in entries:
        return
    import json
    import site

    site.main()  # An editable install may need its `.pth` file.
    sys.path[:] = [os.fsdecode(bytes.fromhex(each)) for each in json.loads(entries["path"])]
    from agentnotify_nb.delivery.watchdog.report import report

    report(entries)


if __name__ == "__main__":
    main()
