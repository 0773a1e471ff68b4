"""The base class of adapters, and the mark that links a watched object to its adapters."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any, ClassVar

from ..core.errors import AgentNotifyError
from ..core.gate.threads.propagation import follow_threads
from ..core.policy.scopes import AgentScope, Scope
from ..core.runs.run import SessionProtocol
from ..core.tools.base import Tool
from .patching import Patches
from .registry import adapter_class

# Stored in the watched object's own `__dict__`, so that copies of the object have the mark too.
_MARK = "_agentnotify_adapters"


class Adapter(ABC):
    """Connects one agent object to the gate for as long as the agent is watched.

    A framework's module sets `patches`, writes `own_tools`, and overrides `name_of`, `cannot_gate`,
    `sub_agents`, `out_of_reach` and `parts` as needed. Each patch looks up the agent (`lookup.py`)
    and then opens a run, a `Generation` or a `FrameworkCall` (`calls.py`).
    """

    patches: ClassVar[Patches]
    default_name: ClassVar[str] = ""  # What the framework calls an agent that was given no name.

    def __init__(self, agent: Any, session: SessionProtocol) -> None:
        self.patches.check()
        self.agent, self.session = agent, session
        self.scope: Scope = AgentScope(self.name_of(agent))
        self.scope.own_name = self.given_name()
        self.attached = False
        self._marked: list[object] = []

    def __deepcopy__(self, memo: object) -> "Adapter":
        return self  # A deep copy of the agent goes through the same gate.

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A watched agent has been unpickled, perhaps in a process that has no patches yet."""
        vars(self).update(state)
        self.patches.install()
        follow_threads()

    @staticmethod
    def of(agent: object) -> "Adapter | None":
        return next((adapter for adapter in watchers(agent) if adapter.agent is agent), None)

    @staticmethod
    def name_of(agent: Any) -> str | None:
        name: str | None = agent.name
        return name

    def given_name(self) -> str | None:
        """The agent's name, if the user chose it. Project grants go by that."""
        name = self.name_of(self.agent)
        return name if name and name != self.default_name else None

    @property
    def cannot_gate(self) -> str | None:
        """Why rules would have no effect on this agent, or `None` if they work."""
        return None

    @abstractmethod
    def own_tools(self) -> Iterable[Tool]: ...

    def may_have_tool(self, glob: str) -> bool:
        """Whether a tool that `own_tools` cannot know of yet, such as a server's, could match."""
        return False

    def sub_agents(self) -> Iterable[object]:
        """The sub-agents that are known before a run. Any found later are gated too."""
        return ()

    def out_of_reach(self) -> Iterable[str]:
        """What this agent can do without going through the gate."""
        return ()

    def parts(self) -> Iterable[object]:
        """Other objects that run the agent's tools. Copies made before `watch` may share them."""
        return ()

    def tools(self) -> list[Tool]:
        """The tools of the agent and its sub-agents, as far as they are known before a run."""
        members = (member for member in self._with_sub_agents({}) if isinstance(member, Adapter))
        tools = (tool for member in members for tool in member.own_tools())
        return list({(tool.name, str(tool.parameters)): tool for tool in tools}.values())

    def ungated(self) -> list[str]:
        found = list(self.out_of_reach())
        for member in list(self._with_sub_agents({}))[1:]:
            if isinstance(member, str):
                found.append(f"a sub-agent ({member})")
            else:
                found += [f"{what} (in {member.scope.name})" for what in member.out_of_reach()]
        return list(dict.fromkeys(found))

    def _with_sub_agents(self, seen: dict[int, object]) -> Iterator["Adapter | str"]:
        """This adapter, then for each sub-agent an adapter or the reason that it has none."""
        seen[id(self.agent)] = self.agent
        yield self
        named = [thing for tool in self.own_tools() for thing in named_by(tool.function).values()]
        for child in (*self.sub_agents(), *named):
            try:
                if id(child) not in seen and (kind := adapter_class(child, clients=False)):
                    yield from kind(child, self.session)._with_sub_agents(seen)
            except AgentNotifyError as error:
                yield str(error)

    def attach(self) -> None:
        self.patches.install()
        follow_threads()
        self.mark()

    def mark(self) -> None:
        self._marked, self.attached = [self.agent, *self.parts()], True
        for thing in self._marked:
            _mark(thing, [*watchers(thing), self])

    def detach(self) -> None:
        self.attached = False
        for thing in self._marked:
            _mark(thing, watchers(thing))


def watchers(thing: object) -> list[Adapter]:
    """The adapters that watch `thing`, or the object that it was copied from. Oldest first."""
    return [a for a in getattr(thing, "__dict__", {}).get(_MARK, ()) if a.attached]


def _mark(thing: object, adapters: list[Adapter]) -> None:
    if adapters:
        vars(thing)[_MARK] = tuple(dict.fromkeys(adapters))
    else:
        getattr(thing, "__dict__", {}).pop(_MARK, None)


def copy_watched(proceed: Any, original: object, /, *args: Any, **kwargs: Any) -> Any:
    """A patch for a method that builds a copy from scratch. The copy keeps the original's gates."""
    return share_gates(proceed(original, *args, **kwargs), original)


def share_gates(thing: object, *others: object) -> object:
    _mark(thing, [adapter for each in (*others, thing) for adapter in watchers(each)])
    return thing


def _names_in(code: CodeType) -> list[str]:
    """Also those in its comprehensions and inner functions, which `inspect` leaves out."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def named_by(function: Any) -> dict[str, Any]:
    """The globals and closure variables that a function uses, and used attributes of objects."""
    with suppress(TypeError, ValueError):  # Not a plain function, or a name not yet bound.
        inner = inspect.unwrap(getattr(function, "__func__", function))
        found = inspect.getclosurevars(inner)
        names = _names_in(inner.__code__)
        named = {name: inner.__globals__[name] for name in names if name in inner.__globals__}
        named.update(found.nonlocals)
        owners = [getattr(function, "__self__", None), *named.values()]
        for owner in owners:
            if not inspect.ismodule(owner):
                fields = getattr(owner, "__dict__", {})
                used = (name for name in names if name in fields)
                named.update({f"{id(owner)}.{name}": fields[name] for name in used})
        return named
    return {}


class OptionalNameAdapter(Adapter):
    """For an agent that goes by the name of its class unless it is given one."""

    @staticmethod
    def name_of(agent: Any) -> str:
        return str(agent.name or type(agent).__name__)

    def given_name(self) -> str | None:
        return self.agent.name or None
