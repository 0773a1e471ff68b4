"""An event loop for a backend's coroutines that works at exit, and under gevent."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from ..core.util.event_loops import thread_outside_gevent
from ..core.util.threads import complete_future, start_thread

T = TypeVar("T")

if sys.platform == "win32":
    _PlatformLoop = asyncio.ProactorEventLoop
else:
    _PlatformLoop = asyncio.SelectorEventLoop


class _Loop(_PlatformLoop):
    """Runs `to_thread` and name lookups on daemon threads.

    An executor refuses work once the main thread has returned, and a job that hangs in one keeps
    the process from exiting.
    """

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        if executor is not None:
            with suppress(RuntimeError):
                return super().run_in_executor(executor, func, *args)
        future: Future[Any] = Future()
        try:
            start_thread("executor", complete_future, future, func, *args)
        except RuntimeError:
            complete_future(future, func, *args)
        return asyncio.wrap_future(future, loop=self)


class LoopRunner:
    """Runs coroutines one after another on one loop, as they may keep a client bound to it."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._native_thread: Any = None

    def run(self, main: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Block until `main()` has ended. This thread may be in an event loop of its own."""
        if self._native_thread is None:
            self._native_thread = thread_outside_gevent()
        if self._native_thread is None and not _has_running_loop():
            return self._run_here(main)
        future: Future[T] = Future()
        if self._native_thread is None:
            start_thread("loop", complete_future, future, self._run_here, main)
        else:
            self._native_thread.apply(complete_future, (future, self._run_here, main))
        return future.result()

    def _run_here(self, main: Callable[[], Coroutine[Any, Any, T]]) -> T:
        self._loop = self._loop or _Loop()
        return self._loop.run_until_complete(main())

    def close(self) -> None:
        """The next `run` makes a new loop."""
        loop, self._loop = self._loop, None
        pool, self._native_thread = self._native_thread, None
        if loop is not None and not loop.is_running():
            if pool is None:
                loop.close()
            else:
                pool.apply(loop.close)
                pool.kill()


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
