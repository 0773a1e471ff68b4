"""The oldest release of each framework that passes the tests, and refusing an older one."""

import functools
import re
from importlib import metadata

from ..core.errors import AgentNotifyError

# By the start of its modules' names. The extras in pyproject.toml have the same.
FLOORS = {
    "agent_framework": ("agent-framework-core", "1.19"),
    "agents": ("openai-agents", "0.26"),
    "anthropic": ("anthropic", "0.114"),
    "claude_agent_sdk": ("claude-agent-sdk", "0.2.177"),
    "crewai": ("crewai", "1.15.9"),
    "dreadnode": ("dreadnode", "2.0.49"),
    "fastmcp": ("fastmcp", "3.4.3"),
    "google.adk": ("google-adk", "2.4"),
    "langgraph": ("langgraph", "1.2.7"),
    "llama_index": ("llama-index-core", "0.14.24"),
    "mcp": ("mcp", "1.29"),
    "openai": ("openai", "2.45"),
    "pydantic_ai": ("pydantic-ai-slim", "2.23"),
    "smolagents": ("smolagents", "1.24"),
    "strands": ("strands-agents", "1.62"),
}


@functools.cache  # An upgrade does not change the modules that a process has loaded.
def installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def refuse_if_old(module: str) -> None:
    """Raise if `module` is part of a framework that is older than its floor."""
    for package, (distribution, floor) in FLOORS.items():
        if f"{module}.".startswith(f"{package}."):
            version = installed_version(distribution)
            if version is not None and _numbers(version) < _numbers(floor):
                raise AgentNotifyError(
                    f"{distribution} {version} is older than {floor}, the oldest release that "
                    f'agentnotify-nb can watch. Run pip install "{distribution}>={floor}" and '
                    "restart the kernel, or put @guard on the tools."
                )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
