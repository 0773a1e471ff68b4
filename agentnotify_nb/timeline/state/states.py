"""The states that a run can be in."""

from ...core.events import AgentEnd
from ..rows import Row

# In the order in which a sweep lists its runs.
TONES = {
    "waiting": "waiting",
    "failed": "error",
    "running": "running",
    "paused": "waiting",
    "stopped": "warning",
    "finished": "success",
}
_ENDINGS = {"completed": "finished", "stopped": "stopped", "interrupted": "stopped"}


def state_of(run: Row) -> str:
    if isinstance(run.event, AgentEnd):
        return "waiting" if run.event.waiting else _ENDINGS.get(run.event.status, "failed")
    if run.prompts_inside:
        return "waiting"
    return "paused" if run.is_paused else "running"
