"""The adapter for LangGraph graphs, and the LangChain agents that are built on them.

Middleware is compiled into a graph and callbacks cannot gate, so the gate goes around the two
methods of `ToolNode` that finally invoke a tool. That puts it inside the user's own middleware.
"""

from collections.abc import AsyncGenerator, Generator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import Runnable
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command

from ...core.runs.run import Run, delegating_run
from ...core.tools.base import Arguments, Tool
from ...core.util.spans import aiterate_within, iterate_within
from ..base import Adapter, copy_watched, named_by, watchers
from ..calls import FrameworkCall
from ..lookup import GatedAgent, look_up_agent
from ..patching import Patches
from .callbacks import AsyncReporter, Reporter, prompt_in, text_of
from .tools import SingleInput, describe

_patches = Patches("langgraph")
_patches.need("langgraph.prebuilt", "ToolNode._inject_tool_args")
_patches.around("langgraph.pregel", "Pregel.copy")(copy_watched)  # `with_config` calls this.


class LangGraphAdapter(Adapter):
    patches = _patches

    @staticmethod
    def name_of(agent: Any) -> str:
        return str(agent.get_name())

    @property
    def cannot_gate(self) -> str | None:
        if self.parts():
            return None
        return (
            "This graph has no ToolNode, so its tools cannot be gated. Run them in a ToolNode, "
            "or put @guard on them."
        )

    def parts(self) -> list[ToolNode]:
        return list(dict.fromkeys(_tool_nodes(self.agent)))

    def own_tools(self) -> list[Tool]:
        return [describe(tool) for node in self.parts() for tool in node.tools_by_name.values()]

    def sub_agents(self) -> list[object]:
        return [part for node in self.agent.nodes.values() for part in _parts(node.bound)]

    def out_of_reach(self) -> list[str]:
        return [f"the hosted tool {name}" for name in _hosted_tools(self.agent)]

    def ungated(self) -> list[str]:
        found = super().ungated()
        return found if self.parts() else [*found, "any tool, as this graph has no ToolNode"]


# Every way to run a graph goes through one of these two.
@_patches.around("langgraph.pregel", "Pregel.stream")
def _stream(proceed: Any, graph: Any, /, input: Any, *args: Any, **kwargs: Any) -> Any:
    def body() -> Any:
        return proceed(graph, input, *args, **kwargs)

    def reported(gated: GatedAgent) -> Generator[Any, Any, Any]:
        return (yield from iterate_within(Reporter(gated.new_run(prompt_in(input))), body))

    gated = look_up_agent(graph, graph.get_name())
    return reported(gated) if gated else body()


@_patches.around("langgraph.pregel", "Pregel.astream")
def _astream(proceed: Any, graph: Any, /, input: Any, *args: Any, **kwargs: Any) -> Any:
    def body() -> Any:
        return proceed(graph, input, *args, **kwargs)

    async def reported(gated: GatedAgent) -> AsyncGenerator[Any, Any]:
        span = AsyncReporter(gated.new_run(prompt_in(input)))
        async with aclosing(aiterate_within(span, body)) as chunks:
            async for chunk in chunks:
                yield chunk

    gated = look_up_agent(graph, graph.get_name())
    return reported(gated) if gated else body()


@_patches.around("langgraph.prebuilt", "ToolNode._execute_tool_sync")
def _execute(proceed: Any, node: Any, /, request: Any, *args: Any, **kwargs: Any) -> Any:
    if (call := _call_for(node, request)) is None:
        return proceed(node, request, *args, **kwargs)
    return call.perform(lambda given: proceed(node, call.admitted(given), *args, **kwargs))


@_patches.around("langgraph.prebuilt", "ToolNode._execute_tool_async")
def _aexecute(proceed: Any, node: Any, /, request: Any, *args: Any, **kwargs: Any) -> Any:
    if (call := _call_for(node, request)) is None:
        return proceed(node, request, *args, **kwargs)
    return call.aperform(lambda given: proceed(node, call.admitted(given), *args, **kwargs))


def _call_for(node: Any, request: Any) -> "_Call | None":
    run, sharing = delegating_run(), watchers(node)
    # Graphs can share a node. A watched graph uses its own options; any other gets every watcher's.
    if sharing and not (run and any(adapter.scope in run.scopes for adapter in sharing)):
        run = GatedAgent(sharing[0].session, sharing[0].scope, [a.scope for a in sharing[1:]]).run()
    return None if run is None else _Call(run, node, request)


class _Call(FrameworkCall):
    def __init__(self, run: Run, node: Any, request: Any) -> None:
        self._request, asked = request, request.tool_call

        def injected(given: Arguments) -> Any:
            call = {**asked, "args": given}
            return node._inject_tool_args(call, request.runtime, request.tool)["args"]

        tool = describe(request.tool, injected, asked.get("id")) if request.tool else None
        super().__init__(run, tool or Tool(asked["name"]), asked["args"], call_id=asked.get("id"))
        if isinstance(tool, SingleInput):
            self.given = tool.named(self.given)

    def admitted(self, given: Arguments) -> Any:
        return self._request.override(tool_call={**self._request.tool_call, "args": given})

    def read(self, result: Any) -> tuple[Any, str | None]:
        message = list(_tool_messages(result))[-1]
        return (None, text_of(message)) if message.status == "error" else (text_of(message), None)

    def refuse(self, text: str) -> ToolMessage:
        asked = self._request.tool_call
        return ToolMessage(text, name=asked["name"], tool_call_id=asked["id"], status="error")

    def annotate(self, result: Any, note: str) -> Any:
        for message in list(_tool_messages(result))[-1:]:
            if isinstance(message.content, str):
                message.content = super().annotate(message.content, note)
            else:
                message.content = [{"type": "text", "text": note}, *message.content]
        return result


def _tool_messages(result: Any) -> Iterator[ToolMessage]:
    if isinstance(result, ToolMessage):
        yield result
    elif isinstance(result, Command):
        yield from _tool_messages(result.update)
    elif isinstance(result, Mapping | list):
        for item in result.values() if isinstance(result, Mapping) else result:
            yield from _tool_messages(item)


def _tool_nodes(graph: Any, seen: tuple[int, ...] = ()) -> Iterator[ToolNode]:
    if id(graph) in seen:
        return
    for node in graph.nodes.values():
        for part in _parts(node.bound):
            if isinstance(part, ToolNode):
                yield part
            else:
                yield from _tool_nodes(part, (*seen, id(graph)))


def _parts(runnable: Any, depth: int = 0) -> Iterator[Any]:
    """The `ToolNode`s and graphs in a node, behind retries, fallbacks, pipes and closures."""
    if isinstance(runnable, ToolNode | Pregel):
        yield runnable
    elif depth < 5 and isinstance(runnable, Runnable):
        fields = vars(runnable)
        inner = [fields.get("bound"), fields.get("runnable"), *fields.get("fallbacks", ())]
        inner += [*getattr(runnable, "steps", ()), *_named_in(runnable).values()]
        for part in inner:
            yield from _parts(part, depth + 1)


def _named_in(runnable: Any) -> dict[str, Any]:
    return {**named_by(vars(runnable).get("func")), **named_by(vars(runnable).get("afunc"))}


def _hosted_tools(graph: Any) -> list[str]:
    """Tools that run at the provider. `create_agent` keeps them, as dicts, in its model node."""
    node = graph.nodes.get("model")
    tools = _named_in(node.bound).get("default_tools", ()) if node else ()
    hosted = (tool for tool in tools if isinstance(tool, Mapping))
    return [str(tool.get("name") or tool.get("type")) for tool in hosted]
