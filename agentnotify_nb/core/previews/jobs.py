"""Making views on daemon threads, of which only a few may be at work, or hung, at one time."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping

from ..util.threads import after_fork, start_thread
from .view import View


class _Running:
    """How many threads count against each limit."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[Hashable] = Counter()

    def add(self, limits: Mapping[Hashable, int]) -> bool:
        with self._lock:
            if any(self._counts[key] >= most for key, most in limits.items()):
                return False
            self._counts.update(limits.keys())
            return True

    def remove(self, limits: Mapping[Hashable, int]) -> None:
        with self._lock:
            self._counts -= Counter(limits.keys())


_running = _Running()


class Job:
    """Runs `work` once. `limits` says, for each key, how many jobs with that key may run at once.

    If `work` raises, the result is that of `on_error`.
    """

    def __init__(
        self,
        work: Callable[[], list[View]],
        on_error: Callable[[BaseException], list[View]],
        limits: Mapping[Hashable, int],
    ) -> None:
        self._work, self._on_error, self._limits = work, on_error, limits
        self._made = time.monotonic()
        self._lock, self._done = threading.Lock(), threading.Event()
        self.has_started = False
        self.result: list[View] | None = None

    @property
    def age(self) -> float:
        return time.monotonic() - self._made

    def start(self) -> None:
        """Does nothing if it has started, or if a limit is reached. So call it again later."""
        with self._lock:
            if self.has_started or not _running.add(self._limits):
                return
            try:
                start_thread("preview", self._run)
                self.has_started = True
            except RuntimeError:  # The process has no thread to spare.
                _running.remove(self._limits)

    def wait(self, deadline: float) -> None:
        self._done.wait(max(0.0, deadline - time.monotonic()))

    def _run(self) -> None:
        try:
            self.result = self._work()
        except BaseException as error:  # Also `SystemExit` and `RunStopped`, from the user's code.
            self.result = self._on_error(error)
        finally:
            _running.remove(self._limits)
            self._done.set()
