"""The widgets. They sync no panel state (a page asks for it), so none is saved in a notebook."""

from collections.abc import Callable
from typing import Any, Protocol

import anywidget
import traitlets

from .bundle import STATIC, bundle

_STYLE_SHEETS = (STATIC / "panel.css", *sorted(STATIC.glob("*/*.css")))


class Tap(Protocol):
    """A host's way to get a page's messages while a cell is busy."""

    listeners: dict[str, Callable[[Any, str], None]]


class _Listening(anywidget.AnyWidget):
    """A widget whose messages reach `listener`, through the tap if there is one."""

    comm_id = traitlets.Unicode().tag(sync=True)
    _reads_comm = True  # For the messages that the tap does not get.

    def __init__(self, comm_id: str, listener: Callable[[Any], None], tap: Tap | None) -> None:
        self._tap, self._listener, self._comm_ids = tap, listener, [comm_id]
        self.pages: set[str] = set()  # The pages that have sent a message through the tap.
        if tap is not None:
            tap.listeners[comm_id] = self._receive  # First: the page may send at once.
        super().__init__(model_id=comm_id, comm_id=comm_id)
        if self._reads_comm:
            self.on_msg(lambda _, content, buffers: listener(content))

    def _receive(self, content: Any, page: str) -> None:
        self.pages.add(page)
        self._listener(content)

    @property
    def awaits_page(self) -> bool:
        """Whether the tap is installed, but no page has sent this widget a message yet."""
        return self._tap is not None and not self.pages

    def take_over_from(self, old: "_Listening") -> None:
        """Close `old`, but still accept a click on it that is already in transit."""
        self._comm_ids, old._comm_ids = self._comm_ids + old._comm_ids, []
        old.close()

    def close(self) -> None:
        if self.comm is not None:
            while self._tap is not None and self._comm_ids:
                self._tap.listeners.pop(self._comm_ids.pop(), None)
            super().close()
            self.layout.close()


class PanelWidget(_Listening):
    _esm = bundle("panel.js")
    _css = "".join(sheet.read_text(encoding="utf-8") for sheet in _STYLE_SHEETS)


class Probe(_Listening):
    """Never displayed. Its reply shows that widgets work here, before any prompt depends on it."""

    _esm = 'export default { initialize({ model }) { model.send({ action: "hello" }); } };\n'
