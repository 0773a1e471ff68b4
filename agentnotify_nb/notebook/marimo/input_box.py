"""Asks through marimo's own `input()` box, as the fallback when the panel's buttons cannot work."""

from contextlib import AbstractContextManager, nullcontext

from ...core.prompts.prompt import Prompt
from ...terminal.dialogue import Withdrawn
from ..cells import Cell
from .runtime import Execution


class InputBox:
    via = "input box"
    is_saved = True
    has_color = False

    def __init__(self, cell: Cell, execution: Execution) -> None:
        self._cell, self._execution = cell, execution

    def reserved(self) -> AbstractContextManager[object]:
        return nullcontext()

    def private_screen(self) -> None:
        """There is none: marimo saves a cell's console with the session."""

    def write(self, text: str) -> None:
        self._execution.log(("text/plain", text))

    def read(self, label: str, prompt: Prompt, *, hidden: bool = False) -> str:
        def is_wanted() -> bool:  # marimo accepts input for a cell only while that cell runs.
            return self._cell.running and prompt.is_open()

        try:
            line = self._execution.read_line(label, is_wanted, hidden=hidden)
        except EOFError:  # A prompt that outlasts its cell stays open, for the inbox.
            raise Withdrawn from None
        if not prompt.is_open():
            raise Withdrawn
        return line
