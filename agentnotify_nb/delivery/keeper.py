"""The thread that keeps a journal: it renews the lease, and looks for dead sessions."""

import threading
from collections.abc import Callable
from contextlib import suppress

from ..core.errors import describe
from .reports import say_once

ROUND_SECONDS = 20.0
_ROUNDS_BETWEEN_PRUNINGS = 180


class Keeper:
    def __init__(self, keep: Callable[[bool], None]) -> None:
        self._keep = keep
        self._stopped = threading.Event()
        self.has_started = False
        self._has_kept = threading.Event()

    def start(self) -> None:
        if not self.has_started:
            self.has_started = True
            with suppress(RuntimeError):  # At exit.
                threading.Thread(target=self._work, name="agentnotify-keeper", daemon=True).start()
                return
            self._has_kept.set()

    def _work(self) -> None:
        rounds = 0
        while True:
            try:
                self._keep(rounds % _ROUNDS_BETWEEN_PRUNINGS == 0)
            except Exception as error:
                say_once((Keeper, type(error)), f"Tidying the journal failed ({describe(error)}).")
            self._has_kept.set()
            rounds += 1
            if self._stopped.wait(ROUND_SECONDS):
                return

    def wait_for_first_round(self, timeout: float) -> None:
        if self.has_started:
            self._has_kept.wait(min(timeout, threading.TIMEOUT_MAX))

    def stop(self) -> None:
        self._stopped.set()
