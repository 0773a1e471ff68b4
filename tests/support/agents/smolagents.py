import copy
import inspect
import warnings

from .kit import Kit


def as_tool(function):
    from smolagents.tools import BaseTool, tool

    if isinstance(function, BaseTool):
        return function
    described = "".join(f"    {name}: It.\n" for name in inspect.signature(function).parameters)
    function.__doc__ = f"Do it.\n\nArgs:\n{described}"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*decorators other than @tool")
        return tool(function)


class ToolCallingAgent(Kit):
    extra, row = "smolagents", "smolagents ToolCallingAgent"
    converts = False

    def build(self, tools, name="tidy", **options):
        import smolagents

        def own(step):
            self.hooked += [name for name in self.agent.tools if name in str(step.tool_calls)]

        client = {"max_retries": 0}
        model = smolagents.OpenAIModel("scripted", self.url, "none", client_kwargs=client)
        return getattr(smolagents, type(self).__name__)(
            [as_tool(each) for each in tools],
            model,
            name=name,
            description="Tidies.",
            step_callbacks=[own],
            verbosity_level=-1,
            **options,
        )

    def run(self, prompt="go"):
        return str(self.agent.run(prompt, reset=False))

    def stream(self):
        self.agent.stream_outputs = True
        return list(self.agent.run("go", stream=True))

    def ask_model(self):
        return self.agent.model.generate([{"role": "user", "content": "What now?"}])

    def copy(self):
        return copy.copy(self.agent)

    def add(self, function):
        added = as_tool(function)
        self.agent.tools[added.name] = added

    def lead(self, child):
        self.agent._setup_managed_agents([child.agent])
        return "child", {"task": "go"}

    def run_with_mcp(self, command):
        from mcp import StdioServerParameters
        from smolagents import MCPClient

        server = StdioServerParameters(command=command[0], args=command[1:])
        with MCPClient(server, structured_output=False) as tools:
            for each in tools:
                self.add(each)
            self.run()


class CodeAgent(ToolCallingAgent):
    row = "smolagents CodeAgent"
    parallel, has_timeouts = False, True

    def build(self, tools, timeout=30, **options):
        return super().build(tools, executor_kwargs={"timeout_seconds": timeout}, **options)
