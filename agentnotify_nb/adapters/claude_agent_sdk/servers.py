"""The MCP servers that the SDK runs in this process, as `create_sdk_mcp_server` makes them."""

import os
from collections.abc import Iterator
from typing import Any

from ...core.errors import RunStopped
from ...core.gate import model_text
from ...core.gate.tool_call import enclosing_call
from ...core.tools.base import SchemaTool, Tool
from ...core.util.steps import call, run_sync
from ..mcp.calls import error_result


def _servers(options: Any) -> dict[str, Any]:
    given = options.mcp_servers if isinstance(options.mcp_servers, dict) else {}
    return {name: config["instance"] for name, config in given.items() if "instance" in config}


def _handler_entry(server: Any, method: str) -> Any:
    """`None` under version 1 of `mcp`."""
    return server.get_request_handler(method) if hasattr(server, "get_request_handler") else None


def tools_of_servers(options: Any) -> Iterator[Tool]:
    """A server of the user's own making is not asked, as that could have effects."""
    has_prefix = not {**os.environ, **options.env}.get("CLAUDE_AGENT_SDK_MCP_NO_PREFIX")
    for name, server in _servers(options).items():
        entry = _handler_entry(server, "tools/list")
        if entry and entry.handler.__module__.startswith("claude_agent_sdk."):
            for tool in run_sync(call(entry.handler, None, None)).tools:
                prefix = f"mcp__{name}__" if has_prefix else ""
                yield SchemaTool(prefix + tool.name, tool.input_schema)


def servers_without_context(options: Any) -> list[str]:
    """Those whose tools do not run inside their calls, as `mcp` 1 passes no context on."""
    servers = _servers(options).items()
    return [name for name, server in servers if not hasattr(server, "get_request_handler")]


def contain_stops(options: Any) -> None:
    """`RunStopped` from a guard or a sub-agent in a tool would end the tool's whole server."""
    for server in _servers(options).values():
        entry = _handler_entry(server, "tools/call")
        if entry and not isinstance(entry.handler, _StopsRun):
            server.add_request_handler("tools/call", entry.params_type, _StopsRun(entry.handler))


class _StopsRun:
    def __init__(self, handler: Any) -> None:
        self._handler = handler

    async def __call__(self, context: Any, request: Any) -> Any:
        try:
            return await self._handler(context, request)
        except RunStopped as stop:
            if (around := enclosing_call()) is None:
                raise
            around.run.stop(str(stop))
            text = model_text.cut_short(around.tool.name)
            return error_result(text)
