"""The panel's widget, as marimo hosts it."""

import uuid
from collections.abc import Callable
from typing import Any

import marimo

from ..bundle import bundle
from ..widgets import PanelWidget
from .runtime import Execution, Tap


class MarimoWidget(PanelWidget):
    """Make it inside `Execution.call`. marimo closes it when its cell is run again."""

    _esm = bundle("marimo.js")
    _reads_comm = False  # The kernel gets each message a second time, once it is idle.

    def __init__(self, execution: Execution, listener: Callable[[Any], None], tap: Tap) -> None:
        self._execution = execution
        super().__init__(uuid.uuid4().hex, listener, tap)
        self._element = marimo.ui.anywidget(self)  # marimo holds it only weakly.
        self.html: str = self._element.text

    def send(self, content: Any, buffers: Any = None) -> None:
        self._execution.call(super().send, content, buffers)

    def close(self) -> None:
        self._execution.call(super().close)
