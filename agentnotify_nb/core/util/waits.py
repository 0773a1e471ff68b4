"""Waits that sleep until they are woken, so that thousands of them cost next to nothing."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from .event_loops import new_signal
from .threads import BackgroundLoop, after_fork

# Some conditions, such as a framework's cancel flag, can only be polled. So can Ctrl-C on Windows,
# where it does not interrupt a wait (https://github.com/python/cpython/issues/74157).
POLL_SECONDS = 0.5
MOST_POLLED = 1_000  # Each time. Any more waits take turns.


def _nothing() -> None: ...


class Waitable(ABC):
    """Something that one thread or one task waits for. Whoever ends it calls `wake`.

    It is also woken when its time is up, and soon after `is_cancelled` turns true.
    """

    def __init__(self, is_cancelled: Callable[[], bool]) -> None:
        self.is_cancelled = is_cancelled  # Any thread may call it.
        self._wake: Callable[[], object] = _nothing

    @abstractmethod
    def is_over(self) -> bool:
        """Called by the waiter, at first and whenever it wakes."""

    def time_limit(self) -> float | None:
        """The longest that the waiter may sleep."""
        return None

    def wake(self) -> None:
        with suppress(RuntimeError):  # It is awake already, or its event loop has closed.
            self._wake()

    def wait(self) -> None:
        if self.is_over():
            return
        latch = threading.Lock()  # An `Event` could be left locked by an interrupt.
        latch.acquire()
        self._wake = latch.release
        try:
            is_polled = not _is_main_thread() and _POLLER.add(self)
            while not self.is_over():
                limit = self._sleep_limit(is_polled)
                latch.acquire(timeout=-1 if limit is None else min(limit, threading.TIMEOUT_MAX))
        finally:
            self._end_wait()

    async def wait_async(self) -> None:
        if self.is_over():
            return
        try:
            is_polled = _POLLER.add(self)
            while True:
                signal = new_signal()
                self._wake = signal.send
                if self.is_over():
                    return
                await signal.receive(self._sleep_limit(is_polled))
        finally:
            self._end_wait()

    def _sleep_limit(self, is_polled: bool) -> float | None:
        limit = self.time_limit()
        if is_polled:
            return limit
        return POLL_SECONDS if limit is None else min(limit, POLL_SECONDS)

    def _end_wait(self) -> None:
        self._wake = _nothing
        _POLLER.remove(self)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _Poller:
    """One thread that looks for cancelled waits, and wakes only those."""

    def __init__(self) -> None:
        self._thread = BackgroundLoop("waits", self._step, lambda: self._waits)
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._waits: OrderedDict[Waitable, None] = OrderedDict()  # Next to be polled first.
        self._on_main_thread: dict[Waitable, None] = {}

    def add(self, wait: Waitable) -> bool:
        """False if no thread can be started, as at exit. The waiter must then poll for itself."""
        with self._thread.changed:
            self._waits[wait] = None
            if _is_main_thread():
                self._on_main_thread[wait] = None
            return self._thread.is_running or self._thread.wake()

    def remove(self, wait: Waitable) -> None:
        with self._thread.changed:
            self._waits.pop(wait, None)
            self._on_main_thread.pop(wait, None)

    def _step(self) -> None:
        self._thread.sleep(POLL_SECONDS)
        with self._thread.changed:
            polled = list(islice(self._waits, MOST_POLLED))
            for wait in polled:
                self._waits.move_to_end(wait)
            # Waking its latest task makes the main thread's event loop notice a Ctrl-C.
            on_main_thread = list(islice(reversed(self._on_main_thread), 1))
        for wait in (*on_main_thread, *filter(_must_wake, polled)):
            wait.wake()


def _must_wake(wait: Waitable) -> bool:
    try:
        return wait.is_cancelled()
    except Exception:
        return True  # The waiter then meets the same error.


_POLLER = _Poller()


class WaitUntil(Waitable):
    def __init__(self, condition: Callable[[], bool], is_cancelled: Callable[[], bool]) -> None:
        super().__init__(is_cancelled)
        self._condition = condition

    def is_over(self) -> bool:
        return self.is_cancelled() or self._condition()


_waits_by_subject: weakref.WeakKeyDictionary[object, set[Waitable]] = weakref.WeakKeyDictionary()


def waits_on(subject: object) -> set[Waitable]:
    """The waits that `wake_waiters(subject)` wakes. Each waiter adds and removes its own."""
    return _waits_by_subject.setdefault(subject, set())


def wake_waiters(subject: object = None) -> None:
    """Wake the waits on `subject`, which has changed. By default, those on any subject."""
    subjects = [ref() for ref in _waits_by_subject.keyrefs()] if subject is None else [subject]
    for each in filter(None, subjects):
        for wait in list(waits_on(each)):
            wait.wake()
