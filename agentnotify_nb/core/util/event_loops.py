"""What differs between asyncio, trio and gevent. The last two are used only if already loaded."""

import asyncio
import math
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

CLEANUP_SECONDS = 5.0

# For work that a trio task leaves to another thread, such as checking an edit.
started_under_trio: ContextVar[bool] = ContextVar("agentnotify_trio", default=False)


def running_trio() -> Any:
    """The `trio` module if this is one of its tasks, else `None`."""
    if (trio := sys.modules.get("trio")) is None:
        return None
    try:
        trio.lowlevel.current_task()
    except (RuntimeError, AttributeError):  # The latter, while another thread imports it.
        return None
    return trio


def note_event_loop() -> Any:
    """Like `running_trio`, and remembers the answer for threads that get this context."""
    trio = running_trio()
    if started_under_trio.get() is (trio is None):
        started_under_trio.set(trio is not None)
    return trio


def _is_trio_thread() -> bool:
    """Whether `trio.to_thread` runs this code."""
    if (trio := sys.modules.get("trio")) is None:
        return False
    try:
        trio.from_thread.check_cancelled()
    except (RuntimeError, AttributeError):
        return False
    except trio.Cancelled:
        pass
    return True


def loop_runner() -> Callable[[Callable[[], Coroutine[Any, Any, Any]]], object]:
    """What runs an async function on a new event loop, of the kind that the calling code uses."""
    if started_under_trio.get() or running_trio() or _is_trio_thread():
        return sys.modules["trio"].run  # type: ignore[no-any-return]
    return _run_asyncio


def _run_asyncio(main: Callable[[], Coroutine[Any, Any, Any]]) -> None:
    if (thread := thread_outside_gevent()) is None:
        asyncio.run(main())
        return
    try:
        thread.apply(copy_context().run, (asyncio.run, main()))
    finally:
        thread.kill()


def thread_outside_gevent() -> Any:
    """A pool of one real thread if gevent has made threads greenlets, and else `None`.

    Greenlets share a real thread, which can run only one asyncio loop at a time.
    """
    monkey = sys.modules.get("gevent.monkey")
    if monkey is None or not monkey.is_module_patched("threading"):
        return None
    from gevent.threadpool import ThreadPool

    return ThreadPool(1, idle_task_timeout=-1)


def is_cancellation(error: BaseException | None) -> bool:
    """Whether it cancels a task. A trio nursery raises a group of such errors."""
    if error is None or isinstance(error, Exception):
        return False
    if members := getattr(error, "exceptions", None):
        return all(map(is_cancellation, members))
    cancelled = getattr(sys.modules.get("trio"), "Cancelled", asyncio.CancelledError)
    return isinstance(error, (asyncio.CancelledError, cancelled))


async def await_despite_cancellation(trio: Any, work: Awaitable[T]) -> T:
    """Let a hook hear of a cancellation, which trio would else raise again at its every `await`."""
    if trio.current_effective_deadline() != -math.inf:
        return await work
    with trio.move_on_after(CLEANUP_SECONDS) as scope:
        scope.shield = True
        return await work
    return await trio.sleep_forever()  # Raises the cancellation.


class AsyncioSignal:
    """Wakes one task, once, from any thread."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._woken: asyncio.Future[None] = self._loop.create_future()

    def send(self) -> None:
        """Raises `RuntimeError` if the event loop has closed."""
        self._loop.call_soon_threadsafe(self._set)

    def _set(self) -> None:
        if not self._woken.done():
            self._woken.set_result(None)

    async def receive(self, timeout: float | None) -> None:
        timer = None if timeout is None else self._loop.call_later(timeout, self._set)
        try:
            await self._woken
        finally:
            if timer is not None:
                timer.cancel()
        await asyncio.sleep(0)  # So that a cancellation on its way wins over a simultaneous yes.


class TrioSignal:
    """`AsyncioSignal` for a trio task."""

    def __init__(self, trio: Any) -> None:
        self._trio, self._token = trio, trio.lowlevel.current_trio_token()
        self._woken = trio.Event()

    def send(self) -> None:
        self._token.run_sync_soon(self._woken.set)

    async def receive(self, timeout: float | None) -> None:
        with self._trio.move_on_after(math.inf if timeout is None else timeout):
            await self._woken.wait()
        await self._trio.lowlevel.checkpoint_if_cancelled()  # It wins over a simultaneous yes.


def new_signal() -> AsyncioSignal | TrioSignal:
    return TrioSignal(trio) if (trio := running_trio()) else AsyncioSignal()
