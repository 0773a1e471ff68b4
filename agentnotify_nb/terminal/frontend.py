"""Where the person sits: the one place that always shows prompts."""

import signal
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..core.events import AgentEnd, AgentEvent, AgentStart
from ..core.notifications import NotificationBackend
from ..core.prompts.prompt import Prompt
from ..core.runs.run import CellContext, Run
from ..diagnostics import warn
from ..formatting import Style
from .sigint import CtrlC
from .tty import TERMINAL


class PromptLocation(NamedTuple):
    text: str  # It follows "Prompts appear".
    is_usual: bool = False  # False for nowhere, and for a fallback.


class Frontend:
    """A script, which asks on its terminal if it has one. IPython's surfaces extend it."""

    prints_events = False  # Whether events go to stderr even though no option asks for it.

    def __init__(self, catch_up: Callable[[], object]) -> None:
        self._catch_up = catch_up  # Waits, briefly, for lines that are on their way to stderr.
        self._ctrl_c = CtrlC()

    def cell_context(self) -> CellContext | None:
        return None

    def latest_cell_context(self) -> CellContext | None:
        """For work that nothing ties to a cell."""
        return self.cell_context()

    def show(self, event: AgentEvent, run: Run, style: Style) -> None:
        """Take note of a redacted event, quickly: this runs on the agent's thread."""
        if run.kind != "agent" or run.cell_context is not None:
            return
        if isinstance(event, AgentEnd):
            self._ctrl_c.release(run)
        elif isinstance(event, AgentStart) and _ctrl_c_raises():
            self._ctrl_c.cover(run, run)  # A sync call may run its whole agent on another thread.

    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        """Show a prompt. False if nobody is there to see it and it is not to `wait`.

        A channel's buttons alone make nothing wait, or adding Slack would hang CI.
        """
        attended = TERMINAL.is_attended()
        if (attended or wait) and run.cell_context is None:
            self._ctrl_c.cover(prompt, run)
            prompt.when_settled(lambda: self._ctrl_c.release(prompt))
        if attended:
            TERMINAL.ask(prompt, before=self._catch_up)
        elif wait:
            warn(waiting_unseen(prompt))
        return attended or wait

    def show_past(self, events: Iterable[AgentEvent]) -> bool:
        """Show events as a timeline, if that can be done here."""
        return False

    def stands_for(self, backend: NotificationBackend) -> bool:
        """Whether this surface already shows all that the backend would."""
        return False

    def finish(self, context: CellContext) -> None:
        """A cell has ended: put out all that belongs to it."""
        self._catch_up()

    def flush(self) -> None:
        """Draw what is not yet drawn."""

    def prompt_location(self) -> PromptLocation:
        if TERMINAL.is_attended():
            return PromptLocation("on this terminal", is_usual=True)
        return PromptLocation("nowhere: there is no terminal")


def _ctrl_c_raises() -> bool:
    """A program with a handler of its own may mean to let its agents finish."""
    return signal.getsignal(signal.SIGINT) is signal.default_int_handler


def waiting_unseen(prompt: Prompt) -> str:
    about = f"approval of {prompt.tool_name}" if prompt.tool_name else "an answer"
    return f"Waiting for {about} (ticket {prompt.ticket}). See: agentnotify pending"
