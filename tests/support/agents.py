"""One real agent per framework, behind one interface. `ran` is what truly executed."""

import asyncio


class Kit:
    def __init__(self, url, tools=None, **options):
        self.ran = []
        self.url = url
        self.agent = self.build(self._tools() if tools is None else tools, **options)

    def _tools(self):
        def read_file(path: str) -> str:
            """Read a file."""
            self.ran.append(("read_file", path))
            return f"contents of {path}"

        def delete_file(path: str, force: bool = False) -> str:
            """Delete a file."""
            self.ran.append(("delete_file", path))
            if path == "boom":
                raise ValueError("disk on fire")
            return f"deleted {path}"

        async def refund(amount: int) -> str:
            """Refund an amount."""
            return refund_now(amount)

        def refund_now(amount: int) -> str:
            """Refund an amount."""
            self.ran.append(("refund", amount))
            return f"refunded {amount}"

        refund_now.__name__ = "refund"
        return [read_file, delete_file, refund if self.has_async_tools else refund_now]

    has_async_tools = False


class Strands(Kit):
    def build(self, tools, name="tidy", **options):
        from strands import Agent, tool
        from strands.models.openai import OpenAIModel

        client = {"base_url": self.url, "api_key": "none", "max_retries": 0}
        model = OpenAIModel(client_args=client, model_id="scripted")
        tools = [each if hasattr(each, "tool_spec") else tool(each) for each in tools]
        return Agent(model=model, tools=tools, name=name, callback_handler=None, **options)

    def run(self, prompt="go"):
        return str(self.agent(prompt)).strip()


class StrandsAsync(Strands):
    has_async_tools = True

    async def arun(self, prompt="go"):
        return str(await self.agent.invoke_async(prompt)).strip()

    def run(self, prompt="go"):
        return asyncio.run(self.arun(prompt))


class LangChain(Kit):
    def chat_model(self):
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(
            model="scripted", base_url=self.url, api_key="none", max_retries=0, stream_usage=True
        )

    def build(self, tools, name="tidy", **options):
        from langchain.agents import create_agent
        from langgraph.checkpoint.memory import InMemorySaver

        self.config = {"configurable": {"thread_id": "1"}}
        return create_agent(
            self.chat_model(), tools, name=name, checkpointer=InMemorySaver(), **options
        )

    def run(self, prompt="go"):
        return self.agent.invoke({"messages": [("user", prompt)]}, self.config)["messages"][-1].text


class LangChainAsync(LangChain):
    has_async_tools = True

    async def arun(self, prompt="go"):
        state = await self.agent.ainvoke({"messages": [("user", prompt)]}, self.config)
        return state["messages"][-1].text

    def run(self, prompt="go"):
        return asyncio.run(self.arun(prompt))


class LangGraph(LangChain):
    """Built by hand, with a node that turns tools' errors into messages for the model."""

    def build(self, tools, name="tidy", wrap=lambda node: node):
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.prebuilt import ToolNode, tools_condition

        self.config = {"configurable": {"thread_id": "1"}}
        model = self.chat_model().bind_tools(tools)
        graph = StateGraph(MessagesState)
        graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", wrap(ToolNode(tools, handle_tool_errors=True)))
        graph.add_edge(START, "think").add_edge("tools", "think")
        graph.add_conditional_edges("think", tools_condition)
        return graph.compile(name=name, checkpointer=InMemorySaver())


class LangGraphAsync(LangGraph, LangChainAsync):
    pass


KITS = [Strands, StrandsAsync, LangChain, LangChainAsync, LangGraph, LangGraphAsync]
