"""The alarms that stand: one for each run, until that run does something different."""

from msgspec import Struct

from ...core import events
from ...core.events import AgentEvent
from ..rows import Row


class Alarm(Struct):
    event: events.AgentStalled
    call: events.ToolStart | None  # The run's latest when it sounded.
    is_in_call: bool  # A call made inside the repeated one is nothing different.
    is_stopping: bool = False


class Alarms:
    def __init__(self) -> None:
        self.standing: dict[str | None, Alarm] = {}  # By task id, oldest first.
        self._latest_calls: dict[str | None, events.ToolStart] = {}

    def add(self, event: AgentEvent, row: Row) -> None:
        task_id = event.task_id
        if isinstance(event, events.AgentStalled):
            self._sound(event)
            return
        if self.standing:
            self._end_silences(row, task_id)
            if (alarm := self.standing.get(task_id)) and _is_over(alarm, event):
                del self.standing[task_id]
        if isinstance(event, events.ToolStart):
            self._latest_calls[task_id] = event
        elif isinstance(event, events.AgentEnd):
            self._latest_calls.pop(task_id, None)

    def _sound(self, event: events.AgentStalled) -> None:
        before, call = self.standing.get(event.task_id), self._latest_calls.get(event.task_id)
        is_stopping = before is not None and before.is_stopping
        self.standing[event.task_id] = Alarm(event, call, event.cause == "repeats", is_stopping)

    def _end_silences(self, row: Row, task_id: str | None) -> None:
        for each in (task_id, *(outer.event.task_id for outer in row.ancestors())):
            if (alarm := self.standing.get(each)) and alarm.event.cause == "silence":
                del self.standing[each]


def _is_over(alarm: Alarm, event: AgentEvent) -> bool:
    call = alarm.call
    if isinstance(event, events.ToolStart):
        if call and (event.tool_name, event.arguments) == (call.tool_name, call.arguments):
            alarm.is_in_call = True
        return not alarm.is_in_call
    if isinstance(event, events.ToolEnd) and call and event.tool_name == call.tool_name:
        alarm.is_in_call = False
    return isinstance(event, events.AgentEnd)
