"""Asks through Jupyter's plain input box, as the fallback when widgets do not work."""

import time
from contextlib import AbstractContextManager, nullcontext

from ..core.prompts.prompt import Prompt
from ..terminal.dialogue import Withdrawn
from .cells import Cell
from .kernel import Kernel, Request

# Output and the box travel on different sockets. VS Code shows no output while a box is open, so a
# box that overtook the call's text would hide it. No host confirms that output has arrived.
_HEAD_START = 0.3


class InputBox:
    via = "input box"
    is_saved = True
    has_color = False
    stands_apart = True

    def __init__(self, kernel: Kernel, cell: Cell, request: Request) -> None:
        self._kernel, self._cell, self._request = kernel, cell, request
        self._written_at = 0.0

    def reserved(self) -> AbstractContextManager[object]:
        return nullcontext()

    def private_screen(self) -> None:
        """There is none: all that is written here is saved with the notebook."""

    def write(self, text: str) -> None:
        self._kernel.publish(self._request, "stream", {"name": "stdout", "text": text})
        self._written_at = time.monotonic()

    def read(self, label: str, prompt: Prompt, *, hidden: bool = False) -> str:
        def is_wanted() -> bool:  # Jupyter accepts input for a cell only while that cell runs.
            return self._cell.running and prompt.is_open()

        time.sleep(max(0, self._written_at + _HEAD_START - time.monotonic()))
        if not prompt.is_open():
            raise Withdrawn
        line = self._kernel.read_line(self._request, label, is_wanted, hidden=hidden)
        if not prompt.is_open():
            raise Withdrawn
        if line is None or line == "\x04":  # A console sends that for Ctrl-D.
            raise EOFError
        return line
