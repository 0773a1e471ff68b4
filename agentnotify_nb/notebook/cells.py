"""Tracks which cell the running code belongs to, and passes kernel interrupts on to its runs."""

import itertools
import signal
import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import Any

from ..core.events import RunStatus
from ..core.gate.threads.propagation import follow_cells, inherited_cell
from ..core.runs.run import CellContext
from ..core.runs.steering import Halt, halt_for
from ..core.util.threads import start_thread
from .kernel import Kernel, Request


class Cell:
    """One execution of a cell, or of a widget's callback."""

    viewer = ""  # As in `CellContext`.

    def __init__(self, request: Request | None, execution: tuple[int, int] | None = None) -> None:
        self.request, self.execution = request, execution
        self.depth = 0  # Above one inside a magic that runs a cell of its own.
        self.context = NotebookCellContext(self, None)
        self.ending: RunStatus | None = None  # Unless it ran to its end, or has yet to.
        self.on_end: Callable[[], object] = lambda: None

    @property
    def running(self) -> bool:
        return self.depth > 0

    def interrupt(self) -> None:
        """Halt the runs started so far. Code that catches the interrupt may start new ones."""
        self.context.interrupted = True
        self.context = NotebookCellContext(self, self.context)

    def stop(self, reason: str) -> None:
        """Halt all runs until the cell ends, since Stop may arrive between two runs of a loop."""
        self.context.steering.apply("stop", reason)
        self.end()

    def note_error(self, error: BaseException | None) -> None:
        """After Stop any error is its effect, as when a pool reports a cancelled job."""
        if self.ending is None and (halt := halt_for(error)):
            self.ending = halt.status

    def end(self) -> None:
        is_stopped = self.context.steering.stop_reason is not None or self.context.stopped_calls
        if is_stopped and not self.running:
            self.context = NotebookCellContext(self, self.context)


class NotebookCellContext(CellContext):
    def __init__(self, cell: Cell, before: CellContext | None) -> None:
        super().__init__(before)
        self.cell, self.execution, self.viewer = cell, cell.execution, cell.viewer

    def stop_calls(self, halt: Halt) -> None:
        self.stopped_calls = halt
        self.cell.end()


class Cells:
    def __init__(
        self,
        shell: Any,
        kernel: Kernel | None,
        *,
        on_begin: Callable[[Cell], None],
        on_end: Callable[[Cell], None],
        on_interrupt: Callable[[], None],
    ) -> None:
        self._shell, self._kernel = shell, kernel
        self._on_begin, self._on_end, self._on_interrupt = on_begin, on_end, on_interrupt
        self._here: ContextVar[Cell | None] = ContextVar("agentnotify_cell", default=None)
        self._running: dict[str | None, Cell] = {}
        self._unhook_sigint: Callable[[], object] | None = None
        self._numbers: dict[str, int] = {}  # By a cell's id, or else its code.
        self._executions = itertools.count(1)
        self.latest = Cell(None)

    def follow(self) -> None:
        """Start with the cell that is running now, if one is."""
        # Unlike `pre_run_cell`, these also fire around a widget's callback.
        self._shell.events.register("pre_execute", self._begin)
        self._shell.events.register("post_execute", self._end)
        if self._kernel is None:
            self._shell.events.register("pre_run_cell", self._number_typed_cell)
        self._shell.events.register("post_run_cell", self._notice_interrupt)
        follow_cells(self.cell_context)
        if self._kernel is None or self._kernel.request() is not None:
            self._begin()

    def cell_context(self) -> NotebookCellContext:
        return context_for(self._here.get(), inherited_cell(), self.latest)

    def _begin(self) -> None:
        request = self._kernel.request() if self._kernel else None
        key = request.id if request else None
        cell = self._running.get(key)
        if cell is None:
            cell = Cell(request, self._execution_of(request))
            if not self._running or (request and request.is_cell):
                self.latest = cell
                self._unhook_sigint = hook_sigint(cell, self._on_interrupt) or self._unhook_sigint
            self._running[key] = cell
        cell.depth += 1
        self._here.set(cell)
        self._on_begin(cell)

    def _execution_of(self, request: Request | None) -> tuple[int, int] | None:
        """`None` under nbconvert and the like, where the same code twice is two cells."""
        if request is None or not request.allows_input:
            return None
        cell_id = (request.message.get("metadata") or {}).get("cellId")
        return self._next_execution(str(cell_id or request.message["content"].get("code")))

    def _number_typed_cell(self, info: Any) -> None:
        if self.latest.depth == 1:
            execution = self._next_execution(str(info.raw_cell))
            self.latest.execution = self.latest.context.execution = execution

    def _next_execution(self, key: str) -> tuple[int, int]:
        return self._numbers.setdefault(key, len(self._numbers) + 1), next(self._executions)

    def _end(self) -> None:
        request = self._kernel.request() if self._kernel else None
        key = request.id if request else None
        cell = self._running.get(key, self.latest)
        cell.depth = max(0, cell.depth - 1)
        if not cell.running:
            self._running.pop(key, None)
            if cell is self.latest and self._unhook_sigint is not None:
                self._unhook_sigint()
            cell.note_error(self._error_of(request))
            cell.end()
            cell.on_end()
            self._on_end(cell)

    def _error_of(self, request: Request | None) -> BaseException | None:
        """`post_run_cell` would give it, but only after the record is drawn."""
        result = self._shell.last_execution_result
        if result is None or (request is not None and not request.is_cell):
            return None  # A widget's callback leaves no result.
        error: BaseException | None = result.error_before_exec or result.error_in_exec
        return error

    def _notice_interrupt(self, result: Any) -> None:
        # Covers a cell that replaced the SIGINT handler.
        if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
            self.latest.interrupt()
            self._on_interrupt()


def context_for(
    cell: Cell | None, inherited: NotebookCellContext | None, latest: Cell
) -> NotebookCellContext:
    """The context of code that has `cell` in its variables, on a thread that has `inherited`."""
    if inherited is None or cell not in (None, inherited.cell):
        return (cell or latest).context
    # An interrupt also applies to a pool's queued jobs, until the user runs another cell.
    return inherited if inherited.cell is latest else inherited.cell.context


def hook_sigint(cell: Cell, on_interrupt: Callable[[], None]) -> Callable[[], None] | None:
    """Forward SIGINT, which only the main thread gets, until the returned function is called.

    Call it for each cell, since a kernel may reset the handler.
    """
    before = signal.getsignal(signal.SIGINT)
    if not _on_main_thread() or not callable(before):
        return None

    def handle(number: int, frame: FrameType | None) -> Any:
        cell.interrupt()
        # On a thread, since the interrupted code may hold a lock that the callback needs.
        start_thread("interrupt", on_interrupt)
        return before(number, frame)

    def unhook() -> None:
        if _on_main_thread() and signal.getsignal(signal.SIGINT) is handle:
            signal.signal(signal.SIGINT, before)

    signal.signal(signal.SIGINT, handle)
    return unhook


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
