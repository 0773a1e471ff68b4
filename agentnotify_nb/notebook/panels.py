"""What every front end with panels does, whichever host shows them."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ..core.events import AgentEvent, AgentInitialized, SessionEnd, SessionStart
from ..core.notifications import EventFilter, NotificationBackend
from ..core.runs.run import CellContext, Run, cancel_halted_prompts
from ..formatting import Style
from ..frontend import Frontend, FrontendBackend
from ..session import Session
from .cells import Cell
from .panel import Panel
from .record.display import Display
from .redraw import RedrawLoop

if TYPE_CHECKING:
    from .widgets import PanelWidget

NO_WIDGETS = "Widgets cannot be made here ({})."
_MAX_OLD_WIDGETS = 50
_BROWSABLE = 3  # Finished panels that keep their rows, and their widget to serve them.
_PANEL = "_agentnotify_panel"


class PanelFrontend(Frontend):
    """Gives each cell that has events a panel, and is the `PanelOwner` of them all."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._redraws = RedrawLoop(self._live_panels)
        self._lock = threading.RLock()
        self._panels: dict[Panel, None] = {}  # Panels that are live, or still have a widget.

    @abstractmethod
    def _cell(self, context: CellContext | None) -> Cell:
        """The cell that shows a context's events. `None` stands for the calling code's."""

    @abstractmethod
    def _new_display(self, cell: Cell) -> Display | None:
        """`None` if the cell has no output."""

    @property
    @abstractmethod
    def lacks_page(self) -> bool: ...

    @abstractmethod
    def new_widget(self, panel: Panel, listener: Callable[[Any], None]) -> "PanelWidget | None": ...

    @abstractmethod
    def on_page_message(self) -> None: ...

    def _panel(self, run: Run | None) -> Panel | None:
        cell = self._cell(run.cell_context if run else None)
        panel: Panel | None = vars(cell).get(_PANEL)
        if panel is None and (display := self._new_display(cell)):
            panel = vars(cell).setdefault(_PANEL, Panel(cell, display, self))
        return panel

    def _live_panels(self) -> list[Panel]:
        return [panel for panel in list(self._panels) if panel.is_live]

    def show(self, event: AgentEvent, run: Run, style: Style) -> None:
        is_about_setup = isinstance(event, SessionStart | SessionEnd | AgentInitialized)
        if not is_about_setup and (panel := self._panel(run)):
            panel.add(event, run, style)

    def show_text(self, generation_id: str | None, piece: str, run: Run) -> None:
        if panel := self._panel(run):
            panel.add_text(generation_id, piece, run)

    def show_past(self, events: Iterable[AgentEvent]) -> bool:
        cell = self._cell(None)
        if display := self._new_display(cell):
            Panel(cell, display, self).show_past(events)
        return display is not None

    def toast(self, event: AgentEvent, message: str) -> None:
        """Show a message for an event, from the panel that has its task if there is one."""
        panels = (p for p in reversed(list(self._panels)) if p.knows(event.task_id))
        if panel := next(panels, None) or self._panel(None):
            panel.add(event, None, Style(EventFilter((AgentEvent,)), lambda _: message))

    def replaces_backend(self, backend: NotificationBackend) -> bool:
        return isinstance(backend, FrontendBackend)

    def flush(self) -> None:
        for panel in list(self._panels):
            self._redraws.draw(panel)

    def finish(self, context: CellContext) -> None:
        self.session.links.children.wait_for_events()
        self.session.grants.end_run(context.id)
        if panel := vars(self._cell(context)).get(_PANEL):
            self._redraws.draw(panel, may_linger=False)

    def _on_interrupt(self) -> None:
        cancel_halted_prompts(self.session)
        for panel in self._live_panels():  # A call that is under way may send no event for long.
            panel.refresh()

    def redraw(self, panel: Panel, *, urgent: bool = False) -> None:
        if panel not in self._panels:
            self.register(panel)
        self._redraws.request(panel, urgent=urgent)

    def register(self, panel: Panel) -> None:
        with self._lock:
            kept = [p for p in self._panels if p.is_live or p.has_widget]
            self._panels = dict.fromkeys([*kept, panel])
        over = [p for p in kept if not p.is_live]
        browsable = [p for p in over if p.is_browsable]
        for old in (*over[:-_MAX_OLD_WIDGETS], *browsable[:-_BROWSABLE]):
            old.close_widget()
