import asyncio
import sys
from pathlib import Path

MCP_SERVER = [sys.executable, str(Path(__file__).parents[1] / "mcp_server.py")]


class Kit:
    """`ran` is what truly executed, and `hooked` is what the user's own hook saw.

    Besides `build` and `run`, a kit has `stream`, `copy`, `add`, `lead` and `run_with_mcp`.
    """

    extra = row = None  # Its extra, and its row in the table of docs/frameworks.md.
    is_langgraph = False
    has_async_tools = False
    parallel = True  # One turn's calls wait side by side.
    converts = True  # The tool gets `True` where the model wrote "yes".
    remembers = True  # The next run continues the conversation.
    has_timeouts = False  # It can limit a tool's time.
    shows_functions = True  # The gate can see a tool's function, and so the guards on it.
    responds_as_tool = True  # A person's response looks to the model like the tool's own result.
    knows_mcp_schemas = True  # It tells the gate how another process describes its tools.
    replaces_errors = True  # Otherwise withholding an error ends the run.
    asks_for_usage = True  # Its model client gets a stream's tokens, and can do without any.
    filters_results = False  # It has middleware of its own, which may change a result.
    needs_name = False  # It makes no agent without a name.

    def __init__(self, url, tools=None, **options):
        self.ran, self.hooked = [], []
        self.url = url
        self.agent = self.build(self._tools() if tools is None else tools, **options)

    def _tools(self):
        def read_file(path: str) -> str:
            """Read a file."""
            self.ran.append(("read_file", path))
            return f"contents of {path}"

        def delete_file(path: str, force: bool = False) -> str:
            """Delete a file."""
            self.ran.append(("delete_file", path))
            if path == "boom":
                raise ValueError("disk on fire")
            return f"deleted {path}"

        async def refund(amount: int) -> str:
            """Refund an amount."""
            return refund_now(amount)

        def refund_now(amount: int) -> str:
            """Refund an amount."""
            self.ran.append(("refund", amount))
            return f"refunded {amount}"

        refund_now.__name__ = "refund"
        return [read_file, delete_file, refund if self.has_async_tools else refund_now]


class Awaited:
    """For a kit with `arun`: the same agent, awaited, with a tool that is async."""

    has_async_tools = True

    def run(self, prompt="go"):
        return asyncio.run(self.arun(prompt))


def drain(stream):
    async def main():
        return [item async for item in stream]

    return asyncio.run(main())
