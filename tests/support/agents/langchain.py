import asyncio
from contextlib import asynccontextmanager
from importlib.util import find_spec

from .kit import Awaited, Kit


class LangChain(Kit):
    extra, row = "langchain", "LangChain, LangGraph"
    is_langgraph = True

    def chat_model(self):
        from langchain_core.callbacks import BaseCallbackHandler
        from langchain_openai import ChatOpenAI

        own = BaseCallbackHandler()
        own.on_tool_start = lambda tool, *args, **kwargs: self.hooked.append(tool["name"])
        self.config = {"configurable": {"thread_id": "1"}, "callbacks": [own]}
        return ChatOpenAI(
            model="scripted", base_url=self.url, api_key="none", max_retries=0, stream_usage=True
        )

    def build(self, tools, name="tidy", **options):
        from langchain.agents import create_agent
        from langgraph.checkpoint.memory import InMemorySaver

        return create_agent(
            self.chat_model(), tools, name=name, checkpointer=InMemorySaver(), **options
        )

    def run(self, prompt="go"):
        return self.agent.invoke({"messages": [("user", prompt)]}, self.config)["messages"][-1].text

    def stream(self):
        given = {"messages": [("user", "go")]}
        return list(self.agent.stream(given, self.config, stream_mode="messages"))

    def ask_model(self):
        return self.chat_model().invoke("What now?")

    def copy(self):
        return self.agent.with_config(tags=["copy"])

    def add(self, function):
        from langchain_core.tools import BaseTool, tool

        added = function if isinstance(function, BaseTool) else tool(function)
        self.agent.nodes["tools"].bound.tools_by_name[added.name] = added

    def lead(self, child):
        def helper(request: str) -> str:
            """Hand over."""
            given = {"messages": [("user", request)]}
            return child.agent.invoke(given, child.config)["messages"][-1].text

        self.add(helper)
        return "helper", {"request": "go"}

    def run_with_mcp(self, command):
        async def main():
            async with _mcp_tools(command) as tools:
                for tool in tools:
                    self.add(tool)
                await LangChainAsync.arun(self)

        asyncio.run(main())


@asynccontextmanager
async def _mcp_tools(command):
    if find_spec("langchain.mcp"):
        from fastmcp import Client
        from fastmcp.client.transports import StdioTransport
        from langchain.mcp import MCPAdapter

        client = Client(StdioTransport(command[0], command[1:], keep_alive=False))
        async with MCPAdapter(client) as adapter:
            yield await adapter.list_tools()
    else:
        from langchain_mcp_adapters.tools import load_mcp_tools

        server = {"transport": "stdio", "command": command[0], "args": command[1:]}
        yield await load_mcp_tools(None, connection=server)


class LangChainAsync(Awaited, LangChain):
    async def arun(self, prompt="go"):
        state = await self.agent.ainvoke({"messages": [("user", prompt)]}, self.config)
        return state["messages"][-1].text


class LangGraph(LangChain):
    """Built by hand, with a node that turns tools' errors into messages for the model."""

    def build(self, tools, name="tidy", wrap=lambda node: node):
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.prebuilt import ToolNode, tools_condition

        model = self.chat_model().bind_tools(tools)
        graph = StateGraph(MessagesState)
        graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", wrap(ToolNode(tools, handle_tool_errors=True)))
        graph.add_edge(START, "think").add_edge("tools", "think")
        graph.add_conditional_edges("think", tools_condition)
        return graph.compile(name=name, checkpointer=InMemorySaver())


class LangGraphAsync(LangChainAsync, LangGraph):
    pass


class DeepAgent(LangChain):
    extra, row = "deepagents", "deepagents"
    arun, filters_results = LangChainAsync.arun, True

    def build(self, tools, name="tidy", **options):
        from deepagents import create_deep_agent
        from langgraph.checkpoint.memory import InMemorySaver

        return create_deep_agent(
            self.chat_model(), tools, name=name, checkpointer=InMemorySaver(), **options
        )
