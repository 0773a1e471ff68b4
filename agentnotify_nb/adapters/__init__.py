"""One module per framework. Each only translates between its framework and the core."""

import sys
from importlib import import_module
from typing import Any

from ..core.runs import Host
from .base import Adapter

# By the framework's own module and class. A framework that is not loaded has built no agent.
_ADAPTERS = [
    ("strands.agent.agent", "Agent", "strands", "StrandsAdapter"),
    ("langgraph.pregel.main", "Pregel", "langgraph", "LangGraphAdapter"),
]


def agent_in(thing: Any) -> Any:
    """The agent itself, if `thing` is LangChain's wrapper from `with_retry` or `bind`."""
    runnables = sys.modules.get("langchain_core.runnables.base")
    while runnables is not None and isinstance(thing, runnables.RunnableBindingBase):
        thing = thing.bound
    return thing


def adapter_for(agent: object, host: Host) -> Adapter:
    """A new adapter, not yet attached. `TypeError` for anything but a known kind of agent."""
    for framework, base, module, name in _ADAPTERS:
        if isinstance(agent, getattr(sys.modules.get(framework), base, ())):
            adapter: Adapter = getattr(import_module(f".{module}", __name__), name)(agent, host)
            return adapter
    raise TypeError(
        "watch() takes a Strands Agent, a LangChain agent or a compiled LangGraph graph, not "
        f"{type(agent).__name__}. To gate a function, or a tool of another framework, "
        "put @guard on it."
    )
