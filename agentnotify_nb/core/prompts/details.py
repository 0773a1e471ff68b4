"""What a prompt tells a person besides the call or the question itself."""

from collections.abc import Mapping
from typing import Any, Protocol

from msgspec import Struct, field

from ..origin import unknown_origin


class Details(Struct, frozen=True):
    """All of it is masked text."""

    description: str = ""  # The tool's own.
    context: str = ""  # What the model said just before the call.
    origin: dict[str, str | None] = field(default_factory=unknown_origin)
    default: str | None = None  # A question's. If it has choices, the label of one.
    hints: str = ""  # What the tool's MCP server claims of it, such as "read-only".


class Views(Protocol):
    def __call__(
        self, changes: Mapping[str, Any], *, may_read_files: bool = True
    ) -> dict[str, Any]:
        """The diffs, highlighting and previews of a call with these changes. It may block."""
