"""The adapters for MCP clients: `mcp`'s `ClientSession` and `Client`, and FastMCP's `Client`."""

import weakref
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from mcp.types import PaginatedRequestParams

from ...core.tools.base import Arguments, Tool
from ...core.util.context import Binding
from ..base import Adapter, watchers
from ..patching import Patches
from .calls import Invoke, MCPAdapter, described, gate, on_the_wire

_MOST_PAGES = 100
_listed: "weakref.WeakKeyDictionary[Any, dict[str, Any]]" = weakref.WeakKeyDictionary()
_clients: "weakref.WeakSet[Adapter]" = weakref.WeakSet()
# The session and the tool's name of the call that has just passed the gate.
_admitted: ContextVar[tuple[Any, str] | None] = ContextVar("agentnotify_mcp_call", default=None)


class SessionAdapter(MCPAdapter):
    patches = Patches("mcp", "mcp", tested=2)
    default_name = "MCP client"

    @staticmethod
    def name_of(agent: Any) -> str:
        return SessionAdapter.default_name

    def attach(self) -> None:
        super().attach()
        _clients.add(self)


class ClientAdapter(SessionAdapter):
    patches = Patches("mcp", "mcp", tested=2)


class FastMCPClientAdapter(SessionAdapter):
    patches = Patches("fastmcp", "fastmcp", tested=4)


# A client is gated above its session, which it may call several times for one call of a tool.
@SessionAdapter.patches.around("mcp.client.session", "ClientSession.call_tool")
@ClientAdapter.patches.around("mcp.client.client", "Client.call_tool")
@FastMCPClientAdapter.patches.around("fastmcp.client.client", "Client.call_tool_mcp")
async def _call_tool(
    proceed: Any, client: Any, /, name: str, arguments: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if not (adapters := watchers(client)):
        return await proceed(client, name, arguments, *args, **kwargs)

    def invoke(given: Arguments) -> Any:
        return proceed(client, name, given, *args, **kwargs)

    return await _gate(adapters, getattr(client, "session", client), name, arguments, invoke)


@SessionAdapter.patches.around("mcp.client.session", "ClientSession.send_request")
@ClientAdapter.patches.around("mcp.client.session", "ClientSession.send_request")
@FastMCPClientAdapter.patches.around("mcp.client.session", "ClientSession.send_request")
async def _send_request(
    proceed: Any, session: Any, /, request: Any, *args: Any, **kwargs: Any
) -> Any:
    """For a request made by hand, or by a `call_tool` that was looked up before `watch`."""
    sent = getattr(request, "root", request)  # Version 1 wraps it.
    is_new = sent.method == "tools/call" and _admitted.get() != (session, sent.params.name)
    if not (is_new and (adapters := _watchers_of(session))):
        return await proceed(session, request, *args, **kwargs)

    def invoke(given: Arguments) -> Any:
        params = sent.params.model_copy(update={"arguments": given})
        admitted = sent.model_copy(update={"params": params})
        whole = admitted if request is sent else type(request)(admitted)
        return proceed(session, whole, *args, **kwargs)

    return await _gate(adapters, session, sent.params.name, sent.params.arguments, invoke)


def _watchers_of(session: Any) -> list[Adapter]:
    found = watchers(session)
    for adapter in list(_clients):
        with suppress(RuntimeError):  # The client is not connected.
            if adapter.attached and getattr(adapter.agent, "session", None) is session:
                found.append(adapter)
    return found


async def _gate(
    adapters: list[Adapter], session: Any, name: str, arguments: Any, send: Invoke
) -> Any:
    async def invoke(given: Arguments) -> Any:
        with Binding((_admitted, (session, name))):
            return await send(given)

    listed = await _entry(session, name)
    tool = described(listed) if listed else Tool(name)  # A server may serve what it does not list.
    tool.is_remote = True
    return await gate(adapters, tool, listed, dict(arguments or {}), invoke)


async def _entry(session: Any, name: str) -> Mapping[str, Any]:
    """What the server lists for a tool. It is asked again only for a name that is new."""
    known, cursor = _listed.setdefault(session, {}), None
    with suppress(Exception):  # The call is gated all the same, and then meets this error itself.
        for _ in range(0 if name in known else _MOST_PAGES):
            params = PaginatedRequestParams(cursor=cursor) if cursor else None
            page = on_the_wire(await session.list_tools(params=params))
            known.update((each["name"], each) for each in page["tools"])
            if not (cursor := page.get("nextCursor")):
                break
    return dict(known.get(name, {}))
