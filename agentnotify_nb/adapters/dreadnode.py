"""The adapter for dreadnode.

Its hooks cannot gate: refusing one of two parallel calls in a hook loses the other's result. It
also reports a model call only after that turn's tools. So both kinds of call are patched directly.
"""

import json
import sys
import weakref
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, suppress
from itertools import takewhile
from typing import Any

from dreadnode.agents import events as theirs
from dreadnode.agents.reactions import Fail
from dreadnode.core.meta import Component
from dreadnode.generators.message import ContentText, Message

from ..core.errors import AgentNotifyError
from ..core.events import AgentStalled
from ..core.gate.invalid import as_arguments, report_invalid
from ..core.gate.model_call import Generation, Reply, current_generation, requested_call
from ..core.runs.run import Run, delegating_run
from ..core.tools.base import Arguments, JsonTool, RejectingTool, SchemaTool, Tool, ValidatedTool
from ..core.util.patch import patch
from ..core.util.spans import await_within, entered_within
from ..core.util.steps import call as call_user
from ..core.util.steps import run_async
from ..core.util.values import parse_json, result_text
from .base import Adapter, copy_watched
from .calls import FrameworkCall, field_of, is_admitted
from .drift import check_after_body, refuse_edits_if_unknown
from .lookup import Stream, look_up_agent, refuse_if_gated
from .owners import set_owner
from .patching import Patches
from .results import result_for
from .usage import usage_in

_patches = Patches("dreadnode", "dreadnode", tested=2)
_patches.around("dreadnode.agents.agent", "Agent.configure")(copy_watched)  # `with_` calls this.
_latest_chats: "weakref.WeakKeyDictionary[Run, Any]" = weakref.WeakKeyDictionary()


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
    run.repair = lambda: call_user(_add_last_step, run, agent, options.get("trajectory"))

    def body() -> Any:
        refuse_if_gated(run, _engine_problem(agent))
        return proceed(agent, goal, **options)

    return entered_within(run, body)


@_patches.around("dreadnode.agents.agent", "Agent._dispatch")
def _dispatch(proceed: Any, agent: Any, /, event: Any, **others: Any) -> Any:
    async def reported(run: Run) -> AsyncGenerator[Any, None]:
        if isinstance(event, theirs.AgentStalled):
            await run_async(run.report(AgentStalled(reason=event._get_data()["reason"])))
        elif isinstance(event, theirs.ToolEnd):
            with suppress(AgentNotifyError):  # The run is halted, and raises it when it ends.
                check_after_body(_patches, run, event.tool_call.name)
        else:
            run.stop_reason = event.stop_reason
            run.failure = RuntimeError(event.error) if isinstance(event.error, str) else event.error
        async with aclosing(proceed(agent, event, **others)) as events:
            async for each in events:
                yield each

    is_reported = isinstance(event, theirs.AgentStalled | theirs.ToolEnd | theirs.AgentEnd)
    gated = look_up_agent(agent, agent.name) if is_reported else None
    return reported(gated.run()) if gated else proceed(agent, event, **others)


@_patches.around("dreadnode.agents.agent", "Agent._generate")
def _generate(proceed: Any, agent: Any, /, messages: Any, **others: Any) -> Any:
    if (gated := look_up_agent(agent, agent.name)) is None:
        return proceed(agent, messages, **others)
    run, model, tools = gated.run(), agent.model_name, agent.all_tools
    generation = Generation(run, _reply, model=model, messages=messages, tools=tools, unwind=Fail)

    async def generate() -> Any:
        _latest_chats[run.owner] = chat = await proceed(agent, messages, **others)
        return chat

    client = sys.modules.get("dreadnode.generators.generator.litellm_")
    if hasattr(client, "_consume_platform_stream"):  # No call is gated there, so it may be missing.
        patch(client, "_consume_platform_stream", _platform_stream)
    return await_within(generation, generate)


def _platform_stream(proceed: Any, /, make_request: Any, **others: Any) -> Any:
    """dreadnode streams a reply only from its own platform's models."""
    generation = current_generation.get()

    async def follow(stream: Any, shown_in: Generation) -> Stream:
        nonlocal generation
        async with aclosing(stream):
            async for chunk in stream:
                generation = None  # A second try would begin the text again.
                for choice in (field_of(chunk, "choices") or ())[:1]:
                    shown_in.add_text(field_of(field_of(choice, "delta"), "content"))
                yield chunk

    async def request() -> Any:
        stream = await make_request()
        return follow(stream, generation) if generation else stream

    return proceed(request, **others)


