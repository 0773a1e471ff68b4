import asyncio
import shlex

from .kit import Awaited, Kit


class CrewAI(Kit):
    """`agent` is a crew, and `member` its one agent."""

    extra, row = "crewai", "CrewAI"
    remembers = False

    def llm(self):
        from crewai import LLM

        return LLM(
            model="scripted", provider="openai", base_url=self.url, api_key="none", max_retries=0
        )

    def build(self, tools, name="tidy", **options):
        from crewai import Agent, Crew, Task
        from crewai.hooks import clear_before_tool_call_hooks, register_before_tool_call_hook
        from crewai.tools import BaseTool, tool

        clear_before_tool_call_hooks()
        register_before_tool_call_hook(lambda context: self.hooked.append(context.tool_name))
        tools = [each if isinstance(each, BaseTool) else tool(each) for each in tools]
        self.member = Agent(
            role=name or "worker", goal="Help.", backstory="None.", llm=self.llm(), tools=tools
        )
        task = Task(description="{prompt}", expected_output="Text.", agent=self.member)
        task.tools = []  # It would keep its own copy of the agent's.
        options.update({"name": name} if name else {})
        return Crew(agents=[self.member], tasks=[task], tracing=False, **options)

    def run(self, prompt="go"):
        return self.agent.kickoff(inputs={"prompt": prompt}).raw

    def stream(self):
        self.agent.stream = True
        return list(self.agent.kickoff(inputs={"prompt": "go"}))

    def ask_model(self):
        return self.member.llm.call("What now?")

    def copy(self):
        return self.agent.copy()

    def add(self, function):
        from crewai.tools import tool

        self.member.tools.append(tool(function))

    def lead(self, child):
        self.agent.agents.append(child.member)
        self.member.allow_delegation = True
        return "delegate_work_to_coworker", {"task": "go", "context": "None.", "coworker": "child"}

    def run_with_mcp(self, command):
        from crewai.mcp import MCPServerStdio

        # CrewAI names a tool after its server's command, and cuts a long name short.
        start = {"START": shlex.join(command)}
        self.member.mcps = [MCPServerStdio(command="sh", args=["-c", "eval $START"], env=start)]
        self.run()


class CrewAIAsync(Awaited, CrewAI):
    async def arun(self, prompt="go"):
        return (await self.agent.akickoff(inputs={"prompt": prompt})).raw

    def stream(self):
        async def main():
            self.agent.stream = True
            return [chunk async for chunk in await self.agent.akickoff(inputs={"prompt": "go"})]

        return asyncio.run(main())


class CrewAIText(CrewAI):
    """With a model that has no function calling, and asks for tools in its text."""

    row, parallel = "CrewAI, tools in text", False

    def llm(self):
        llm = super().llm()
        vars(llm)["supports_function_calling"] = lambda: False
        return llm
