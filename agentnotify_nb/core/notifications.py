"""The base class of notification backends, and the filter that selects their events."""

from abc import ABC, abstractmethod
from typing import TypeVar

from msgspec import Struct

from .events import AgentEvent

B = TypeVar("B", bound="NotificationBackend")


class NotificationBackend(ABC):
    """A destination for events. Subclass it and write `send`.

    Each backend is called on a thread and event loop of its own, one event at a time, with a
    redacted copy. It may be slow and it may raise: neither reaches the agent.
    """

    @abstractmethod
    async def send(self, event: AgentEvent, message: str) -> None:
        """Deliver one event. `message` is its text, which an agent may have written."""

    async def aclose(self) -> None:
        """Release what the backend holds.

        Called at exit, on leaving `async with`, and once nothing refers to the backend any more.
        """
        return

    async def __aenter__(self: B) -> B:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()


class EventFilter(Struct, frozen=True):
    classes: tuple[type[AgentEvent], ...] = ()
    names: frozenset[str] = frozenset()

    def admits(self, event: AgentEvent) -> bool:
        return isinstance(event, self.classes) or event.type in self.names
