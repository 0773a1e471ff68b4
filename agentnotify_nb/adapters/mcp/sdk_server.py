"""The adapter for the `mcp` package's own server: `MCPServer`, which version 1 calls `FastMCP`."""

from typing import Any

from mcp.types import CallToolResult

from ...core.errors import ToolDenied
from ...core.tools.base import Arguments, JsonTool, ModelTool, RejectingTool, Tool
from ..base import watchers
from ..patching import Patches
from . import calls
from .calls import Call, described, error_result, gate, gate_on_server, on_the_wire


class ServerAdapter(calls.ServerAdapter):
    patches = Patches("mcp", "mcp", tested=2)

    def given_name(self) -> str | None:
        return None if self.agent.name in ("mcp-server", "FastMCP") else super().given_name()

    def parts(self) -> list[object]:
        return [self.agent._tool_manager]

    def may_have_tool(self, glob: str) -> bool:
        return False

    def own_tools(self) -> list[Tool]:
        return [_describe(tool) for tool in self.agent._tool_manager.list_tools()]


class OlderServerAdapter(ServerAdapter):
    patches = Patches("mcp", "mcp", tested=1)


@ServerAdapter.patches.around("mcp.server.mcpserver.tools", "ToolManager.call_tool")
@OlderServerAdapter.patches.around("mcp.server.fastmcp.tools", "ToolManager.call_tool")
async def _call_tool(
    proceed: Any, manager: Any, /, name: str, arguments: Any, *args: Any, **kwargs: Any
) -> Any:
    if not (adapters := watchers(manager)):
        return await proceed(manager, name, arguments, *args, **kwargs)

    async def invoke(given: Arguments) -> Any:
        try:
            return _as_result(await proceed(manager, name, given, *args, **kwargs))
        except Exception as error:
            if isinstance(error.__cause__, ToolDenied):  # From a guard in the tool.
                raise error.__cause__ from None
            raise

    found = manager.get_tool(name)
    tool = RejectingTool.unknown(name) if found is None else _describe(found)
    listed = {"outputSchema": found and found.output_schema}
    work = gate(adapters, tool, listed, dict(arguments or {}), invoke, _Call)
    return await gate_on_server(work, name, error_result)


class _Call(Call):
    is_checked = True


def _as_result(result: Any) -> Any:
    """Version 1 returns the content, or that with the structured content."""
    if not isinstance(result, list | tuple):
        return result
    content, structured = result if isinstance(result, tuple) else (result, None)
    return CallToolResult.model_validate({"content": content, "structuredContent": structured})


def _describe(found: Any) -> Tool:
    def validate(given: Arguments) -> Arguments:
        checked = metadata.arg_model.model_validate(metadata.pre_parse_json(given))
        return {field: getattr(checked, field) for field in metadata.arg_model.model_fields}

    metadata, hints = found.fn_metadata, found.annotations and on_the_wire(found.annotations)
    tool = JsonTool(ModelTool(found.name, metadata.arg_model, validate, found.fn))
    return described({"description": found.description, "annotations": hints}, tool)
