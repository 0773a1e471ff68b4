"""Passing the current run and cell on to new threads, pool jobs and callbacks.

By default these inherit no context variables (https://github.com/python/cpython/issues/128555), so
this module patches the standard library's ways of handing work to another thread. asyncio needs no
patch, as it copies the context itself. Queues are in queues.py.
"""

import functools
import sched
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any

from ...errors import AgentNotifyError, RunStopped, StoppedInPool
from ...redaction.pending_results import pending_results
from ...runs.jobs import Batch, batch_name, current_job
from ...runs.run import (
    CellContext,
    Run,
    current_run,
    delegating_run,
    handled_stop,
    run_here,
    thread_origin,
)
from ...util.context import Binding, hook_contexts
from ...util.patch import patch
from ...util.threads import THREAD_PREFIX
from ..ask import enclosing_calls
from .queues import follow_queues
from .thread_origin import ThreadOrigin

_CELL = "_agentnotify_cell"
_Job = Callable[..., Any]

# By owner. Each makes a run for code that has rules but is outside any run, or returns `None`.
run_factories: dict[object, Callable[[], Run | None]] = {}
_current_cell: Callable[[], CellContext] | None = None


def follow_cells(current_cell: Callable[[], CellContext]) -> None:
    """From now on, every new thread and pool job also remembers the cell that started it."""
    global _current_cell
    _current_cell = current_cell
    follow_threads()


def calling_cell() -> CellContext | None:
    """The context of the calling code's cell, if cells are followed."""
    return None if _current_cell is None else _current_cell()


def inherited_cell() -> Any:
    """The context of the cell that started this thread or its current job, if there is one."""
    return getattr(threading.current_thread(), _CELL, None)


def _run_to_follow() -> Run | None:
    if run_factories and run_here() is None:
        return next(filter(None, (make() for make in list(run_factories.values()))), None)
    return delegating_run()


def _start(start: Callable[[threading.Thread], None], thread: threading.Thread) -> None:
    _follow_pools()
    if _current_cell is not None:
        vars(thread).setdefault(_CELL, _current_cell())
    run, stop, pending = _run_to_follow(), handled_stop.get(), pending_results.get()
    is_ours = thread.name.startswith(THREAD_PREFIX)  # Those serve the backends.
    if (run or stop or pending) and not is_ours:
        body, origin = thread.run, ThreadOrigin(run) if run else None

        def followed_run() -> None:
            vars(thread).pop("run", None)
            handled_stop.set(stop)
            pending_results.set(pending)
            if origin is not None:
                current_run.set(None)  # From Python 3.14, a thread may inherit the context.
                thread_origin.set(origin)
            body()

        vars(thread)["run"] = followed_run
    start(thread)


def _followed(job: _Job) -> _Job:
    """`job`, with the run and cell of the calling code in place of those of its worker thread."""
    run, cell = _run_to_follow(), _current_cell and _current_cell()
    values: list[tuple[ContextVar[Any], Any]] = [(thread_origin, None)]
    values += [(handled_stop, handled_stop.get()), (current_job, current_job.get())]
    values.append((pending_results, pending_results.get()))
    if run is not None:
        values.append((current_run, run))
        values += [(enclosing_calls, enclosing_calls.get()), (hook_contexts, hook_contexts.get())]

    def followed(*args: Any, **kwargs: Any) -> Any:
        thread = vars(threading.current_thread())
        before, thread[_CELL] = thread.get(_CELL), cell
        try:
            with Binding(*values):
                return job(*args, **kwargs)
        finally:
            thread[_CELL] = before

    return followed


def _followed_callback(callback: _Job | None) -> _Job | None:
    """A pool's thread dies if a callback raises, and the pool then hangs. Ours never do."""
    if callback is None:
        return None
    followed = _followed(callback)

    def contained(value: Any) -> None:
        try:
            followed(value)
        except RunStopped:
            return  # Its run has been halted, and tells its own caller.
        except AgentNotifyError as error:
            sys.excepthook(type(error), error, error.__traceback__)

    return contained


