"""Asks through Jupyter's plain input box, as the fallback when widgets do not work."""

from contextlib import AbstractContextManager, nullcontext

from ..core.prompts.prompt import Prompt
from ..terminal.dialogue import Withdrawn
from .cells import Cell
from .kernel import Kernel, Request


class InputBox:
    via = "input box"
    is_saved = True
    has_color = False

    def __init__(self, kernel: Kernel, cell: Cell, request: Request) -> None:
        self._kernel, self._cell, self._request = kernel, cell, request

    def reserved(self) -> AbstractContextManager[object]:
        return nullcontext()

    def private_screen(self) -> None:
        """There is none: all that is written here is saved with the notebook."""

    def write(self, text: str) -> None:
        self._kernel.publish(self._request, "stream", {"name": "stdout", "text": text})

    def read(self, label: str, prompt: Prompt, *, hidden: bool = False) -> str:
        def is_wanted() -> bool:  # Jupyter accepts input for a cell only while that cell runs.
            return self._cell.running and prompt.is_open()

        line = self._kernel.read_line(self._request, label, is_wanted, hidden=hidden)
        if not prompt.is_open():
            raise Withdrawn
        if line is None or line == "\x04":  # A console sends that for Ctrl-D.
            raise EOFError
        return line
