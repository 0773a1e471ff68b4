"""The one thread that draws panels.

Jupyter's server drops output above 1,000 messages a second, prompts and idle status included. So
a stream of events is drawn four times a second, and all panels together stay far below that limit.
A prompt, or the reply to a click, is drawn at once. Grants can change with no event, as when
another process revokes one, and a draft of the record can fall due, so live panels are also
asked twice a second.
"""

import math
import time
from collections.abc import Callable

from ..core.errors import describe
from ..core.util.threads import BackgroundLoop
from ..diagnostics import warn_once
from .panel import Panel

_BATCH_DELAY = 0.1  # Seconds to wait for the rest of a burst of events.
_INTERVAL = 0.25
_PAUSE_PER_PANEL = 0.01
_POLL_INTERVAL = 0.5


class RedrawLoop:
    def __init__(self, live_panels: Callable[[], list[Panel]]) -> None:
        self._live_panels, self._next_poll = live_panels, 0.0
        self._due: dict[Panel, None] = {}
        self._urgent, self._drawn = False, -math.inf
        self._thread = BackgroundLoop("panel", self._step, lambda: True, required=True)

    def request(self, panel: Panel, *, urgent: bool) -> None:
        with self._thread.changed:
            self._due[panel] = None
            self._urgent |= urgent
            self._thread.wake()

    def close(self) -> None:
        self._thread.close()

    def _step(self) -> None:
        with self._thread.changed:
            deadline = self._next_poll if self._live_panels() else math.inf
            is_due = self._thread.wait_until(self._is_woken, deadline)
        if is_due:
            self._draw_due()
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _POLL_INTERVAL
            for panel in self._live_panels():
                if panel.needs_redraw():
                    self.request(panel, urgent=False)

    def _is_woken(self) -> bool:
        return bool(self._due) or self._thread.is_closed

    def _draw_due(self) -> None:
        with self._thread.changed:
            due = max(time.monotonic() + _BATCH_DELAY, self._drawn + _INTERVAL)
            self._thread.wait_until(lambda: self._urgent, due)
            panels, self._due, self._urgent = self._due, {}, False
        self._drawn = time.monotonic()
        for panel in panels:
            self.draw(panel)
            time.sleep(_PAUSE_PER_PANEL)

    def draw(self, panel: Panel, *, may_linger: bool = True) -> None:
        try:
            if panel.draw(may_linger=may_linger):
                self.request(panel, urgent=False)
        except Exception as error:
            cause = f"The panel could not be drawn ({describe(error)})."
            warn_once((Panel, type(error)), f"{cause} Its prompts were denied.")
            panel.withdraw_prompts(cause)
