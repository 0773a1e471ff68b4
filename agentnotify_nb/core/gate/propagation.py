"""Following a watched agent's work onto other threads, which inherit no context variables."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from ..runs.run import Run, current_run, delegating_run, run_here, started_in
from ..util.context import Binding, hook_contexts
from .ask import enclosing_calls

_in_submit: ContextVar[bool] = ContextVar("agentnotify_in_submit", default=False)


# For work that has rules but no run, as a Dask task on a thread of this process does. By owner.
stand_ins: dict[object, Callable[[], Run | None]] = {}


def _run_to_follow() -> Run | None:
    if stand_ins and run_here() is None:
        return next(filter(None, (make() for make in list(stand_ins.values()))), None)
    return delegating_run()


def _begin_in(run: Run, thread: threading.Thread) -> None:
    """In a context variable, since a framework on that thread may copy its context to another."""
    body = thread.run

    def followed_run() -> None:
        vars(thread).pop("run", None)
        started_in.set(run)
        body()

    vars(thread)["run"] = followed_run


@functools.cache
def follow_threads() -> None:
    """From now on, threads and pool jobs that a watched run starts belong to it. Others don't."""
    start = threading.Thread.start
    submit: Any = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def followed_start(thread: threading.Thread) -> None:
        # A pool's worker also serves other callers, and ours serve the backends.
        is_shared = _in_submit.get() or thread.name.startswith("agentnotify")
        if not is_shared and (run := _run_to_follow()) is not None:
            _begin_in(run, thread)
        start(thread)

    @functools.wraps(submit)
    def followed_submit(pool: ThreadPoolExecutor, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        run = _run_to_follow()
        if run is None or type(pool).__name__ == "InterpreterPoolExecutor":  # That one pickles.
            return submit(pool, job, *args, **kwargs)
        within = Binding(
            (current_run, run),
            (enclosing_calls, enclosing_calls.get()),
            (hook_contexts, hook_contexts.get()),
        )

        def followed_job(*args: Any, **kwargs: Any) -> Any:
            with within:
                return job(*args, **kwargs)

        with Binding((_in_submit, True)):
            return submit(pool, followed_job, *args, **kwargs)

    threading.Thread.start = followed_start  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = followed_submit  # type: ignore[method-assign, assignment]
