"""All of a parent's links to its children, and forwarding a cell's commands to them."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from msgspec import Struct

from ..core.runs.notes import Note
from ..core.runs.run import CellContext, Run, SessionProtocol
from ..core.runs.steering import INTERRUPTED, Command
from ..core.util.threads import BackgroundLoop
from . import messages
from .changes import SentChanges
from .parent import ChildLink, ContextOf, Send

_POLL = 0.25  # Seconds.
_RECENT_SECONDS = 10.0  # `wait_for_events` waits only if a child was active this recently.
_SILENT_SECONDS = 0.1  # It stops waiting for a local child that has sent nothing for this long.


class ChildLinks:
    def __init__(self, session: SessionProtocol) -> None:
        self.session = session
        self.alive: dict[ChildLink, None] = {}
        self.numbers: Iterator[int] = itertools.count()
        self.last_active = 0.0
        self.changes = SentChanges()
        self._pings: dict[ChildLink, Future[messages.Response]] = {}  # Those not answered in time.
        self._paused: set[CellContext] = set()
        self._stopped: dict[ChildLink, Run | None] = {}
        # A Stop or an interrupt only sets a flag, so it is polled while a child has anything open.
        self.poller = BackgroundLoop("children", partial(time.sleep, _POLL), self.check_halts)

    def add(
        self, send: Send, context_of: ContextOf, has_unread: Callable[[], bool] | None = None
    ) -> ChildLink:
        self.alive[child := ChildLink(self, send, context_of, has_unread)] = None
        return child

    def sync(self, deadline: float, children: Iterable[ChildLink] | None = None) -> bool:
        """Ping these children, or all, and wait until earlier messages, both ways, are handled."""
        pinged = list(self.alive if children is None else children)
        replies = [child.request(messages.Ping) for child in pinged]
        return not wait(replies, min(max(0, deadline - time.monotonic()), 3600)).not_done

    def wait_for_events(self) -> None:
        """Wait briefly for children's events, which can arrive after their job's result.

        A child that is busy, as in C code that keeps its GIL, is not waited for.
        """
        if not self.alive or time.monotonic() - self.last_active >= _RECENT_SECONDS:
            return
        deadline = time.monotonic() + 1
        busy = {child for child, ping in self._pings.items() if not ping.done()}
        awaited = [child for child in list(self.alive) if child not in busy or child.is_sending(0)]
        pings = {child: child.request(messages.Ping) for child in awaited}
        while awaited and (left := deadline - time.monotonic()) > 0:
            wait([pings[child] for child in awaited], min(left, _SILENT_SECONDS))
            late = (child for child in awaited if not pings[child].done())
            awaited = [each for each in late if each.is_remote or each.is_sending(_SILENT_SECONDS)]
        self._pings = {c: ping for c, ping in {**self._pings, **pings}.items() if not ping.done()}

    def on_new_cell(self) -> None:
        with self.poller.changed:
            self.check_halts()
        self.lift_stops()

    def forward_steering(self, context: CellContext | None, child: ChildLink) -> None:
        """From now on, forward the cell's Pause, Stop and other commands to this child."""
        if context is None:
            return
        with self.poller.changed:
            if self not in context.steering.listeners:
                context.steering.listeners[self] = _Forwarder(self, context, [])
                context.steering.notes.listeners[self] = partial(self._forward_note, context)
            forwarder: Any = context.steering.listeners[self]
            if child not in forwarder.targets:
                forwarder.targets.append(child)
                if context.steering.is_paused and not context.halted:
                    self.note_pause(context)
                    child.send(messages.Steer("pause"))

    def _forward_note(self, context: CellContext, note: Note) -> None:
        """A new note goes to the child with its run. If it is for any run, it goes to one child."""
        children = list(self.alive)
        if note.state != "waiting":
            for child in children:
                child.update_note(note)
            return
        owners = [child for child in children if child.has_run(note.run_id)]
        for child in (owners if note.run_id else _busy_in(context, children))[:1]:
            child.leave_note(note, context.steering.notes)

    def forward_steering_to_all(self, context: CellContext) -> None:
        """Include idle pool workers, which may be about to take one of the cell's jobs."""
        for child in list(self.alive):
            if child.context_of(None).cell_context is context:
                self.forward_steering(context, child)

    def stop(self, children: Iterable[ChildLink], reason: str, until_end_of: Run | None) -> None:
        """Stop these children until that run ends or, with no run, until the next cell starts."""
        for child in children:
            self._stopped[child] = until_end_of
            child.send(messages.Steer("stop", reason))

    def lift_stops(self, ended: Run | None = None) -> None:
        children = [child for child, run in list(self._stopped.items()) if run is ended]
        for child in children:
            self._stopped.pop(child, None)
            child.send(messages.LiftStop())
        if children:
            self.changes.mark()
            self.sync(time.monotonic() + 2, (child for child in children if child.is_remote))

    def note_pause(self, context: CellContext) -> None:
        self._paused.add(context)
        self.poller.wake()

    def check_halts(self) -> bool:
        is_open = [child.check_halts() for child in list(self.alive)]
        for context in list(self._paused):
            if context.interrupted:  # Nobody could resume the paused calls.
                context.steering.listeners[self]("stop", INTERRUPTED.reason)
            if context.halted or not context.steering.is_paused:
                self._paused.discard(context)
        return any(is_open) or bool(self._paused)


class _Forwarder(Struct):
    children: ChildLinks
    cell_context: CellContext
    targets: list[ChildLink]

    def __call__(self, command: Command, text: str) -> None:
        """Forward a cell's command. A step goes to one child, a held or busy one if possible."""
        alive = [child for child in self.targets if child in self.children.alive]
        if command == "stop":
            self.children.stop(alive, text, until_end_of=None)
            return
        busy = _busy_in(self.cell_context, alive)
        if command in ("pause", "step"):
            self.children.note_pause(self.cell_context)
        for child in alive:
            if command in ("pause", "resume") or child in (busy or alive)[:1]:
                child.send(messages.Steer(command, text))
            elif command == "step":
                child.send(messages.Steer("pause"))


def _busy_in(context: CellContext, children: list[ChildLink]) -> list[ChildLink]:
    held = [child for child in children if child.is_held_in(context)]
    return held or [child for child in children if child.has_run_in(context)]
