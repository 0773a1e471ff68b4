"""What every adapter has in common."""

from abc import ABC, abstractmethod
from importlib.metadata import version
from typing import Any

from ..core.errors import AgentNotifyError
from ..core.options import Scope
from ..core.runs import Host, Run
from ..core.tools import Tool

_MARK = "_agentnotify_adapter"
_UNSET = object()


class Adapter(ABC):
    """Connects one agent object to the gate, for as long as it is watched."""

    cannot_gate: str | None = None  # Why rules would be in vain, if they would.

    def __init__(self, agent: Any, host: Host, name: str | None) -> None:
        self.agent, self.host = agent, host
        self.scope = Scope(name)
        self.attached = False
        self._shadowed: dict[str, object] = {}

    @staticmethod
    def of(agent: object) -> "Adapter | None":
        adapter = getattr(agent, "__dict__", {}).get(_MARK)
        return adapter if isinstance(adapter, Adapter) and adapter.agent is agent else None

    @abstractmethod
    def tools(self) -> list[Tool]: ...

    @abstractmethod
    def ungated(self) -> list[str]:
        """What the agent can do without passing the gate."""

    def attach(self) -> None:
        self.shadow(_MARK, self)
        self.attached = True

    def detach(self) -> None:
        self.attached = False
        for name, before in self._shadowed.items():
            if before is _UNSET:
                vars(self.agent).pop(name, None)
            else:
                vars(self.agent)[name] = before

    def shadow(self, name: str, value: object) -> None:
        """Set an attribute on the agent alone, until `detach`."""
        self._shadowed.setdefault(name, vars(self.agent).get(name, _UNSET))
        vars(self.agent)[name] = value

    def new_run(self, description: str) -> Run:
        return Run(self.host, "agent", self.scope, description=description)


def require(present: bool, distribution: str, what: str) -> None:
    """Refuse a version of a framework that lacks the place where the gate goes."""
    if not present:
        raise AgentNotifyError(
            f"{distribution} {version(distribution)} has no {what}, so its tools cannot be gated. "
            f"Upgrade {distribution} and agentnotify-nb, or put @guard on the tools."
        )
