"""The backend that prints events to stderr."""

from ..core.events import AgentEvent, HumanIntervention
from ..core.util.text import one_line, visible
from ..terminal.tty import TERMINAL
from .base import FilteringBackend


class TerminalNotificationBackend(FilteringBackend):
    """Writes each event to stderr, as `[agent] message`. `notifications=True` is one of these."""

    async def send(self, event: AgentEvent, message: str) -> None:
        if isinstance(event, HumanIntervention) and TERMINAL.was_asked(event.ticket):
            return
        prefix = f"[{one_line(event.agent)}] " if event.agent else ""
        # Indent later lines, so that an agent's text cannot imitate this package's output.
        text = visible(message, keep_emoji=True).replace("\n", "\n    ")
        with TERMINAL.screen:
            TERMINAL.write(f"{prefix}{text}\n")
