"""The adapters, one per agent framework. Each translates between a framework and the core."""

import sys
from typing import Any

from ..core.runs.run import SessionProtocol
from .base import Adapter
from .registry import adapter_class


def unwrap_agent(thing: Any) -> Any:
    """The agent itself, if `thing` is a framework's wrapper or runner around one."""
    for module, name, attribute in _WRAPPERS:
        if isinstance(thing, getattr(sys.modules.get(module), name, ())):
            return unwrap_agent(getattr(thing, attribute))
    return thing


_WRAPPERS = [
    ("langchain_core.runnables.base", "RunnableBindingBase", "bound"),
    ("pydantic_ai.agent.wrapper", "WrapperAgent", "wrapped"),
    ("google.adk.runners", "Runner", "agent"),
    ("google.adk.apps.app", "App", "root_agent"),
]


def adapter_for(agent: object, session: SessionProtocol) -> Adapter:
    """A new adapter, not yet attached. `TypeError` for anything but a known kind of agent."""
    if (kind := adapter_class(agent)) is None:
        raise TypeError(
            "watch() takes an agent of Strands, LangChain, OpenAI Agents, Pydantic AI, dreadnode, "
            "smolagents, CrewAI or Google ADK, a compiled LangGraph graph, a crew, or an OpenAI, "
            f"Anthropic or Dask client, not {type(agent).__name__}. To gate a function, or a tool "
            "of another framework, put @guard on it."
        )
    adapter: Adapter = kind(agent, session)
    return adapter
