"""Starting the package's background threads, and resetting their state after a fork."""

import logging  # noqa: F401  # See the end of this file.
import os
import threading
import time
import weakref
from _thread import RLock
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from .fork_safety import wait_until_safe

THREAD_PREFIX = "agentnotify-"

_fork_handlers: weakref.WeakKeyDictionary[object, Any] = weakref.WeakKeyDictionary()


class Condition(RLock):  # type: ignore[misc]
    """A condition that a kernel interrupt cannot leave locked.

    `threading.Condition` enters and leaves its lock in Python code, where `KeyboardInterrupt` can
    be raised (https://github.com/python/cpython/issues/74174). Here `with` runs only C code.
    """

    def __new__(cls) -> Any:
        # gevent replaces the lock with one that tells its greenlets apart.
        return super().__new__(cls) if type(threading.RLock()) is RLock else threading.Condition()

    def __init__(self) -> None:
        inner = threading.Condition(self)
        self.wait, self.wait_for = inner.wait, inner.wait_for
        self.notify_all = inner.notify_all


def start_thread(
    name: str, target: Callable[..., object], *args: Any, **attributes: object
) -> threading.Thread:
    """Call `target` on a new daemon thread.

    At exit, Python 3.12 raises `RuntimeError` (https://github.com/python/cpython/issues/113964).
    """
    thread = threading.Thread(target=target, args=args, name=THREAD_PREFIX + name, daemon=True)
    vars(thread).update(attributes)
    thread.start()
    return thread


def complete_future(future: Future[Any], function: Callable[..., object], *args: Any) -> None:
    """Give `future` the call's result or error, as an executor's thread does."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)


def after_fork(method: Any) -> None:
    """Call a bound method in every forked child, for as long as its object lives."""
    _fork_handlers[method.__self__] = method.__func__


def _run_fork_handlers() -> None:
    for owner, function in list(_fork_handlers.items()):
        function(owner)


# Later hooks run first. This must run before the hook of `logging` takes a lock that imports need.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: wait_until_safe(THREAD_PREFIX), after_in_child=_run_fork_handlers
    )


class BackgroundLoop:
    """Calls `step` over and over, on one thread that exists only while there is work.

    The owner adds work and then calls `wake`. `has_work` is called with `changed` held, and `step`
    without. The thread ends after `linger` seconds with no work. If no thread can be started,
    `wake` returns False, or raises `RuntimeError` for a loop that is `required`.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], object],
        has_work: Callable[[], object],
        *,
        linger: float = 0.0,
        required: bool = False,
    ) -> None:
        self._name, self._step, self._has_work = name, step, has_work
        self.linger, self._required, self.is_closed = linger, required, False
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._condition: dict[None, Condition] = {}
        self.is_running = self._is_retiring = False
        self._starts = 0

    @property
    def changed(self) -> Condition:
        """Made on first use, since gevent may replace the locks after this package's import."""
        return self._condition.get(None) or self._condition.setdefault(None, Condition())

    def wake(self) -> bool:
        """Notify `changed`, and start the thread if need be. Returns whether it is running."""
        with self.changed:
            self.changed.notify_all()
            if not (self.is_running or self.is_closed):
                self._starts += 1
                try:
                    start_thread(self._name, self._run, self._starts)
                    self.is_running = True
                except RuntimeError:
                    if self._required:
                        raise
            return self.is_running

    def _run(self, number: int) -> None:
        with self.changed:  # A `KeyboardInterrupt` in `wake` must not leave two threads running.
            if number != self._starts:
                return
            self.is_running = True
        try:
            while self._wait_for_work():
                self._step()
        except BaseException:
            self.is_running = False  # So that the next `wake` starts another.
            raise

    def _wait_for_work(self) -> bool:
        with self.changed:
            has_work = self._has_work()
            if not has_work and self.linger:
                self.changed.wait_for(lambda: self._is_retiring or self._has_work(), self.linger)
                has_work = self._has_work()
            if has_work and not self.is_closed:
                return True
            self.is_running = self._is_retiring = False
            self.changed.notify_all()
            return False

    def wait_until(self, condition: Callable[[], object], deadline: float) -> bool:
        """Wait on `changed` until `condition` is true or `time.monotonic()` reaches `deadline`."""
        with self.changed:
            left = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
            return bool(self.changed.wait_for(condition, left))

    def sleep(self, seconds: float) -> None:
        """Sleep inside `step`. `close` ends the sleep early."""
        self.wait_until(lambda: self.is_closed, time.monotonic() + seconds)

    def retire(self, deadline: float) -> None:
        """Have the thread end once it has no work, and wait for that. `wake` starts another."""
        with self.changed:
            self._is_retiring = self.is_running
            self.changed.notify_all()
            self.wait_until(lambda: not self.is_running, deadline)

    def close(self) -> None:
        """Have the thread end after its current step, and start no other."""
        self.is_closed = True
        self.retire(0)
