"""The plug-in on each Dask worker. It communicates via the scheduler and gets no channel config."""

import asyncio
import threading
import time
from contextvars import ContextVar
from functools import partial
from typing import Any

from distributed import Status, WorkerPlugin
from distributed.protocol.pickle import dumps

from .. import session as sessions
from ..adapters.registry import patch_new_frameworks
from ..core.util.patch import patch
from ..core.util.text import count
from ..diagnostics import warn
from ..workers import messages
from ..workers.child import ParentLink
from ..workers.transport import Transport
from .batches import SentBatches

NAME = "agentnotify"
UNREACHABLE = "The scheduler cannot be reached"
_POLL_SECONDS = 1.0
_SCHEDULER_TIMEOUT = 30.0
_ABSENCE_SECONDS = 60.0  # By default, a client tries to connect again for half of this.
_LEFT = "The notebook has left the cluster"

# Dask keeps the task's key in a thread-local (https://github.com/dask/distributed/issues/5485),
# but agent frameworks copy only context variables to their threads.
task_key: ContextVar[str | None] = ContextVar("agentnotify_dask_key", default=None)
loop_threads: set[int] = set()  # The ids of the threads that run workers' event loops.


async def _execute(proceed: Any, /, key: Any, **others: Any) -> Any:
    task_key.set(str(key))
    loop_threads.add(threading.get_ident())
    return await proceed(key, **others)


class Plugin(WorkerPlugin):
    """Registered again whenever the rules change. Workers that join later get the latest."""

    def __init__(self, topic: str, client: str, session: str, rules: messages.Rules) -> None:
        self.topic, self.client, self.session, self.rules = topic, client, session, rules

    def setup(self, worker: Any) -> None:
        session = sessions.current()
        patch(worker, "execute", _execute)
        if session.id == self.session:
            return  # This worker is a thread of the notebook's own process.
        link = old = getattr(worker, "_agentnotify", None)
        if link is None or link.topic != self.topic or link.parent_link.disconnect_reason:
            link = worker._agentnotify = _Link(worker, self, session)
        link.parent_link.receive(self.rules)
        session.links.add_parent(link.parent_link)
        if old is not None and old is not link:
            old.close()  # Only now, or a running task would be left with no rules in between.

    def teardown(self, worker: Any) -> None:
        """Dask also calls this before it sets up the plug-in's next version."""
        link: _Link | None = getattr(worker, "_agentnotify", None)
        if link is not None and worker.status == Status.closing:
            link.on_worker_closing()

    def transition(self, key: Any, start: str, finish: str, **kwargs: Any) -> None:
        if finish == "executing":  # The task may have brought a pickled agent along.
            patch_new_frameworks()


class _Link:
    def __init__(self, worker: Any, plugin: Plugin, session: sessions.Session) -> None:
        self.topic, self._client, self._worker = plugin.topic, plugin.client, worker
        self._sent = SentBatches(worker, self.topic)
        self._received = 0
        self._absent_since: float | None = None
        transport = Transport(partial(worker.loop.add_callback, self._sent.send))
        self.parent_link = ParentLink(session, transport.send, task_key.get)
        transport.send(messages.Response())
        self._monitor = asyncio.ensure_future(self._monitor_client())

    def receive(self, link_id: str, number: int, data: bytes) -> None:
        """A batch comes again if the client did not get the reply."""
        if link_id == self._sent.link_id and number > self._received:
            self._received = number
            self.parent_link.receive_all(data)

    async def _monitor_client(self) -> None:
        while self.parent_link.disconnect_reason is None:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await asyncio.wait_for(self._check_client(), _SCHEDULER_TIMEOUT)
            except Exception:
                self.parent_link.withdraw(f"{UNREACHABLE}, so nobody can be asked.")

    async def _check_client(self) -> None:
        """While anything waits for the client, check that it is connected."""
        await self._sent.check_receipts()
        is_needed = self.parent_link.is_waiting or self._sent.is_overdue
        if not is_needed or await self._has_client():
            self._absent_since = None
            return
        self._absent_since = self._absent_since or time.monotonic()
        if time.monotonic() - self._absent_since < _ABSENCE_SECONDS:
            self.parent_link.withdraw(f"{_LEFT}, so nobody can be asked.")
        else:
            self._give_up(_LEFT)

    async def _has_client(self) -> bool:
        client, scheduler = self._client, self._worker.scheduler
        # A lambda is pickled by value, so the scheduler does not need this package.
        check = dumps(lambda dask_scheduler: client in dask_scheduler.client_comms)
        reply = await scheduler.run_function(function=check, args=dumps(()), kwargs=dumps({}))
        return bool(reply["result"])

    def on_worker_closing(self) -> None:
        if self._absent_since is not None:
            self._give_up(_LEFT)
        elif self._worker.batched_stream.closed() and self._sent.is_overdue:
            self._give_up(UNREACHABLE)

    def _give_up(self, cause: str) -> None:
        """From here on, prompts are denied and events go to this host's own journal."""
        self.parent_link.disconnect(cause)
        if lost := self._sent.unconfirmed_events():
            warn(f"{cause}. {count(lost, 'event')} may not have reached the notebook.")
        self._sent.close()

    def close(self) -> None:
        self._monitor.cancel()
        if self._absent_since is not None:
            self._give_up(_LEFT)
        self._sent.close()
        self.parent_link.disconnect("The notebook no longer watches this cluster")
        sessions.current().links.remove_parent(self.parent_link)


def receive(link_id: str, number: int, data: bytes, dask_worker: Any) -> None:
    link: _Link | None = getattr(dask_worker, "_agentnotify", None)
    if link is not None:
        link.receive(link_id, number, data)


def leave(dask_worker: Any) -> None:
    if link := vars(dask_worker).pop("_agentnotify", None):
        link.close()
