"""All access to marimo's private modules and attributes.

marimo has one kernel for each browser session: a process under `marimo edit`, and a thread of the
server under `marimo run`. Like ipykernel, it reads no widget message until its cell ends. But it
has a second copy of each on a queue of their own, and the tap reads that one from another thread.
"""

import contextvars
import copy
import dataclasses
import inspect
import queue
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

import marimo
from marimo._messaging import streams
from marimo._messaging.cell_output import CellChannel
from marimo._messaging.notification_utils import CellNotificationUtils
from marimo._output.formatting import mime_to_html
from marimo._runtime.cell_lifecycle_item import CellLifecycleItem
from marimo._runtime.commands import ModelCommand, ModelCustomMessage, StopKernelCommand
from marimo._runtime.context.kernel_context import KernelRuntimeContext
from marimo._runtime.context.types import ExecutionContext, safe_get_context
from marimo._runtime.control_flow import MarimoStopError
from marimo._runtime.runner.cell_runner import Runner

from ...core.errors import describe
from ...core.util.patch import patch
from ...core.util.threads import start_thread
from ...diagnostics import warn_once

T = TypeVar("T")
Output = tuple[str, Any]  # A MIME type and its data.

_KERNEL = "_agentnotify_kernel"
_LEFT_A_BOX = "_agentnotify_left_a_box"
_REPLIES_NAME_THEIR_BOX = hasattr(streams, "_wait_for_reply")
_TICK = 2.0
_EXPORT = {"auto_instantiate": True, "auto_reload": "off", "watcher_on_save": "lazy"}
_send_output: Any = CellNotificationUtils.broadcast_output  # As it is before `follow` patches it.
_adopting = threading.RLock()


class Listener(Protocol):
    """What one kernel tells of itself."""

    def on_begin(self, execution: "Execution") -> None: ...

    def on_result(self, error: BaseException | None) -> None: ...

    def on_end(self) -> None: ...

    def on_output(self, cell_id: str, output: Output) -> bool:
        """True if the listener has shown it, so that marimo must not."""

    def on_error_output(self, cell_id: str) -> bool:
        """The same for an error."""


def _context() -> Any:
    """This thread's kernel context. An embedded app counts as the cell that embeds it."""
    context = safe_get_context()
    while context is not None and context.parent is not None:
        context = context.parent
    return context if isinstance(context, KernelRuntimeContext) else None


def is_export() -> bool:
    """An export runs in edit mode, but for no request, and with no way to start a run itself."""
    context = _context()
    if context.request is not None or marimo.app_meta().mode == "run":
        return False
    return all(_setting(context, name) == value for name, value in _EXPORT.items())


def _setting(context: Any, name: str) -> Any:
    config = context.marimo_config
    if isinstance(config, dict):  # Before 0.26.
        return config["runtime"].get(name)
    return getattr(config.runtime, name, None)


class Kernel:
    def __init__(self, context: Any) -> None:
        self._context, self._kernel = context, context._kernel
        self.is_app = marimo.app_meta().mode == "run"

    @property
    def path(self) -> str | None:
        path: str | None = self._kernel.app_metadata.filename
        return path

    def tap(self, on_tick: Callable[[], None], on_close: Callable[[], None]) -> "Tap":
        """Raises on an unsupported version."""
        queues = inspect.getclosurevars(self._kernel.enqueue_control_request).nonlocals
        return Tap(queues["control_queue"], queues["set_ui_element_queue"], on_tick, on_close)

    def before_exit(self, callback: Callable[[], None]) -> None:
        """Restart and Shutdown send the editor's kernel SIGTERM, and it then skips `atexit`."""
        leave = signal.getsignal(signal.SIGTERM)
        is_own_process = not self.is_app and threading.current_thread() is threading.main_thread()
        if is_own_process and callable(leave):
            signal.signal(signal.SIGTERM, lambda *args: (_guarded(callback), leave(*args)))


