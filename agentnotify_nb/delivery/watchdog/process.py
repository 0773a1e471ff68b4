"""Starting the watchdog's process, writing to it without waiting, and collecting it."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress

from ...core.util.threads import after_fork

_SCRIPT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "waiter.py")
# What a terminal, Jupyter or a job scheduler sends to a whole group. It ends after its parent does.
_BLOCKED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP")


class WatchdogProcess:
    """`send` is for any thread, even before `start`. The rest is for the one that supervises it."""

    def __init__(self) -> None:
        self._is_posix = hasattr(os, "posix_spawn")
        self._reader, self._writer = os.pipe()
        self._descriptors = {self._reader, self._writer}
        after_fork(self.close)  # In a child, the pipe would outlive this process.
        if self._is_posix:
            os.set_blocking(self._writer, False)
        self.unsent: deque[bytes] = deque()
        self._writing = threading.RLock()
        self._pid = 0
        self._popen: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if getattr(sys, "frozen", False) or not sys.executable:
            raise OSError("this program has no Python to run")
        command = [sys.executable, "-S", _SCRIPT]
        if self._is_posix:
            self._spawn([*command, str(os.getpid())])
        else:
            self._start_on_windows(command)

    def _spawn(self, command: list[str]) -> None:
        """Unlike `Popen`, this is done before it yields the GIL, which a run may never give back.

        The reading end stays open here too, so that no write can raise SIGPIPE.
        """
        silenced = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_WRONLY, 0) for each in (1, 2)]
        self._pid = os.posix_spawn(
            command[0],
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, self._reader, 0), *silenced],
            setsigmask=[getattr(signal, name) for name in _BLOCKED],
        )

    def _start_on_windows(self, command: list[str]) -> None:
        """With a hidden console of its own, it outlives Ctrl-C and a closed window."""
        flags = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP")
        self._popen = subprocess.Popen(
            command,
            stdin=self._reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=sum(getattr(subprocess, name) for name in flags),
        )
        self._close(self._reader)

    def send(self, line: bytes) -> None:
        self.unsent.append(line)
        if self._is_posix:  # On Windows a write to a full pipe blocks.
            self.flush()

    def flush(self) -> None:
        """Write as much as the pipe takes."""
        with self._writing, suppress(OSError):
            while self.unsent and self._writer in self._descriptors:
                written = os.write(self._writer, self.unsent[0])
                self.unsent[0] = self.unsent[0][written:]
                if not self.unsent[0]:
                    self.unsent.popleft()

    def poll(self) -> str | None:
        """How the process has ended, if it has."""
        if self._popen is not None:
            code = self._popen.poll()
        else:
            try:
                pid, status = os.waitpid(self._pid, os.WNOHANG)
            except ChildProcessError:  # Other code has collected it.
                return "it is gone"
            code = os.waitstatus_to_exitcode(status) if pid else None
        if code is None:
            return None
        return f"signal {-code}" if code < 0 else f"exit status {code}"

    def close(self) -> None:
        for descriptor in list(self._descriptors):
            self._close(descriptor)

    def _close(self, descriptor: int) -> None:
        self._descriptors.discard(descriptor)
        with suppress(OSError):
            os.close(descriptor)
