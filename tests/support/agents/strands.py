import copy

from .kit import Awaited, Kit, drain


class Strands(Kit):
    extra, row = "strands", "Strands"

    def build(self, tools, name="tidy", **options):
        from strands import Agent, tool
        from strands.hooks import BeforeToolCallEvent
        from strands.models.openai import OpenAIModel

        client = {"base_url": self.url, "api_key": "none", "max_retries": 0}
        model = OpenAIModel(client_args=client, model_id="scripted")
        tools = [each if hasattr(each, "tool_spec") else tool(each) for each in tools]
        agent = Agent(model=model, tools=tools, name=name, callback_handler=None, **options)
        agent.add_hook(lambda e: self.hooked.append(e.tool_use["name"]), BeforeToolCallEvent)
        return agent

    def run(self, prompt="go"):
        return str(self.agent(prompt)).strip()

    def stream(self):
        return drain(self.agent.stream_async("go"))

    def copy(self):
        return copy.copy(self.agent)

    def add(self, function):
        from strands import tool

        self.agent.tool_registry.register_tool(tool(function))

    def lead(self, child):
        """Give the agent a sub-agent, the framework's own way. Returns the call that uses it."""
        self.agent.tool_registry.register_tool(child.agent.as_tool())
        return "child", {"input": "go"}

    def run_with_mcp(self, command):
        from mcp import StdioServerParameters, stdio_client
        from strands.tools.mcp import MCPClient

        server = StdioServerParameters(command=command[0], args=command[1:])
        with MCPClient(lambda: stdio_client(server)) as client:
            self.agent.tool_registry.process_tools(client.list_tools_sync())
            self.run()


class StrandsAsync(Awaited, Strands):
    async def arun(self, prompt="go"):
        return str(await self.agent.invoke_async(prompt)).strip()
