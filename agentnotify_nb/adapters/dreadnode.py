"""The adapter for dreadnode.

Its hooks cannot gate: refusing one of two parallel calls in a hook loses the other's result. It
also reports a model call only after that turn's tools. So both kinds of call are patched directly.
"""

import json
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from dreadnode.agents import events as theirs
from dreadnode.agents.reactions import Fail
from dreadnode.core.meta import Component
from dreadnode.generators.message import ContentText, Message

from ..core.events import AgentStalled
from ..core.gate.model_call import Generation, Reply, requested_call
from ..core.runs.run import Run, delegating_run
from ..core.tools.base import Arguments, JsonTool, SchemaTool, Tool, ValidatedTool
from ..core.util.patch import patch
from ..core.util.spans import await_within, entered_within
from ..core.util.steps import run_async
from ..core.util.values import parse_json
from .base import Adapter, copy_watched
from .calls import NOT_AN_OBJECT, FrameworkCall, is_admitted, tokens_in
from .lookup import look_up_agent, refuse_if_gated
from .patching import Patches

_patches = Patches("dreadnode")
_patches.need("dreadnode.agents.tools", "Tool.handle_tool_call")
_patches.around("dreadnode.agents.agent", "Agent.configure")(copy_watched)  # `with_` calls this.


class DreadnodeAdapter(Adapter):
    patches = _patches

    @property
    def cannot_gate(self) -> str | None:
        return _engine_problem(self.agent)

    def own_tools(self) -> list[Tool]:
        return [_describe(tool) for tool in self.agent.all_tools]

    def out_of_reach(self) -> Iterator[str]:
        if self.cannot_gate:
            yield "any tool, as another engine runs them"


def _engine_problem(agent: Any) -> str | None:
    engine = type(agent._resolve_engine()).__name__ if hasattr(agent, "engine") else "NativeEngine"
    if engine == "NativeEngine":
        return None
    hint = "Use the native engine, or no rules."
    return f"{engine} runs its tools, where they cannot be gated. {hint}"


# `run` goes through this.
@_patches.around("dreadnode.agents.agent", "Agent.stream")
def _stream(proceed: Any, agent: Any, /, goal: Any, **options: Any) -> Any:
    if (gated := look_up_agent(agent, agent.name)) is None:
        return proceed(agent, goal, **options)
    run = gated.new_run(goal)

    def body() -> Any:
        refuse_if_gated(run, _engine_problem(agent))
        return proceed(agent, goal, **options)

    return entered_within(run, body)


@_patches.around("dreadnode.agents.agent", "Agent._dispatch")
def _dispatch(proceed: Any, agent: Any, /, event: Any) -> Any:
    async def reported(run: Run) -> AsyncGenerator[Any, None]:
        if isinstance(event, theirs.AgentStalled):
            await run_async(run.report(AgentStalled(reason=event._get_data()["reason"])))
        else:
            run.stop_reason = event.stop_reason
            run.failure = RuntimeError(event.error) if isinstance(event.error, str) else event.error
        async with aclosing(proceed(agent, event)) as events:
            async for each in events:
                yield each

    is_reported = isinstance(event, theirs.AgentStalled | theirs.AgentEnd)
    gated = look_up_agent(agent, agent.name) if is_reported else None
    return reported(gated.run()) if gated else proceed(agent, event)


@_patches.around("dreadnode.agents.agent", "Agent._generate")
def _generate(proceed: Any, agent: Any, /, messages: Any) -> Any:
    if (gated := look_up_agent(agent, agent.name)) is None:
        return proceed(agent, messages)
    run, model, tools = gated.run(), agent.model_name, agent.all_tools
    generation = Generation(run, _reply, model=model, messages=messages, tools=tools, unwind=Fail)
    return await_within(generation, lambda: proceed(agent, messages))


def _reply(chat: Any) -> Reply:
    if chat.failed:
        return Reply(error=chat.error or "The model call failed.")
    calls = [requested_call(c.id, c.name, c.function.arguments) for c in chat.last.tool_calls or ()]
    return Reply(chat.last.content, calls, *tokens_in(chat.usage), chat.stop_reason)


@_patches.around("dreadnode.agents.agent", "Agent._process_tool_call")
def _before_tool(proceed: Any, agent: Any, /, *args: Any, **kwargs: Any) -> Any:
    if delegating_run() is not None:
        for kind in {type(tool) for tool in agent.all_tools}:  # Subclasses may override it.
            patch(kind, "handle_tool_call", _handle)
    return proceed(agent, *args, **kwargs)


class _Call(FrameworkCall):
    """A result is a pair: the message, and whether the agent should stop."""

    def read(self, result: Any) -> tuple[Any, str | None]:
        error = result[0].metadata.get("error")
        return (None, str(error)) if error else (result[0].content, None)

    def refuse(self, text: str) -> Any:
        return Message("tool", text, tool_call_id=self.id), False

    def annotate(self, result: Any, note: str) -> Any:
        result[0].content_parts = [ContentText(text=f"{note}\n"), *result[0].content_parts]
        return result


async def _handle(proceed: Any, tool: Any, /, tool_call: Any) -> Any:
    if (run := delegating_run()) is None or is_admitted(tool_call, tool.wire_name):
        return await proceed(tool, tool_call)
    asked = parse_json(tool_call.function.arguments)
    given = asked if isinstance(asked, Mapping) else {}
    call = _Call(run, _describe(tool), given, call_id=tool_call.id)
    if not isinstance(asked, Mapping):
        return call.refuse(NOT_AN_OBJECT)

    def invoke(given: Arguments) -> Any:
        call.source = admitted = tool_call.model_copy(deep=True)  # The history keeps the original.
        admitted.function.arguments = json.dumps(given)
        return proceed(tool, admitted)

    return await call.aperform(invoke)


def _describe(tool: Any) -> Tool:
    function = tool.fn.func if isinstance(tool.fn, Component) else tool.fn
    schema = SchemaTool(tool.wire_name, tool.parameters_schema, function)
    if tool._type_adapter is None:
        return JsonTool(schema)
    validate = tool._type_adapter.validate_python
    return JsonTool(ValidatedTool(tool.wire_name, schema.parameters, validate, function))
