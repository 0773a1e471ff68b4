"""Asks on the terminal without `input()`, which cannot be timed out or cancelled."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from ..core.prompts.prompt import Prompt
from ..core.util.threads import after_fork
from .dialogue import DialogueQueue, Withdrawn
from .screen import PLAIN_TERMS, AlternateScreen
from .spinners import SPINNERS, direct_stderr

if sys.platform == "win32":
    from . import windows_input as keyboard
else:
    from . import posix_input as keyboard

_POLL = 0.1


class Terminal:
    via = "terminal"
    is_saved = False

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self.screen = threading.RLock()  # Held during a prompt, to keep other output out of it.
        self._dialogues = DialogueQueue()
        self._asked: deque[str] = deque(maxlen=1000)

    @property
    def has_color(self) -> bool:
        return os.environ.get("TERM", "") not in PLAIN_TERMS and not os.environ.get("NO_COLOR")

    def is_attended(self) -> bool:
        try:
            if not (sys.stdin.isatty() and direct_stderr().isatty()):
                return False
        except (AttributeError, ValueError):  # The stream is `None` or closed.
            return False
        try:
            # A background job would be suspended if it read from the terminal.
            return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
        except OSError:
            return True  # Not the controlling terminal, so job control does not apply.

    def ask(self, prompt: Prompt, before: Callable[[], object]) -> None:
        self._before = before
        self._asked.append(prompt.ticket)
        self._dialogues.add(prompt, self)

    def was_asked(self, ticket: str) -> bool:
        return ticket in self._asked

    @contextmanager
    def reserved(self) -> Iterator[None]:
        self._before()
        with self.screen, SPINNERS.hidden():
            keyboard.discard()  # A "y" typed earlier must not answer this prompt.
            yield

    def discard_input(self) -> None:
        keyboard.discard()

    def write(self, text: str) -> None:
        with SPINNERS.hidden():
            stream = direct_stderr()
            stream.write(text)
            stream.flush()

    def private_screen(self) -> AlternateScreen | None:
        return AlternateScreen.of_stdin()

    def read(self, label: str, prompt: Prompt, *, hidden: bool = False) -> str:
        typed = b""
        with self._echo_off(prompt) if hidden else nullcontext():
            self.write(label)
            while not typed.endswith(b"\n"):
                if not prompt.is_open():
                    keyboard.discard()
                    raise Withdrawn
                typed += keyboard.read_available(_POLL)
        return typed.decode(sys.stdin.encoding or "utf-8", errors="replace").rstrip("\r\n")

    @contextmanager
    def _echo_off(self, prompt: Prompt) -> Iterator[None]:
        restore = keyboard.turn_echo_off()
        prompt.when_settled(restore)  # The process may exit before this thread runs again.
        try:
            yield
        finally:
            restore()
        self.write("\n")  # Enter was not echoed either.


TERMINAL = Terminal()
