"""The interface of a front end: the one place where a process shows its prompts to a person.

`terminal/frontend.py` implements it for scripts, and `notebook/frontend.py` for IPython.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from .core.errors import AgentNotifyError
from .core.events import AgentEvent
from .core.gate.ask import NOBODY_THERE
from .core.notifications import NotificationBackend
from .core.prompts.prompt import Prompt
from .core.runs.run import CellContext, Run
from .formatting import Style


class PromptLocation(NamedTuple):
    text: str  # Completes the sentence "Prompts appear ...".
    is_usual: bool = False  # False if prompts appear nowhere, or only in a fallback.


class FrontendBackend(NotificationBackend):
    """A backend that stands for the front end itself."""


class Frontend(ABC):
    prints_events = False  # Whether events go to stderr even though no option asks for it.

    @abstractmethod
    def show(self, event: AgentEvent, run: Run, style: Style) -> None:
        """Accept a redacted event for display. Must be quick: it runs on the agent's thread."""

    @abstractmethod
    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        """Show a prompt without blocking. False if nobody can see it, unless `wait` is set."""

    def unattended_cause(self) -> str:
        """Why `offer` returned false, and what to do about it."""
        return NOBODY_THERE

    @abstractmethod
    def prompt_location(self) -> PromptLocation: ...

    @abstractmethod
    def finish(self, context: CellContext) -> None:
        """Called when a cell ends, to write out its remaining output."""

    def show_text(self, generation_id: str | None, piece: str, run: Run) -> None:  # noqa: B027
        """Accept a piece of a streamed reply, not yet masked. It runs on the agent's thread."""

    def flush(self) -> None:  # noqa: B027
        """Draw any pending updates."""

    def cell_context(self) -> CellContext | None:
        """The cell that the calling code belongs to. `None` if this front end has no cells."""
        return None

    def latest_cell_context(self) -> CellContext | None:
        """The most recent cell, which is used for work whose own cell is unknown."""
        return self.cell_context()

    def show_past(self, events: Iterable[AgentEvent]) -> bool:
        """Show past events as a timeline. False if this front end cannot."""
        return False

    def toast(self, event: AgentEvent, message: str) -> None:
        raise AgentNotifyError("there is no notebook here to show a widget in")

    def replaces_backend(self, backend: NotificationBackend) -> bool:
        """Whether this front end already shows everything that the backend would."""
        return False
