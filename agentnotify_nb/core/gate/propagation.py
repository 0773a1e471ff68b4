"""Passing the current run and cell on to new threads and pool jobs.

By default these inherit no context variables (https://github.com/python/cpython/issues/128555), so
this module patches `Thread.start` and `ThreadPoolExecutor.submit`. No other module patches them.
"""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from ..runs.run import CellContext, Run, current_run, delegating_run, run_here, started_in
from ..util.context import Binding, hook_contexts
from ..util.patch import patch
from ..util.threads import THREAD_PREFIX
from .ask import enclosing_calls

_CELL = "_agentnotify_cell"
_in_submit: ContextVar[bool] = ContextVar("agentnotify_in_submit", default=False)

# By owner. Each makes a run for code that has rules but is outside any run, or returns `None`.
run_factories: dict[object, Callable[[], Run | None]] = {}
_current_cell: Callable[[], CellContext] | None = None


def follow_cells(current_cell: Callable[[], CellContext]) -> None:
    """From now on, every new thread and pool job also remembers the cell that started it."""
    global _current_cell
    _current_cell = current_cell
    follow_threads()


def inherited_cell() -> Any:
    """The context of the cell that started this thread or its current job, if there is one."""
    return getattr(threading.current_thread(), _CELL, None)


def _run_to_follow() -> Run | None:
    if run_factories and run_here() is None:
        return next(filter(None, (make() for make in list(run_factories.values()))), None)
    return delegating_run()


def _start(start: Callable[[threading.Thread], None], thread: threading.Thread) -> None:
    if _current_cell is not None:
        vars(thread).setdefault(_CELL, _current_cell())
    # Pool workers also serve other callers, and this package's own threads serve the backends.
    is_shared = _in_submit.get() or thread.name.startswith(THREAD_PREFIX)
    if not is_shared and (run := _run_to_follow()) is not None:
        body = thread.run

        def followed_run() -> None:
            vars(thread).pop("run", None)
            started_in.set(run)  # A context variable, as a framework may copy it to another thread.
            body()

        vars(thread)["run"] = followed_run
    start(thread)


def _submit(submit: Any, pool: ThreadPoolExecutor, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    run, cell = _run_to_follow(), _current_cell and _current_cell()
    if not (run or cell) or type(pool).__name__ == "InterpreterPoolExecutor":  # It pickles jobs.
        return submit(pool, job, *args, **kwargs)
    copied = ((enclosing_calls, enclosing_calls.get()), (hook_contexts, hook_contexts.get()))
    within = Binding((current_run, run), *copied) if run else Binding()

    def followed_job(*args: Any, **kwargs: Any) -> Any:
        vars(threading.current_thread())[_CELL] = cell
        with within:
            return job(*args, **kwargs)

    with Binding((_in_submit, run is not None)):
        return submit(pool, followed_job, *args, **kwargs)


@functools.cache
def follow_threads() -> None:
    """From now on, threads and pool jobs that a watched run starts belong to that run."""
    patch(threading.Thread, "start", _start)
    patch(ThreadPoolExecutor, "submit", _submit)
