"""The front end of a script, which asks on its terminal if it has one."""

import signal
from collections.abc import Callable

from ..core.events import AgentEnd, AgentEvent, AgentStart
from ..core.prompts.prompt import Prompt
from ..core.runs.run import CellContext, Run
from ..diagnostics import warn
from ..formatting import Style
from ..frontend import Frontend, PromptLocation
from .sigint import CtrlC
from .tty import TERMINAL


class ScriptFrontend(Frontend):
    def __init__(self, flush_stderr: Callable[[], object]) -> None:
        self._flush_stderr = flush_stderr  # Waits briefly for queued stderr lines.
        self._ctrl_c = CtrlC()

    def show(self, event: AgentEvent, run: Run, style: Style) -> None:
        if run.kind != "agent" or run.cell_context is not None:
            return
        if isinstance(event, AgentEnd):
            self._ctrl_c.release(run)
        elif isinstance(event, AgentStart) and _ctrl_c_raises():
            self._ctrl_c.cover(run, run)  # A sync call may run its whole agent on another thread.

    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        """Ignores `has_buttons`: if buttons made a prompt wait, adding Slack would hang CI."""
        attended = TERMINAL.is_attended()
        if (attended or wait) and run.cell_context is None:
            self._ctrl_c.cover(prompt, run)
            prompt.when_settled(lambda: self._ctrl_c.release(prompt))
        if attended:
            TERMINAL.ask(prompt, before=self._flush_stderr)
        elif wait:
            warn(*waiting_message(prompt))
        return attended or wait

    def finish(self, context: CellContext) -> None:
        self._flush_stderr()

    def prompt_location(self) -> PromptLocation:
        if TERMINAL.is_attended():
            return PromptLocation("on this terminal", is_usual=True)
        return PromptLocation("nowhere: there is no terminal")


def _ctrl_c_raises() -> bool:
    """False if the program has its own SIGINT handler, which may want agents to finish."""
    return signal.getsignal(signal.SIGINT) is signal.default_int_handler


def waiting_message(prompt: Prompt) -> tuple[str, str]:
    """The arguments for `warn`. A user's `redact` pattern must not hide the ticket."""
    about = f"approval of {prompt.tool_name}" if prompt.tool_name else "an answer"
    about = f"a review of the result of {prompt.tool_name}" if prompt.result else about
    return f"Waiting for {about}", f" (ticket {prompt.ticket}). See: agentnotify pending"