class Kernels:
    """Follows every kernel of this process, each from the cell that it is running now."""

    def __init__(self, listener_for: Callable[[Kernel], Listener]) -> None:
        self._listener_for = listener_for

    def follow(self) -> None:
        # marimo copies its cell hooks at the start of a run, which in an app is the whole notebook.
        # This attribute is set around every cell, and around a UI element's callback too.
        current: Any = vars(KernelRuntimeContext)["execution_context"]

        def set_execution(context: Any, execution: Any) -> None:
            before = context.execution_context
            is_kernel = context.parent is None and not _is_marimo_thread()
            listener = _guarded(self._listener_of, context) if is_kernel else None
            current.fset(context, execution)
            if listener is not None and before is None and execution is not None:
                _guarded(lambda: listener.on_begin(Execution(context)))
            elif listener is not None and before is not None and execution is None:
                _guarded(listener.on_end)

        patch(CellNotificationUtils, "broadcast_output", self._broadcast_output)
        patch(CellNotificationUtils, "broadcast_error", self._broadcast_error)
        if hasattr(Runner, "_run_post_execution_hooks"):
            patch(Runner, "_run_post_execution_hooks", self._run_hooks)
        KernelRuntimeContext.execution_context = current.setter(set_execution)  # type: ignore[method-assign]

    def here(self) -> Listener | None:
        """The listener of the kernel that this thread belongs to, if marimo knows of one."""
        return None if (context := _context()) is None else self._listener_of(context)

    def _listener_of(self, context: Any) -> Listener:
        known = vars(context._kernel)
        if _KERNEL not in known:
            with _adopting:
                if _KERNEL not in known:
                    known[_KERNEL] = None  # Starting the tap's thread asks whose thread this is.
                    known[_KERNEL] = listener = self._listener_for(Kernel(context))
                    if context.execution_context is not None and not _is_marimo_thread():
                        listener.on_begin(Execution(context))
        found: Listener = known[_KERNEL]
        return found

    def _broadcast_output(self, send: Any, *args: Any, **given: Any) -> None:
        def offer() -> bool:
            listener, cell_id = self.here(), given.get("cell_id")
            if args or listener is None or cell_id is None or given["status"] is not None:
                return False
            # First, or the notice that replaces a huge output would replace the panel too.
            output = CellNotificationUtils.maybe_truncate_output(given["mimetype"], given["data"])
            return listener.on_output(cell_id, output)

        if not _guarded(offer):
            send(*args, **given)

    def _broadcast_error(self, send: Any, *args: Any, **given: Any) -> None:
        listener = _guarded(self.here) if "cell_id" in given else None
        if not (listener and _guarded(listener.on_error_output, given["cell_id"])):
            send(*args, **given)

    def _run_hooks(self, run: Any, runner: Any, cell: Any, context: Any, result: Any) -> None:
        if safe_get_context() is _context() and (listener := _guarded(self.here)):
            error = result.exception
            if not isinstance(error, BaseException | None):  # marimo's own account of one.
                error = RuntimeError(_guarded(lambda: result.exception.describe()))
            _guarded(listener.on_result, None if isinstance(error, MarimoStopError) else error)
        run(runner, cell, context, result)


def _is_marimo_thread() -> bool:
    return isinstance(threading.current_thread(), marimo.Thread)


def _guarded(function: Callable[..., T], *args: Any) -> T | None:
    """No fault of this package may reach marimo's kernel."""
    try:
        return function(*args)
    except Exception as error:
        warn_once((Kernels, type(error)), f"A marimo cell was not followed ({describe(error)}).")
        return None


