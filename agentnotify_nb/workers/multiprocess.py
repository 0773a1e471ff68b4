"""Links to and from the children of `multiprocessing`, and so of joblib and process pools.

They use a private local socket, which is made when the first child starts. A child finds it in
its `Process` object's `_config`, which every start method hands down, and connects on first use.
"""

import itertools
import multiprocessing
import os
import secrets
import select
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from ..core.policy.options import Options
from ..core.policy.scopes import AgentScope, Scope
from ..core.runs.run import CellContext, Run, SessionProtocol, current_run, run_here, started_in
from ..core.util.threads import start_thread
from .child import ParentLink
from .parent import ChildLink, ChildLinks, JobContext, rules_message
from .pickling import blocking_scope, mark_scopes_as_copies
from .transport import Transport, messages_in

S = TypeVar("S")

_KEY = "agentnotify"
_PATIENCE = 10.0
_SMALL = 16_000  # A socket that is ready for writing takes this much at once.


class _Ticket(NamedTuple):
    address: Any
    key: bytes
    birth: int
    is_gated: bool


def _config() -> dict[str, Any]:
    config: dict[str, Any] = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    return config


def is_importing_main() -> bool:
    """Whether this is a spawned child that runs its parent's script again."""
    return bool(getattr(multiprocessing.current_process(), "_inheriting", False))


def close_at_child_exit(session: S, close: Callable[[S], object]) -> None:
    """A forked worker leaves by `os._exit`, which runs no `atexit` handler."""
    from multiprocessing import util

    def register(session: S) -> None:
        util.Finalize(None, close, (session,), exitpriority=0)

    util.register_after_fork(session, register)
    if multiprocessing.parent_process() is not None:
        register(session)


