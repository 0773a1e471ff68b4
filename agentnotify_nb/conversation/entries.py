"""What a conversation is made of. All that an entry holds is already redacted, but its stream."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct, field

from ..core.events import InterventionResolved, ToolEnd
from ..core.redaction.secrets import Masker
from ..core.redaction.streams import StreamedText

Position = tuple[int, ...]  # Sorting by it keeps a run's entries together, inside its caller's.


class RunGroup(Struct, eq=False):
    """A run or a task, as the group of its entries. The root group is for those in no run."""

    position: Position = ()
    parent: "RunGroup | None" = None
    name: str = ""
    description: str = ""
    is_agent: bool = False
    depth: int = 0  # How many agents it is inside.
    # Several events report one reply, result or error. These are kept to show each only once.
    replies: list[str] = field(default_factory=list)
    last_reply: str | None = None
    requested: "list[Call]" = field(default_factory=list)
    ended_calls: list[str] = field(default_factory=list)
    error: object = None

    def lineage(self) -> Iterator["RunGroup"]:
        """This group and those around it, but for the root."""
        group = self
        while group.parent is not None:
            yield group
            group = group.parent


class Entry(Struct, eq=False):
    position: Position
    group: RunGroup
    masker: Masker
    revision: int = 0  # Goes up after each change.
    is_open: bool = False

    @property
    def number(self) -> int:
        return self.position[-1]


class Message(Entry, eq=False):
    role: str = "assistant"
    agent: str | None = None
    text: str = ""
    stream: StreamedText | None = None  # Until the whole text has come.
    error: object = None


class Call(Entry, eq=False):
    """If it is not open and has no end, the model requested it and the gate never saw it."""

    name: str = ""
    call_id: object = None
    arguments: Any = None
    is_waiting: bool = False
    decision: InterventionResolved | None = None
    review: InterventionResolved | None = None  # The answer about its result.
    edited_from: Mapping[str, Any] | None = None
    end: ToolEnd | None = None


class Question(Entry, eq=False):
    text: str = ""
    is_budget: bool = False
    decision: InterventionResolved | None = None


class Outcome(Entry, eq=False):
    """An error, or how a run ended."""

    kind: Literal["error", "result", "failed", "stopped", "interrupted", "lost", "waiting"] = (
        "error"
    )
    value: Any = None
