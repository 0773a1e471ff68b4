"""Scopes: the process, each watched agent and each guard have one set of options."""

import weakref
from collections.abc import Sequence
from typing import Any

from ..events import new_id
from .hooks import Hook, flatten
from .options import Options

scopes_by_id: "weakref.WeakValueDictionary[str, Scope]" = weakref.WeakValueDictionary()


class Scope:
    """The process, one watched agent or one guarded function, with its options."""

    def __init__(
        self, default_name: str | None = None, id: str | None = None, options: Options | None = None
    ) -> None:
        self.options = options or Options()
        self.id = id or new_id("scope")
        scopes_by_id[self.id] = self
        self.warned: set[str] = set()  # The keys of the budget warnings already given.
        self.default_name = default_name
        self._children: dict[str, Scope] = {}

    @property
    def name(self) -> str | None:
        return self.options.name or self.default_name

    def __deepcopy__(self, memo: object) -> "Scope":
        return self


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
    """A watched agent's scope. Its rules apply to every agent that runs inside that agent."""

    def learn_name(self, name: str | None) -> None:
        """Some frameworks name an agent only at its first run."""
        self.default_name = self.default_name or name

    def child(self, name: str) -> Scope:
        """The scope of an unwatched sub-agent. Kept by name, as frameworks copy agents per run."""
        known = self._children.get(name)
        return known or self._children.setdefault(name, Scope(name, f"{self.id}/{name}"))


def joined(scopes: Sequence[Scope], more: Sequence[Scope | None]) -> tuple[Scope, ...]:
    """Both sequences as one, outermost first, without duplicates or `None`."""
    return tuple(dict.fromkeys(filter(None, (*scopes, *more))))
