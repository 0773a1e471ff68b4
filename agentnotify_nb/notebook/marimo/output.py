"""A marimo cell's one output, which its panels share with whatever the cell itself shows.

marimo replaces the whole output each time, so this keeps both parts and sends them together. An
error takes the output's place. The panels then go to the console below it. An app would hide
the whole cell instead, so there they take the error's place.

The page rebuilds an element whose position changes, and a chat then loses its messages. So the
panel of a callback, such as a chat's, goes below the cell's own output.
"""

import html
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..record.display import Bundle
from .runtime import Execution, Output, html_of

if TYPE_CHECKING:
    from ..widgets import PanelWidget

_SPACED = '<div style="margin:8px 0">{}</div>'
_MARKUP = ("text/html", "text/markdown")  # marimo sends Markdown as HTML too.


class _Part(NamedTuple):
    html: str
    is_below: bool
    is_draft: bool = False  # A record that will be replaced.
    is_temporary: bool = False  # The next new part takes its place.


class CellOutput:
    """It lasts until the cell is run again."""

    def __init__(self, execution: Execution, own: Output | None, *, has_console: bool) -> None:
        self.execution, self.own, self._has_console = execution, own, has_console
        self.is_disposed = False  # marimo has closed the cell's widgets.
        self.is_gone = False  # The cell is deleted, or shows another run.
        self.has_failed = False
        self._parts: dict[str, _Part] = {}
        self._logged: set[str] = set()
        self._lock = threading.RLock()

    @property
    def can_show_prompts(self) -> bool:
        return not self.is_disposed and (self._has_console or not self.has_failed)

    def show_error(self) -> bool:
        """The cell has failed. False if marimo is to send the error."""
        with self._lock:
            self.is_gone |= self.is_disposed  # It was not run again, as its ancestor failed.
            is_error_seen = self._has_console or self.execution.shows_tracebacks
            self.own, self.has_failed = None, is_error_seen or self.is_gone or not self._parts
            return not self.has_failed

    def show_own(self, output: Output) -> bool:
        """Take what the cell shows. False if there is nothing to add, so that marimo sends it."""
        with self._lock:
            self.own, self.has_failed = output, False
            # An only element has no position, and so would be rebuilt when a panel joined it.
            may_call_back = output[0] in _MARKUP and "<marimo-ui-element" in output[1]
            if self._parts or may_call_back:
                self.execution.show(self._whole())
            return bool(self._parts) or may_call_back

    def show_panel(self, anchor: str, part: _Part) -> None:
        with self._lock:
            if anchor not in self._parts:
                self._parts = {key: it for key, it in self._parts.items() if not it.is_temporary}
            self._parts[anchor] = part
            self.send()

    def show_note(self, key: str, text: str) -> Callable[[], None]:
        """Show a line of text until the returned function is called."""

        def remove() -> None:
            with self._lock:
                self._parts[key] = _Part("", is_below=True, is_temporary=True)
                self.send()

        self.show_panel(key, _Part(f'<p role="status">{html.escape(text)}</p>', is_below=True))
        return remove

    def send(self) -> None:
        with self._lock:
            if self.is_gone or not self._parts:
                return
            if self.has_failed and self._has_console:
                self._log()
            elif not self.has_failed:
                self.execution.show(self._whole())

    def _whole(self) -> Output:
        parts = [it for it in self._parts.values() if it.html]
        above = "".join(_SPACED.format(it.html) for it in parts if not it.is_below)
        below = "".join(_SPACED.format(it.html) for it in parts if it.is_below)
        mimetype, own = self.own or ("text/html", "")
        if above or mimetype not in _MARKUP:
            mimetype, own = "text/html", html_of((mimetype, own))
        return mimetype, f"{above and f'<div>{above}</div>'}{own}{below or '<span hidden></span>'}"

    def _log(self) -> None:
        """The console can only be added to. A widget there is empty once it has closed."""
        for part in self._parts.values():
            if part.html and not part.is_draft and part.html not in self._logged:
                self._logged.add(part.html)
                self.execution.log(("text/html", part.html))


class MarimoDisplay:
    """Implements `Display`."""

    is_attended = True
    origin = None  # marimo gives a page that loads late all outputs itself.

    def __init__(self, output: CellOutput, *, is_callback: bool) -> None:
        self.output, self._is_callback = output, is_callback

    def show(
        self, anchor: str, record: Bundle, widget: "PanelWidget | None", *, is_draft: bool
    ) -> None:
        if view := getattr(widget, "html", None):
            part = _Part(view, self._is_callback)
        else:
            is_temporary = self._is_callback and not is_draft
            part = _Part(record["text/html"], self._is_callback, is_draft, is_temporary)
        self.output.show_panel(anchor, part)
