"""The adapter for the Claude Agent SDK. Watch its options, or a client that has yet to connect.

Claude Code runs the agent and its tools in another process. The gate is a set of its hooks
(`hooks.py`), and the rest is read from the messages that it sends (`connection.py`).
"""

import asyncio
import copy
import os
from collections.abc import Iterator
from contextlib import aclosing
from functools import partial
from typing import Any

from claude_agent_sdk import ClaudeSDKClient

from ...core.tools.base import Tool
from ...core.util.patch import patch
from ..base import Adapter, watchers
from ..lookup import GatedAgent, Stream, look_up_agent, refuse_if_gated
from ..patching import Patches
from .connection import Connection
from .hooks import Hooks
from .servers import contain_stops, servers_without_context, tools_of_servers
from .tools import builtin_tools

_patches = Patches("claude-agent-sdk", "claude_agent_sdk", tested=0)
_patches.need("claude_agent_sdk", "HookMatcher.on_failure")
_patches.need("claude_agent_sdk._internal.query", "Query._handle_sdk_mcp_request")
_CONNECTION = "_agentnotify_connection"
_NAME = "Claude"
_CONNECTED = (
    "This client is already connected, and Claude Code takes hooks only when it starts. "
    "Watch the client, or its options, before connecting."
)


class _ExtraArgs(dict[str, Any]):
    """A dict that can be marked as watched. `dataclasses.replace` hands it on to its copy."""


class ClaudeAdapter(Adapter):
    patches = _patches
    default_name = _NAME

    @staticmethod
    def name_of(agent: Any) -> str:
        given = getattr(agent, "options", agent).extra_args
        return str(given.get("name") or given.get("agent") or _NAME)

    @property
    def _options(self) -> Any:
        return getattr(self.agent, "options", self.agent)

    @property
    def cannot_gate(self) -> str | None:
        if getattr(self.agent, "_query", None) and _CONNECTION not in vars(self.agent):
            return _CONNECTED
        return _hook_problem(self._options)

    def own_tools(self) -> list[Tool]:
        return [*builtin_tools(), *tools_of_servers(self._options)]

    def may_have_tool(self, glob: str) -> bool:
        """The names of its other built-in tools start with a capital."""
        return glob.startswith(("mcp__", "*", "?", "[")) or glob[:1].isupper()

    def out_of_reach(self) -> Iterator[str]:
        if cause := self.cannot_gate:
            yield f"any tool ({cause.rstrip('.')})"
        for name in servers_without_context(self._options):
            yield f"agents that the tools of {name} run (that needs mcp 2)"

    def parts(self) -> list[object]:
        if isinstance(self.agent, ClaudeSDKClient):
            return []
        self.agent.extra_args = _ExtraArgs(self.agent.extra_args)
        return [self.agent.extra_args]


def _hook_problem(options: Any) -> str | None:
    simple = {**os.environ, **options.env}.get("CLAUDE_CODE_SIMPLE", "")
    if "bare" in options.extra_args or simple.lower() in ("1", "true", "yes", "on"):
        return (
            "With --bare or CLAUDE_CODE_SIMPLE, Claude Code runs no hooks, so its tools cannot be "
            "gated. Leave that out, or give it no rules."
        )
    return None


def _look_up(options: Any, client: object = None) -> GatedAgent | None:
    holders = (client, options, getattr(options, "extra_args", None))
    watched = [adapter.agent for holder in holders for adapter in watchers(holder)]
    agent = watched[0] if watched else options
    return look_up_agent(agent, ClaudeAdapter.name_of(agent), above=watched[:0:-1])


def _connection(options: Any, client: object = None) -> tuple[Connection, Any]:
    """The connection, and a copy of the options that has its hooks."""
    connection = Connection(lambda: _look_up(options, client), options, _patches)
    connection.cannot_gate = _hook_problem(options)
    contain_stops(options)
    hooked = copy.copy(options)
    hooked.include_partial_messages = True  # Only these have a reply's end, and its true tokens.
    Hooks(connection).add_to(hooked)
    return connection, hooked


# `query` goes through this.
@_patches.around("claude_agent_sdk._internal.client", "InternalClient.process_query")
def _query(
    proceed: Any, client: Any, /, prompt: Any, options: Any, *args: Any, **kwargs: Any
) -> Any:
    async def messages() -> Stream:
        connection, hooked = _connection(options)
        await connection.begin(prompt)
        error = None
        try:
            inner = proceed(client, prompt, hooked, *args, **kwargs)
            async with aclosing(_raising(connection, inner)) as received:
                async for message in received:
                    yield message
        except BaseException as raised:
            error = raised
            raise
        finally:
            await connection.close(error)

    return messages() if _look_up(options) else proceed(client, prompt, options, *args, **kwargs)


async def _raising(connection: Connection, messages: Any) -> Stream:
    """The messages, but a turn that was stopped or that a hook failed ends with that error."""
    try:
        async with aclosing(messages):
            async for message in messages:
                connection.raise_for(getattr(message, "uuid", None))
                yield message
    except Exception:
        connection.raise_if_killed()
        raise
    connection.raise_if_killed()


@_patches.around("claude_agent_sdk", "ClaudeSDKClient.connect")
async def _connect(proceed: Any, client: Any, /, prompt: Any = None, **others: Any) -> Any:
    own = client.options
    if _look_up(own, client) is None:
        return await proceed(client, prompt, **others)
    connection, client.options = _connection(own, client)
    vars(client)[_CONNECTION] = connection
    try:
        if isinstance(prompt, str):
            await connection.begin(prompt)
        return await proceed(client, prompt, **others)
    finally:
        client.options = own


@_patches.around("claude_agent_sdk", "ClaudeSDKClient.query")
async def _send(proceed: Any, client: Any, /, prompt: Any, *args: Any, **kwargs: Any) -> Any:
    if connection := vars(client).get(_CONNECTION):
        await connection.begin(prompt)
    elif client._query and (gated := _look_up(client.options, client)):
        refuse_if_gated(gated.new_run(prompt), _CONNECTED)
    return await proceed(client, prompt, *args, **kwargs)


@_patches.around(
    "claude_agent_sdk", "ClaudeSDKClient.receive_messages", "ClaudeSDKClient.receive_response"
)
def _receive(proceed: Any, client: Any, /, **others: Any) -> Any:
    async def messages(connection: Connection) -> Stream:
        try:
            async with aclosing(_raising(connection, proceed(client, **others))) as received:
                async for message in received:
                    yield message
        except (KeyboardInterrupt, asyncio.CancelledError):
            connection.interrupt()
            raise

    connection = vars(client).get(_CONNECTION)
    return messages(connection) if connection else proceed(client, **others)


@_patches.around("claude_agent_sdk", "ClaudeSDKClient.disconnect")
async def _disconnect(proceed: Any, client: Any, /, **others: Any) -> Any:
    try:
        return await proceed(client, **others)
    finally:
        if connection := vars(client).pop(_CONNECTION, None):
            await connection.close(None)


@_patches.around("claude_agent_sdk._internal.query", "Query.start")
def _start(proceed: Any, query: Any, /, **others: Any) -> Any:
    if connection := Hooks.connection_of(query.hooks):
        connection.query = query
        patch(query.transport, "read_messages", partial(Connection.follow, connection))
        patch(query, "_handle_sdk_mcp_request", partial(Connection.serve, connection))
        patch(query, "close", partial(Connection.close_query, connection))
    return proceed(query, **others)
