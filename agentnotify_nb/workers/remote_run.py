"""The parent's stand-in for a run in a child process."""

from ..core.events import AgentStart
from ..core.runs.run import Run


class RemoteRun(Run):
    """It has the real run's id and name. Its kind is "implicit", as its rules are the child's."""

    def __init__(self, start: AgentStart, outer: Run) -> None:
        super().__init__(
            outer.session,
            "implicit",
            name=start.task_name,
            description=start.task_description,
            within=(outer.cell_context, outer),
        )
        self.id = start.task_id
        self.take_number()
