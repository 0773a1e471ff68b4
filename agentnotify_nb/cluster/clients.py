"""`watch` on a Dask client: it installs the worker plug-in and follows the client's tasks."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..adapters.everywhere import watch_every_agent
from ..core.errors import ConfigError, describe
from ..core.events import new_id
from ..core.gate.threads import propagation
from ..core.policy.scopes import AgentScope
from ..core.runs.jobs import current_job
from ..core.runs.run import CellContext, Run, delegating_run, run_here
from ..core.runs.steering import Command
from ..core.util.threads import start_thread
from ..diagnostics import warn
from ..session import Session
from ..workers.parent import JobContext, rules_message
from ..workers.pickling import pack
from . import plugin, reservation
from .jobs import ClusterJobs
from .worker_links import WorkerLinks

_ATTRIBUTE = "_agentnotify_cluster"
_NOT_SHARED = "Not every Dask worker has the new rules"


def watch(session: Session, client: Any, given: Mapping[str, Any]) -> None:
    if client.asynchronous:
        raise ConfigError("watch takes an ordinary Dask client, not one with asynchronous=True.")
    cluster = vars(client).get(_ATTRIBUTE) or _Cluster(session, client)
    trial = AgentScope(options=cluster.scope.options.updated(given))
    try:
        pack([*session.scopes(), trial], skip_observers=True)
    except Exception as error:
        hint = "Make it hold no lock, file or connection."
        raise ConfigError(f"A rule or hook cannot be pickled ({describe(error)}). {hint}") from None
    if _ATTRIBUTE not in vars(client):
        cluster.start(trial)
    session.set_options(cluster.scope, given, ())


def unwatch(client: Any) -> None:
    if cluster := vars(client).get(_ATTRIBUTE):
        cluster.stop()


class _Cluster:
    def __init__(self, session: Session, client: Any) -> None:
        self.scope = AgentScope()
        self._session, self._client, self._topic = session, client, new_id(plugin.NAME)
        self._workers = WorkerLinks(session, client, self._topic, self._context_of)
        self._jobs: dict[str, JobContext] = {}  # By a task's key.
        self._unreported: dict[CellContext | None, dict[str, Any]] = {}  # Tasks with no event yet.
        self._counted = ClusterJobs(client)
        self._connection = client.scheduler_comm  # Dask replaces it when it connects again.
        self._registering = threading.RLock()
        self._is_stopped = False

    def start(self, trial: AgentScope) -> None:
        client = self._client
        reservation.reserve(self._client, self._topic)
        self.scope.options = trial.options
        self._workers.subscribe()
        try:
            self._register()
        except Exception as error:
            self._release()
            problem = f"The workers cannot be watched ({describe(error)})."
            raise ConfigError(f"{problem} Install the same agentnotify-nb on them.") from None
        vars(client).update(_inc_ref=self._on_future, _graph_to_futures=self._submit)
        vars(client)[_ATTRIBUTE] = self
        self._counted.start()
        self._session.links.clusters[self] = None
        watch_every_agent(self._session)
        propagation.run_factories[self] = self._run_for_threads
        start_thread("dask", self._listen)

    def _release(self) -> None:
        with suppress(Exception):
            self._client.unregister_worker_plugin(plugin.NAME)
        with suppress(Exception):
            self._client.run(plugin.leave, on_error="ignore")
            reservation.release(self._client)
            self._client.unsubscribe_topic(self._topic)
        self._workers.receipts.remove()

    def _register(self) -> None:
        with self._registering:
            rules = rules_message(self._session, [*self._session.scopes(), self.scope])
            instance = plugin.Plugin(self._topic, self._client.id, self._session.id, rules)
            self._client.register_plugin(instance, name=plugin.NAME)

    def share_rules(self) -> None:
        try:
            if self._client.status == "running":
                self._register()
            elif self._client.status == "connecting":
                warn(f"{_NOT_SHARED}. They are sent once the client has connected again.")
        except Exception as error:
            warn(f"{_NOT_SHARED} ({describe(error)}). Call watch again.")

    def _has_reconnected(self) -> bool:
        client = self._client
        return client.status == "running" and client.scheduler_comm is not self._connection

    def _rejoin(self) -> None:
        """The rules may have changed in the meantime, and the scheduler may be a new one."""
        with self._registering:
            connection = self._client.scheduler_comm
            if self._is_stopped or not self._has_reconnected():
                return
            try:
                reservation.reserve(self._client, self._topic)
                self._workers.catch_up()
                self._register()
            except ConfigError as error:
                warn(f"The Dask client connected again, but is no longer watched. {error}")
                self._detach()
            except Exception as error:
                warn(f"{_NOT_SHARED} ({describe(error)}). Call watch again.")
            self._connection = connection

    def stop(self) -> None:
        if self._client.status == "running":
            self._session.links.children.sync(time.monotonic() + 2)
            self._release()
        elif self._client.status == "connecting":
            start_thread("dask-release", self._release_once_connected)
        self._detach()

    def _release_once_connected(self) -> None:
        while self._client.status == "connecting":
            time.sleep(1)
        if self._client.status == "running" and _ATTRIBUTE not in vars(self._client):
            with suppress(Exception):
                # It raises if another client has taken the cluster over.
                reservation.reserve(self._client, self._topic)
                self._release()

    def _detach(self) -> None:
        for name in (_ATTRIBUTE, "_inc_ref", "_graph_to_futures"):
            vars(self._client).pop(name, None)
        self._session.links.clusters.pop(self, None)
        self._is_stopped = True

    def task_on_this_thread(self) -> tuple[AgentScope, CellContext | None] | None:
        """The scope and cell of the current task, if its worker is a thread of this process."""
        if (key := plugin.task_key.get()) is None:
            return None
        context = self._context_of(key)
        current_job.set(context.job)  # Each task has its own copy of the context variables.
        return self.scope, context.cell_context

    def _run_for_threads(self) -> Run | None:
        # Exclude the worker's event loop, which submits the task itself to a thread pool.
        is_task = plugin.task_key.get() and threading.get_ident() not in plugin.loop_threads
        return Run(self._session, "implicit") if is_task and not self._is_stopped else None

    def _submit(self, *args: Any, **kwargs: Any) -> Any:
        """Replaces `Client._graph_to_futures`, so that no task gets ahead of the latest rules."""
        client = self._client
        if not client.asynchronous:  # It is on Dask's own loop, which must not wait.
            while client.status == "connecting":
                time.sleep(0.05)
            if self._has_reconnected():
                self._rejoin()
        return type(client)._graph_to_futures(client, *args, **kwargs)

    def _on_future(self, key: Any) -> None:
        """Replaces `Client._inc_ref`, which Dask calls for each future on the submitting thread."""
        type(self._client)._inc_ref(self._client, key)
        context = self._session.cell_context()
        run = run_here() or (context.run if context else None)
        job = self._counted.add(key, context) if context and not delegating_run() else None
        job = job or getattr(self._jobs.get(str(key)), "job", None)
        self._jobs[str(key)] = JobContext(run.cell_context if run else context, run, job)
        if run is not None:
            run.owner.before_end = self._session.links.children.wait_for_events
        if context is not None:
            if context not in self._unreported:
                for child in self._workers.all:
                    self._session.links.children.forward_steering(context, child)
                context.steering.listeners[self] = lambda command, _: self._steer(context, command)
            self._unreported.setdefault(context, {})[str(key)] = key
        self._session.links.children.last_active = time.monotonic()

    def _pending_keys(self, context: CellContext) -> list[Any]:
        futures, keys = self._client.futures, list(self._unreported.get(context, {}).values())
        return [key for key in keys if getattr(futures.get(key), "status", None) == "pending"]

    def _steer(self, context: CellContext, command: Command) -> None:
        """On Stop, also cancel the cell's tasks that have not reported anything yet."""
        if command == "stop" and (keys := self._pending_keys(context)):
            message = {"op": "cancel-keys", "keys": keys, "force": False, "reason": "stopped"}
            self._client._send_to_scheduler({**message, "msg": "A person stopped the run."})

    def _context_of(self, key: str | None) -> JobContext:
        if (job := self._jobs.get(key or "")) is None:
            context = self._session.frontend.latest_cell_context()
            return JobContext(context, context.run if context else None)
        self._unreported.get(job.cell_context, {}).pop(key or "", None)
        return job._replace(run=None) if job.run and job.run.owner.is_over else job

    def _listen(self) -> None:
        rejoining, is_cut_off = None, False
        while not self._is_stopped and (status := self._client.status) not in ("closed", "closing"):
            if is_cut_off := status == "connecting":
                self._workers.withdraw_prompts(f"{plugin.UNREACHABLE}, so nobody can be asked.")
            if self._has_reconnected() and not (rejoining and rejoining.is_alive()):
                rejoining = start_thread("dask-rejoin", self._rejoin)  # It waits for every worker.
            if not self._workers.work(timeout=1):
                self._clean_up()
        if is_cut_off and not self._is_stopped:
            warn(
                "The Dask client lost its scheduler. The workers' open runs end as lost, and their "
                "later events are missing here. Make a new client, and watch it."
            )
        self._session.links.clusters.pop(self, None)
        propagation.run_factories.pop(self, None)
        self._counted.stop()
        self._workers.close()

    def _clean_up(self) -> None:
        """Called when no messages arrive. Forget the futures that the user has released."""
        self._counted.drop_released()
        if len(self._jobs) > 2 * len(self._client.futures):
            alive = {str(key) for key in list(self._client.futures)}
            for key in self._jobs.keys() - alive:
                job = self._jobs.pop(key)
                self._unreported.get(job.cell_context, {}).pop(key, None)
