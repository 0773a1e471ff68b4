"""One cell's output: a live widget while anything runs or waits, then a plain record."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from ..core.events import AgentEvent
from ..core.prompts.prompt import Prompt
from ..core.redaction.secrets import Masker
from ..core.runs.run import Run, SessionProtocol
from ..formatting import Style
from ..timeline.model import RECORD_ROWS, Timeline
from ..timeline.rows import first_words
from ..timeline.window import Window, WindowQuery
from .cards import Cards, Withdrawal
from .cell_state import CellState
from .cells import Cell
from .controls import Controls
from .conversation import ConversationView
from .page_messages import is_readable
from .record.display import Display
from .record.output import Contents, RecordOutput
from .toasts import Toasts

if TYPE_CHECKING:
    from .widgets import PanelWidget

_MAX_PAGES = 4
_LINGER = 1.5  # Seconds without events before a finished cell's background work counts as over.


class PanelOwner(Protocol):
    """What a panel needs from its front end."""

    @property
    def session(self) -> SessionProtocol: ...

    @property
    def lacks_page(self) -> bool: ...

    def new_widget(
        self, panel: "Panel", listener: Callable[[Any], None]
    ) -> "PanelWidget | None": ...

    def register(self, panel: "Panel") -> None: ...

    def redraw(self, panel: "Panel", *, urgent: bool = False) -> None: ...

    def on_page_message(self) -> None: ...


class Panel:
    def __init__(self, cell: Cell, display: Display, owner: PanelOwner) -> None:
        self.cell, self.display, self._owner = cell, display, owner
        self.is_live = False
        self._output = RecordOutput(display, self._contents)
        self._timeline, self._toasts = Timeline(), Toasts()
        self._state = CellState(cell, self._timeline, self._invalidate)
        self._controls = Controls(self._state, owner.session, lambda: self._invalidate(urgent=True))
        self._cards = Cards(owner.session.id, cell.viewer, lambda: self._invalidate(urgent=True))
        self._conversation = ConversationView()
        self._windows = {"*": Window()}  # By page id. A page that has sent no query uses "*".
        self._is_past = False
        self._lock = threading.RLock()  # For all of the above; never held during I/O.
        self._drawing = threading.RLock()
        self._widget: PanelWidget | None = None
        self._sequence = 0
        self._grants_sent: list[dict[str, Any]] = []
        self._is_stale = self._wants_all = self._wants_rows = False
        self._wants_new_widget = False
        self._seen_final: object = None

    def add(self, event: AgentEvent, run: Run | None, style: Style) -> None:
        """Without a `run`, the event is only a toast."""
        with self._lock:
            if run is not None:
                self._state.add(self._output.complete(event), run)
                self._controls.note(event, run)
                self._conversation.add(event, run.masker)
                self._output.drafts.note(event)
            self._toasts.add(event, style)
        self._invalidate()

    def add_text(self, generation_id: str | None, piece: str, run: Run) -> None:
        """Take a piece of a reply that a model is streaming."""
        if self._conversation.add_text(generation_id, piece, run.masker):
            self._invalidate()

    def show_past(self, events: Iterable[AgentEvent]) -> None:
        """Show a timeline of past events. The panel gets no further events."""
        masker, self._is_past, self._conversation.is_past = Masker(), True, True
        for event in events:
            self._timeline.add(event, masker)
            self._conversation.add(event, masker)
        if self.display.is_attended:
            self._widget = self._new_widget()
        self._output.show_final(self._output.final())
        self._owner.redraw(self)

    @property
    def is_browsable(self) -> bool:
        """Whether the widget has more to show than the saved record, and so should stay open."""
        is_long = self._timeline.row_count > RECORD_ROWS or self._conversation.is_browsable
        return self._is_past or is_long

    @property
    def _keeps_widget(self) -> bool:
        """A callback's panel may be in an `Output` widget, which ignores the final record."""
        request = self.cell.request
        return self.is_browsable or (request is not None and not request.is_cell)

    def ask(self, prompt: Prompt) -> None:
        self._output.follow(prompt)
        self._cards.add(prompt)

    def knows(self, task_id: str | None) -> bool:
        with self._lock:
            return task_id is None or task_id in self._timeline.runs

    @property
    def has_prompts(self) -> bool:
        return bool(self._cards.open)

    def withdraw_prompts(self, cause: str, outcome: Withdrawal = "unattended") -> None:
        self._cards.withdraw(cause, outcome)

    def drop_widget(self) -> None:
        """The host is closing the widget, though the panel may be live."""
        with self._drawing:
            widget, self._widget = self._widget, None
            if widget is not None:
                widget.close()

    def show_again(self) -> None:
        """Go live in the new place that the display has moved to."""
        with self._drawing:
            self.is_live = False
            self._go_live()

    def show_on(self, page: str) -> None:
        """Replace the widget if `page` failed to restore it, since a new widget does reach it."""
        if self.is_live and (widget := self._widget) is not None and page not in widget.pages:
            self._wants_new_widget = True
            self._owner.redraw(self, urgent=True)

    def refresh(self) -> None:
        """Send the page a change that no event tells of. It starts no panel that has ended."""
        self._wants_rows = True
        self._owner.redraw(self, urgent=True)

    def _invalidate(self, *, urgent: bool = False) -> None:
        was_stale, self._is_stale = self._is_stale, True
        if not self._output.is_displayed:
            self._go_live()  # At once, to keep the panel in order with the cell's other output.
        if urgent or not was_stale:
            self._owner.redraw(self, urgent=urgent)

    def _go_live(self) -> None:
        with self._drawing:
            if self.is_live:
                return
            self.is_live = True
            self._owner.register(self)  # First, so that the tap serves pages that load from now on.
            if self._widget is None and self.display.is_attended:
                self._widget = self._new_widget()
            self._wants_all = True
            self._output.show_live(self._widget)

    def _new_widget(self) -> "PanelWidget | None":
        return self._owner.new_widget(self, self._on_message)

    def _renew_widget(self) -> None:
        self._wants_new_widget, old = False, self._widget
        if self.is_live and old is not None and (new := self._new_widget()):
            # Without this, JupyterLab would hide the output together with the old widget.
            self._output.show_live(None)
            new.take_over_from(old)
            self._widget, self._wants_all = new, True
            self._output.show_live(new)

    def _contents(self) -> Contents:
        with self._lock:
            head, rows, total = self._head(), self._timeline.kept_rows(), self._timeline.row_count
        return Contents(head, rows, total, self._conversation.record_html())

    def _head(self) -> dict[str, Any]:
        return self._state.head(is_waiting=bool(self._cards.open), is_past=self._is_past)

    def draw(self, *, may_linger: bool = True) -> bool:
        """Bring the output up to date. True if another draw is needed even without an event."""
        with self._drawing:
            was_stale, self._is_stale = self._is_stale, False
            if was_stale:
                self._go_live()
            if self._wants_new_widget:
                self._renew_widget()
            self._send_news(was_stale=was_stale)
            if self.is_live and (self._state.is_going or self._cards):
                return self._keeps_drafts and self._output.drafts.is_pressing
            is_recent = time.monotonic() < self._timeline.last_active + _LINGER
            if self.is_live and may_linger and is_recent:
                return True
            if self.is_live or self._wants_all:
                self._finish()
            elif self._seen_final == self._sequence and not self._keeps_widget:
                self.close_widget()
            return False

    def _send_news(self, *, was_stale: bool) -> None:
        grants = self._grants_update()
        has_news = self._wants_rows or (self.is_live and (was_stale or self._wants_all))
        if grants or has_news or self._is_draft_due():
            changes = {**self._changes(), **grants}
            draft = self._output.draft_for(changes, self._widget) if self._keeps_drafts else {}
            self._send({**changes, **draft})

    @property
    def _keeps_drafts(self) -> bool:
        """Whether a page saves drafts, or there is no view that a new output could disturb."""
        has_view = self._widget is not None and not self._owner.lacks_page
        return self.is_live and (self._output.page_saves_drafts or not has_view)

    def _is_draft_due(self) -> bool:
        return self._keeps_drafts and self._output.drafts.is_due(time.monotonic())

    def needs_redraw(self) -> bool:
        """Whether something is due that no event will announce."""
        return self._grants() != self._grants_sent or self._is_draft_due()

    def _grants(self) -> list[dict[str, Any]]:
        return self._controls.grants() if self.is_live and self._widget is not None else []

    def _grants_update(self) -> dict[str, Any]:
        """Empty unless the grants have changed, since there may be many."""
        sent, self._grants_sent = self._grants_sent, self._grants()
        return {} if self._grants_sent == sent else {"grants": self._grants_sent}

    def _finish(self) -> None:
        """Show the record. The widget stays open until a page, perhaps offline now, confirms."""
        final = self._output.final()
        if self.is_live:
            self.is_live, self._grants_sent = False, []
            self._output.show_final(final)
        self._send({**self._changes(), "record": final})

    def close_widget(self) -> None:
        with self._drawing:
            if self._widget is not None and not self.is_live:
                self._widget.close()
                self._widget = None
                with self._lock:
                    self._timeline.shrink()
                    self._conversation.shrink()
                    self._windows = {"*": Window()}

    @property
    def has_widget(self) -> bool:
        return self._widget is not None

    def _changes(self) -> dict[str, Any]:
        with self._lock:
            everything, self._wants_all = self._wants_all, False
            self._wants_rows = False
            windows = dict(self._windows)
            changes = {
                "everything": everything,
                "anchor": self._output.anchor,
                "origin": self.display.origin if self.is_live or self._seen_final is None else None,
                "head": self._head(),
                "controls": self._controls.view() if self.is_live else None,
                "staysOn": self.is_browsable and not self.is_live,
                "grants": self._grants_sent if everything else None,
            }
            # Toasts are sent only once, and older anywidget drops messages while a module loads:
            # https://github.com/manzt/anywidget/pull/804
            is_early = self._widget is not None and self._widget.awaits_page
            toasts = (Toasts() if is_early else self._toasts).take()
        cards = self._cards.changes(everything=everything, has_page=self._widget is not None)
        if self._widget is None:
            return {}
        return {
            **changes,
            **cards,
            "windows": {page: self._rows_in(window) for page, window in windows.items()},
            "conversation": self._conversation.changes(everything=everything),
            "toasts": toasts.view(),
        }

    def _rows_in(self, window: Window) -> dict[str, Any]:
        view = window.view(self._timeline)
        for row in view["rows"]:
            for generation_id in row["streams"]:
                row["detail"] = first_words(self._conversation.first_words(generation_id))
        return view

    def _send(self, changes: dict[str, Any]) -> None:
        if self._widget is not None:
            self._sequence += 1
            self._widget.send({**changes, "sequence": self._sequence})

    def _on_message(self, message: Any) -> None:
        """Must not block: this runs on the tap's thread, which carries all kernel requests."""
        self._owner.on_page_message()
        if not is_readable(message):
            return
        action = message["action"]
        if action == "bye":
            self._seen_final = message.get("sequence")
        elif action == "look":
            self._set_query(message["page"], message["query"])
        elif action == "conversation":
            self._conversation.receive(message)
            self._wants_rows = True
        elif "ticket" not in message and action != "hello" and self.is_live:
            self._controls.apply(message)
            self._wants_rows = True
        elif "ticket" not in message or not self._cards.receive(message):
            # A hello, or a click on a prompt that is gone.
            self._output.page_saves_drafts |= bool(message.get("savesDrafts"))
            self._toasts.was_missed |= bool(message.get("missedToasts"))
            self._wants_all = True
        self._owner.redraw(self, urgent=True)

    def _set_query(self, page: str, query: object) -> None:
        with self._lock:
            window = self._windows.pop(page, None) or Window()
            if query is not None:
                window.query = msgspec.convert(query, WindowQuery)
                self._windows[page] = window
            for other in list(self._windows)[1:-_MAX_PAGES]:
                del self._windows[other]
            self._wants_rows = True
