"""Scopes: the process, each watched agent and each guard have one set of options."""

import math
import time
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
        self.own_name: str | None = None  # The agent's name, unless its framework made it up.
        self.defined_at: tuple[str, str] | None = None  # A guarded function's module and qualname.
        self._children: dict[str, Scope] = {}

    @property
    def name(self) -> str | None:
        return self.options.name or self.default_name

    @property
    def given_name(self) -> str | None:
        """A name that the user chose, and so one that project grants can go by."""
        return self.options.name or self.own_name

    def __deepcopy__(self, memo: object) -> "Scope":
        return self


def setting(scopes: Sequence[Scope], name: str) -> Any:
    """An option's value in the innermost scope that sets it."""
    for scope in reversed(scopes):
        if (value := getattr(scope.options, name)) is not None:
            return value
    return None


def is_gated(scopes: Sequence[Scope]) -> bool:
    """Whether any rule or hook in these scopes could refuse a call."""
    return any(scope.options.gates for scope in scopes)


def hooks_in(scopes: Sequence[Scope]) -> list[Hook]:
    for scope in scopes:
        if scope.options.hooks is not None:
            return flatten([each for s in scopes if (each := s.options.hooks) is not None])
    return []


class AgentScope(Scope):
    """A watched agent's scope. Its rules apply to every agent that runs inside that agent."""

    def __init__(
        self, default_name: str | None = None, id: str | None = None, options: Options | None = None
    ) -> None:
        # Before the scope is registered, when other threads can see it.
        # Each open run, and the id of the run that started its thread, if one did.
        self.open_runs: dict[Any, str | None] = {}
        self._last_ends: dict[str | None, float] = {}  # By such an id. Times are monotonic.
        super().__init__(default_name, id, options)

    def note_end(self, run: object) -> None:
        """Keeps two times: the last end on this starter's threads, and the last anywhere else."""
        starter, ends = self.open_runs.get(run), self._last_ends
        others = [when for each, when in ends.items() if each != starter]
        self._last_ends = {None: max(others, default=-math.inf), starter: time.monotonic()}
        self.open_runs.pop(run, None)

    def has_run_since(self, moment: float, *, except_for: str | None) -> bool:
        """Leaves out runs on threads that the run with the id `except_for` started."""
        open_runs = list(self.open_runs.values())
        ended = [starter for starter, when in self._last_ends.items() if when >= moment]
        return any(starter is None or starter != except_for for starter in (*open_runs, *ended))

    def learn_name(self, name: str | None) -> None:
        """Some frameworks name an agent only at its first run."""
        self.default_name = self.default_name or name

    def child(self, name: str) -> Scope:
        """The scope of an unwatched sub-agent. Kept by name, as frameworks copy agents per run."""
        known = self._children.get(name)
        child = known or self._children.setdefault(name, Scope(name, f"{self.id}/{name}"))
        child.own_name = self.given_name and f"{self.given_name}/{name}"
        return child


def joined(scopes: Sequence[Scope], more: Sequence[Scope | None]) -> tuple[Scope, ...]:
    """Both sequences as one, outermost first, without duplicates or `None`."""
    found: list[Scope] = []
    for scope in (*scopes, *more):
        if scope is not None and scope not in found:  # There are only a few.
            found.append(scope)
    return tuple(found)
