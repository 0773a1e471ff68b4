"""The plug-in on each Dask worker. It communicates via the scheduler and gets no channel config."""

import asyncio
import threading
from contextvars import ContextVar
from typing import Any

from distributed import WorkerPlugin
from distributed.protocol.pickle import dumps

from .. import session as sessions
from ..adapters.registry import patch_new_frameworks
from ..core.util.patch import patch
from ..workers import messages
from ..workers.child import ParentLink
from ..workers.transport import Transport

NAME = "agentnotify"
_POLL_SECONDS = 1.0
_SCHEDULER_TIMEOUT = 30.0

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
        link: _Link | None = getattr(worker, "_agentnotify", None)
        if link is None or link.topic != self.topic:
            leave(worker)
            link = worker._agentnotify = _Link(worker, self, session)
        link.parent_link.receive(self.rules)
        session.links.add_parent(link.parent_link)

    def transition(self, key: Any, start: str, finish: str, **kwargs: Any) -> None:
        if finish == "executing":  # The task may have brought a pickled agent along.
            patch_new_frameworks()


class _Link:
    def __init__(self, worker: Any, plugin: Plugin, session: sessions.Session) -> None:
        self.topic, self._client, self._worker = plugin.topic, plugin.client, worker
        transport = Transport(lambda data: worker.log_event(self.topic, [worker.address, data]))
        self.parent_link = ParentLink(session, transport.send, task_key.get)
        transport.send(messages.Response())
        self._monitor = asyncio.ensure_future(self._monitor_client())

    async def _monitor_client(self) -> None:
        """While a prompt is open or the worker is paused, check that the client is connected."""
        while self.parent_link.disconnect_reason is None:
            await asyncio.sleep(_POLL_SECONDS)
            if not self.parent_link.is_waiting:
                continue
            try:
                if not await asyncio.wait_for(self._has_client(), _SCHEDULER_TIMEOUT):
                    self.parent_link.disconnect("The notebook has left the cluster")
            except Exception:
                reason = "The scheduler cannot be reached, so nobody can be asked."
                self.parent_link.withdraw(reason)

    async def _has_client(self) -> bool:
        client, scheduler = self._client, self._worker.scheduler
        # A lambda is pickled by value, so the scheduler does not need this package.
        check = dumps(lambda dask_scheduler: client in dask_scheduler.client_comms)
        reply = await scheduler.run_function(function=check, args=dumps(()), kwargs=dumps({}))
        return bool(reply["result"])

    def close(self) -> None:
        self._monitor.cancel()
        self.parent_link.disconnect("The notebook no longer watches this cluster")
        sessions.current().links.remove_parent(self.parent_link)


def receive(topic: str, data: bytes, dask_worker: Any) -> None:
    link: _Link | None = getattr(dask_worker, "_agentnotify", None)
    if link is not None and link.topic == topic:
        link.parent_link.receive_all(data)


def leave(dask_worker: Any) -> None:
    if link := vars(dask_worker).pop("_agentnotify", None):
        link.close()
