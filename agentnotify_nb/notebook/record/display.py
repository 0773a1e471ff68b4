"""Where a panel shows in its cell. Each host has a `Display`; Jupyter's is here."""

import sys
from typing import TYPE_CHECKING, Any, Protocol

from ..kernel import Kernel, Request

if TYPE_CHECKING:
    from ..widgets import PanelWidget

Bundle = dict[str, Any]

_VSCODE_CELL = "vscode-notebook-cell:"  # How its cell ids start.


class Display(Protocol):
    """One panel's place in a cell's output."""

    @property
    def is_attended(self) -> bool:
        """Whether a page may show it, so that a widget is worth making."""

    @property
    def origin(self) -> dict[str, str | None] | None:
        """The ids of the cell and of the page that ran it, for a page that lacks the output."""

    def show(
        self, anchor: str, record: Bundle, widget: "PanelWidget | None", *, is_draft: bool
    ) -> None:
        """Replace what was shown. Any thread may call this, whichever cell is running."""


class KernelDisplay:
    def __init__(self, kernel: Kernel, request: Request) -> None:
        self._kernel, self._request = kernel, request
        self._kind = "display_data"

    @property
    def is_attended(self) -> bool:
        return self._request.is_attended

    @property
    def origin(self) -> dict[str, str | None]:
        message = self._request.message
        cell = message.get("metadata", {}).get("cellId")
        return {"cell": cell, "page": message["header"].get("session")}

    def show(
        self, anchor: str, record: Bundle, widget: "PanelWidget | None", *, is_draft: bool
    ) -> None:
        view, metadata = (widget and widget._repr_mimebundle_()) or ({}, {})
        kind, self._kind = self._kind, "update_display_data"
        if kind == "display_data":
            sys.stdout.flush()  # So that earlier prints appear above the panel.
        content = {"data": {**view, **record}, "metadata": metadata}
        self._kernel.publish(self._request, kind, {**content, "transient": {"display_id": anchor}})
        is_vscode = str(self.origin["cell"]).startswith(_VSCODE_CELL)
        if is_vscode and is_draft and kind == "display_data":
            self._protect_display_id(anchor)

    def _protect_display_id(self, anchor: str) -> None:
        """Give VS Code a newer display id to forget, that of an empty output.

        It clears a cell as it starts, but forgets the cell's newest display id only once the editor
        has reported that. By then the newest may be the panel's, whose record would be ignored.
        """
        empty = {"data": {"text/plain": ""}, "metadata": {}}  # nbconvert warns of one with no type.
        transient = {"display_id": f"{anchor}-empty"}
        self._kernel.publish(self._request, "display_data", {**empty, "transient": transient})