class Execution:
    """One run of a cell, or of a callback of a UI element in it. Any thread may use it."""

    def __init__(self, context: Any) -> None:
        self._context, self._variables = context, contextvars.copy_context()
        self.cell_id, self._appended = context.cell_id, context.execution_context.output
        self._cell = cell = context.graph.cells.get(self.cell_id)
        self.is_cell = cell is None or cell.runtime_state == "running"  # The scratchpad has none.
        self.code: str = "" if cell is None else cell.code
        self.shows_tracebacks = bool(_setting(context, "show_tracebacks"))

    @property
    def can_read(self) -> bool:
        """A box that was left unanswered stays on the page. Its reply must not answer another."""
        kernel = self._context._kernel
        is_safe = _REPLIES_NAME_THEIR_BOX or _LEFT_A_BOX not in vars(kernel)
        return kernel.stdin is not None and is_safe

    def earlier_output(self) -> Output | None:
        """What the cell showed before it was followed, as far as marimo has kept that."""
        shown = self._appended.stack() if self.is_cell else self._cell.output
        return ("text/html", marimo.as_html(shown).text) if shown is not None else None

    def on_dispose(self, callback: Callable[[bool], None]) -> None:
        """Call back when the cell is about to be run again, or (with `True`) is deleted."""
        self._context.cell_lifecycle_registry.inject(self.cell_id, _Disposal(callback))

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function as if from this cell, so that what it makes belongs to the cell."""
        with self._installed():
            return self._variables.copy().run(function, *args)

    @contextmanager
    def _installed(self) -> Iterator[None]:
        execution = ExecutionContext(self.cell_id, setting_element_value=False)
        own = dataclasses.replace(self._context, _execution_context=execution)
        # Ids of its own, as marimo restores the values of the user's elements by their order.
        with own.install(), own.provide_ui_ids(str(uuid.uuid4())):
            yield

    def show(self, output: Output) -> None:
        self.call(_send_output, CellChannel.OUTPUT, *output, self.cell_id, None)

    def log(self, output: Output) -> None:
        """Add to the console below the cell, which only the editor has."""
        channel = CellChannel.MEDIA if output[0] == "text/html" else CellChannel.STDOUT
        send = CellNotificationUtils.broadcast_console_output
        self.call(send, channel, *output, self.cell_id, None)

    def read_line(self, label: str, keep_waiting: Callable[[], bool], *, hidden: bool) -> str:
        """Like `input()`, but raises `EOFError` as soon as `keep_waiting()` is false."""
        if not self.can_read:
            raise EOFError
        stream = copy.copy(self._context.stream)
        replies = stream.input_queue

        def get(timeout: float | None = None) -> Any:
            while keep_waiting():
                try:
                    return replies.get(timeout=0.1)
                except queue.Empty:
                    continue
            vars(self._context._kernel)[_LEFT_A_BOX] = True
            raise EOFError

        stream.cell_id, stream.input_queue = self.cell_id, SimpleNamespace(get=get)
        stdin = type(self._context._kernel.stdin)(stream)
        return str(self.call(stdin._readline_with_prompt, label, hidden))


def html_of(output: Output) -> str:
    mimetype: Any = output[0]
    return mime_to_html(mimetype, output[1]).text if output[1] else ""


class _Disposal(CellLifecycleItem):
    def __init__(self, callback: Callable[[bool], None]) -> None:
        self._callback = callback

    def create(self, context: Any) -> None:
        return

    def dispose(self, context: Any, deletion: bool) -> bool:
        _guarded(self._callback, deletion)
        return True


class Tap:
    """Reads the copies of a kernel's UI messages, and keeps all of them for it, in order.

    The kernel later gets this package's messages too, and its widgets ignore them then.
    """

    def __init__(
        self, control: Any, copies: Any, on_tick: Callable[[], None], on_close: Callable[[], None]
    ) -> None:
        # By model id. Each is called with the content and a page's id, and must not block.
        self.listeners: dict[str, Callable[[Any, str], None]] = {}
        self._on_tick, self._on_close = on_tick, on_close
        self._kept: deque[Any] = deque()
        self._is_closed, self._get = False, copies.get
        if isinstance(control, queue.Queue):  # A kernel that is a process is killed instead.
            patch(control, "put", self._put)
            self._is_closed = any(isinstance(it, StopKernelCommand) for it in control.queue.copy())
        copies.empty, copies.get_nowait = lambda: not self._kept, self._next_kept
        start_thread("tap", self._read)

    def _put(self, put: Any, command: Any, *args: Any, **kwargs: Any) -> None:
        self._is_closed |= isinstance(command, StopKernelCommand)
        put(command, *args, **kwargs)

    def _next_kept(self) -> Any:
        if not self._kept:
            raise queue.Empty
        return self._kept.popleft()

    def _read(self) -> None:
        while not self._is_closed:
            try:
                command = self._get(timeout=_TICK)
            except queue.Empty:
                _guarded(self._on_tick)
            except (EOFError, OSError, ValueError):  # The server has gone.
                break
            else:
                self._kept.append(command)
                _guarded(self._deliver, command)
        _guarded(self._on_close)

    def _deliver(self, command: Any) -> None:
        if not isinstance(command, ModelCommand):
            return
        listener = self.listeners.get(command.model_id)
        if listener is not None and isinstance(command.message, ModelCustomMessage):
            listener(command.message.content, "")
