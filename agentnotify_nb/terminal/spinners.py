"""Taking rich's spinners and progress bars off the terminal while this package writes there.

Each is a `rich.live.Live`, which erases the cursor's line whenever it redraws. Stopping one and
starting it again would race with its owner, so it keeps running and only its drawing is left out.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from ..core.util.patch import patch
from ..core.util.threads import after_fork


def direct_stderr() -> TextIO:
    """Past the proxy that a `Live` puts there, which reads `[y]es` as markup."""
    stream: TextIO = getattr(sys.stderr, "rich_proxied_file", sys.stderr)
    return stream


class Spinners:
    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._erased: list[Any] = []
        self.writers = 0

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Any number of threads may be inside. The last to leave brings the spinners back."""
        if (kind := getattr(sys.modules.get("rich.live"), "Live", None)) is None:
            yield
            return
        try:
            with self._lock:
                self.writers += 1
                if self.writers == 1:
                    with suppress(Exception):  # Another release of rich may differ.
                        patch(kind, "process_renderables", _draw_unless_hidden)
                        self._erased = _running_displays()
                    _for_each(self._erased, _erase)
            yield
        finally:
            with self._lock:
                self.writers = max(0, self.writers - 1)
                if not self.writers:
                    erased, self._erased = self._erased, []
                    _for_each(erased, _draw_again)


SPINNERS = Spinners()


def _draw_unless_hidden(draw: Callable[..., Any], live: Any, renderables: list[Any]) -> Any:
    is_last_drawing = not (live.is_started or live.transient)
    if not SPINNERS.writers or is_last_drawing:
        return draw(live, renderables)
    _forget_drawing(live)
    return renderables


def _running_displays() -> list[Any]:
    """rich keeps no list of them. Each has a thread that redraws it, or a proxy, or both."""
    threads = (each for each in threading.enumerate() if type(each).__module__ == "rich.live")
    found = [getattr(thread, "live", None) for thread in threads]
    for stream in (sys.stdout, sys.stderr):
        console = getattr(stream, "_FileProxy__console", None)
        found += getattr(console, "_render_hooks", ())
    kind = sys.modules["rich.live"].Live
    return [live for live in dict.fromkeys(found) if isinstance(live, kind)]


def _for_each(displays: list[Any], change: Callable[[Any], None]) -> None:
    for live in displays:
        with suppress(Exception), live._lock:  # noqa: SLF001
            if live.is_started and live.console.is_interactive and not live.console.is_jupyter:
                change(live)


def _erase(live: Any) -> None:
    if live._alt_screen:  # noqa: SLF001
        live.console.set_alt_screen(False)
    else:
        live.console.control(live._live_render.position_cursor())  # noqa: SLF001
    _forget_drawing(live)
    live.console.show_cursor(True)


def _forget_drawing(live: Any) -> None:
    """So that it does not erase the lines that it took up, which now hold other text."""
    live._live_render._shape = None  # noqa: SLF001


def _draw_again(live: Any) -> None:
    if live._alt_screen:  # noqa: SLF001
        live.console.set_alt_screen(True)
    live.console.show_cursor(False)
    live.refresh()
