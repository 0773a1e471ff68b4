"""Waiting for something other than an answer: for Resume, or for another call's prompt."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from .steps import Waitable

_SLICE = 0.5  # As for a prompt: some causes of an end can only be polled.
_wakers: set[Callable[[], object]] = set()


def wake_holds() -> None:
    """Have each look again at whether it is over."""
    for wake in list(_wakers):
        with suppress(RuntimeError):  # Its loop has closed.
            wake()


class Hold(Waitable):
    def __init__(self, is_over: Callable[[], bool]) -> None:
        self._is_over = is_over

    def wait(self) -> None:
        woken = threading.Event()
        _wakers.add(woken.set)
        try:
            while not self._is_over():
                woken.wait(_SLICE)
                woken.clear()
        finally:
            _wakers.discard(woken.set)

    async def wait_async(self) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            loop.call_soon_threadsafe(woken.set)

        _wakers.add(wake)
        timer = None
        try:
            while not self._is_over():
                timer = loop.call_later(_SLICE, woken.set)
                await woken.wait()
                woken.clear()
                timer.cancel()
        finally:
            _wakers.discard(wake)
