"""Ctrl-C for agents and prompts on a script's worker threads.

Python raises KeyboardInterrupt on the main thread only. Frameworks then wait for their workers, and
a later "y" would still run the tool. Only the main thread may call `signal.signal`, and it may be
blocked by now. `faulthandler` can attach from any thread, leaves the program's own handler in
place, and writes to a pipe when the signal comes.
"""

import faulthandler
import os
import signal
import sys
import threading

from ..core.runs.run import Run
from ..core.runs.steering import INTERRUPTED
from ..core.util.threads import start_thread


class CtrlC:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs: dict[object, Run] = {}
        self._pipe: int | None = None

    def cover(self, key: object, run: Run) -> None:
        """Until `key` is released, Ctrl-C interrupts the run."""
        if sys.platform == "win32" or threading.current_thread() is threading.main_thread():
            return
        if not callable(signal.getsignal(signal.SIGINT)):
            return
        with self._lock:
            if not self._runs:
                faulthandler.register(signal.SIGINT, self._writer(), all_threads=False, chain=True)
                signal.siginterrupt(signal.SIGINT, True)  # Wakes a blocked main thread.
            self._runs[key] = run

    def release(self, key: object) -> None:
        with self._lock:
            if self._runs.pop(key, None) is not None and not self._runs:
                faulthandler.unregister(signal.SIGINT)

    def _writer(self) -> int:
        if self._pipe is None:
            reader, self._pipe = os.pipe()
            os.set_blocking(self._pipe, False)
            start_thread("ctrl-c", self._listen, reader)
        return self._pipe

    def _listen(self, reader: int) -> None:
        while os.read(reader, 65536):
            for run in list(self._runs.values()):
                run.lineage[-1].halt(INTERRUPTED)
