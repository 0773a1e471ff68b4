"""Maps agent classes to adapters. Only frameworks that are already imported can have agents."""

import sys
import warnings
from importlib import import_module
from typing import Any

from ..core.errors import AgentNotifyError, describe
from .versions import refuse_if_old

# The framework's module and class, then the adapter's module and class.
_AGENTS = [
    ("strands.agent.agent", "Agent", "strands", "StrandsAdapter"),
    ("langgraph.pregel.main", "Pregel", "langgraph", "LangGraphAdapter"),
    ("agents.agent", "Agent", "openai_agents", "OpenAIAgentsAdapter"),
    ("pydantic_ai.agent", "Agent", "pydantic_ai", "PydanticAIAdapter"),
    ("dreadnode.agents.agent", "Agent", "dreadnode", "DreadnodeAdapter"),
    ("smolagents.agents", "ToolCallingAgent", "smolagents", "SmolagentsAdapter"),
    ("smolagents.agents", "CodeAgent", "smolagents", "SmolagentsAdapter"),
    ("crewai.crew", "Crew", "crewai", "CrewAIAdapter"),
    ("crewai.agent.core", "Agent", "crewai", "CrewAIAdapter"),
    ("google.adk.agents.base_agent", "BaseAgent", "google_adk", "GoogleADKAdapter"),
    ("google.adk.workflow._base_node", "BaseNode", "google_adk", "GoogleADKAdapter"),
    ("agent_framework._middleware", "AgentMiddlewareLayer", "agent_framework", "MicrosoftAdapter"),
    *(
        (f"llama_index.core.agent.workflow.{module}", name, "llama_index", "LlamaIndexAdapter")
        for module, name in (
            ("base_agent", "BaseWorkflowAgent"),
            ("multi_agent_workflow", "AgentWorkflow"),
        )
    ),
    ("claude_agent_sdk.types", "ClaudeAgentOptions", "claude_agent_sdk", "ClaudeAdapter"),
    ("claude_agent_sdk.client", "ClaudeSDKClient", "claude_agent_sdk", "ClaudeAdapter"),
]
# These are no agents, and so are never watched for being inside one.
_CLIENTS = [
    *(
        (f"{package}._base_client", name, "clients", "ClientAdapter")
        for package in ("openai", "anthropic")
        for name in ("SyncAPIClient", "AsyncAPIClient")
    ),
    ("mcp.client.session", "ClientSession", "mcp.clients", "SessionAdapter"),
    ("mcp.client.client", "Client", "mcp.clients", "ClientAdapter"),
    ("fastmcp.client.client", "Client", "mcp.clients", "FastMCPClientAdapter"),
    ("fastmcp.server.server", "FastMCP", "mcp.fastmcp_server", "FastMCPServerAdapter"),
    ("mcp.server.mcpserver.server", "MCPServer", "mcp.sdk_server", "ServerAdapter"),
    ("mcp.server.fastmcp.server", "FastMCP", "mcp.sdk_server", "OlderServerAdapter"),
]
AGENT_CLASSES = {
    framework: [name for other, name, *_ in _AGENTS if other == framework]
    for framework, *_ in _AGENTS
}
_failed: set[str] = set()
_modules_seen = 0


def adapter_class(thing: object, *, clients: bool = True) -> Any:
    """The adapter class for this object, or `None`. Raises if its framework is too old."""
    for framework, base, module, name in [*_AGENTS, *(_CLIENTS if clients else ())]:
        if issubclass(type(thing), getattr(sys.modules.get(framework), base, ())):
            return _load(framework, module, name)
    return None


def _load(framework: str, module: str, name: str) -> Any:
    refuse_if_old(framework)
    try:
        return getattr(import_module(f".{module}", __package__), name)
    except ImportError as error:
        raise AgentNotifyError(
            f"This release of {framework.partition('.')[0]} cannot be gated ({error}). Upgrade it "
            "and agentnotify-nb, or put @guard on the tools."
        ) from None


def patch_new_frameworks() -> None:
    """Call `patch_loaded_frameworks` if anything has been imported since the last call."""
    global _modules_seen
    if len(sys.modules) != _modules_seen:
        patch_loaded_frameworks()
        _modules_seen = len(sys.modules)


def patch_loaded_frameworks() -> None:
    """Patch every imported framework, since a tool may delegate to an agent of any of them."""
    for framework, base, module, name in _AGENTS:
        if module not in _failed and hasattr(sys.modules.get(framework), base):
            try:
                _load(framework, module, name).patches.install()
            except Exception as error:
                _failed.add(module)
                message = f"Sub-agents built with {module} cannot be gated. {describe(error)}"
                warnings.warn(message, stacklevel=1)
