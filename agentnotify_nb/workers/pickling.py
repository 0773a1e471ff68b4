"""Pickling scopes for another process. If their rules cannot be pickled, every call is blocked."""

import copyreg
import pickle
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from msgspec.structs import replace

from ..core.errors import describe
from ..core.events import ToolStart
from ..core.gate.recorded import RecordedResponder
from ..core.policy.hooks import Block, Hook, HookChain, flatten, is_filter, method_of
from ..core.policy.options import Options
from ..core.policy.scopes import AgentScope, Scope, hooks_in, scopes_by_id
from ..core.prompts.grants import id_of
from ..core.util.context import Binding
from ..core.util.threads import after_fork
from ..delivery.notify import Notify
from .previews import packed_previews

_is_packing: ContextVar[bool] = ContextVar("agentnotify_packing", default=False)
_skips_observers: ContextVar[bool] = ContextVar("agentnotify_skips_observers", default=False)
# A scope's version is the time of its last change, in the process that it belongs to.
_OWN_VERSION = "_pickled_version"
_copy_versions: weakref.WeakKeyDictionary[Scope, int] = weakref.WeakKeyDictionary()


class _CopyLock:
    """Held to make or update a copy, so that no other thread uses one that lacks its rules."""

    def __init__(self) -> None:
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self.lock = threading.RLock()


_copying = _CopyLock()


def _for_other_process(scope: Scope) -> Options:
    """Leave out backends, which may contain secrets, and the responder. Both run in the parent."""
    hooks = [hook for hook in hooks_in([scope]) if not isinstance(hook, Notify)]
    if _skips_observers.get():
        hooks = [hook for hook in hooks if method_of(hook, "pre_tool_call") or is_filter(hook)]
    recorded = scope.options.responder
    return replace(
        scope.options,
        hooks=HookChain(hooks) if hooks else None,
        responder=recorded.for_other_process() if isinstance(recorded, RecordedResponder) else None,
        **dict.fromkeys(("notifications", "notification_events", "notification_formatter")),
    )


def _hooks_of(options: Options) -> list[Hook]:
    return flatten([options.hooks] if options.hooks else [])


def _reduce(scope: Scope) -> Any:
    """Pickle a scope with a version, so a copy keeps its hooks' state until the scope changes."""
    parts, known = (scope.options, *hooks_in([scope])), vars(scope).get(_OWN_VERSION, ((), 0))
    if list(map(id, parts)) != list(map(id, known[0])):
        known = vars(scope)[_OWN_VERSION] = parts, time.time_ns()
    options, version = _for_other_process(scope), _copy_versions.get(scope, known[1])
    options = replace(options, preview=packed_previews(options.preview))
    ids = list(map(id_of, _hooks_of(options)))
    state = ((scope.default_name, scope.own_name), options, version, ids)
    return _copy_of, (type(scope), scope.id), state, None, None, _update_copy


def _copy_of(kind: type[Scope], id: str) -> Scope:
    """A process has one copy of each scope, however often the scope is unpickled there."""
    with _copying.lock:
        if (scope := scopes_by_id.get(id)) is None:
            _copy_versions[scope := kind(None, id)] = 0
    return scope


def _update_copy(scope: Scope, state: tuple[Any, Options, int, list[str]]) -> None:
    names, options, version, hook_ids = state
    with _copying.lock:
        if version <= _copy_versions.get(scope, version):
            return
        # Before any call can reach the hooks, so that one "Always allow" covers all their copies.
        for hook, name in zip(_hooks_of(options), hook_ids, strict=False):
            id_of(hook, name)
        scope.default_name, scope.own_name = names
        scope.options, _copy_versions[scope] = options, version


copyreg.pickle(Scope, _reduce)
copyreg.pickle(AgentScope, _reduce)


def is_copy(scope: Scope) -> bool:
    """Whether it came from another process, whose id for it this one shares."""
    return scope in _copy_versions


def mark_scopes_as_copies() -> None:
    """In a forked child, treat every inherited scope as if the parent had sent it."""
    for scope in list(scopes_by_id.values()):
        scope.options, _copy_versions[scope] = _for_other_process(scope), time.time_ns()


class _BlockAll:
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def __call__(self, event: ToolStart) -> Block:
        return Block(f"The rules for this process are not known, as {self._cause}.")


def blocking_scope(cause: str) -> Scope:
    """A scope that blocks every call. As an `AgentScope`, it also applies to unwatched agents."""
    return AgentScope(options=Options(hooks=HookChain(_BlockAll(cause))))


def pack(scopes: Sequence[Scope], *, skip_observers: bool = False) -> bytes:
    """Pickle the scopes. Unlike `pack_or_block`, this lets pickling errors propagate."""
    import cloudpickle

    with Binding((_is_packing, True), (_skips_observers, skip_observers)):
        return bytes(cloudpickle.dumps(tuple(scopes)))


def pack_or_block(scopes: Sequence[Scope], warn: Callable[[str], None]) -> bytes:
    try:
        return pack(scopes)
    except Exception as error:
        cause = f"a rule or hook cannot be pickled ({describe(error)})"
    with suppress(Exception):
        packed = pack(scopes, skip_observers=True)
        warn(f"Hooks that only observe do not run in other processes, as {cause}.")
        return packed
    return pack([blocking_scope(cause)])


def unpack(packed: bytes) -> tuple[Scope, ...]:
    try:
        return tuple(pickle.loads(packed))
    except Exception as error:
        return (blocking_scope(f"a rule or hook cannot be loaded here ({describe(error)})"),)


class GuardScopes(list[Scope]):
    """A guard's outer scopes: empty at first, and the sending process's scopes once unpickled."""

    def __init__(self, session: Any, packed: bytes | None = None) -> None:
        super().__init__(() if packed is None else unpack(packed))
        self._session, self._packed = session, packed

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        session, packed = self._session, self._packed
        if packed is None and not _is_packing.get():  # A hook may refer back to this guard.
            packed = pack_or_block(session.scopes(), session.warn)
        return GuardScopes, (session, packed)
