"""Following a job that a watched run puts on a `queue.Queue` or an `asyncio.Queue`.

The patches go on `_put` and `_get`, which a queue calls with its lock held. The LIFO and priority
queues override both, and so are not followed.
"""

import asyncio
import functools
import inspect
import queue
import threading
import types
from collections import deque
from dataclasses import replace
from itertools import islice
from typing import Any

from ...runs.run import Run, current_run, delegating_run, thread_origin
from ...util.patch import patch
from ...util.threads import THREAD_PREFIX
from ..ask import enclosing_calls
from ..tool_call import enclosing_call
from .thread_origin import ThreadOrigin

# On a queue: the run, or `None`, that put each of its last items.
_SENDERS = "_agentnotify_senders"
_FUNCTIONS = (types.FunctionType, types.MethodType, types.CoroutineType, functools.partial)


def follow_queues() -> None:
    for kind in (queue.Queue, asyncio.Queue):
        if inspect.isfunction(getattr(kind, "_put", None)):  # gevent's queue is written in C.
            patch(kind, "_put", _put)
            patch(kind, "_get", _get)


def _size(items: Any) -> int:
    return int(items.qsize() if isinstance(items, asyncio.Queue) else items._qsize())


def _put(put: Any, items: Any, item: object) -> None:
    put(items, item)
    run = delegating_run() if _is_handed_over(items, item) else None
    if run is not None or _SENDERS in vars(items):
        senders = vars(items).setdefault(_SENDERS, deque())
        senders.append(run)
        while len(senders) > _size(items):  # Items can be removed without `_get`.
            senders.popleft()


def _is_handed_over(items: Any, item: object) -> bool:
    if enclosing_calls.get() and (call := enclosing_call()):
        # A tool that puts back what it took is returning a resource, such as a connection.
        return call.queue_items.get(id(items), items) is not item
    return bool(current_run.get() or thread_origin.get()) and _holds_function(item)


def _holds_function(item: object) -> bool:
    """Whether an item is plainly a job: a function or coroutine, alone or among other things."""
    members: Any = item if type(item) in (tuple, list, dict) else getattr(item, "__dict__", ())
    members = members.values() if type(members) is dict else members
    return any(isinstance(each, _FUNCTIONS) for each in (item, *islice(members, 10)))


def _get(get: Any, items: Any) -> Any:
    item, sender = get(items), None
    if senders := vars(items).get(_SENDERS):
        while len(senders) > _size(items):
            sender = senders.popleft()
        if not senders:
            del vars(items)[_SENDERS]
    if enclosing_calls.get() and (call := enclosing_call()):
        call.queue_items[id(items)] = item
    origin = thread_origin.get()
    if sender is not None or (isinstance(origin, ThreadOrigin) and origin.queue_id == id(items)):
        origin = origin if isinstance(origin, ThreadOrigin) else ThreadOrigin()
        _work_for(sender if _is_worker(items, item, origin) else None, origin, id(items))
    return item


def _is_worker(items: Any, item: object, origin: ThreadOrigin) -> bool:
    """Code that is in no run may only be reading progress, and must not keep an agent's rules."""
    thread = threading.current_thread()
    if thread.name.startswith(THREAD_PREFIX):
        return False
    if current_run.get() or origin.starter:
        return True
    is_main = thread is threading.main_thread() and isinstance(items, queue.Queue)
    return not is_main and _holds_function(item)


def _work_for(sender: Run | None, origin: ThreadOrigin, queue_id: int) -> None:
    """The sender's rules apply here until the next item is taken from the same queue."""
    taker = current_run.get()
    if sender is not None and taker not in sender.lineage:
        thread_origin.set(replace(origin, sender=sender, taker=taker, queue_id=queue_id))
    elif origin.queue_id == queue_id:
        thread_origin.set(replace(origin, sender=None))
