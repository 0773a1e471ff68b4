"""The parent's stand-in for a run in a child process."""

from collections.abc import Callable

from ..core.events import AgentStart
from ..core.runs.run import Run
from . import messages


class RemoteRun(Run):
    """It has the real run's id and name. Its kind is "implicit", as its rules are the child's."""

    def __init__(
        self, start: AgentStart, outer: Run, send: Callable[[messages.ToChild], None]
    ) -> None:
        super().__init__(
            outer.session,
            "implicit",
            name=start.task_name,
            description=start.task_description,
            within=(outer.cell_context, outer),
        )
        self.id, self._send = start.task_id, send

    def stop(self, reason: str) -> None:
        self._send(messages.StopRun(self.id, reason))