def _add_last_step(run: Run, agent: Any, trajectory: Any) -> None:
    """dreadnode records a model's reply only after all its calls have returned."""
    chat = _latest_chats.get(run)
    if chat is None or chat.failed or not chat.last.tool_calls:
        return
    trajectory = agent.trajectory if trajectory is None else trajectory
    since_start = takewhile(lambda e: type(e) is not theirs.AgentStart, trajectory.events[::-1])
    steps = [event for event in since_start if isinstance(event, theirs.AgentStep)]
    replies = [step for step in steps if isinstance(step, theirs.GenerationStep)]
    if any(message.uuid == chat.last.uuid for step in replies for message in step.messages):
        return
    since_reply = takewhile(lambda step: not isinstance(step, theirs.GenerationStep), steps)
    answered = {message.tool_call_id for step in since_reply for message in step.messages}
    same = {"agent_id": agent.agent_id, "agent_name": agent.name, "step": len(replies) + 1}
    for call in chat.last.tool_calls:
        if call.id not in answered:
            message = Message(
                "tool", result_for(run, call.id, call.name).text, tool_call_id=call.id
            )
            trajectory.add_event(theirs.ToolStep(**same, messages=[message], tool_call=call))
    messages = [*([] if replies else [Message("user", run.description)]), *chat.generated]
    trajectory.add_event(theirs.GenerationStep(**same, messages=messages))


def _reply(chat: Any) -> Reply:
    if chat.failed:
        return Reply(error=chat.error or "The model call failed.")
    calls = [requested_call(c.id, c.name, c.function.arguments) for c in chat.last.tool_calls or ()]
    return Reply(chat.last.content, calls, *usage_in(chat.usage), chat.stop_reason)


@_patches.around("dreadnode.agents.agent", "Agent._process_tool_call")
def _before_tool(proceed: Any, agent: Any, /, tool_call: Any, *args: Any, **kwargs: Any) -> Any:
    async def gated(run: Run) -> Stream:
        for kind in {type(tool) for tool in agent.all_tools}:  # Subclasses may override it.
            patch(kind, "handle_tool_call", _handle)
        if all(tool.wire_name != tool_call.name for tool in agent.all_tools):
            unknown, asked = RejectingTool.unknown(tool_call.name), tool_call.function.arguments
            await run_async(report_invalid(run, unknown, parse_json(asked), tool_call.id))
        async with aclosing(proceed(agent, tool_call, *args, **kwargs)) as events:
            async for event in events:
                yield event

    run = delegating_run()
    return gated(run) if run else proceed(agent, tool_call, *args, **kwargs)


class _Call(FrameworkCall):
    """A result is a pair: the message, and whether the agent should stop."""

    def read(self, result: Any) -> tuple[Any, str | None]:
        error = result[0].metadata.get("error")
        return (None, str(error)) if error else (result[0].content, None)

    def refuse(self, text: str) -> Any:
        return Message("tool", text, tool_call_id=self.id), False

    def respond(self, value: Any) -> Any:
        return self.refuse(result_text(value))  # A refusal is plain text too.

    def annotate(self, result: Any, note: str) -> Any:
        result[0].content_parts = [ContentText(text=f"{note}\n"), *result[0].content_parts]
        return result


@_patches.around("dreadnode.agents.tools", "Tool.handle_tool_call")
async def _handle(proceed: Any, tool: Any, /, tool_call: Any, **others: Any) -> Any:
    if (run := delegating_run()) is None or is_admitted(tool_call, tool.wire_name):
        return await proceed(tool, tool_call, **others)
    asked = parse_json(tool_call.function.arguments)
    is_object = isinstance(asked, Mapping)
    described = _describe(tool) if is_object else RejectingTool.unparsed(tool.wire_name)
    refuse_edits_if_unknown(_patches, described, others)
    call = _Call(run, described, as_arguments(asked), call_id=tool_call.id)

    def invoke(given: Arguments) -> Any:
        call.source = admitted = tool_call.model_copy(deep=True)  # The history keeps the original.
        admitted.function.arguments = json.dumps(given)
        return proceed(tool, admitted, **others)

    return await call.aperform(invoke)


def _describe(tool: Any) -> Tool:
    function = tool.fn.func if isinstance(tool.fn, Component) else tool.fn
    schema = SchemaTool(tool.wire_name, tool.parameters_schema, function)
    if tool._type_adapter is None:
        return set_owner(JsonTool(schema), tool, tool.description)
    validate = tool._type_adapter.validate_python
    checked = ValidatedTool(tool.wire_name, schema.parameters, validate, function)
    return set_owner(JsonTool(checked), tool, tool.description)
