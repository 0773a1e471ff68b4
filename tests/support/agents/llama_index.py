import asyncio
import copy

from .kit import Awaited, Kit


class LlamaIndex(Awaited, Kit):
    extra, row = "llama-index", "LlamaIndex"
    converts = False

    def build(self, tools, name="tidy", **options):
        from llama_index.core.agent.workflow import FunctionAgent
        from llama_index.core.memory import ChatMemoryBuffer
        from llama_index.llms.openai_like import OpenAILike

        llm = OpenAILike(
            model="scripted",
            api_base=self.url,
            api_key="none",
            max_retries=0,
            reuse_client=False,
            is_chat_model=True,
            is_function_calling_model=True,
            additional_kwargs={"stream_options": {"include_usage": True}},
        )
        self.memory = ChatMemoryBuffer(token_limit=100_000, tokenizer_fn=str.split)
        named = {} if name is None else {"name": name}
        return FunctionAgent(llm=llm, tools=list(tools), **named, **options)

    async def arun(self, prompt="go"):
        return str(await self._events(prompt, []))

    async def _events(self, prompt, events):
        handler = self.agent.run(prompt, memory=self.memory)

        async def follow():
            async for event in handler.stream_events():
                events.append(event)
                if type(event).__name__ == "ToolCall":
                    self.hooked.append(event.tool_name)

        following = asyncio.create_task(follow())
        try:
            result = await handler
            await following
            return result
        finally:
            following.cancel()

    def stream(self):
        asyncio.run(self._events("go", events := []))
        return events

    def copy(self):
        return copy.copy(self.agent)

    def add(self, function):
        from llama_index.core.tools import FunctionTool

        self.agent.tools.append(FunctionTool.from_defaults(function))

    def lead(self, child):
        async def helper(request: str) -> str:
            """Hand over."""
            return str(await child.agent.run(request, memory=child.memory))

        self.add(helper)
        return "helper", {"request": "go"}

    def run_with_mcp(self, command):
        from llama_index.tools.mcp import BasicMCPClient, McpToolSpec

        async def main():
            spec = McpToolSpec(BasicMCPClient(command[0], args=command[1:]))
            self.agent.tools += await spec.to_tool_list_async()
            await self.arun()

        asyncio.run(main())
