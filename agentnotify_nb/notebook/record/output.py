"""A panel's one output in its cell, and keeping the record in it up to date.

While the panel is live, its output is the widget's view, with a record for where no widget shows.
A host draws an output anew when the kernel updates it, which would take the focus from a card. So
drafts go to the page, which puts them into what the notebook saves (`static/record/output.js`).
"""

import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.events import AgentEvent, InterventionResolved
from ...core.prompts.prompt import Prompt
from ...timeline.record import bundle
from ...timeline.row_details.changes import with_whole_arguments
from ...timeline.row_details.markup import DrawnRow, View
from ...timeline.rows import Row
from ...timeline.window import nested
from .display import Bundle, Display
from .drafts import DraftSchedule

if TYPE_CHECKING:
    from ..widgets import PanelWidget


class Contents(NamedTuple):
    head: View
    rows: list[Row]
    row_count: int
    conversation: str


class RecordOutput:
    """Draw from one thread at a time. `follow` and `complete` may be called from any."""

    def __init__(self, display: Display, read: Callable[[], Contents]) -> None:
        self._display, self._read = display, read
        self.anchor = f"agentnotify-{uuid.uuid4().hex[:12]}"
        self.is_displayed = self.page_saves_drafts = False
        self.drafts = DraftSchedule()
        self._edited: dict[str, Prompt] = {}  # By ticket, until its decision is reported.
        self._drawn: dict[int, tuple[object, DrawnRow]] = {}  # The last record's rows, by number.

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
        self.is_displayed = True
        self._display.show(self.anchor, self._draft(), widget, is_draft=True)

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

    def show_final(self, record: Bundle) -> None:
        self.is_displayed = True
        self._display.show(self.anchor, record, None, is_draft=False)
