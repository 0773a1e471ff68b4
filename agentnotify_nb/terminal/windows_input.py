"""Reads what is typed on Windows's console. `posix_input.py` has the same functions."""

# mypy: disable-error-code="attr-defined"

import msvcrt
import sys
import time
from collections.abc import Callable


def turn_echo_off() -> Callable[[], None]:
    """Returns a function that turns it on again."""
    import win32console

    console = win32console.GetStdHandle(win32console.STD_INPUT_HANDLE)
    before = console.GetConsoleMode()
    console.SetConsoleMode(before & ~win32console.ENABLE_ECHO_INPUT)
    return lambda: console.SetConsoleMode(before)


def discard() -> None:
    while msvcrt.kbhit():
        msvcrt.getwch()


def read_available(timeout: float) -> bytes:
    if not msvcrt.kbhit():
        time.sleep(timeout)
        return b""
    if line := sys.stdin.readline():  # Typing has started.
        return line.encode(sys.stdin.encoding)
    raise EOFError
