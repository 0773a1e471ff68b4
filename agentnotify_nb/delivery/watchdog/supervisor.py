"""Keeps a watchdog's process for as long as runs are open, and tells it what it would need."""

import itertools
import math
import os
import sys
import threading
import time
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

import msgspec

from ...backends.copies import ChannelCopy, can_copy, copy_of
from ...core.errors import cause_of
from ...core.util.threads import Condition, start_thread
from ...diagnostics import warn_once
from ...journal import records
from ...journal.writer import Journal
from ..routing import OpenSpan
from ..sender import Sender
from . import handover
from .process import WatchdogProcess

IDLE_SECONDS = 5.0  # The process outlasts a run by this much, so that a loop of runs shares one.
RETRY_SECONDS = 30.0  # After a kill, channels are left to the next session if none takes anything.
_RESTART_SECONDS = 5.0
_STOP_SECONDS = 2.0
_POLL_SECONDS = 0.5
_PACKAGE_FOLDER = str(Path(__file__).parents[3])


class Watchdog:
    """`begin` and `end` run on the agent's thread. They wait for no process, and never raise."""

    def __init__(self, session: str, senders: Mapping[int, Sender]) -> None:
        self._session, self._senders = session, senders
        self._changed = Condition()
        self._spans: dict[Hashable, OpenSpan] = {}
        self._process: WatchdogProcess | None = None
        self._thread: threading.Thread | None = None
        self._idle_since = self._failed_at = -math.inf
        self._is_stopped = False
        self._numbers = itertools.count()
        # What the process has been told. `None` stands for a channel that cannot be copied.
        self._channels: dict[str, ChannelCopy | None] = {}
        self._journals: set[Journal] = set()
        self._starts: dict[Hashable, str] = {}

    def begin(self, key: Hashable, span: OpenSpan) -> None:
        with self._changed:
            if self._is_stopped:
                return
            self._spans[key] = span
            try:
                if self._process is not None:
                    self._hand_over(self._process, key, span)
                elif time.monotonic() > self._failed_at + _RESTART_SECONDS:
                    self._start(span.routes)
            except Exception as error:
                self._fail(f"cannot start ({cause_of(error)})")

    def end(self, key: Hashable) -> None:
        with self._changed:
            if self._spans.pop(key, None) is not None:
                self._idle_since = time.monotonic()
            if (name := self._starts.pop(key, None)) and self._process is not None:
                self._send(self._process, name, None)

    def stop(self) -> None:
        """End the process for good and without a report, and wait briefly for that."""
        with self._changed:
            self._is_stopped = True
            self._dismiss()
            thread = self._thread
        if thread is not None:
            thread.join(_STOP_SECONDS)

    def _dismiss(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            self._send(process, handover.EXIT, True)
            self._changed.notify_all()

    def _fail(self, problem: str) -> None:
        self._failed_at = time.monotonic()
        self._dismiss()
        warn_once(
            (self._session, Watchdog),
            f"The watchdog {problem}. Until a later run can start it, a kill is reported only by "
            "the next session. The agent is not affected.",
        )

    def _start(self, routes: Iterable[str]) -> None:
        senders = self._senders_by_key()
        if not [key for key in routes if key in senders and self._can_reach(senders[key])]:
            return
        process = WatchdogProcess()
        self._channels, self._journals, self._starts = {}, set(), {}
        try:
            self._send(process, handover.PATH, _import_path())
            watched = handover.Watched(self._session, records.masked_origin(), RETRY_SECONDS)
            self._send(process, handover.SESSION, watched)
            for key, span in list(self._spans.items()):
                self._hand_over(process, key, span)
            self._thread = start_thread("watchdog", self._supervise, process)
        except Exception:
            process.close()
            raise
        self._process = process

    def _senders_by_key(self) -> dict[str, Sender]:
        return {sender.key: sender for sender in list(self._senders.values())}

    def _can_reach(self, sender: Sender) -> bool:
        if not (is_reachable := can_copy(sender.backend)):
            warn_once(
                (Watchdog, type(sender.backend).__name__),
                f"The watchdog cannot run the code of {type(sender.backend).__name__}, so a kill "
                f"reaches {sender.label} only from the next session.",
            )
        return is_reachable

    def _hand_over(self, process: WatchdogProcess, key: Hashable, span: OpenSpan) -> None:
        if any(route not in self._channels for route in span.routes):
            self._hand_over_channels(process)
        if span.journal is None:
            name = self._starts.setdefault(key, f"{handover.START}{next(self._numbers)}")
            line = records.line_for(span.start, records.Routing({}, span.routes))
            self._send(process, name, msgspec.Raw(line.rstrip()))
        elif span.journal not in self._journals:
            self._journals.add(span.journal)
            name = f"{handover.FOLDER}{next(self._numbers)}"
            self._send(process, name, os.fsencode(span.journal.home.root))

    def _hand_over_channels(self, process: WatchdogProcess) -> None:
        senders = self._senders_by_key()
        for key in self._channels.keys() - senders.keys():
            del self._channels[key]
            self._send(process, handover.CHANNEL + key, None)
        for key, sender in senders.items():
            copy = copy_of(sender.backend) if self._can_reach(sender) else None
            if copy != self._channels.setdefault(key, None):
                self._channels[key] = copy
                self._send(process, handover.CHANNEL + key, copy)

    def _send(self, process: WatchdogProcess, name: str, value: object) -> None:
        process.send(handover.line(name, value))
        if process.unsent:
            self._changed.notify_all()

    def _supervise(self, process: WatchdogProcess) -> None:
        try:
            process.start()
            problem = f"has ended ({self._wait_for_end(process)})"
        except Exception as error:
            problem = f"cannot start ({cause_of(error)})"
        with self._changed:
            if self._process is process:
                self._fail(problem)
            process.close()

    def _wait_for_end(self, process: WatchdogProcess) -> str:
        while (ending := process.poll()) is None:
            process.flush()
            with self._changed:
                if self._process is process:
                    self._hand_over_channels(process)  # Slack may have posted a prompt.
                    if not self._spans and time.monotonic() > self._idle_since + IDLE_SECONDS:
                        self._dismiss()
                is_waiting = self._process is process and not process.unsent
                self._changed.wait(_POLL_SECONDS if is_waiting else 0.005)
        return ending


def _import_path() -> list[str]:
    """In hex, as a folder's name need not be UTF-8."""
    folders = [each for each in sys.path if isinstance(each, str)]
    return [os.fsencode(each).hex() for each in (*folders, _PACKAGE_FOLDER)]
