"""The front ends for IPython: printed lines in a terminal, and panels in a notebook."""

import threading
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import diagnostics
from ..core.errors import describe
from ..core.gate.ask import NOBODY_THERE
from ..core.prompts.prompt import Answer, Prompt
from ..core.runs.run import CellContext, Run, cancel_halted_prompts
from ..core.util.threads import start_thread
from ..frontend import Frontend, PromptLocation
from ..session import Session
from ..terminal.dialogue import DialogueQueue
from ..terminal.frontend import ScriptFrontend, waiting_message
from . import voila
from .cells import Cell, Cells, NotebookCellContext
from .input_box import InputBox
from .kernel import Kernel, Request, Tap
from .panel import Panel
from .panels import NO_WIDGETS, PanelFrontend
from .record.display import KernelDisplay

if TYPE_CHECKING:
    from .widgets import PanelWidget

# In a long Run All, a page can take seconds to load a widget.
ACK_SECONDS = 10.0


def frontend_for(shell: Any, session: Session) -> Frontend:
    kernel = Kernel.of(shell)
    frontend = NotebookFrontend(shell, session, kernel) if kernel else ShellFrontend(shell, session)
    frontend.cells.follow()
    return frontend


class ShellFrontend(ScriptFrontend):
    """Terminal IPython: like a script's front end, but it prints events and tracks cells."""

    prints_events = True

    def __init__(self, shell: Any, session: Session) -> None:
        super().__init__(session.dispatcher.flush_stderr)
        self.cells = Cells(
            shell,
            None,
            on_begin=lambda cell: None,
            on_end=lambda cell: self.finish(cell.context),
            on_interrupt=lambda: cancel_halted_prompts(session),
        )

    def cell_context(self) -> NotebookCellContext:
        return self.cells.cell_context()

    def latest_cell_context(self) -> NotebookCellContext:
        return self.cells.latest.context