class Multiprocessing:
    """This process's children, and its parent."""

    def __init__(
        self,
        session: SessionProtocol,
        children: ChildLinks,
        latest: Callable[[], CellContext | None],
    ) -> None:
        self._session, self._links, self._latest = session, children, latest
        self._key, self._numbers = secrets.token_bytes(32), itertools.count()
        self._listener: Any = None
        self._connections: weakref.WeakSet[Any] = weakref.WeakSet()
        self._births: dict[int, Run] = {}  # The run that started a child.
        self._cells: dict[
            int, CellContext | None
        ] = {}  # The cell that started one outside any pool.
        self._agents: dict[Run, None] = {}  # Open runs that have rules of their own.
        # Not `active_children`, which would reap them behind their pool's back.
        self._older_children = list(getattr(multiprocessing.process, "_children", ()))
        self._children: dict[ChildLink, int] = {}
        self._lock = threading.RLock()
        self._is_accepting = False
        self._forking: _Ticket | None = None
        self._transport: Transport | None = None
        self.inherited: tuple[_Ticket, tuple[Scope, ...] | None] | None = None
        self._take_over_config()

    def _take_over_config(self) -> None:
        if type(ticket := _config().get(_KEY)) is tuple:
            self.inherited = _Ticket(*ticket), None
        _config()[_KEY] = self

    def __reduce__(self) -> tuple[Any, ...]:
        """A child is being spawned. It gets plain data, and so need not import this package."""
        ticket = self._invite()
        self.accept()
        return tuple, (tuple(ticket or _Ticket(None, b"", 0, self._is_gated())),)

    def _is_gated(self) -> bool:
        run = run_here()
        return any(scope.options.gates for scope in (run.scopes if run else self._session.scopes()))

    def _invite(self) -> _Ticket | None:
        from multiprocessing.connection import Listener

        with self._lock:
            try:
                self._listener = self._listener or Listener(backlog=128)
            except OSError:
                return None
            number = next(self._numbers)
            self._births = {n: run for n, run in self._births.items() if not run.owner.is_over}
            if not _is_in_pool():
                self._cells[number] = self._session.cell_context()
            if run := run_here():
                self._births[number], run.owner.before_end = run, self._links.catch_up
            return _Ticket(self._listener.address, self._key, number, self._is_gated())

    def before_fork(self) -> None:
        """A bare `os.fork` makes a daemon or a server's worker, which is a session of its own."""
        is_ours = sys._getframe(2).f_globals.get("__name__") == "multiprocessing.popen_fork"
        self._forking = self._invite() if is_ours else None

    def release_after_fork(self, scopes: tuple[Scope, ...]) -> bool:
        """Close the parent's sockets, or nobody would notice its death. True in a linked child."""
        sockets = [getattr(getattr(self._listener, "_listener", None), "_socket", None)]
        for each in filter(None, [*sockets, *self._connections]):
            with suppress(OSError):
                each.close()
        self.inherited = None if self._forking is None else (self._forking, scopes)
        if self.inherited is not None:
            mark_scopes_as_copies()
            current_run.set(None)
            started_in.set(None)
        return self.inherited is not None

    def accept(self) -> None:
        with self._lock:
            if self._listener is not None and not self._is_accepting:
                self._is_accepting = True
                start_thread("accept", self._accept)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self._connections.add(connection := self._listener.accept())
                start_thread("child", self._serve, connection)

    def _serve(self, connection: Any) -> None:
        from multiprocessing.connection import answer_challenge, deliver_challenge

        peer = None
        with suppress(EOFError, OSError, multiprocessing.AuthenticationError), connection:
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            birth = int(connection.recv_bytes(100))
            transport = Transport(connection.send_bytes)
            peer = self._links.add(transport.send, lambda _: self._place(birth))
            with self._lock:
                self._children[peer] = birth
                self._links.follow(self._place(birth).cell_context, peer)
                self._send_rules(peer)
            while True:
                for message in messages_in(connection.recv_bytes()):
                    peer.receive(message)
        if peer is not None:
            self._cells.pop(self._children.pop(peer), None)
            peer.lose()

    def _place(self, birth: int) -> JobContext:
        """A pool may outlive the run and the cell that made it, and then works for the latest."""
        run = self._births.get(birth)
        if run is not None and not run.owner.is_over:
            return JobContext(run.cell_context, run)
        context = self._cells.get(birth) or self._latest()
        return JobContext(context, context.run if context else None)

    def _send_rules(self, peer: ChildLink) -> None:
        run = self._place(self._children.get(peer, -1)).run
        scopes = run.scopes if run else self._session.scopes()
        others = {s: None for agent in list(self._agents) for s in agent.scopes if s not in scopes}
        is_strict = any(scope.options.otherwise in ("ask", "block") for scope in scopes)
        scopes = (*scopes, *(_restraints(scope, is_strict) for scope in others))
        peer.send(rules_message(self._session, scopes))

    def note_agent(self, run: Run) -> None:
        """One has begun or ended. Any pool may serve its tools, and none may keep its rules."""
        if run.is_over:
            self._agents.pop(run, None)
        else:
            self._agents[run] = None
        if self._children:
            self.share_rules()

    def note_end(self, run: Run) -> None:
        """The children that a run started do not keep its rules."""
        if self._children and any(birth.owner is run for birth in list(self._births.values())):
            self.share_rules()

    def warn_of_older_children(self) -> None:
        self._older_children = [child for child in self._older_children if _is_running(child)]
        if self._older_children and self._session.scope.options.gates:
            self._session.warn(
                "Some child processes began before this package was first used, so the rules given "
                "to configure do not hold there. Start their pool anew, or load the package first. "
                "For joblib, run: joblib.externals.loky.get_reusable_executor().shutdown()"
            )

    def share_rules(self) -> None:
        """Returns once the children have them, so that they hold for the next job."""
        with self._lock:
            children = list(self._children)
            for peer in children:
                self._send_rules(peer)
        if children:
            self._links.sync(time.monotonic() + 2)

    def link_to_parent(self) -> ParentLink | None:
        """On first use. Until its rules come, a child of a parent that has any blocks all calls."""
        self._take_over_config()
        if self.inherited is None:
            return None
        (ticket, scopes), self.inherited = self.inherited, None
        connected: list[Any] = []
        has_rules = threading.Event()

        def write(data: bytes) -> None:
            has_rules.wait()
            for connection in connected:
                connection.send_bytes(data)

        transport = Transport(write, lambda size: size < _SMALL and _is_ready(connected))
        self._transport, parent_link = transport, ParentLink(self._session, transport.send)
        unknown = (
            [blocking_scope("its parent process did not send them")] if ticket.is_gated else []
        )
        parent_link.scopes = scopes or tuple(unknown)
        start_thread("parent", self._listen, ticket, parent_link, connected, has_rules)
        has_rules.wait(_PATIENCE)
        return parent_link

    def _listen(
        self,
        ticket: _Ticket,
        parent_link: ParentLink,
        connected: list[Any],
        has_rules: threading.Event,
    ) -> None:
        from multiprocessing.connection import Client

        with suppress(Exception), Client(ticket.address, authkey=ticket.key) as connection:
            self._connections.add(connection)
            connection.send_bytes(str(ticket.birth).encode())
            connected.append(connection)
            while True:
                parent_link.receive_all(connection.recv_bytes())
                if parent_link.has_rules:
                    has_rules.set()
        connected.clear()
        parent_link.lose("The parent process has gone")
        has_rules.set()

    def flush(self, deadline: float) -> bool:
        return self._transport is None or self._transport.flush(deadline)


def _restraints(scope: Scope, is_strict: bool) -> Scope:
    """An agent's rules for a job that may not be its own: its `allow` must lift nobody else's."""
    options = Options(block=scope.options.block, ask=scope.options.ask, hooks=scope.options.hooks)
    if not is_strict:
        options = replace(options, allow=scope.options.allow, otherwise=scope.options.otherwise)
    return AgentScope(None, f"{scope.id}/restraints", options)


def _is_running(child: Any) -> bool:
    from multiprocessing.connection import wait

    with suppress(ValueError, OSError, AttributeError):
        return child._parent_pid == os.getpid() and not wait([child.sentinel], 0)
    return False


def _is_in_pool() -> bool:
    """Whether a pool is starting this child, and so may use it for later cells too."""
    pools = ("multiprocessing.pool", "concurrent.futures", "joblib", "loky", "distributed")
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(str(frame.f_globals.get("__name__")).startswith(pools) for frame in frames)


def _is_ready(connected: list[Any]) -> bool:
    if not (connected and os.name == "posix"):
        return False
    with suppress(OSError, IndexError):
        poll = select.poll()
        poll.register(connected[0], select.POLLOUT)
        return bool(poll.poll(0))
    return False
