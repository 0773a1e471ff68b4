"""What a framework's tool object tells: the tool's description, and where its paths start."""

from collections.abc import Mapping
from typing import Any

from ..core.tools.base import Tool
from ..core.util.attributes import attributes_of

# The tools of these modules run in another program or in a sandbox, which has its own files.
_REMOTE_MODULES = (
    "agent_framework._mcp",
    "agents.sandbox",
    "crewai.tools.mcp_",
    "crewai_tools.adapters.mcp_",
    "dreadnode.agents.mcp",
    "google.adk.tools.environment",
    "google.adk.tools.mcp_tool",
    "google.adk.tools.openapi_tool",
    "langchain.mcp",
    "langchain_mcp_adapters",
    "llama_index.tools.mcp",
    "mcpadapt",
    "strands.tools.mcp",
    "strands.vended_tools",
)
# Where one framework's wrapper keeps another framework's tool.
_WRAPPED = ("langchain_tool", "_langchain_tool")
# MCP's hints: the words for true, and for false.
_HINTS = {
    "readOnly": ("read-only", "not read-only"),
    "destructive": ("destructive", "not destructive"),
    "idempotent": ("safe to repeat", "not safe to repeat"),
    "openWorld": ("reaches outside systems", "reaches no outside system"),
}


def set_owner(tool: Tool, owner: object, description: object, *, is_remote: bool = False) -> Tool:
    """Give `tool` the framework's object and description, and work out whether it is remote."""
    tool.description = description if isinstance(description, str) else ""
    held = attributes_of(owner)
    tool.owner = next((held[name] for name in _WRAPPED if name in held), owner)
    parts = (*type(tool.owner).__mro__, tool.function, attributes_of(tool.owner).get("coroutine"))
    modules = (str(getattr(part, "__module__", "")) for part in parts)
    tool.is_remote = is_remote or any(module.startswith(_REMOTE_MODULES) for module in modules)
    return tool


def hints_in(listed: Mapping[str, Any]) -> str:
    """What an entry of MCP's `tools/list` claims of its tool. Claude Code drops the `Hint`s."""
    given = listed.get("annotations") or {}
    claims = ((given.get(f"{key}Hint", given.get(key)), words) for key, words in _HINTS.items())
    return ", ".join(yes if claim else no for claim, (yes, no) in claims if type(claim) is bool)
