"""What `long_cells` and the watchdog need from IPython: when a cell runs, and when it will exit."""

import re
import threading
from typing import Any

from ..core.runs.long_cells import TimedCell
from ..session import Session

_CELL_MAGICS = re.compile(r"\s*(?:%%.*\s*)*")
_TASK_MAGIC = re.compile(r"^\s*%%agentnotify\b", re.MULTILINE)


def follow_shell(shell: Any, session: Session) -> None:
    cells = _TopLevelCells(shell, session)
    shell.events.register("pre_run_cell", cells.begin)
    shell.events.register("post_run_cell", cells.end)
    if (running := shell.displayhook.exec_result) is not None and not running.info.silent:
        cells.time(running.info.raw_cell, running.execution_count, threading.main_thread())

    def on_exit(change: Any) -> None:
        """A kernel that is asked to exit while it is busy is then killed, before `atexit`."""
        if change["new"]:
            session.dispatcher.outbox.stop_watchdog()

    shell.observe(on_exit, "exit_now")


class _TopLevelCells:
    """One for each thread. A cell that runs inside it, as under `%%capture`, is part of it."""

    def __init__(self, shell: Any, session: Session) -> None:
        self._shell, self._session = shell, session
        self._running: dict[threading.Thread, tuple[str, TimedCell | None]] = {}
        # Read between cells: IPython 9 counts a cell as it begins, and earlier ones as it ends.
        self._next_number: int = shell.execution_count

    def begin(self, info: Any) -> None:
        if (thread := threading.current_thread()) not in self._running:
            self.time(info.raw_cell, self._next_number if info.store_history else None, thread)

    def time(self, source: str, number: int | None, thread: threading.Thread) -> None:
        magics = _CELL_MAGICS.match(source)
        is_task = magics is not None and _TASK_MAGIC.search(magics[0]) is not None
        timed = None if is_task else self._session.long_cells.begin(source, number)
        self._running[thread] = source, timed

    def end(self, result: Any) -> None:
        """`result` is `None` if a cell with top-level `await` was cancelled early."""
        here, self._next_number = threading.current_thread(), self._shell.execution_count
        # By source, since IPython makes a new `info` for a cell that is interrupted in `await`.
        for thread in (here, threading.main_thread()):
            source, timed = self._running.get(thread, (None, None))
            if source is not None and (result is None or result.info.raw_cell == source):
                del self._running[thread]
                return None if timed is None else timed.end(_error_of(result))
        return None


def _error_of(result: Any) -> BaseException | None:
    if result is None:
        return KeyboardInterrupt()
    error: BaseException | None = result.error_before_exec or result.error_in_exec
    return error
