"""A number in memory that a parent sets, and that its children read with no system call."""

import mmap
import secrets
import sys
import tempfile

_SIZE = 8


class SharedCounter:
    """Opens the counter that has this name. Raises `OSError` if it cannot."""

    def __init__(self, name: str) -> None:
        self.name = name
        if sys.platform == "win32":
            memory = mmap.mmap(-1, _SIZE, tagname=name)
        else:
            with open(name, "r+b") as file:
                memory = mmap.mmap(file.fileno(), _SIZE)
        self._numbers = memoryview(memory).cast("Q")

    @classmethod
    def create(cls) -> "SharedCounter":
        """A new counter at 0. Its file is in the private folder that `multiprocessing` removes."""
        from multiprocessing.util import get_temp_dir

        if sys.platform == "win32":
            return cls(f"agentnotify-{secrets.token_hex(16)}")
        with tempfile.NamedTemporaryFile(dir=get_temp_dir(), delete=False) as file:
            file.write(bytes(_SIZE))
        return cls(file.name)

    @property
    def value(self) -> int:
        return self._numbers[0]

    @value.setter
    def value(self, number: int) -> None:
        self._numbers[0] = number
