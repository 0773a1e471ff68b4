"""The adapters, one per agent framework. Each translates between a framework and the core."""

import sys
from typing import Any

from ..core.runs.run import SessionProtocol
from .base import Adapter
from .registry import adapter_class
from .versions import refuse_if_old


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
        for base in type(agent).__mro__:  # An old release may keep its agent in another module.
            refuse_if_old(base.__module__)
        raise TypeError(
            "watch() takes an agent of Strands, LangChain, OpenAI Agents, Pydantic AI, dreadnode, "
            "smolagents, CrewAI, Google ADK, Microsoft Agent Framework or LlamaIndex, a compiled "
            "LangGraph graph, a crew, the Claude Agent SDK's options or client, an MCP client or "
            f"server, or an OpenAI, Anthropic or Dask client, not {type(agent).__name__}. To gate "
            "a function, put @guard on it. For any other call, use tool_call."
        )
    adapter: Adapter = kind(agent, session)
    return adapter
