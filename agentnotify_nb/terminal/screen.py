"""The terminal's alternate screen, for text that must stay out of scrollback and of `2>` files."""

import os
import sys
import threading
from contextlib import suppress

PLAIN_TERMS = ("", "dumb", "unknown")  # Values of `TERM` that promise no escape codes.
# See https://invisible-island.net/xterm/ctlseqs/ctlseqs.html#h2-The-Alternate-Screen-Buffer.
_ENTER, _LEAVE = "\x1b[?1049h", "\x1b[?1049l"
_ERASE = "\x1b[H\x1b[J"  # Not `2J`, on which some terminals move the text into their scrollback.
_SPARE_ROWS = 4  # For the line below a page, and for Enter, so that the screen never scrolls.


class AlternateScreen:
    """Writes to the terminal's device, since `sys.stderr` may be copied to a log."""

    def __init__(self, device: str, size: os.terminal_size) -> None:
        self._device = device
        self._columns, self._rows = max(size.columns or 80, 8), size.lines or 24
        self._lock = threading.RLock()
        self._is_shown = self._is_closed = False

    @classmethod
    def of_stdin(cls) -> "AlternateScreen | None":
        """`None` where text might not be erased again."""
        if sys.platform == "win32" or os.environ.get("TERM", "") in PLAIN_TERMS:
            return None
        try:
            device = os.ttyname(sys.stdin.fileno())
            size = os.get_terminal_size(sys.stdin.fileno())
        except (OSError, ValueError):
            return None
        return cls(device, size) if os.access(device, os.W_OK) else None

    def pages(self, text: str) -> list[str]:
        """The text in parts that each fit the screen. Any character but ASCII may be wide."""
        rows: list[str] = []
        for line in text.expandtabs().split("\n"):
            width = self._columns if line.isascii() else self._columns // 2
            rows += (line[at : at + width] for at in range(0, len(line), width))
        height = max(1, self._rows - _SPARE_ROWS)
        return ["\n".join(rows[at : at + height]) for at in range(0, len(rows), height)]

    def show(self, page: str) -> None:
        with self._lock:
            if not self._is_closed:
                start, self._is_shown = "" if self._is_shown else _ENTER, True
                self._write(f"{start}{_ERASE}{page}")

    def hide(self) -> None:
        with self._lock, suppress(OSError):  # The terminal may be gone.
            if self._is_shown:
                self._is_shown = False
                self._write(f"{_ERASE}{_LEAVE}")

    def close(self) -> None:
        """Hide the text, and show none after it. Any thread may call this."""
        with self._lock:
            self._is_closed = True
            self.hide()

    def _write(self, text: str) -> None:
        descriptor = os.open(self._device, os.O_WRONLY | getattr(os, "O_NOCTTY", 0))
        with open(descriptor, "w", errors="backslashreplace") as terminal:
            terminal.write(text)
