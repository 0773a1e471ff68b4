"""The scopes of watched agents, and of the agents that work for them."""

import time
import weakref
from collections.abc import Sequence
from typing import Any

from ..events import new_id
from ..prompts.grants import id_of
from .hooks import Hook, flatten
from .options import Options


class Scope:
    """The process, one watched agent or one guarded function, with its options."""

    def __init__(
        self, default_name: str | None = None, id: str | None = None, options: Options | None = None
    ) -> None:
        self.options = options or Options()
        self.id = id or new_id("scope")
        self._copied_at: int | None = None  # For a copy of another process's: how new it is.
        self._exported: tuple[tuple[object, ...], int] = (), 0
        _scopes[self.id] = self
        self.warned: set[str] = set()  # What has been said once about its budget.
        self.default_name = default_name
        self._children: dict[str, Scope] = {}

    @property
    def name(self) -> str | None:
        return self.options.name or self.default_name

    def __reduce__(self) -> tuple[Any, ...]:
        """Dated by its last change, so that a copy keeps its hooks' state until there is one."""
        made_of = (self.options, *hooks_in([self]))
        if list(map(id, made_of)) != list(map(id, self._exported[0])):
            self._exported = made_of, time.time_ns()
        when = self._exported[1] if self._copied_at is None else self._copied_at
        options = self.options.for_export()
        ids = [id_of(hook) for hook in flatten([options.hooks] if options.hooks else [])]
        return _copy_of, (type(self), self.id), (self.default_name, options, when, ids)

    def __setstate__(self, state: tuple[str | None, Options, int, list[str]]) -> None:
        if self._copied_at is not None and state[2] > self._copied_at:
            self.default_name, self.options, self._copied_at, ids = state
            for hook, name in zip(hooks_in([self]), ids, strict=False):
                id_of(hook, name)  # So that one "Always allow" holds for all its copies.


_scopes: "weakref.WeakValueDictionary[str, Scope]" = weakref.WeakValueDictionary()


def known_scope(id: str) -> Scope | None:
    return _scopes.get(id)


def _copy_of(kind: type[Scope], id: str) -> Scope:
    """A process has one copy of each scope, however often that arrives."""
    if (scope := _scopes.get(id)) is None:
        scope = kind(None, id)
        scope._copied_at = 0
    return scope


def disown_scopes() -> None:
    """In a forked child, all are copies of its parent's."""
    for scope in list(_scopes.values()):
        scope.options, scope._copied_at = scope.options.for_export(), time.time_ns()


def setting(scopes: Sequence[Scope], name: str) -> Any:
    """An option's value in the innermost scope that sets it."""
    for scope in reversed(scopes):
        if (value := getattr(scope.options, name)) is not None:
            return value
    return None


def hooks_in(scopes: Sequence[Scope]) -> list[Hook]:
    for scope in scopes:
        if scope.options.hooks is not None:
            return flatten([each for s in scopes if (each := s.options.hooks) is not None])
    return []


class AgentScope(Scope):
    """A watched agent's. Its rules hold for every agent that runs inside it."""

    def learn_name(self, name: str | None) -> None:
        """Some frameworks name an agent only at its first run."""
        self.default_name = self.default_name or name

    def child(self, name: str) -> Scope:
        """Stands for an unwatched sub-agent. By name, as frameworks copy agents for each run."""
        known = self._children.get(name)
        return known or self._children.setdefault(name, Scope(name, f"{self.id}/{name}"))


def joined(scopes: Sequence[Scope], more: Sequence[Scope | None]) -> tuple[Scope, ...]:
    """Scopes from the outermost in, each once."""
    return tuple(dict.fromkeys(filter(None, (*scopes, *more))))
