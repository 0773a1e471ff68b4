"""Logic written once for sync and async callers.

Such logic is a generator that yields whatever it must wait for. `run_async` awaits each item, and
`run_sync` blocks on it.
"""

import contextvars
import inspect
import sys
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from .event_loops import await_despite_cancellation, is_cancellation, loop_runner, note_event_loop
from .threads import start_thread
from .waits import POLL_SECONDS, Waitable

T = TypeVar("T")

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
                if isinstance(item, Waitable):
                    item.wait()
                    value = None
                else:
                    value = _await_in_thread(item)
            except BaseException as error:
                item = steps.throw(error)
            else:
                item = steps.send(value)
    except StopIteration as end:
        result: T = end.value
        return result


async def run_async(steps: Steps[T]) -> T:
    """Run `steps` to its end on the running event loop, which is asyncio's or trio's."""
    trio = note_event_loop()
    is_cancelled = trio is not None and is_cancellation(sys.exc_info()[1])
    is_wait_cancelled = False
    try:
        item = next(steps)
        while True:
            try:
                if isinstance(item, Waitable):
                    await item.wait_async()
                    value = None
                else:
                    must_shield = trio is not None and is_cancelled
                    value = await (await_despite_cancellation(trio, item) if must_shield else item)
            except BaseException as error:
                if is_cancellation(error):
                    is_cancelled = True
                    is_wait_cancelled |= isinstance(item, Waitable)
                del item
                item = steps.throw(error)
            else:
                item = steps.send(value)
    except StopIteration as end:
        result: T = end.value
        return result
    except BaseException as error:
        if is_wait_cancelled and is_cancellation(error):
            # A cancelled task keeps its error, whose frames would keep the prompt and all it shows.
            raise error.with_traceback(None)  # noqa: B904
        raise


def _await_in_thread(awaitable: Awaitable[T]) -> T:
    # This thread may be in a running event loop, and then cannot start another. Notebook cells
    # always are (https://github.com/jupyter/notebook/issues/4312).
    future: Future[T] = Future()

    async def main() -> None:
        try:
            future.set_result(await awaitable)
        except BaseException as error:
            future.set_exception(error)

    start_thread("await", contextvars.copy_context().run, loop_runner(), main)
    while not future.done():
        wait([future], timeout=POLL_SECONDS)
    return future.result()
