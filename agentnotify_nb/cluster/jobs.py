"""Following a Dask client's tasks, so that the cell that submitted them can count them."""

from collections.abc import Callable
from typing import Any

from dask.utils import key_split

from ..core.runs.jobs import Job, JobOutcome
from ..core.runs.run import CellContext

_Handler = Callable[..., Any]
_OUTCOMES: dict[str, JobOutcome] = {
    "key-in-memory": "finished",
    "task-erred": "failed",
    "cancelled-keys": "cancelled",
}


class ClusterJobs:
    """It listens to the scheduler's reports, since a callback would keep each future alive."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._open: dict[Any, tuple[Job, CellContext]] = {}  # By a task's key.
        self._originals: dict[str, _Handler] = {}

    def start(self) -> None:
        handlers = self._client._stream_handlers
        self._originals = {name: handlers[name] for name in _OUTCOMES}
        handlers.update({name: self._handler(name) for name in _OUTCOMES})

    def stop(self) -> None:
        self._client._stream_handlers.update(self._originals)
        for key in list(self._open):
            self._end(key, "unknown")

    def add(self, key: Any, context: CellContext) -> Job | None:
        """`None` if the task has ended already. Dask calls for each copy of a future."""
        if known := self._open.get(key):
            return known[0]
        if getattr(self._client.futures.get(key), "status", "pending") != "pending":
            return None
        job = context.jobs.batch(key_split(key)).add()
        self._open[key] = job, context
        return job

    def drop_released(self) -> None:
        """The scheduler reports nothing more of a future that the user has let go."""
        for key in list(self._open):
            if key not in self._client.refcount:
                self._end(key, "unknown")

    def _handler(self, name: str) -> _Handler:
        def handle(**report: Any) -> Any:
            for key in report.get("keys") or [report.get("key")]:
                self._end(key, _OUTCOMES[name])  # First, as the original wakes the cell.
            return self._originals[name](**report)

        return handle

    def _end(self, key: Any, outcome: JobOutcome) -> None:
        if known := self._open.pop(key, None):
            job, context = known
            job.end("cancelled" if context.halted and outcome != "finished" else outcome)
