import asyncio
import copy

from .kit import Awaited, Kit


class AgentFramework(Awaited, Kit):
    extra, row = "agent-framework", "Microsoft Agent Framework"

    def build(self, tools, name="tidy", **options):
        from agent_framework import Agent, ChatMiddleware
        from agent_framework.openai import OpenAIChatCompletionClient
        from openai import AsyncOpenAI

        class Own(ChatMiddleware):
            async def process(_, context, call_next):
                await call_next()
                contents = (each for m in context.result.messages for each in m.contents)
                self.hooked += [each.name for each in contents if each.type == "function_call"]

        client = AsyncOpenAI(base_url=self.url, api_key="none", max_retries=0)
        chat = OpenAIChatCompletionClient(model="scripted", async_client=client)
        agent = Agent(chat, name=name, tools=list(tools), **options)
        self.session, self.middleware = agent.create_session(), [Own()]
        return agent

    async def arun(self, prompt="go"):
        response = await self.agent.run(prompt, session=self.session, middleware=self.middleware)
        return response.messages[-1].text

    def stream(self):
        async def main():
            return [each async for each in self.agent.run("go", stream=True, session=self.session)]

        return asyncio.run(main())

    def copy(self):
        return copy.copy(self.agent)

    def add(self, function):
        from agent_framework import tool

        self.agent.default_options.setdefault("tools", []).append(tool(function))

    def lead(self, child):
        self.agent.default_options["tools"].append(child.agent.as_tool(description="Hand over."))
        return "child", {"task": "go"}

    def run_with_mcp(self, command):
        from agent_framework import MCPStdioTool

        async def main():
            async with MCPStdioTool("db", command[0], args=command[1:], load_prompts=False) as tool:
                await self.agent.run("go", tools=[tool])

        asyncio.run(main())
