"""Logic written once for sync and async callers.

Such logic is a generator that yields whatever it must wait for. `run_async` awaits each item, and
`run_sync` blocks on it.
"""

import asyncio
import contextvars
import inspect
import threading
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from .threads import start_thread

T = TypeVar("T")

# Waits wake this often: some conditions, such as a framework's cancel flag, can only be polled, and
# on Windows Ctrl-C cannot interrupt a wait (https://github.com/python/cpython/issues/74157).
POLL_SECONDS = 0.5


class Waitable(ABC):
    """Something that a thread can wait for without an event loop."""

    @abstractmethod
    def wait(self) -> None: ...

    @abstractmethod
    async def wait_async(self) -> None: ...


Steps = Generator[Waitable | Awaitable[Any], Any, T]


def call(function: Callable[..., Any], *args: Any) -> Steps[Any]:
    """Call the user's function and await any awaitable result, which even a lambda can return."""
    result = function(*args)
    while inspect.isawaitable(result):
        result = yield result
    return result


def run_sync(steps: Steps[T]) -> T:
    """Run `steps` to its end, blocking this thread."""
    try:
        item = next(steps)
        while True:
            try:
                value = item.wait() if isinstance(item, Waitable) else _await_in_thread(item)
            except BaseException as error:
                item = steps.throw(error)
            else:
                item = steps.send(value)
    except StopIteration as end:
        result: T = end.value
        return result


async def run_async(steps: Steps[T]) -> T:
    """Run `steps` to its end on the running event loop."""
    try:
        item = next(steps)
        while True:
            try:
                value = await (item.wait_async() if isinstance(item, Waitable) else item)
            except BaseException as error:
                item = steps.throw(error)
            else:
                item = steps.send(value)
    except StopIteration as end:
        result: T = end.value
        return result


def _await_in_thread(awaitable: Awaitable[T]) -> T:
    # This thread may be in a running event loop, and then cannot start another. Notebook cells
    # always are (https://github.com/jupyter/notebook/issues/4312).
    future: Future[T] = Future()

    async def main() -> None:
        try:
            future.set_result(await awaitable)
        except BaseException as error:
            future.set_exception(error)

    start_thread("await", contextvars.copy_context().run, asyncio.run, main())
    while not future.done():
        wait([future], timeout=POLL_SECONDS)
    return future.result()


_wakers: set[Callable[[], object]] = set()


def wake_waiters() -> None:
    """Make every `WaitUntil` check its condition again."""
    for wake in list(_wakers):
        with suppress(RuntimeError):  # The waiter's event loop has closed.
            wake()


class WaitUntil(Waitable):
    def __init__(self, is_over: Callable[[], bool]) -> None:
        self._is_over = is_over

    def wait(self) -> None:
        woken = threading.Event()
        _wakers.add(woken.set)
        try:
            while not self._is_over():
                woken.wait(POLL_SECONDS)
                woken.clear()
        finally:
            _wakers.discard(woken.set)

    async def wait_async(self) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        wake = partial(loop.call_soon_threadsafe, woken.set)
        _wakers.add(wake)
        try:
            while not self._is_over():
                timer = loop.call_later(POLL_SECONDS, woken.set)
                await woken.wait()
                woken.clear()
                timer.cancel()
        finally:
            _wakers.discard(wake)
