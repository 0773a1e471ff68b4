"""The one thread that draws panels.

Jupyter's server drops output above 1,000 messages a second, prompts and idle status included. So
a stream of events is drawn four times a second, and all panels together stay far below that limit.
A prompt, or the reply to a click, is drawn at once.
"""

import math
import threading
import time

from ..core.errors import describe
from ..core.util.threads import Condition
from ..diagnostics import warn_once
from .panel import Panel

_GATHERING = 0.1  # Events come in bursts.
_INTERVAL = 0.25
_PAUSE_PER_PANEL = 0.01


class RedrawLoop:
    def __init__(self) -> None:
        self._due: dict[Panel, None] = {}
        self._urgent = False
        self._changed = Condition()
        self._thread: threading.Thread | None = None

    def request(self, panel: Panel, *, urgent: bool) -> None:
        with self._changed:
            self._due[panel] = None
            self._urgent |= urgent
            self._changed.notify()
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._work, name="agentnotify-panel", daemon=True
                )
                self._thread.start()

    def _work(self) -> None:
        drawn = -math.inf
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._due)
                pause = max(_GATHERING, drawn + _INTERVAL - time.monotonic())
                self._changed.wait_for(lambda: self._urgent, pause)
                due, self._due, self._urgent = self._due, {}, False
            drawn = time.monotonic()
            for panel in due:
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
