"""The adapter for a FastMCP server. The gate is a middleware, which is kept innermost."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, get_type_hints

import pydantic
from fastmcp.server.middleware import Middleware
from fastmcp.tools import FunctionTool, ToolResult
from fastmcp.utilities.versions import VersionSpec
from mcp.types import CallToolResult

from ...core.errors import ToolDenied
from ...core.tools.base import Arguments, JsonTool, ModelTool, Tool
from ..base import watchers
from ..patching import Patches
from .calls import Call, ServerAdapter, described, error_result, gate, gate_on_server, on_the_wire

_patches = Patches("fastmcp", "fastmcp", tested=4)
_AS_TASK = "It may run as a background task, whose result does not come back through the gate."


class FastMCPServerAdapter(ServerAdapter):
    patches = _patches

    def given_name(self) -> str | None:
        return None if self.agent.name.startswith("FastMCP-") else super().given_name()

    def attach(self) -> None:
        super().attach()
        _put_gate_last(self.agent)

    def detach(self) -> None:
        super().detach()
        self.agent.middleware[:] = _without_gate(self.agent)


def _without_gate(server: Any) -> list[Any]:
    return [each for each in server.middleware if not isinstance(each, _Gate)]


def _put_gate_last(server: Any) -> None:
    if not any(isinstance(last, _Gate) for last in server.middleware[-1:]):
        server.middleware[:] = [*_without_gate(server), _Gate(server)]


@_patches.around("fastmcp.server.server", "FastMCP.call_tool")
def _call_tool(proceed: Any, server: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Middleware that is added after `watch` could otherwise change a call that was shown."""
    if watchers(server):
        _put_gate_last(server)
    return proceed(server, *args, **kwargs)


class _Gate(Middleware):  # type: ignore[misc]
    def __init__(self, server: Any) -> None:
        self._server = server

    async def on_call_tool(self, context: Any, call_next: Any) -> Any:
        request = context.message
        if not (adapters := watchers(self._server)):
            return await call_next(context)

        async def invoke(given: Arguments) -> Any:
            admitted = request.model_copy(update={"arguments": given})
            try:
                return await call_next(context.copy(message=admitted))
            except Exception as error:
                if isinstance(error.__cause__, ToolDenied):  # From a guard in the tool.
                    raise error.__cause__ from None
                raise

        found = await self._find(request)
        listed = on_the_wire(found.to_mcp_tool(name=request.name)) if found else {}
        tool = _describe(found, listed) if found else Tool(request.name)
        work = gate(adapters, tool, listed, dict(request.arguments or {}), invoke, _Call)
        return await gate_on_server(work, request.name, lambda text: _own(error_result(text)))

    async def _find(self, request: Any) -> Any:
        """The version that is asked for, since each has its own arguments."""
        asked = on_the_wire(request).get("_meta", {}).get("fastmcp", {}).get("version")
        spec = VersionSpec(**asked) if isinstance(asked, dict) else asked and VersionSpec(eq=asked)
        return await self._server.get_tool(request.name, version=spec)


class _Call(Call):
    is_checked = True

    def read(self, result: Any) -> tuple[Any, str | None]:
        sent = {"content": result.content, "structuredContent": result.structured_content}
        return super().read(CallToolResult.model_validate({**sent, "isError": result.is_error}))

    def refuse(self, text: str) -> Any:
        return _own(super().refuse(text))

    def respond(self, value: Any) -> Any:
        return _own(super().respond(value))


def _own(result: Any) -> Any:
    sent = on_the_wire(result)
    structured, is_error = sent.get("structuredContent"), sent.get("isError", False)
    return ToolResult(result.content, structured, is_error=is_error)


def _describe(found: Any, listed: Mapping[str, Any]) -> Tool:
    """A function's arguments are converted as the server will, so that rules see real values."""
    if not isinstance(found, FunctionTool):  # A proxy's, an OpenAPI's or a mounted server's.
        tool = described(listed)
        tool.is_remote = True
    else:
        names = tuple(listed["inputSchema"].get("properties", ()))
        model = _model_of(found.fn, names)
        tool = described(listed, model and JsonTool(ModelTool.of(listed["name"], model, found.fn)))
    tool.unreviewable = _AS_TASK if found.task_config.supports_tasks() else ""
    return tool


@functools.lru_cache(maxsize=1024)
def _model_of(function: Any, names: tuple[str, ...]) -> Any:
    """`None` if the annotations make no model. The schema then has to do."""
    try:
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        defaults = ((name, parameters[name].default) for name in names)
        fields: Any = {
            name: (hints.get(name, Any), ... if default is inspect.Parameter.empty else default)
            for name, default in defaults
        }
        return pydantic.create_model("Arguments", __config__={"extra": "forbid"}, **fields)
    except Exception:
        return None
