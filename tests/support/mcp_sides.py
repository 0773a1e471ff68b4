"""Each thing of MCP that can be watched, with a real server and client around it."""

import asyncio
import sys
from contextlib import asynccontextmanager

import agentnotify_nb as an

from . import mcp_tools

MCP_TOOLS = [sys.executable, mcp_tools.__file__]


def on_the_wire(message):
    return message.model_dump(mode="json", by_alias=True, exclude_none=True)


def text_of(result):
    return "\n".join(block["text"] for block in result["content"])


@asynccontextmanager
async def session_on_stdio(command, **options):
    from mcp import ClientSession, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=command[0], args=command[1:], **options)
    async with stdio_client(server, sys.__stderr__) as pipes, ClientSession(*pipes) as session:
        await session.initialize()
        yield session


class Side:
    """`connect` gives what is to be watched, and a function that calls a tool."""

    is_server = False

    def __init__(self):
        self.ran, self.options = [], None
        self.server = mcp_tools.with_tools(self.new_server(), self.ran.append)

    def new_server(self):
        return mcp_tools.sdk_server()

    def calls(self, *calls, **options):
        """Watch with `options`, and make the calls on one connection."""

        async def main():
            async with self.connect() as (watched, call):
                an.watch(watched, **options)
                return [on_the_wire(await call(*each)) for each in calls]

        return asyncio.run(main())

    def call(self, name, arguments, /, **options):
        return self.calls((name, arguments), **options)[0]

    @asynccontextmanager
    async def session(self):
        import mcp

        if hasattr(mcp, "Client"):
            async with mcp.Client(self.server, mode="legacy") as client:
                yield client.session
        else:
            from mcp.shared.memory import create_connected_server_and_client_session

            async with create_connected_server_and_client_session(self.server) as session:
                yield session


class Session(Side):
    @asynccontextmanager
    async def connect(self):
        async with self.session() as session:
            yield session, lambda *call: session.call_tool(*call)


class Client(Side):
    @asynccontextmanager
    async def connect(self):
        import mcp

        async with mcp.Client(self.server) as client:
            yield client, lambda *call: client.call_tool(*call)


class Server(Side):
    is_server = True

    @asynccontextmanager
    async def connect(self):
        async with self.session() as session:
            yield self.server, session.call_tool


class FastMCPClient(Side):
    def new_server(self):
        from fastmcp import FastMCP

        return FastMCP("db")

    @asynccontextmanager
    async def connect(self):
        import fastmcp

        async with fastmcp.Client(self.server) as client:
            watched = self.server if self.is_server else client
            yield watched, lambda *call: client.call_tool_mcp(*call)


class FastMCPServer(FastMCPClient):
    is_server = True


def sides():
    import mcp

    client = [Client] if hasattr(mcp, "Client") else []
    return [Session, *client, Server, FastMCPClient, FastMCPServer]
