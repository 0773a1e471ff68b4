"""Links to and from the children of `multiprocessing`, and so of joblib and process pools.

The parent opens a private local socket when its first child starts. The child finds the address in
its `Process` object's `_config`, which every start method copies, and connects on first use.
"""

import itertools
import multiprocessing
import os
import secrets
import sys
import threading
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from ..core.gate.threads import propagation
from ..core.policy.options import Options
from ..core.policy.scopes import AgentScope, Scope, joined
from ..core.runs.run import (
    CellContext,
    Run,
    SessionProtocol,
    current_run,
    delegating_run,
    run_here,
    thread_origin,
)
from ..core.util.threads import start_thread
from .child import ParentLink
from .children import ChildLinks
from .parent import ChildLink, JobContext, rules_message
from .pickling import blocking_scope, mark_scopes_as_copies
from .pool_jobs import cells_by_job, current_job, runs_by_job
from .sockets import Reader, has_room
from .transport import Transport

S = TypeVar("S")
LatestCell = Callable[[], CellContext | None]

_KEY = "agentnotify"
_RULES_TIMEOUT = 10.0


class _ParentInfo(NamedTuple):
    address: Any
    key: bytes
    child_id: int
    is_gated: bool  # Whether the parent has rules or hooks that could refuse a call.


def _config() -> dict[str, Any]:
    config: dict[str, Any] = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    return config


def is_importing_main() -> bool:
    """Whether this is a spawned child that is still importing its parent's `__main__`."""
    return bool(getattr(multiprocessing.current_process(), "_inheriting", False))


def close_at_child_exit(session: S, close: Callable[[S], object]) -> None:
    """A forked child skips inherited `atexit` handlers: https://github.com/python/cpython/issues/83856"""
    from multiprocessing import util

    def register(session: S) -> None:
        util.Finalize(None, close, (session,), exitpriority=0)

    util.register_after_fork(session, register)
    if multiprocessing.parent_process() is not None:
        register(session)


