"""A panel's conversation: the part of it that each page has in view, and its saved record."""

import threading
import uuid
from collections.abc import Mapping
from typing import Any

import msgspec

from ..conversation.entries import Entry
from ..conversation.model import Conversation, in_reading_order
from ..conversation.transcript import StaticHtml
from ..conversation.window import MessageQuery, MessageWindow
from ..core.events import AgentEvent
from ..core.redaction.secrets import Masker

RECORD_LIMIT = 30_000  # Bytes in the notebook file.
_RECORD_ENTRIES = 200  # About the most that fit in the record.
_RECORD_FRAME = 1_000  # Bytes, for what is around the entries.
_FIRST_WORDS = 200
_MAX_PAGES = 4
_MAX_UNANSWERED = 200  # Updates. A page asks again well before; one that has closed cannot say so.


class ConversationView:
    """It has its own lock, so the panel may call it from any thread, with or without its own.

    Nothing is masked or rendered under that lock, which the agent's thread takes.
    """

    def __init__(self) -> None:
        self.is_past = False  # If so, what has no end will get none.
        self._id = f"agentnotify-{uuid.uuid4().hex[:12]}"
        self._conversation, self._lock = Conversation(), threading.RLock()
        self._windows: dict[str, MessageWindow] = {}  # By page id.
        self._ordered: tuple[object, list[Entry]] = (None, [])
        self._static = StaticHtml(value_limit=600)

    @property
    def is_browsable(self) -> bool:
        """Whether the widget has much more of it to show than the saved record."""
        conversation = self._conversation
        is_long = len(conversation) > _RECORD_ENTRIES or conversation.characters > 2 * RECORD_LIMIT
        return conversation.has_messages and is_long

    def add(self, event: AgentEvent, masker: Masker) -> None:
        """Take a redacted event. Must be quick: it runs on the agent's thread."""
        with self._lock:
            self._conversation.add(event, masker)

    def add_text(self, generation_id: str | None, piece: str, masker: Masker) -> bool:
        """Take a piece of a streamed reply, not yet masked. True if a page needs an update."""
        with self._lock:
            stream = self._conversation.add_text(generation_id, piece)
            return stream is not None and (bool(self._windows) or stream.settled < _FIRST_WORDS)

    def first_words(self, generation_id: str | None) -> str:
        """The start of an open model call's streamed reply, masked. Empty if there is none yet."""
        with self._lock:
            stream = self._conversation.stream_of(generation_id)
        return "" if stream is None else stream.masked(_FIRST_WORDS)[:_FIRST_WORDS]

    def receive(self, message: Mapping[str, Any]) -> None:
        """Take a page's message whose action is "conversation". Must not block."""
        try:
            query = msgspec.convert(message.get("query"), MessageQuery | None)
        except msgspec.ValidationError:
            return
        with self._lock:
            window = self._windows.pop(page := str(message.get("page")), None) or MessageWindow()
            if query is not None:
                window.query, window.unanswered = query, 0
                self._windows[page] = window
            for other in list(self._windows)[:-_MAX_PAGES]:
                del self._windows[other]

    def changes(self, *, everything: bool) -> dict[str, Any]:
        """The conversation's part of an update."""
        if not self._conversation.has_messages:
            return {}
        with self._lock:
            open_ = {p: w for p, w in self._windows.items() if w.unanswered < _MAX_UNANSWERED}
            self._windows = dict(open_)
        entries, dropped = self._entries() if open_ else ([], 0)
        views = {
            page: window.changes(entries, dropped, everything=everything, is_past=self.is_past)
            for page, window in open_.items()
        }
        return {"record": self._id, "windows": {page: v for page, v in views.items() if v}}

    def _entries(self) -> tuple[list[Entry], int]:
        """In reading order, and how many have been dropped."""
        with self._lock:
            conversation, (key, ordered) = self._conversation, self._ordered
            now = conversation.revision, conversation.dropped
            arrived = None if key == now else conversation.entries()
        if arrived is not None:
            self._ordered = now, (ordered := in_reading_order(arrived))
        return ordered, now[1]

    def record_html(self, limit: int = RECORD_LIMIT) -> str:
        """The conversation's part of the saved record, in `limit` bytes. Empty if it has none."""
        if not self._conversation.has_messages:
            return ""
        self._static.is_past = self.is_past
        room = min(limit, RECORD_LIMIT) - _RECORD_FRAME
        html = self._static.of(*self._entries(), room, "see %agentnotify history --transcript")
        return (
            f'<details id="{self._id}" class="tex2jax_ignore mathjax_ignore" '
            'style="padding:4px 10px"><summary style="display:list-item;cursor:pointer">'
            "<b>Conversation</b></summary>"
            f'<div style="max-height:420px;overflow:auto;overflow-wrap:anywhere" tabindex="0">'
            f"{html}</div></details>"
        )

    def shrink(self) -> None:
        """Drop what only the widget could show, once it is closed."""
        with self._lock:
            self._conversation.keep_last(_RECORD_ENTRIES)
            self._windows, self._ordered = {}, (None, [])
