"""Rules on their way to another process. Those that cannot make the journey block every call."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from ..errors import describe
from ..events import ToolStart
from ..util.context import Binding
from .hooks import Block, HookChain
from .options import Options, leaves_observers
from .scopes import AgentScope, Scope

_is_packing: ContextVar[bool] = ContextVar("agentnotify_packing", default=False)


class _Closed:
    def __init__(self, cause: str) -> None:
        self._cause = cause

    def __call__(self, event: ToolStart) -> Block:
        return Block(f"The rules for this process are not known, as {self._cause}.")


def closed(cause: str) -> Scope:
    """An agent's kind of scope, so that it also holds for agents that nobody watches."""
    return AgentScope(options=Options(hooks=HookChain(_Closed(cause))))


def pack(scopes: Sequence[Scope]) -> bytes:
    """Raises whatever pickling does."""
    import cloudpickle

    with Binding((_is_packing, True)):
        packed: bytes = cloudpickle.dumps(tuple(scopes))
    return packed


def pack_deciding(scopes: Sequence[Scope]) -> bytes:
    """`pack`, less the hooks that only observe."""
    with Binding((leaves_observers, True)):
        return pack(scopes)


def pack_or_close(scopes: Sequence[Scope], warn: Callable[[str], None]) -> bytes:
    try:
        return pack(scopes)
    except Exception as error:
        cause = f"a rule or hook cannot be pickled ({describe(error)})"
    with suppress(Exception):
        packed = pack_deciding(scopes)
        warn(f"Hooks that only observe do not run in other processes, as {cause}.")
        return packed
    return pack([closed(cause)])


def unpack(packed: bytes) -> tuple[Scope, ...]:
    try:
        scopes: tuple[Scope, ...] = pickle.loads(packed)
    except Exception as error:
        return (closed(f"a rule or hook cannot be loaded here ({describe(error)})"),)
    return scopes


class PickledScopes:
    """Part of a guard. Pickled with it, it takes the process's rules along."""

    def __init__(self, session: Any, packed: bytes | None = None) -> None:
        self._session, self._packed = session, packed
        self.scopes = () if packed is None else unpack(packed)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._packed is not None or _is_packing.get():  # A hook may name the guarded function.
            return PickledScopes, (self._session, self._packed)
        return PickledScopes, (
            self._session,
            pack_or_close(self._session.scopes(), self._session.warn),
        )
