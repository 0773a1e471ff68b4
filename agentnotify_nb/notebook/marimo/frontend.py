"""The front end of a marimo process, which passes each event and prompt to its own viewer.

Under `marimo run` several people share the process. Work that cannot be traced to one of them is
shown to none.
"""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable

from ... import diagnostics
from ...core import origin
from ...core.events import AgentEvent
from ...core.gate.threads.propagation import follow_cells, inherited_cell
from ...core.notifications import NotificationBackend
from ...core.prompts.prompt import Prompt
from ...core.runs.run import CellContext, Run
from ...core.util.threads import THREAD_PREFIX
from ...formatting import Style
from ...frontend import Frontend, FrontendBackend, PromptLocation
from ...session import Session
from ...terminal.frontend import waiting_message
from ...workers.pool_jobs import follow_process_pools
from ..cells import Cell, NotebookCellContext, context_for
from .runtime import Kernel, Kernels
from .viewer import MarimoCell, Viewer, current_cell

_EVENTS_REMEMBERED = 1000
_NO_VIEWER = (
    "No open marimo page has the cell that this call comes from. Make the call from a cell or a "
    'thread that it starts, or set unattended="wait" and answer from elsewhere.'
)


class MarimoFrontend(Frontend):
    def __init__(self, session: Session) -> None:
        self._session, self._kernels = session, Kernels(self._new_viewer)
        self._viewers: weakref.WeakSet[Viewer] = weakref.WeakSet()
        self._editor: Viewer | None = None  # The only viewer, under `marimo edit`.
        self._nobody = Cell(None)
        # By event id, since a toast is sent on a thread that serves every viewer.
        self._contexts: OrderedDict[str, CellContext | None] = OrderedDict()
        self._kernels.here()
        self._kernels.follow()
        follow_cells(self.cell_context)
        origin.set_source(self._source)

    def _new_viewer(self, kernel: Kernel) -> Viewer:
        viewer = Viewer(self._session, kernel, self.cell_context)
        self._viewers.add(viewer)
        if kernel.is_app:
            follow_process_pools()
        else:
            self._editor = viewer
        return viewer

    def _source(self) -> str | None:
        """One server may run several notebooks."""
        viewer = self._viewer_of(self.cell_context())
        paths = {each.kernel.path for each in ([viewer] if viewer else list(self._viewers))}
        return paths.pop() if len(paths) == 1 else None

    def cell_context(self) -> NotebookCellContext:
        viewer, cell, inherited = self._editor, current_cell.get(), inherited_cell()
        if viewer is None:
            if threading.current_thread().name.startswith(THREAD_PREFIX):
                inherited = None  # Whoever started one of our threads, it works for all.
            known = self._kernels.here()
            viewer = known if isinstance(known, Viewer) else cell.owner if cell else None
            viewer = viewer or self._viewer_of(inherited)
        if viewer is None:
            return self._nobody.context
        cell = cell if cell and cell.owner is viewer else None
        is_own = inherited is not None and getattr(inherited.cell, "owner", None) is viewer
        return context_for(cell, inherited if is_own else None, viewer.latest)

    def latest_cell_context(self) -> NotebookCellContext:
        return (self._editor.latest if self._editor else self._nobody).context

    def _viewer_of(self, context: CellContext | None) -> Viewer | None:
        cell = context.cell if isinstance(context, NotebookCellContext) else None
        return cell.owner if isinstance(cell, MarimoCell) else self._editor

    def show(self, event: AgentEvent, run: Run, style: Style) -> None:
        if self._editor is None:
            self._contexts[event.id] = run.cell_context
            if len(self._contexts) > _EVENTS_REMEMBERED:
                self._contexts.popitem(last=False)
        if viewer := self._viewer_of(run.cell_context):
            viewer.show(event, run, style)

    def show_text(self, generation_id: str | None, piece: str, run: Run) -> None:
        if viewer := self._viewer_of(run.cell_context):
            viewer.show_text(generation_id, piece, run)

    def show_past(self, events: Iterable[AgentEvent]) -> bool:
        viewer = self._viewer_of(self.cell_context())
        return viewer is not None and viewer.show_past(events)

    def toast(self, event: AgentEvent, message: str) -> None:
        if viewer := self._viewer_of(self._contexts.get(event.id) or self.cell_context()):
            viewer.toast(event, message)

    def offer(self, prompt: Prompt, run: Run, *, wait: bool, has_buttons: bool) -> bool:
        if viewer := self._viewer_of(run.cell_context):
            return viewer.offer(prompt, run, wait=wait, has_buttons=has_buttons)
        if wait:
            diagnostics.warn(*waiting_message(prompt))
        return wait

    def unattended_cause(self) -> str:
        return _NO_VIEWER

    def replaces_backend(self, backend: NotificationBackend) -> bool:
        return isinstance(backend, FrontendBackend)

    def flush(self) -> None:
        if viewer := self._viewer_of(self.cell_context()):
            viewer.flush()

    def finish(self, context: CellContext) -> None:
        if viewer := self._viewer_of(context):
            viewer.finish(context)

    def prompt_location(self) -> PromptLocation:
        viewer = self._viewer_of(self.cell_context())
        nowhere = PromptLocation("nowhere: no viewer's cell started this thread")
        return viewer.prompt_location() if viewer else nowhere