class NotebookFrontend(PanelFrontend):
    def __init__(self, shell: Any, session: Session, kernel: Kernel) -> None:
        super().__init__(session)
        self.kernel, self._dialogues = kernel, DialogueQueue()
        self.cells = Cells(
            shell,
            kernel,
            on_begin=self._on_begin,
            on_end=lambda cell: self.finish(cell.context),
            on_interrupt=self._on_interrupt,
        )
        self._tap: Tap | None = None
        self._tap_error: str | None = None
        self._widget_error: str | None = None
        self._probe: Any = None
        self._page_seen = threading.Event()
        self._first_shown: float | None = None
        # A thread that is still waiting on a prompt would keep the kernel from exiting.
        shell.observe(lambda _: session.cancel_prompts("The kernel is exiting."), "exit_now")

    def cell_context(self) -> NotebookCellContext:
        return self.cells.cell_context()

    def latest_cell_context(self) -> NotebookCellContext:
        return self.cells.latest.context

    def _on_begin(self, cell: Cell) -> None:
        if cell is self.cells.latest and cell.depth == 1:
            self.session.links.children.on_new_cell()
        if cell.request is None or not cell.request.is_attended:
            return
        if self._tap is None and self._tap_error is None:
            try:
                self._tap = self.kernel.tap(self)
            except Exception as error:
                self._tap_error = describe(error)
        if self._probe is None:
            self._probe = self._make("Probe", lambda _: self.on_page_message()) or False
            self._close_probe()  # The page may have replied before `_probe` was assigned.

    def wants_restores(self) -> bool:
        return bool(self._live_panels())

    def restore_failed(self, page: str) -> None:
        if self.cells.latest.running:  # An idle kernel replies to the page itself.
            for panel in list(self._panels):
                panel.show_on(page)

    def _close_probe(self) -> None:
        with self._lock:
            if self._probe and self._page_seen.is_set():
                self._probe.close()
                self._probe = False

    def finish(self, context: CellContext) -> None:
        super().finish(context)
        if (request := self._cell(context).request) is not None and request.is_cell:
            self.session.dispatcher.flush_stderr()

    def _cell(self, context: CellContext | None) -> Cell:
        cell = (context if isinstance(context, NotebookCellContext) else self.cell_context()).cell
        return cell if cell.request else self.cells.latest  # A thread from before the first cell.

    def _new_display(self, cell: Cell) -> KernelDisplay | None:
        return None if cell.request is None else KernelDisplay(self.kernel, cell.request)

    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        panel = self._panel(run)
        request = panel.cell.request if panel else None
        if panel is None or request is None or not request.is_attended:
            if wait:
                diagnostics.warn(*waiting_message(prompt))
            return wait
        panel.ask(prompt)
        if self._obstacle(panel) is not None:
            start_thread("fallback", self._fall_back, prompt, panel, request, wait or has_buttons)
        return True

    def unattended_cause(self) -> str:
        return voila.FIRST_EXECUTION if voila.is_host() else NOBODY_THERE

    def _obstacle(self, panel: Panel) -> str | None:
        """Why a click could not arrive, if so. A page that is only disconnected does not count."""
        if self._widget_error is not None:
            return NO_WIDGETS.format(self._widget_error)
        if self._tap is None and panel.cell.running:
            cause = self._tap_error or "run %load_ext agentnotify_nb before starting threads"
            return f"Clicks cannot reach this kernel while it is busy ({cause})."
        if not self._page_seen.is_set():
            return (
                "No page has shown the approval widget. If this is a notebook, install anywidget "
                "where the Jupyter server runs, and reload the page."
            )
        return None

    def _fall_back(self, prompt: Prompt, panel: Panel, request: Request, wait: bool) -> None:
        if self._first_shown is not None and (self._tap is not None or not panel.cell.running):
            self._page_seen.wait(self._first_shown + ACK_SECONDS - time.monotonic())
        obstacle = self._obstacle(panel)
        if obstacle is None or not prompt.is_open():
            return
        asks_here = not wait and prompt.timeout is None
        can_type = request.allows_input and panel.cell.running
        then, ticket = "The prompt waits until it times out.", ""
        if wait:
            then, ticket = waiting_message(prompt)
        elif asks_here:
            then = "Asking in text instead." if can_type else "The prompt is denied."
        text = diagnostics.warning_line(f"{obstacle} {then}", ticket)
        self.kernel.publish(request, "stream", {"name": "stderr", "text": text})
        if asks_here and can_type:
            self._dialogues.add(prompt, InputBox(self.kernel, panel.cell, request))
        elif asks_here:
            prompt.settle(Answer("unattended", NOBODY_THERE))

    @property
    def lacks_page(self) -> bool:
        """Whether no page has shown a widget, though one has had the time."""
        shown = self._first_shown
        is_late = shown is not None and time.monotonic() > shown + ACK_SECONDS
        return is_late and self._tap is not None and not self._page_seen.is_set()

    def new_widget(self, panel: Panel, listener: Callable[[Any], None]) -> "PanelWidget | None":
        widget: PanelWidget | None = self._make("PanelWidget", listener)
        if widget is not None and self._first_shown is None:
            self._first_shown = time.monotonic()
        return widget

    def _make(self, kind: str, listener: Callable[[Any], None]) -> Any:
        try:
            from . import widgets

            return getattr(widgets, kind)(uuid.uuid4().hex, listener, self._tap)
        except Exception as error:
            self._widget_error = describe(error)
            return None

    def on_page_message(self) -> None:
        self._page_seen.set()
        self._close_probe()

    def prompt_location(self) -> PromptLocation:
        request = self.cells.latest.request
        if request is None or not request.is_attended:
            if voila.is_host():
                return PromptLocation("only from a widget's callback, as Voila runs this notebook")
            return PromptLocation("nowhere: this notebook runs unattended")
        if error := self._widget_error or self._tap_error:
            return PromptLocation(f"in an input box ({error})")
        return PromptLocation("in the cell", is_usual=True)