class Multiprocessing:
    """Accepts connections from this process's children, and connects to its parent."""

    def __init__(self, session: SessionProtocol, children: ChildLinks, latest: LatestCell) -> None:
        self._session, self._links, self._latest = session, children, latest
        self._key, self._ids = secrets.token_bytes(32), itertools.count()
        self._listener: Any = None
        self._connections: weakref.WeakSet[Any] = weakref.WeakSet()
        self._starting_runs: dict[int, Run] = {}  # By child id.
        self._starting_cells: dict[int, CellContext | None] = {}  # Not for pool workers.
        self._starting_scopes: dict[int, tuple[Scope, ...]] = {}  # The same.
        self._gated_agents: dict[Run, None] = {}  # Open runs that have rules of their own.
        # `active_children()` would reap exited children, which races with their pool's own
        # `join`: https://github.com/python/cpython/issues/130895
        self._older_children = list(getattr(multiprocessing.process, "_children", ()))
        self._child_ids: dict[ChildLink, int] = {}
        self._lock = threading.RLock()
        self._is_accepting = False
        self._fork_info: _ParentInfo | None = None
        self._transport: Transport | None = None  # To the parent.
        self._parent_connection: Any = None
        self._handshake_over = threading.Event()  # The parent has sent its rules, or is gone.
        self.inherited: tuple[_ParentInfo, tuple[Scope, ...] | None] | None = None
        self._take_over_config()

    def _take_over_config(self) -> None:
        if type(info := _config().get(_KEY)) is tuple:
            self.inherited = _ParentInfo(*info), None
        _config()[_KEY] = self

    def __reduce__(self) -> tuple[Any, ...]:
        """Called when a child is spawned. A plain tuple spares it from importing this package."""
        info = self._register_child()
        self.accept()
        return tuple, (tuple(info or _ParentInfo(None, b"", 0, self._is_gated())),)

    def _is_gated(self) -> bool:
        run = run_here()
        return any(scope.options.gates for scope in (run.scopes if run else self._session.scopes()))

    def _register_child(self) -> _ParentInfo | None:
        from multiprocessing.connection import Listener

        with self._lock:
            try:
                self._links.changes.open()
                self._listener = self._listener or Listener(backlog=128)
            except OSError:
                return None
            child_id = next(self._ids)
            started = self._starting_runs.items()
            self._starting_runs = {n: run for n, run in started if not run.owner.is_over}
            if not _is_in_pool():
                self._starting_cells[child_id] = self._session.cell_context()
                if run := delegating_run():  # It keeps these for life, as a thread does.
                    self._starting_scopes[child_id] = run.scopes
            if run := run_here():
                self._starting_runs[child_id], run.owner.before_end = (
                    run,
                    self._links.wait_for_events,
                )
            return _ParentInfo(self._listener.address, self._key, child_id, self._is_gated())

    def before_fork(self) -> None:
        """A child of a direct `os.fork`, such as a daemon or a server's worker, is not linked."""
        is_ours = sys._getframe(2).f_globals.get("__name__") == "multiprocessing.popen_fork"
        self._fork_info = self._register_child() if is_ours else None

    def release_after_fork(self, scopes: tuple[Scope, ...]) -> bool:
        """Close inherited sockets, which would hide the parent's exit. True in a linked child."""
        sockets = [getattr(getattr(self._listener, "_listener", None), "_socket", None)]
        for each in filter(None, [*sockets, *self._connections]):
            with suppress(OSError):
                each.close()
        self.inherited = None if self._fork_info is None else (self._fork_info, scopes)
        if self.inherited is not None:
            mark_scopes_as_copies()
            current_run.set(None)
            thread_origin.set(None)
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

        child = None
        with suppress(EOFError, OSError, multiprocessing.AuthenticationError), connection:
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            child_id = int(connection.recv_bytes(100))
            transport = Transport(connection.send_bytes, partial(has_room, connection))
            reader = Reader(connection)
            context_of = partial(self._context_of, child_id)
            child = self._links.add(transport.send, context_of, reader.has_unread)
            with self._lock:
                self._links.changes.add(child.send)
                self._child_ids[child] = child_id
                self._links.forward_steering(self._context_of(child_id).cell_context, child)
                self._send_rules(child)
            reader.read_to_end(child.receive)
        if child is not None:
            self._links.changes.remove(child.send)
            self._starting_cells.pop(child_id := self._child_ids.pop(child), None)
            self._starting_scopes.pop(child_id, None)
            child.disconnect()

    def _context_of(self, child_id: int, job: str | None = None) -> JobContext:
        """A pool can outlive the run and cell that started it. It then works for the last cell."""
        run = self._starting_runs.get(child_id) if job is None else runs_by_job.get(job)
        if (own := cells_by_job.get(job or "")) is not None:
            starter = self._starting_runs.get(child_id)
            run = starter if starter and starter.cell_context is own else None
        if run is not None and not run.owner.is_over:
            return JobContext(run.cell_context, run)
        context = own or self._starting_cells.get(child_id) or self._latest()
        return JobContext(context, context.run if context else None)

    def _send_rules(self, child: ChildLink) -> None:
        run = self._context_of(self._child_ids.get(child, -1)).run
        scopes = run.scopes if run else self._session.scopes()
        scopes = joined(scopes, self._starting_scopes.get(self._child_ids.get(child, -1), ()))
        agents = list(self._gated_agents)
        others = {scope: None for agent in agents for scope in agent.scopes if scope not in scopes}
        is_strict = any(scope.options.otherwise in ("ask", "block") for scope in scopes)
        scopes = (*scopes, *(_restrictions(scope, is_strict) for scope in others))
        child.send(rules_message(self._session, scopes))

    def note_agent(self, run: Run) -> None:
        """An agent's tools may use any pool, so all children have its rules while it runs."""
        self._gated_agents[run] = None
        if self._child_ids:
            self.share_rules()

    def note_end(self, run: Run) -> None:
        """Remove an ended run's rules from the children that have them."""
        was_gated = run in self._gated_agents
        self._gated_agents.pop(run, None)
        if not self._child_ids:
            return
        if was_gated or any(r.owner is run for r in list(self._starting_runs.values())):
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
        """Send the rules, so that they apply to each child's next job."""
        with self._lock:
            for child in list(self._child_ids):
                self._send_rules(child)
            self._links.changes.mark()

    def link_to_parent(self) -> ParentLink | None:
        """Connect to the parent. If it has rules, all calls are blocked until they arrive."""
        self._take_over_config()
        if self.inherited is None:
            return None
        (info, scopes), self.inherited = self.inherited, None
        self._transport = Transport(self._write_to_parent, self._has_room)
        parent_link = ParentLink(
            self._session, self._transport.send, job=current_job.get, is_direct=True
        )
        unknown = [blocking_scope("its parent process did not send them")] if info.is_gated else []
        parent_link.scopes = scopes or tuple(unknown)
        start_thread("parent", self._listen, info, parent_link)
        self._handshake_over.wait(_RULES_TIMEOUT)
        return parent_link

    def _write_to_parent(self, data: bytes) -> None:
        self._handshake_over.wait()
        if connection := self._parent_connection:
            connection.send_bytes(data)

    def _has_room(self, size: int) -> bool:
        return self._parent_connection is not None and has_room(self._parent_connection, size)

    def _listen(self, info: _ParentInfo, parent_link: ParentLink) -> None:
        from multiprocessing.connection import Client

        with suppress(Exception), Client(info.address, authkey=info.key) as connection:
            self._connections.add(connection)
            connection.send_bytes(str(info.child_id).encode())
            self._parent_connection = connection
            while True:
                parent_link.receive_all(connection.recv_bytes())
                if parent_link.has_rules:
                    self._handshake_over.set()
        self._parent_connection = None
        parent_link.disconnect("The parent process has gone")
        self._handshake_over.set()

    def flush(self, deadline: float) -> bool:
        return self._transport is None or self._transport.flush(deadline)


def _restrictions(scope: Scope, is_strict: bool) -> Scope:
    """An agent's rules for jobs that may not be its own. They never relax a strict `otherwise`."""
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
    """Whether a pool is starting this child, in which case later cells may use the child too."""
    pools = ("multiprocessing.pool", "concurrent.futures", "joblib", "loky", "distributed")
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    modules = (str(frame.f_globals.get("__name__")) for frame in frames)
    # Below `propagation` is the thread pool that runs this job, which starts no process.
    callers = itertools.takewhile(lambda module: module != propagation.__name__, modules)
    return any(module.startswith(pools) for module in callers)
