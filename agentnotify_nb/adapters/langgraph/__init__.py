"""The adapter for LangGraph graphs, and the LangChain agents that are built on them.

Middleware is compiled into a graph and callbacks cannot gate, so the gate goes around the two
methods of `ToolNode` that finally invoke a tool. That puts it inside the user's own middleware.
A tool that is invoked in any other way is gated in `BaseTool.run`, which also covers a release
that stops calling those methods.
"""

import inspect
import weakref
from collections.abc import AsyncGenerator, Generator, Iterator, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from ...core.policy.scopes import Scope
from ...core.runs.run import Run, current_run, delegating_run
from ...core.runs.steering import REQUESTS_TO_WAIT
from ...core.tools.base import Tool
from ...core.util.spans import aiterate_within, iterate_within
from ...core.util.steps import call as call_user
from ...core.util.steps import run_async, run_sync
from ..base import Adapter, copy_watched, named_by, watchers
from ..lookup import GatedAgent, look_up_agent
from ..patching import Patches
from .callbacks import AsyncReporter, Reporter, prompt_in
from .calls import DirectCall, NodeCall, is_admitted
from .repair import note_halted, repair_before
from .tools import describe

_patches = Patches("langgraph", "langgraph", tested=1)
_patches.need("langchain_core.tools", "BaseTool._filter_injected_args")
_patches.need("langgraph.prebuilt", "ToolNode._inject_tool_args")
_patches.around("langgraph.pregel", "Pregel.copy")(copy_watched)  # `with_config` calls this.
REQUESTS_TO_WAIT.add(GraphInterrupt)
_graph_scopes: "weakref.WeakSet[Scope]" = weakref.WeakSet()


class LangGraphAdapter(Adapter):
    patches = _patches
    default_name = "LangGraph"

    @staticmethod
    def name_of(agent: Any) -> str:
        return str(agent.get_name())

    def given_name(self) -> str | None:
        return super().given_name() if self.agent.name else None  # Else it has its class's name.

    def parts(self) -> list[ToolNode]:
        return list(dict.fromkeys(_tool_nodes(self.agent)))

    def own_tools(self) -> list[Tool]:
        in_nodes = [tool for node in self.parts() for tool in node.tools_by_name.values()]
        return list(map(describe, (*in_nodes, *_named_tools(self.agent))))

    def sub_agents(self) -> list[object]:
        return [part for node in self.agent.nodes.values() for part in _parts(node.bound)]

    def out_of_reach(self) -> list[str]:
        return [f"the hosted tool {name}" for name in _hosted_tools(self.agent)]

    def ungated(self) -> list[str]:
        found = super().ungated()
        plain = "any tool that is a plain function, and no LangChain tool was found in this graph"
        return found if self.tools() else [*found, plain]


# Every way to run a graph goes through one of these two.
@_patches.around("langgraph.pregel", "Pregel.stream")
def _stream(
    proceed: Any, graph: Any, /, input: Any, config: Any = None, *args: Any, **kwargs: Any
) -> Any:
    def body() -> Any:
        return proceed(graph, input, config, *args, **kwargs)

    def stream() -> Generator[Any, Any, Any]:
        if repair:
            run_sync(repair)
        span = gated and Reporter(_new_run(gated, graph, input, config), partial(_retried, graph))
        return (yield from iterate_within(span, body) if span else body())

    gated = look_up_agent(graph, graph.get_name())
    repair = repair_before(graph, input, config, is_async=False)
    return stream() if gated or repair else body()


@_patches.around("langgraph.pregel", "Pregel.astream")
def _astream(
    proceed: Any, graph: Any, /, input: Any, config: Any = None, *args: Any, **kwargs: Any
) -> Any:
    def body() -> Any:
        return proceed(graph, input, config, *args, **kwargs)

    async def stream() -> AsyncGenerator[Any, Any]:
        if repair:
            await run_async(repair)
        run = gated and _new_run(gated, graph, input, config)
        span = run and AsyncReporter(run, partial(_retried, graph))
        async with aclosing(aiterate_within(span, body) if span else body()) as chunks:
            async for chunk in chunks:
                yield chunk

    gated = look_up_agent(graph, graph.get_name())
    repair = repair_before(graph, input, config, is_async=True)
    return stream() if gated or repair else body()


# An outermost graph returns normally from an interrupt, and not every stream mode shows it.
@_patches.around("langgraph.pregel._loop", "PregelLoop._suppress_interrupt")
def _on_exit(proceed: Any, loop: Any, /, kind: Any, error: Any, *args: Any, **kwargs: Any) -> Any:
    run = current_run.get()
    if isinstance(error, GraphInterrupt) and run is not None and run.scope in _graph_scopes:
        run.is_waiting = True
    return proceed(loop, kind, error, *args, **kwargs)


def _new_run(gated: GatedAgent, graph: Any, input: Any, config: Any) -> Run:
    _graph_scopes.add(gated.scope)
    run = gated.new_run(prompt_in(input))
    run.repair = lambda: call_user(note_halted, run, graph, config)
    return run


def _retried(graph: Any) -> set[str]:
    """The tools of a graph whose router is a stock one, which ends the turn on broken JSON."""
    branches = getattr(getattr(graph, "builder", None), "branches", {})
    routers = {name for of_node in branches.values() for name in of_node}
    if routers.isdisjoint(("tools_condition", "model_to_tools")):
        return set()
    return {name for node in _tool_nodes(graph) for name in node.tools_by_name}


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


def _call_for(node: Any, request: Any) -> NodeCall | None:
    run, sharing = delegating_run(), watchers(node)
    # Graphs can share a node. A watched graph uses its own options; any other gets every watcher's.
    if sharing and not (run and any(adapter.scope in run.scopes for adapter in sharing)):
        run = GatedAgent(sharing[0].session, sharing[0].scope, [a.scope for a in sharing[1:]]).run()
    return None if run is None else NodeCall(run, node, request)


# `invoke`, `ainvoke` and `batch` all go through one of these.
@_patches.around("langchain_core.tools", "BaseTool.run", "BaseTool.arun")
def _run_tool(proceed: Any, tool: Any, /, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    run = delegating_run()
    if run is None or not _is_in_graph(run) or is_admitted(run, tool, tool_input):
        return proceed(tool, tool_input, *args, **kwargs)
    call = DirectCall(run, tool, tool_input, kwargs.get("tool_call_id"))
    perform = call.aperform if inspect.iscoroutinefunction(proceed) else call.perform
    return perform(lambda given: proceed(tool, call.admitted(given), *args, **kwargs))


def _is_in_graph(run: Run) -> bool:
    """Another framework may wrap a LangChain tool, and has then gated it under its own name."""
    others = (scopes[-1] for scopes in run.candidates[1:])
    return any(scope in _graph_scopes for scope in (run.scope, *others) if scope)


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


def _named_tools(graph: Any) -> Iterator[BaseTool]:
    """The tools that a graph's own nodes are or refer to, alone or in a list or a dict."""
    for node in graph.nodes.values():
        for named in (node.bound, *_named_in(node.bound).values()):
            members = named.values() if type(named) is dict else named
            members = members if type(named) in (dict, list, tuple) else [named]
            yield from (member for member in members if isinstance(member, BaseTool))


def _hosted_tools(graph: Any) -> list[str]:
    """Tools that run at the provider. `create_agent` keeps them, as dicts, in its model node."""
    node = graph.nodes.get("model")
    tools = _named_in(node.bound).get("default_tools", ()) if node else ()
    hosted = (tool for tool in tools if isinstance(tool, Mapping))
    return [str(tool.get("name") or tool.get("type")) for tool in hosted]
