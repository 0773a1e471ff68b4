"""The panels of one marimo kernel, which are those of one person's browser session."""

import itertools
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ... import diagnostics
from ...core.errors import describe
from ...core.events import new_id
from ...core.prompts.prompt import Answer, Prompt
from ...core.runs.long_cells import TimedCell
from ...core.runs.run import CellContext, Run
from ...core.util.threads import start_thread
from ...frontend import PromptLocation
from ...session import Session
from ...terminal.dialogue import DialogueQueue
from ...terminal.frontend import waiting_message
from ..cells import Cell, NotebookCellContext, hook_sigint
from ..panel import Panel
from ..panels import NO_WIDGETS, PanelFrontend
from .input_box import InputBox
from .output import CellOutput, MarimoDisplay
from .runtime import Execution, Kernel, Output, Tap

if TYPE_CHECKING:
    from ..widgets import PanelWidget

ACK_SECONDS = 20.0  # A page loads a widget's code only once it has the first output that needs it.
_CLOSED = "The page was closed."
_LEFT = Answer("unattended", _CLOSED)
_NO_CELL = "No cell is left that could show it."
_RUN_AGAIN = "Its cell was run again or deleted."

current_cell: ContextVar["MarimoCell | None"] = ContextVar("agentnotify_cell", default=None)
_executions = itertools.count(1)  # For all viewers, as grants and the journal go by it.


class MarimoCell(Cell):
    def __init__(
        self,
        owner: "Viewer",
        execution: Execution | None = None,
        output: CellOutput | None = None,
        numbers: tuple[int, int] | None = None,
    ) -> None:
        self.viewer, self.owner, self.marimo, self.output = owner.id, owner, execution, output
        self.error: BaseException | None = None
        super().__init__(None, numbers)


