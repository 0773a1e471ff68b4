"""A panel's conversation: the part of it that each page has in view."""

from collections.abc import Mapping
from typing import Any

from ..core.events import AgentEvent
from ..core.redaction.secrets import Masker


class ConversationView:
    """It has its own lock, so the panel may call it from any thread, with or without its own."""

    is_browsable = False  # Whether the widget has more of it to show than the saved record.

    def add(self, event: AgentEvent, masker: Masker) -> None:
        """Take a redacted event. Must be quick: it runs on the agent's thread."""

    def add_text(self, generation_id: str | None, piece: str, masker: Masker) -> bool:
        """Take a piece of a streamed reply, not yet masked. True if a page needs an update."""
        return False

    def receive(self, message: Mapping[str, Any]) -> None:
        """Take a page's message whose action is "conversation". Must not block."""

    def changes(self, *, everything: bool) -> dict[str, Any]:
        """The conversation's part of an update."""
        return {}

    def record_html(self) -> str:
        """The conversation's part of the saved record. Empty if there is none."""
        return ""

    def shrink(self) -> None:
        """Drop what only the widget could show, once it is closed."""
