"""Counting the jobs that a cell gives to a pool or a cluster, since a job may start no run."""

import functools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import isroutine
from typing import Any, Literal

from ..util.context import Binding
from ..util.threads import after_fork
from .steering import halt_for

JobOutcome = Literal["finished", "failed", "cancelled", "unknown"]
_MAX_BATCHES = 1_000

current_job: ContextVar["Job | None"] = ContextVar("agentnotify_job", default=None)


class Batch:
    """The jobs of one function."""

    def __init__(self, jobs: "Jobs") -> None:
        self.jobs = jobs
        self.submitted = self.ended = 0
        self.without_run: Counter[JobOutcome | None] = Counter()  # `None`: it has not ended.
        self.depth: int | None = None  # How many runs enclose its runs, once one has started.
        self.has_total = True  # False if jobs come as others end, since more may then follow.
        self._is_mapping = False

    def add(self) -> "Job":
        with self.jobs.lock:
            self.has_total &= self._is_mapping or not self.ended
            self.submitted += 1
            self.without_run[None] += 1
        return Job(self)

    @contextmanager
    def mapping(self) -> Iterator[None]:
        """The jobs added meanwhile come together, even if the first ends before the last comes."""
        self._is_mapping = not self.ended
        try:
            yield
        finally:
            self._is_mapping = False


class Job:
    """News of its run and of its end may come in either order, as it does from a cluster."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.has_run = False
        self.outcome: JobOutcome | None = None

    def note_run(self, depth: int) -> None:
        batch = self._batch
        with batch.jobs.lock:
            if not self.has_run:
                self.has_run = True
                batch.without_run[self.outcome] -= 1
                batch.depth = depth if batch.depth is None else min(depth, batch.depth)

    def end(self, outcome: JobOutcome) -> None:
        batch = self._batch
        with batch.jobs.lock:
            if self.outcome is not None:
                return
            self.outcome = outcome
            batch.ended += 1
            batch.has_total &= outcome != "unknown"
            if not self.has_run:
                batch.without_run[None] -= 1
                batch.without_run[outcome] += 1
        if batch.depth is not None:
            batch.jobs.on_change()

    def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        outcome: JobOutcome = "finished"
        try:
            with Binding((current_job, self)):
                return function(*args, **kwargs)
        except BaseException as error:
            if halt := halt_for(error):
                outcome = "failed" if halt.status == "failed" else "cancelled"
            raise
        finally:
            self.end(outcome)


class Jobs:
    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)  # A child must not draw its parent's panel.

    def _reset(self) -> None:
        self.lock = threading.Lock()
        self.on_change: Callable[[], object] = lambda: None
        self._batches: dict[str, Batch] = {}

    def batch(self, name: str) -> Batch:
        if (batch := self._batches.get(name)) is None:
            batch = Batch(self)
            if len(self._batches) < _MAX_BATCHES:
                return self._batches.setdefault(name, batch)
        return batch

    @property
    def with_runs(self) -> list[Batch]:
        """The batches in which a run has started. A cell may use pools for other work too."""
        return [batch for batch in list(self._batches.values()) if batch.depth is not None]


def batch_name(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function if isroutine(function) else type(function), "__qualname__", ""))