def _submit(submit: Any, pool: ThreadPoolExecutor, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    if type(pool).__name__ == "InterpreterPoolExecutor":  # Its jobs are pickled.
        return submit(pool, job, *args, **kwargs)
    if (batch := _batch_for(job)) is None:
        return submit(pool, _followed(job), *args, **kwargs)
    counted = batch.add()
    try:
        future = submit(pool, _followed(functools.partial(counted.run, job)), *args, **kwargs)
    except BaseException:
        counted.end("cancelled")
        raise
    future.add_done_callback(lambda _: counted.end("cancelled"))  # If it has not ended by itself.
    return future


def _map(proceed: Any, pool: ThreadPoolExecutor, /, fn: Any, *args: Any, **kwargs: Any) -> Any:
    with batch.mapping() if (batch := _batch_for(fn)) else nullcontext():
        return proceed(pool, fn, *args, **kwargs)


def _batch_for(job: _Job) -> Batch | None:
    """Only a cell's own jobs are counted: not an agent's, nor those of another job."""
    if _current_cell is None or current_job.get() is not None or delegating_run() is not None:
        return None
    return _current_cell().jobs.batch(batch_name(job))


def _add_done_callback(add: Any, future: Future[Any], fn: _Job) -> None:
    add(future, _followed_callback(fn))


def _enterabs(
    enter: Any, scheduler: Any, time: float, priority: int, action: _Job, *args: Any, **kwargs: Any
) -> Any:
    action = _followed(action) if _run_to_follow() else action
    return enter(scheduler, time, priority, action, *args, **kwargs)


def _pool_job(pool: Any, job: _Job) -> _Job:
    """A process pool pickles its jobs, and its workers get their rules in another way."""
    if not isinstance(pool, sys.modules["multiprocessing.pool"].ThreadPool):
        return job
    followed = _followed(job)

    def stoppable(*args: Any, **kwargs: Any) -> Any:
        try:
            return followed(*args, **kwargs)
        except RunStopped as stop:
            raise StoppedInPool(str(stop)) from None

    return stoppable


def _apply_async(
    proceed: Any,
    pool: Any,
    func: _Job,
    args: Any = (),
    kwds: Any = None,
    callback: _Job | None = None,
    error_callback: _Job | None = None,
) -> Any:
    callbacks = map(_followed_callback, (callback, error_callback))
    return proceed(pool, _pool_job(pool, func), args, kwds or {}, *callbacks)


def _map_async(
    proceed: Any,
    pool: Any,
    func: _Job,
    iterable: Any,
    mapper: Any,
    chunksize: int | None = None,
    callback: _Job | None = None,
    error_callback: _Job | None = None,
) -> Any:
    callbacks = map(_followed_callback, (callback, error_callback))
    return proceed(pool, _pool_job(pool, func), iterable, mapper, chunksize, *callbacks)


def _imap(proceed: Any, pool: Any, func: _Job, *args: Any, **kwargs: Any) -> Any:
    return proceed(pool, _pool_job(pool, func), *args, **kwargs)


def _follow_pools() -> None:
    """`multiprocessing.pool` is slow to import. Each pool starts a thread, and so gets here."""
    if kind := getattr(sys.modules.get("multiprocessing.pool"), "Pool", None):
        _patch_pool(kind)


@functools.cache
def _patch_pool(kind: type) -> None:
    patch(kind, "apply_async", _apply_async)
    patch(kind, "_map_async", _map_async)
    patch(kind, "imap", _imap)
    patch(kind, "imap_unordered", _imap)


@functools.cache
def follow_threads() -> None:
    """From now on, the threads, jobs and callbacks that a watched run starts obey its rules."""
    patch(threading.Thread, "start", _start)
    patch(threading.Timer, "start", _start)  # OpenTelemetry gives it a `start` of its own.
    patch(ThreadPoolExecutor, "submit", _submit)
    patch(ThreadPoolExecutor, "map", _map)
    patch(Future, "add_done_callback", _add_done_callback)
    patch(sched.scheduler, "enterabs", _enterabs)
    follow_queues()
    _follow_pools()
