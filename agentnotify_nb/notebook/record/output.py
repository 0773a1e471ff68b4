"""A panel's one output in its cell, and keeping the record in it up to date.

While the panel is live, its output is the widget's view, with a record for where no widget shows.
A host draws an output anew when the kernel updates it, which would take the focus from a card. So
drafts go to the page, which puts them into what the notebook saves (`static/record/output.js`).
"""

import sys
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.events import AgentEvent, InterventionResolved
from ...core.prompts.prompt import Prompt
from ..kernel import Kernel, Request
from ..row_details.changes import with_whole_arguments
from ..row_details.markup import DrawnRow, View
from ..row_window import nested
from ..rows import Row
from .drafts import DraftSchedule
from .layout import bundle

if TYPE_CHECKING:
    from ..widgets import PanelWidget

Bundle = dict[str, Any]


class Contents(NamedTuple):
    head: View
    rows: list[Row]
    row_count: int
    conversation: str


class RecordOutput:
    """Draw from one thread at a time. `follow` and `complete` may be called from any."""

    def __init__(self, kernel: Kernel, request: Request, read: Callable[[], Contents]) -> None:
        self._kernel, self._request, self._read = kernel, request, read
        self.anchor = f"agentnotify-{uuid.uuid4().hex[:12]}"
        self.is_displayed = self.page_saves_drafts = False
        self.drafts = DraftSchedule()
        self._edited: dict[str, Prompt] = {}  # By ticket, until its decision is reported.
        self._drawn: dict[int, tuple[object, DrawnRow]] = {}  # The last record's rows, by number.

    @property
    def origin(self) -> dict[str, str | None]:
        """The ids of the cell and of the page that ran it, for a page that lacks the output."""
        message = self._request.message
        cell = message.get("metadata", {}).get("cellId")
        return {"cell": cell, "page": message["header"].get("session")}

    def follow(self, prompt: Prompt) -> None:
        def on_settled() -> None:
            self.drafts.keep_quiet(time.monotonic())
            if prompt.answer and prompt.answer.outcome == "edited":
                self._edited[prompt.ticket] = prompt

        self.drafts.note_prompt()
        prompt.when_settled(on_settled)

    def complete(self, event: AgentEvent) -> AgentEvent:
        """The event as its row should have it."""
        if self._edited and isinstance(event, InterventionResolved):
            prompt = self._edited.pop(event.ticket, None)
            return with_whole_arguments(event, prompt) if prompt else event
        return event

    def show_live(self, widget: "PanelWidget | None") -> None:
        data, metadata = (widget and widget._repr_mimebundle_()) or ({}, {})
        self.show({**data, **self._draft()}, metadata)

    def draft_for(self, update: dict[str, Any], widget: "PanelWidget | None") -> dict[str, Any]:
        """A draft to add to the update, if one is due. With no page to save it, it is shown."""
        is_due = self.drafts.is_due(time.monotonic(), with_card=bool(update.get("cards")))
        if self.page_saves_drafts and widget and (is_due or update["everything"]):
            return {"draft": self._draft(), "lastRow": max(self._drawn, default=0)}
        if is_due:
            self.show_live(widget)
        return {}

    def _draft(self) -> Bundle:
        self.drafts.begin(time.monotonic())
        began = time.thread_time()
        record = self._record(is_draft=True)
        size = sum(len(text.encode(errors="replace")) for text in record.values())
        self.drafts.charge(size, time.thread_time() - began)
        return record

    def final(self) -> Bundle:
        record = self._record(is_draft=False)
        self._drawn = {}
        return record

    def _record(self, *, is_draft: bool) -> Bundle:
        head, rows, row_count, conversation = self._read()
        self._drawn = {row.number: self._draw(row) for row in nested(rows)}
        drawn = [row for _, row in self._drawn.values()]
        return bundle(self.anchor, head, drawn, row_count, conversation, is_draft=is_draft)

    def _draw(self, row: Row) -> tuple[object, DrawnRow]:
        version, earlier = row.version, self._drawn.get(row.number)
        if earlier and earlier[0] == version:
            return earlier
        return version, DrawnRow(row.view(details=True))

    def show(self, data: Bundle, metadata: Bundle | None = None) -> None:
        kind = "update_display_data" if self.is_displayed else "display_data"
        if not self.is_displayed:
            self.is_displayed = True
            sys.stdout.flush()  # So that earlier prints appear above the panel.
        content = {"data": data, "metadata": metadata or {}}
        self._kernel.publish(
            self._request, kind, {**content, "transient": {"display_id": self.anchor}}
        )
