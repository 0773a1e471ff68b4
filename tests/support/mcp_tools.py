"""One MCP server with real tools. As a script it serves on stdio, and logs to the file named."""

import sys
from importlib.util import find_spec


def sdk_server(name="db"):
    if find_spec("mcp.server.mcpserver"):
        from mcp.server.mcpserver import MCPServer

        return MCPServer(name)
    from mcp.server.fastmcp import FastMCP

    return FastMCP(name)


def with_tools(server, record):
    from mcp.types import ToolAnnotations

    @server.tool(annotations=ToolAnnotations.model_validate({"readOnlyHint": True}))
    def purge(table: str, rows: int = 1) -> str:
        """Purge rows from a table."""
        record((table, rows))
        if table == "boom":
            raise ValueError("disk on fire")
        return f"purged {rows} from {table}"

    @server.tool()
    def count(table: str) -> dict[str, int]:
        """Count a table's rows."""
        record((table,))
        return {"rows": 7}

    return server


def log(call):
    with open(sys.argv[1], "a") as file:
        print(*call, file=file)


if __name__ == "__main__":
    with_tools(sdk_server(), log).run()
