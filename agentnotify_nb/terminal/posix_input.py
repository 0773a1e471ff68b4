"""Reads what is typed on a POSIX terminal. `windows_input.py` has the same functions."""

import os
import select
import sys
import termios
import time
from collections.abc import Callable


def _is_canonical() -> bool:
    """False while a line editor, such as IPython's prompt, has the terminal in raw mode."""
    return bool(termios.tcgetattr(sys.stdin)[3] & termios.ICANON)


def turn_echo_off() -> Callable[[], None]:
    """Returns a function that turns it on again."""
    if not _is_canonical():
        return lambda: None
    before = termios.tcgetattr(sys.stdin)
    quiet = [*before[:3], before[3] & ~termios.ECHO, *before[4:]]
    termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
    return lambda: termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def discard() -> None:
    if _is_canonical():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def read_available(timeout: float) -> bytes:
    if not _is_canonical():
        time.sleep(timeout)
        return b""
    if not select.select([sys.stdin], [], [], timeout)[0] or not _is_canonical():
        return b""
    if data := os.read(sys.stdin.fileno(), 65536):
        return data
    raise EOFError
