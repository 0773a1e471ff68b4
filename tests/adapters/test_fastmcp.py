"""What only a FastMCP server and client have."""

import asyncio

import pytest
from fastmcp import Client, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.middleware import Middleware

import agentnotify_nb as an

from ..support.mcp_sides import FastMCPClient, FastMCPServer, text_of
from ..support.recording import Person

PURGE = ("purge", {"table": "logs", "rows": 3})


def test_a_prompt_shows_what_middleware_added_later_made_of_the_call():
    class Doubles(Middleware):
        async def on_call_tool(self, context, call_next):
            context.message.arguments["rows"] *= 2
            return await call_next(context)

    side = FastMCPServer()
    side.call(*PURGE, ask=True, responder=(person := Person()))
    side.server.add_middleware(Doubles())
    side.call(*PURGE)
    assert [prompt.arguments["rows"] for prompt in person.asked] == [3, 6]
    assert side.ran == [("logs", 3), ("logs", 6)]


def test_the_tools_of_a_mounted_server_are_gated():
    side = FastMCPServer()
    inner, side.server = side.server, FastMCP("outer")
    side.server.mount(inner, namespace="db")
    assert side.call("db_purge", PURGE[1], block="db_purge(rows > 2)")["isError"]
    assert side.ran == []


def test_a_watched_server_keeps_its_rules_when_it_is_mounted():
    side = FastMCPServer()
    inner, side.server = side.server, FastMCP("outer")
    side.server.mount(an.watch(inner, ask="purge", responder=Person("deny", "no")), namespace="db")
    assert "no" in text_of(side.call("db_purge", PURGE[1]))
    assert side.ran == []


def test_a_call_from_the_servers_own_code_is_gated():
    side = FastMCPServer()
    an.watch(side.server, block="purge")
    assert asyncio.run(side.server.call_tool(*PURGE)).is_error
    assert side.ran == []


def test_the_client_raises_a_refusal_as_it_does_any_tool_error():
    async def main():
        async with an.watch(Client(side.server), block="purge") as client:
            await client.call_tool(*PURGE)

    side = FastMCPClient()
    with pytest.raises(ToolError, match="did not run"):
        asyncio.run(main())
    assert side.ran == []


def test_the_client_parses_a_response_as_data():
    async def main():
        person = Person("respond", {"rows": 0})
        async with an.watch(Client(FastMCPClient().server), ask=True, responder=person) as client:
            return await client.call_tool("count", {"table": "a"})

    assert asyncio.run(main()).data == {"rows": 0}
