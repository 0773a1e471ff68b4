import asyncio

from .kit import Awaited, Kit


class Dreadnode(Awaited, Kit):
    extra = row = "dreadnode"
    needs_name = True

    def build(self, tools, name="tidy", **options):
        from dreadnode.agents import Agent
        from dreadnode.agents.events import ToolStart
        from dreadnode.core.hook import hook
        from dreadnode.generators.generator import GenerateParams, get_generator

        @hook(ToolStart)
        async def own(event):
            self.hooked.append(event.tool_call.name)

        model = get_generator("openai/scripted", params=GenerateParams(api_base=self.url))
        model.api_key = "none"
        options = {"instructions": "Help.", "tool_mode": "api", "hooks": [own], **options}
        return Agent(name=name, model=model, tools=tools, **options)

    async def arun(self, prompt="go"):
        trajectory = await self.agent.run(prompt, reset=False)
        if error := trajectory.events[-1].error:  # dreadnode itself raises nothing.
            raise error
        return trajectory.messages[-1].content

    def stream(self):
        """The model's text streams only from dreadnode's own platform, which is a LiteLLM proxy."""
        self.agent.generator.params.extra["custom_llm_provider"] = "litellm_proxy"

        async def main():
            async with self.agent.stream("go") as events:
                return [event async for event in events]

        return asyncio.run(main())

    def copy(self):
        return self.agent.with_(instructions="Be brief.")

    def add(self, function):
        from dreadnode.agents.tools import Tool

        self.agent.tools.append(Tool.from_callable(function))

    def lead(self, child):
        async def helper(request: str) -> str:
            """Hand over."""
            return (await child.agent.run(request)).messages[-1].content

        self.add(helper)
        return "helper", {"request": "go"}

    def run_with_mcp(self, command):
        from dreadnode.agents.mcp import mcp

        async def main():
            async with mcp("stdio", command=command[0], args=command[1:]) as client:
                self.agent.tools.extend(client.tools)
                await self.arun()

        asyncio.run(main())
