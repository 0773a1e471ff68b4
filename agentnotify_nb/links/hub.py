"""All of a parent's links, and passing a cell's Pause, Stop or interrupt down them."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress
from typing import Any

from msgspec import Struct

from ..core.hosts import INTERRUPTED, Host, Origin
from ..core.runs import Run
from ..core.steering import Command
from .peers import Peer, Place
from .uplink import Message

_ROUND = 0.25
_RECENT = 10.0


class Hub:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.peers: dict[Peer, None] = {}
        self.numbers = itertools.count()
        self.heard_at = 0.0
        self._paused: set[Origin] = set()
        self._stopped: dict[Peer, Run | None] = {}
        self._lock = threading.RLock()
        self._is_watching = False

    def add(self, send: Callable[[Message], None], place_of: Callable[[Any], Place]) -> Peer:
        self.peers[peer := Peer(self, send, place_of)] = None
        return peer

    def sync(self, deadline: float) -> bool:
        """Wait until all that the others have sent so far has been heard."""
        replies = [peer.request("ping")[1] for peer in list(self.peers)]
        return not wait(replies, min(max(0, deadline - time.monotonic()), 3600)).not_done

    def catch_up(self) -> None:
        """A job's result can overtake its events."""
        if self.peers and time.monotonic() - self.heard_at < _RECENT:
            self.sync(time.monotonic() + 1)

    def renew_for_cell(self) -> None:
        """Another cell begins."""
        with self._lock:
            self.check_halts()
        self.renew()

    def follow(self, origin: Origin | None, peer: Peer) -> None:
        """Let a cell's Pause and Stop reach a process that works for it."""
        if origin is None:
            return
        with self._lock:
            if self not in origin.steering.followers:
                origin.steering.followers[self] = _Follower(self, origin, [])
            follower: Any = origin.steering.followers[self]
            if peer not in follower.peers:
                follower.peers.append(peer)
                if origin.steering.is_paused and not origin.halted:
                    self.note_pause(origin)
                    peer.send(("steer", "pause", ""))

    def follow_all(self, origin: Origin) -> None:
        """Before a cell is steered: a pool's idle worker may be about to work for it."""
        for peer in list(self.peers):
            if peer.place_of(None).origin is origin:
                self.follow(origin, peer)

    def stop(self, peers: Iterable[Peer], reason: str, until_end_of: Run | None = None) -> None:
        """They start nothing, until that run ends or else until another cell begins."""
        for peer in peers:
            self._stopped[peer] = until_end_of
            peer.send(("steer", "stop", reason))

    def renew(self, ended: Run | None = None) -> None:
        peers = [peer for peer, run in list(self._stopped.items()) if run is ended]
        for peer in peers:
            self._stopped.pop(peer, None)
            peer.send(("renew",))
        if peers:
            self.sync(time.monotonic() + 2)

    def note_pause(self, origin: Origin) -> None:
        self._paused.add(origin)
        self.keep_watch()

    def keep_watch(self) -> None:
        with self._lock, suppress(RuntimeError):
            if not self._is_watching:
                threading.Thread(target=self._watch, name="agentnotify-hub", daemon=True).start()
                self._is_watching = True

    def check_halts(self) -> bool:
        is_open = [peer.check_halts() for peer in list(self.peers)]
        for origin in list(self._paused):
            if origin.interrupted:  # Nobody can resume what it holds.
                origin.steering.followers[self]("stop", INTERRUPTED.reason)
            if origin.halted or not origin.steering.is_paused:
                self._paused.discard(origin)
        return any(is_open) or bool(self._paused)

    def _watch(self) -> None:
        while True:
            time.sleep(_ROUND)
            with self._lock:
                if not self.check_halts():
                    self._is_watching = False
                    return


class _Follower(Struct):
    hub: Hub
    origin: Origin
    peers: list[Peer]

    def __call__(self, command: Command, text: str) -> None:
        """A step or a note is for one run: the first process that has one gets it."""
        alive = [peer for peer in self.peers if peer in self.hub.peers]
        busy = [p for p in alive if any(r.origin is self.origin for r in list(p.roots.values()))]
        if command == "stop":
            self.hub.stop(alive, text)
            return
        if command in ("pause", "step"):
            self.hub.note_pause(self.origin)
        if command == "note" and busy:
            self.origin.steering.take_notes()
        for peer in alive:
            if command in ("pause", "resume") or peer in (busy or alive)[:1]:
                peer.send(("steer", command, text))
            elif command == "step":
                peer.send(("steer", "pause", ""))
