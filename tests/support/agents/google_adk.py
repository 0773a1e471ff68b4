import asyncio
from importlib.util import find_spec

from .kit import Awaited, Kit, drain


def _model(client):
    from google.adk.labs.openai import OpenAILlm

    model = OpenAILlm(model="scripted")
    vars(model)["_openai_client"] = client  # Older releases take none.
    return model


class GoogleADK(Kit):
    extra, row = "google-adk", "Google ADK"
    needs_name = True
    converts = False

    @property
    def asks_for_usage(self):
        return find_spec("google.adk.integrations.openai") is not None

    def build(self, tools, name="tidy", **options):
        from google.adk.agents import Agent
        from google.adk.sessions import InMemorySessionService
        from openai import AsyncOpenAI

        def own(tool, args, tool_context):
            self.hooked.append(tool.name)

        self.sessions = InMemorySessionService()
        model = _model(AsyncOpenAI(base_url=self.url, api_key="none", max_retries=0))
        options.setdefault("before_tool_callback", own)
        return Agent(name=name, model=model, tools=list(tools), description="Tidies.", **options)

    @property
    def runner(self):
        from google.adk.runners import Runner

        return Runner(
            app_name="app",
            agent=self.agent,
            session_service=self.sessions,
            auto_create_session=True,
        )

    def asking(self, prompt="go"):
        from google.genai import types

        message = types.Content(role="user", parts=[types.Part(text=prompt)])
        return {"user_id": "user", "session_id": "1", "new_message": message}

    def run(self, prompt="go"):
        return list(self.runner.run(**self.asking(prompt)))[-1].content.parts[0].text

    def stream(self):
        from google.adk.agents.run_config import RunConfig, StreamingMode

        config = RunConfig(streaming_mode=StreamingMode.SSE)
        return drain(self.runner.run_async(**self.asking(), run_config=config))

    def copy(self):
        return self.agent.clone({"instruction": "Be brief."})

    def add(self, function):
        self.agent.tools.append(function)

    def lead(self, child):
        from google.adk.tools.agent_tool import AgentTool

        self.add(AgentTool(child.agent))
        return "child", {"request": "go"}

    def run_with_mcp(self, command):
        from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
        from mcp import StdioServerParameters

        async def main():
            server = StdioServerParameters(command=command[0], args=command[1:])
            connection = StdioConnectionParams(server_params=server, timeout=60)
            self.add(toolset := McpToolset(connection_params=connection))
            await GoogleADKAsync.arun(self)
            await toolset.close()

        asyncio.run(main())


class GoogleADKAsync(Awaited, GoogleADK):
    async def arun(self, prompt="go"):
        events = [event async for event in self.runner.run_async(**self.asking(prompt))]
        return events[-1].content.parts[0].text
