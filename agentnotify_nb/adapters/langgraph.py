"""LangGraph graphs, and the LangChain agents that are built on them.

Middleware is compiled into a graph and callbacks cannot gate, so the gate goes on each `ToolNode`,
around the two methods that finally invoke a tool. That puts it inside the user's own middleware.
"""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import aclosing, suppress
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import Runnable
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command

from ..core.errors import ToolDenied
from ..core.events import MessageAdded
from ..core.gate import ToolCall
from ..core.options import Scope
from ..core.runs import Host, Run
from ..core.spans import aiterate_within, await_within, call_within, iterate_within
from ..core.steps import run_async, run_sync
from ..core.tools import ModelTool, SchemaTool, Tool, field_names
from .base import Adapter, require
from .langchain_callbacks import AsyncReporter, Reporter, last_message, text_of

_GATE = "_agentnotify_gate"
_EXECUTORS = ("_execute_tool_sync", "_execute_tool_async")


class LangGraphAdapter(Adapter):
    def __init__(self, agent: Any, host: Host) -> None:
        super().__init__(agent, host, agent.get_name())
        self._nodes = list(dict.fromkeys(_tool_nodes(agent)))
        has_executors = all(hasattr(node, name) for node in self._nodes for name in _EXECUTORS)
        require(has_executors, "langgraph-prebuilt", f"ToolNode.{_EXECUTORS[0]}")
        if not self._nodes:
            self.cannot_gate = (
                "This graph has no ToolNode, so its tools cannot be gated. Run them in a ToolNode, "
                "or put @guard on them."
            )

    def tools(self) -> list[Tool]:
        return [_describe(tool) for node in self._nodes for tool in node.tools_by_name.values()]

    def ungated(self) -> list[str]:
        hosted = [f"the hosted tool {name}" for name in _hosted_tools(self.agent)]
        return hosted if self._nodes else [*hosted, "any tool, as this graph has no ToolNode"]

    def attach(self) -> None:
        for node in self._nodes:
            (vars(node).get(_GATE) or _NodeGate(node, self.host)).scopes.append(self.scope)
        for name, method in self._methods(self.agent).items():
            self.shadow(name, method)
        super().attach()

    def detach(self) -> None:
        for node in self._nodes:
            vars(node)[_GATE].release(self.scope)
        super().detach()

    def _methods(self, graph: Any) -> dict[str, Callable[..., Any]]:
        """Every way to run a graph goes through `stream` or `astream`."""
        kind = type(graph)

        @functools.wraps(kind.stream.__get__(graph))
        def stream(input: Any, *args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            def body() -> Any:
                return kind.stream(graph, input, *args, **kwargs)

            span = Reporter(self._run_for(input), input) if self.attached else None
            return (yield from body() if span is None else iterate_within(span, body))

        @functools.wraps(kind.astream.__get__(graph))
        async def astream(input: Any, *args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            def body() -> Any:
                return kind.astream(graph, input, *args, **kwargs)

            span = AsyncReporter(self._run_for(input), input) if self.attached else None
            async with aclosing(body() if span is None else aiterate_within(span, body)) as chunks:
                async for chunk in chunks:
                    yield chunk

        def copy(*args: Any, **kwargs: Any) -> Any:  # As `with_config` does.
            copied = kind.copy(graph, *args, **kwargs)
            vars(copied).update(self._methods(copied) if self.attached else {})
            return copied

        return {"stream": stream, "astream": astream, "copy": copy}

    def _run_for(self, input: Any) -> Run:
        message = last_message(input)
        return self.new_run(text_of(message) if message else "")


class _NodeGate:
    """The gate on one node. Copies of a graph share their nodes, and so all their rules."""

    def __init__(self, node: ToolNode, host: Host) -> None:
        self._node, self._host = node, host
        self.scopes: list[Scope] = []
        self._sync, self._async = (getattr(node, name) for name in _EXECUTORS)
        vars(node).update(zip(_EXECUTORS, (self._execute, self._aexecute), strict=True))
        vars(node)[_GATE] = self

    def release(self, scope: Scope) -> None:
        self.scopes.remove(scope)
        if not self.scopes:
            for name in (*_EXECUTORS, _GATE):
                del vars(self._node)[name]

    def _call_for(self, request: Any) -> ToolCall:
        scopes = list(self.scopes)
        run = Run.current(self._host)
        if scopes and run.scope not in scopes:
            run = Run.current(self._host, scopes[0])
        asked = request.tool_call
        tool = Tool(asked["name"]) if request.tool is None else _describe(request.tool)
        return ToolCall(run, tool, asked["args"], call_id=asked.get("id"), scopes=scopes)

    def _execute(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        call = self._call_for(request)

        def body() -> Any:
            return _with_notes(self._sync(_admitted(request, call), *args, **kwargs), call)

        try:
            result = call_within(call, body)
        except ToolDenied as denial:
            result = _refusal(request, call, denial)
        for message in _added(result):
            run_sync(call.run.report(message))
        return result

    async def _aexecute(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        call = self._call_for(request)

        async def body() -> Any:
            return _with_notes(await self._async(_admitted(request, call), *args, **kwargs), call)

        try:
            result = await await_within(call, body)
        except ToolDenied as denial:
            result = _refusal(request, call, denial)
        for message in _added(result):
            await run_async(call.run.report(message))
        return result


def _admitted(request: Any, call: ToolCall) -> Any:
    return request.override(tool_call={**request.tool_call, "args": call.given})


def _refusal(request: Any, call: ToolCall, denial: ToolDenied) -> ToolMessage:
    # A guarded function that the tool calls may be the one refused; the model reads that too.
    asked = request.tool_call
    text = call.refusal or str(denial)
    return ToolMessage(text, name=asked["name"], tool_call_id=asked["id"], status="error")


def _tool_messages(result: Any) -> Iterator[ToolMessage]:
    if isinstance(result, ToolMessage):
        yield result
    elif isinstance(result, Command):
        yield from _tool_messages(result.update)
    elif isinstance(result, Mapping | list):
        for item in result.values() if isinstance(result, Mapping) else result:
            yield from _tool_messages(item)


def _with_notes(result: Any, call: ToolCall) -> Any:
    for message in list(_tool_messages(result))[-1:]:
        text = text_of(message)
        call.record(*((None, text) if message.status == "error" else (text, None)))
        if call.notes and isinstance(message.content, str):
            message.content = "\n\n".join([*call.notes, message.content])
        elif call.notes:
            message.content = [*({"type": "text", "text": n} for n in call.notes), *message.content]
    return result


def _added(result: Any) -> Iterator[MessageAdded]:
    for message in list(_tool_messages(result))[-1:]:
        yield MessageAdded(role="tool", content=text_of(message), tool_call_id=message.tool_call_id)


def _describe(tool: Any) -> Tool:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    if tool.args_schema is None:  # LangChain then checks nothing, and passes on what it is given.
        return Tool(tool.name, None, function)
    visible = tool.tool_call_schema
    if isinstance(visible, Mapping):
        return SchemaTool(tool.name, visible, function)
    # The model's view leaves out injected arguments, but it also loses the tool's own validators.
    whole = tool.args_schema
    model = whole if field_names(whole).keys() == field_names(visible).keys() else visible
    return ModelTool(tool.name, model, lambda given: dict(iter(model(**given))), function)


def _tool_nodes(
    graph: Pregel[Any, Any, Any, Any], seen: tuple[int, ...] = ()
) -> Iterator[ToolNode]:
    if id(graph) in seen:
        return
    for node in graph.nodes.values():
        for part in _parts(node.bound):
            if isinstance(part, ToolNode):
                yield part
            elif isinstance(part, Pregel):
                yield from _tool_nodes(part, (*seen, id(graph)))


def _parts(runnable: Any, depth: int = 0) -> Iterator[Any]:
    """What a node is made of: through retries, fallbacks, pipes and what its function names."""
    if isinstance(runnable, ToolNode | Pregel):
        yield runnable
    elif depth < 5 and isinstance(runnable, Runnable):
        fields = vars(runnable)
        inner = [fields.get("bound"), fields.get("runnable"), *fields.get("fallbacks", ())]
        inner += [*getattr(runnable, "steps", ()), *_named_by(runnable).values()]
        for part in inner:
            yield from _parts(part, depth + 1)


def _named_by(runnable: Any) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for function in (vars(runnable).get("func"), vars(runnable).get("afunc")):
        with suppress(TypeError, ValueError):  # Not a plain function, or a name not yet bound.
            found = inspect.getclosurevars(function)
            named.update({**found.globals, **found.nonlocals})
    return named


def _hosted_tools(graph: Any) -> list[str]:
    """Tools that run at the provider. `create_agent` keeps them, as dicts, in its model node."""
    node = graph.nodes.get("model")
    tools = _named_by(node.bound).get("default_tools", ()) if node else ()
    hosted = (tool for tool in tools if isinstance(tool, Mapping))
    return [str(tool.get("name") or tool.get("type")) for tool in hosted]