class Viewer(PanelFrontend):
    """It is the `Listener` of its kernel."""

    def __init__(
        self, session: Session, kernel: Kernel, context: Callable[[], NotebookCellContext]
    ) -> None:
        super().__init__(session)
        self.kernel, self._calling_context = kernel, context
        self.id = new_id("viewer") if kernel.is_app else ""
        self.latest = MarimoCell(self)
        self._outputs: dict[str, CellOutput] = {}  # By marimo's cell id, the latest last.
        self._numbers: dict[str, int] = {}
        self._only_here: dict[Prompt, None] = {}  # Open prompts that wait for this viewer alone.
        self._dialogues, self._page_seen = DialogueQueue(), threading.Event()
        self._unhook_sigint: Callable[[], None] | None = None
        self._is_closed = False
        self._tap: Tap | None = None
        self._obstacle: str | None = None
        self._timed: TimedCell | None = None
        kernel.before_exit(session.dispatcher.outbox.stop_watchdog)
        try:
            self._tap = kernel.tap(self._on_tick, self._on_close)
        except Exception as error:
            cause = describe(error)
            self._obstacle = f"Clicks cannot reach a busy cell in this version of marimo ({cause})."

    def on_begin(self, execution: Execution) -> None:
        numbers = None
        if execution.is_cell:
            number = self._numbers.setdefault(execution.cell_id, len(self._numbers) + 1)
            numbers = (number, next(_executions))
        self.latest = cell = MarimoCell(self, execution, self._output_for(execution), numbers)
        cell.depth = 1
        current_cell.set(cell)
        self._unhook_sigint = hook_sigint(cell, self._on_interrupt)
        self.session.links.children.on_new_cell()
        if execution.is_cell:
            self._timed = self.session.long_cells.begin(execution.code)

    def _output_for(self, execution: Execution) -> CellOutput:
        output = old = self._outputs.pop(execution.cell_id, None)
        if output is None or output.is_disposed or execution.is_cell:
            own = old.own if old and not execution.is_cell else execution.earlier_output()
            output = new = CellOutput(execution, own, has_console=not self.kernel.is_app)
            execution.on_dispose(lambda is_gone: self._dispose(new, is_gone=is_gone))
            if old is not None:
                self._dispose(old, is_gone=True)
        self._outputs[execution.cell_id] = output
        return output

    def on_result(self, error: BaseException | None) -> None:
        self.latest.error = error

    def on_end(self) -> None:
        cell = self.latest
        error, cell.error, cell.depth = cell.error, None, 0
        current_cell.set(None)  # Or each cell's copy of the variables would keep the one before.
        if self._unhook_sigint is not None:
            self._unhook_sigint()
        if isinstance(error, KeyboardInterrupt):  # Covers a cell that replaced the SIGINT handler.
            cell.interrupt()
            self._on_interrupt()
        cell.note_error(error)
        cell.end()
        cell.on_end()
        timed, self._timed = self._timed, None
        if timed is not None:
            timed.end(error)
        self.finish(cell.context)
        if cell.output is not None and cell.output.own is None:  # An error may have replaced it.
            cell.output.send()

    def on_output(self, cell_id: str, output: Output) -> bool:
        return cell_id in self._outputs and self._outputs[cell_id].show_own(output)

    def on_error_output(self, cell_id: str) -> bool:
        return cell_id in self._outputs and self._outputs[cell_id].show_error()

    def _dispose(self, output: CellOutput, *, is_gone: bool) -> None:
        """The code that asked is no longer the notebook's, so its prompts are withdrawn."""
        was_disposed, output.is_disposed = output.is_disposed, True
        output.is_gone |= is_gone
        for panel in () if was_disposed else list(self._panels):
            if _display_of(panel).output is output:
                panel.withdraw_prompts(_RUN_AGAIN, "cancelled")
                panel.drop_widget()

    def _on_tick(self) -> None:
        """A page that lost its connection is not told so, but asks again on a gap in updates."""
        for panel in self._live_panels():
            if panel.has_prompts and self._make_visible(panel):
                panel.refresh()

    def _on_close(self) -> None:
        self._is_closed = True
        for prompt in list(self._only_here):
            prompt.settle(_LEFT)
        for panel in self._live_panels():  # Nobody is left to resume a cell that is paused.
            if panel.cell.context.steering.is_paused:
                panel.cell.stop(_CLOSED)
        self.session.grants.revoke(lambda grant: bool(self.id) and grant.caller.viewer == self.id)
        self._redraws.close()

    def _cell(self, context: CellContext | None) -> MarimoCell:
        own = context if isinstance(context, NotebookCellContext) else self._calling_context()
        cell = own.cell
        if isinstance(cell, MarimoCell) and cell.owner is self and cell.output is not None:
            return cell
        return self.latest

    def _new_display(self, cell: Cell) -> MarimoDisplay | None:
        assert isinstance(cell, MarimoCell)
        if cell.marimo is None or cell.output is None or self._is_closed:
            return None
        return MarimoDisplay(cell.output, is_callback=not cell.marimo.is_cell)

    @property
    def lacks_page(self) -> bool:
        return False

    def on_page_message(self) -> None:
        self._page_seen.set()

    def new_widget(self, panel: Panel, listener: Callable[[Any], None]) -> "PanelWidget | None":
        output = _display_of(panel).output
        if self._tap is None or output.is_disposed:
            return None
        try:
            from .widget import MarimoWidget

            return output.execution.call(MarimoWidget, output.execution, listener, self._tap)
        except Exception as error:
            self._obstacle = NO_WIDGETS.format(describe(error))
            return None

    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        if not (wait or has_buttons):
            self._only_here[prompt] = None
            prompt.when_settled(lambda: self._only_here.pop(prompt))
        panel = None if self._is_closed else self._panel(run)
        if panel is None or not self._make_visible(panel):
            if wait:
                diagnostics.warn(*waiting_message(prompt))
            elif not has_buttons:
                prompt.settle(_LEFT if self._is_closed else Answer("cancelled", _NO_CELL))
            return wait or has_buttons
        panel.ask(prompt)
        if self._obstacle is not None or not self._page_seen.is_set():
            start_thread("fallback", self._fall_back, prompt, panel, wait or has_buttons)
        return True

    def _make_visible(self, panel: Panel) -> bool:
        """A thread can outlive its cell's output. Its panel then moves to the latest one."""
        display = _display_of(panel)
        if display.output.can_show_prompts:
            return True
        outputs = [it for it in list(self._outputs.values()) if it.can_show_prompts]
        same = [it for it in outputs if it.execution.cell_id == display.output.execution.cell_id]
        if outputs:
            display.output = (same or outputs)[-1]
            panel.drop_widget()
            panel.show_again()
        return bool(outputs)

    def _fall_back(self, prompt: Prompt, panel: Panel, wait: bool) -> None:
        """It never denies: marimo has a page, though that may be closed for now."""
        if (self._obstacle is None and self._page_seen.wait(ACK_SECONDS)) or not prompt.is_open():
            return
        cell = self._cell(panel.cell.context)
        obstacle = self._obstacle or "No page has shown the approval widget."
        waiting, ticket = waiting_message(prompt)
        if cell.running and cell.marimo and cell.marimo.can_read and not wait:
            obstacle += " Asking in text too."
            self._dialogues.add(prompt, InputBox(cell, cell.marimo))
        elif self.kernel.is_app:  # Its viewer may have no access to the inbox, but its owner has.
            diagnostics.warn(f"{obstacle} {waiting}", ticket)
        note = diagnostics.warning_line(f"{obstacle} {waiting}", ticket)
        prompt.when_settled(_display_of(panel).output.show_note(prompt.ticket, note))

    def prompt_location(self) -> PromptLocation:
        if self._obstacle is None:
            return PromptLocation("in the cell", is_usual=True)
        where = "the inbox" if self.kernel.is_app else "an input box"
        return PromptLocation(f"in {where} ({self._obstacle.rstrip('.')})")


def _display_of(panel: Panel) -> MarimoDisplay:
    assert isinstance(panel.display, MarimoDisplay)
    return panel.display
