import asyncio
import copy

from .kit import Awaited, Kit


class PydanticAI(Kit):
    extra, row = "pydantic-ai", "Pydantic AI"
    has_timeouts, remembers = True, False

    def build(self, tools, name="tidy", timeout=None, **options):
        from openai import AsyncOpenAI
        from pydantic_ai import Agent
        from pydantic_ai.capabilities import AbstractCapability
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        class Own(AbstractCapability):
            async def before_tool_execute(_, ctx, *, call, tool_def, args):
                self.hooked.append(call.tool_name)
                return args

        self.options = {"capabilities": [Own()]}
        client = AsyncOpenAI(base_url=self.url, api_key="none", max_retries=0)
        model = OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=client))
        return Agent(model, tools=tools, name=name, tool_timeout=timeout, **options)

    def run(self, prompt="go"):
        return self.agent.run_sync(prompt, **self.options).output

    def stream(self):
        async def main():
            async with self.agent.run_stream_events("go") as events:
                return [event async for event in events]

        return asyncio.run(main())

    def stream_answer(self):
        """This takes the first reply that has text for the answer, even if it calls tools."""

        async def main():
            async with self.agent.run_stream("go") as result:
                return [text async for text in result.stream_text()]

        return asyncio.run(main())

    def copy(self):
        return copy.copy(self.agent)

    def add(self, function):
        self.agent.tool_plain(function)

    def lead(self, child):
        async def helper(request: str) -> str:
            """Hand over."""
            return (await child.agent.run(request)).output

        self.add(helper)
        return "helper", {"request": "go"}

    def run_with_mcp(self, command):
        from fastmcp.client.transports import StdioTransport
        from pydantic_ai.mcp import MCPToolset

        server = StdioTransport(command[0], command[1:], keep_alive=False)
        self.options["toolsets"] = [MCPToolset(server)]
        self.run()


class PydanticAIAsync(Awaited, PydanticAI):
    async def arun(self, prompt="go"):
        return (await self.agent.run(prompt, **self.options)).output
