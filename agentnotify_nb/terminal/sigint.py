"""Ctrl-C for agents and prompts on a script's worker threads.

Python raises KeyboardInterrupt on the main thread only. Frameworks then wait for their workers, and
a later "y" would still run the tool. Only the main thread may call `signal.signal`, and it may be
blocked by now. So each system has a listener that any thread can attach, and that leaves the
program's own handler in place.
"""

import faulthandler
import functools
import os
import selectors
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..core.runs.run import Run
from ..core.runs.steering import INTERRUPTED
from ..core.util.threads import start_thread

_CTRL_C_EVENT = 0


class CtrlC:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs: dict[object, Run] = {}
        self._listener: _PosixListener | _WindowsListener | None = None

    def cover(self, key: object, run: Run) -> None:
        """Until `key` is released, Ctrl-C interrupts the run."""
        if threading.current_thread() is threading.main_thread():
            return
        if not callable(signal.getsignal(signal.SIGINT)):
            return
        with self._lock:
            if self._listener is None:
                kind = _WindowsListener if sys.platform == "win32" else _PosixListener
                self._listener = kind(self._interrupt)
            if not self._runs:
                self._listener.attach()
            self._runs[key] = run

    def release(self, key: object) -> None:
        with self._lock:
            if self._runs.pop(key, None) is not None and not self._runs and self._listener:
                self._listener.detach()

    def _interrupt(self) -> None:
        for run in list(self._runs.values()):
            run.lineage[-1].halt(INTERRUPTED)


class _PosixListener:
    """`faulthandler` writes to a pipe when the signal comes, and then calls the earlier handler."""

    def __init__(self, on_ctrl_c: Callable[[], None]) -> None:
        self._on_ctrl_c = on_ctrl_c

    def attach(self) -> None:
        pipe = _pipe_of_process(os.getpid())
        pipe.on_ctrl_c = self._on_ctrl_c
        faulthandler.register(signal.SIGINT, pipe.writer, all_threads=False, chain=True)
        signal.siginterrupt(signal.SIGINT, True)  # Wakes a blocked main thread.

    def detach(self) -> None:
        faulthandler.unregister(signal.SIGINT)


class _Pipe:
    def __init__(self) -> None:
        self.on_ctrl_c: Callable[[], None] = lambda: None
        reader, self.writer = os.pipe()
        os.set_blocking(self.writer, False)
        start_thread("ctrl-c", self._listen, reader)

    def _listen(self, reader: int) -> None:
        # Under gevent this is a greenlet, and a read that blocked would block every other one.
        with selectors.DefaultSelector() as selector:
            selector.register(reader, selectors.EVENT_READ)
            while selector.select() and os.read(reader, 65536):
                self.on_ctrl_c()


@functools.cache
def _pipe_of_process(pid: int) -> _Pipe:
    """A process has one handler, so one thread listens. A forked child needs its own."""
    return _Pipe()


class _WindowsListener:
    """A console control handler, as Windows has no `faulthandler.register`.

    Windows calls the handlers on a new thread, the latest first, until one returns true. So this
    one runs before the one that raises SIGINT, even while the main thread is blocked. See
    https://learn.microsoft.com/en-us/windows/console/console-control-handlers.
    """

    def __init__(self, on_ctrl_c: Callable[[], None]) -> None:
        import ctypes

        windows: Any = ctypes  # Type checkers know these names only on Windows.
        routine = windows.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint32)
        self._on_ctrl_c = on_ctrl_c
        self._handler = routine(self._handle)  # Kept, since Windows holds only its address.
        self._set_handler = windows.WinDLL("kernel32").SetConsoleCtrlHandler

    def attach(self) -> None:
        if not self._set_handler(self._handler, True):
            raise OSError("Windows refused a Ctrl-C handler, so Ctrl-C could not stop this run.")

    def detach(self) -> None:
        self._set_handler(self._handler, False)

    def _handle(self, event: int) -> bool:
        if event == _CTRL_C_EVENT:
            # On a thread, since Python's own handler waits for this one, and halting takes locks.
            start_thread("ctrl-c", self._on_ctrl_c)
        return False
