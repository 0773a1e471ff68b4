"""Sending a watched run's rules, or whose cell it is, along with each job for a process pool."""

import functools
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..adapters.everywhere import watch_every_agent
from ..core.events import new_id
from ..core.gate.threads.propagation import calling_cell
from ..core.policy.scopes import joined
from ..core.prompts.grants import id_of
from ..core.runs.run import CellContext, Run, delegating_run, thread_origin
from ..core.util.context import Binding
from ..core.util.patch import patch
from .pickling import pack_or_block, unpack

current_job: ContextVar[str | None] = ContextVar("agentnotify_pool_job", default=None)
runs_by_job: "weakref.WeakValueDictionary[str, Run]" = weakref.WeakValueDictionary()
cells_by_job: "weakref.WeakValueDictionary[str, CellContext]" = weakref.WeakValueDictionary()
# A run's job id, and its scopes as pickled when they last changed.
_packed: "weakref.WeakKeyDictionary[Run, tuple[str, list[object], bytes]]" = (
    weakref.WeakKeyDictionary()
)

_unpack = functools.lru_cache(maxsize=4)(unpack)  # A run sends the same rules with every job.


@dataclass
class _Job:
    function: Callable[..., Any]
    session: Any  # Unpickled as the worker's own.
    id: str
    scopes: bytes

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        watch_every_agent(self.session)
        scopes = _unpack(self.scopes)
        run = Run(self.session, "implicit", scopes[-1])
        # Not those that the parent sent, which are for whichever agents are running there.
        run.scopes = joined(scopes, [self.session.scope])
        with Binding((current_job, self.id), (thread_origin, None)), run.active():
            return self.function(*args, **kwargs)


@dataclass
class _ViewersJob:
    """Where viewers share a process, the latest cell says nothing of whose job a worker has."""

    function: Callable[..., Any]
    id: str

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with Binding((current_job, self.id)):
            return self.function(*args, **kwargs)


def _with_cell(function: Callable[..., Any]) -> Callable[..., Any]:
    if (context := calling_cell()) is None or not context.viewer:
        return function
    cells_by_job[job_id := id_of(context)] = context
    return _ViewersJob(function, job_id)


def _with_rules(function: Callable[..., Any]) -> Callable[..., Any]:
    if (run := delegating_run()) is None:
        return _with_cell(function)
    scopes = joined([scope for other in run.candidates[1:] for scope in other], run.scopes)
    options: list[object] = [scope.options for scope in scopes]
    job_id, known, packed = _packed.get(run) or (new_id("job"), [], b"")
    if known != options:
        packed = pack_or_block(scopes, run.session.warn)
        _packed[run], runs_by_job[job_id] = (job_id, options, packed), run
    return _Job(function, run.session, job_id, packed)


def _submit(proceed: Any, pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return proceed(pool, _with_rules(function), *args, **kwargs)


def _apply(proceed: Any, pool: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
    from multiprocessing.pool import ThreadPool

    job = func if isinstance(pool, ThreadPool) else _with_rules(func)
    return proceed(pool, job, *args, **kwargs)


@functools.cache
def follow_process_pools() -> None:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing.pool import Pool

    patch(ProcessPoolExecutor, "submit", _submit)
    for name in ("apply_async", "_map_async", "imap", "imap_unordered"):
        patch(Pool, name, _apply)
