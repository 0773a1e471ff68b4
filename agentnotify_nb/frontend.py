"""The interface of a front end: the one place where a process shows its prompts to a person.

`terminal/frontend.py` has the one for scripts, and `notebook/frontend.py` those for IPython.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from .core.errors import AgentNotifyError
from .core.events import AgentEvent
from .core.notifications import NotificationBackend
from .core.prompts.prompt import Prompt
from .core.runs.run import CellContext, Run
from .formatting import Style


class PromptLocation(NamedTuple):
    text: str  # It follows "Prompts appear".
    is_usual: bool = False  # False for nowhere, and for a fallback.


class Frontend(ABC):
    prints_events = False  # Whether events go to stderr even though no option asks for it.

    @abstractmethod
    def show(self, event: AgentEvent, run: Run, style: Style) -> None:
        """Take note of a redacted event, quickly: this runs on the agent's thread."""

    @abstractmethod
    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        """Show a prompt, without waiting. False if nobody can see it and it is not to `wait`."""

    @abstractmethod
    def prompt_location(self) -> PromptLocation: ...

    @abstractmethod
    def finish(self, context: CellContext) -> None:
        """A cell has ended: put out all that belongs to it."""

    def flush(self) -> None:  # noqa: B027
        """Draw what is not yet drawn."""

    def cell_context(self) -> CellContext | None:
        """The cell that the calling code works for, if there are cells here."""
        return None

    def latest_cell_context(self) -> CellContext | None:
        """For work that belongs to no known cell."""
        return self.cell_context()

    def show_past(self, events: Iterable[AgentEvent]) -> bool:
        """Show events as a timeline, if that can be done here."""
        return False

    def toast(self, event: AgentEvent, message: str) -> None:
        raise AgentNotifyError("there is no notebook here to show a widget in")

    def stands_for(self, backend: NotificationBackend) -> bool:
        """Whether this already shows all that the backend would."""
        return False
