import asyncio
import dataclasses
import inspect
import tempfile

from .kit import Awaited, Kit


def claude_environment(url, folder):
    """Claude Code then talks to the scripted server alone, and reads nobody's settings."""
    return {
        "ANTHROPIC_BASE_URL": url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "none",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "CLAUDE_CONFIG_DIR": str(folder),
    }


class ClaudeAgent(Awaited, Kit):
    """Its functions are the tools of a server in this process, under their own names."""

    extra, row = "claude-agent-sdk", "Claude Agent SDK"
    converts = remembers = False
    shows_functions = responds_as_tool = replaces_errors = knows_mcp_schemas = False

    def build(self, tools, name="tidy", **options):
        from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

        async def own(data, call_id, context):
            self.hooked.append(data["tool_name"])
            return {}

        self.functions = list(tools)
        self._home = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        env = claude_environment(self.url, self._home.name)
        agent = ClaudeAgentOptions(
            model="scripted",
            system_prompt="Help.",
            tools=[],
            extra_args={"name": name} if name else {},
            env={**env, "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1"},
            hooks={"PreToolUse": [HookMatcher(hooks=[own])]},
            stderr=lambda line: None,
            **options,
        )
        self._serve(agent)
        return agent

    def _serve(self, agent):
        from claude_agent_sdk import create_sdk_mcp_server

        agent.mcp_servers["kit"] = create_sdk_mcp_server(
            "kit", tools=list(map(_tool, self.functions))
        )
        agent.allowed_tools[:] = ["mcp__kit", "mcp__db", *(f.__name__ for f in self.functions)]

    async def messages(self, prompt):
        from claude_agent_sdk import query

        return [message async for message in query(prompt=prompt, options=self.agent)]

    async def arun(self, prompt="go"):
        return (await self.messages(prompt))[-1].result

    def stream(self):
        self.agent.include_partial_messages = True
        return asyncio.run(self.messages("go"))

    def copy(self):
        return dataclasses.replace(self.agent, max_turns=50)

    def add(self, function):
        self.functions.append(function)
        self._serve(self.agent)

    def lead(self, child):
        async def helper(request: str) -> str:
            """Hand over."""
            return await child.arun(request)

        self.add(helper)
        return "helper", {"request": "go"}

    def run_with_mcp(self, command):
        self.agent.mcp_servers["db"] = {"command": command[0], "args": command[1:]}
        self.run()


def _tool(function):
    from claude_agent_sdk import ToolAnnotations, tool
    from pydantic import TypeAdapter

    async def handler(arguments):
        if inspect.iscoroutinefunction(function):
            result = await function(**arguments)
        else:
            result = await asyncio.to_thread(function, **arguments)
        return {"content": [{"type": "text", "text": str(result)}]}

    schema = TypeAdapter(inspect.unwrap(function)).json_schema()
    # Claude Code runs only such tools side by side.
    hints = ToolAnnotations(readOnlyHint=True)
    return tool(function.__name__, inspect.getdoc(function), schema, annotations=hints)(handler)
