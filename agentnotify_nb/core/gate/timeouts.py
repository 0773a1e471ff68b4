"""Timeouts and durations that leave out the time spent waiting for a person."""

import asyncio
import time
from collections.abc import Awaitable
from typing import Any, TypeVar

from ..runs.run import Run
from ..runs.usage import ActiveTime
from ..util.context import Binding
from ..util.event_loops import running_trio
from .ask import Clock, enclosing_calls

T = TypeVar("T")

_TICK = 0.05


class TimeLimitExceeded(Exception):
    """The work was cancelled at its limit. Not `TimeoutError`, which the work itself may raise."""


class Stopwatch(Clock):
    """Seconds since its creation, less those spent on prompts that opened while it was `active`."""

    def __init__(self) -> None:
        self._began = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def active(self) -> Binding:
        return Binding((enclosing_calls, (*enclosing_calls.get(), self)))


async def await_with_timeout(run: Run, seconds: float, work: Awaitable[T]) -> T:
    """Await `work` for at most `seconds`, not counting time in which `run` waits for a person."""
    active_time = run.owner.time
    if trio := running_trio():
        return await _await_under_trio(trio, active_time, seconds, work)
    task = asyncio.ensure_future(work)
    ends = active_time.seconds + seconds
    try:
        while seconds > 0 and not task.done():
            await asyncio.wait([task], timeout=max(seconds, _TICK))
            seconds = ends - active_time.seconds
    finally:
        if task.cancel():
            await asyncio.wait([task])
    if task.cancelled() and seconds <= 0:
        raise TimeLimitExceeded
    return task.result()


async def _await_under_trio(
    trio: Any, active_time: ActiveTime, seconds: float, work: Awaitable[T]
) -> T:
    ends, scope = active_time.seconds + seconds, trio.CancelScope()

    async def cancel_at_limit() -> None:
        with timer:
            while (left := ends - active_time.seconds) > 0:
                await trio.sleep(max(left, _TICK))
            scope.cancel()

    timer = trio.CancelScope()
    trio.lowlevel.spawn_system_task(cancel_at_limit)  # A nursery would wrap the work's errors.
    try:
        with scope:
            return await work
    finally:
        timer.cancel()
    raise TimeLimitExceeded
