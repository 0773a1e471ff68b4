"""What a text dialogue needs of the place where it is held."""

from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from ..core.prompts.prompt import Prompt
from .screen import AlternateScreen


class Console(Protocol):
    """Somewhere to write to a person and read what they type."""

    via: str
    is_saved: bool  # Whether its text is kept in a file, which rules out previews and files' text.

    @property
    def has_color(self) -> bool: ...

    def reserved(self) -> AbstractContextManager[object]:
        """Reserve the console for the duration of one prompt."""

    def write(self, text: str) -> None: ...

    def private_screen(self) -> AlternateScreen | None:
        """Where to show text that must not be kept, if there is such a place."""

    def read(self, label: str, prompt: Prompt, *, hidden: bool = False) -> str:
        """Raises `Withdrawn`, or `EOFError` if nobody can type any more."""


@runtime_checkable
class BuffersInput(Protocol):
    """A console on which a person can type before they are asked."""

    def discard_input(self) -> None: ...
