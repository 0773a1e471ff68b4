"""The adapter for the OpenAI Agents SDK.

The SDK has no event for an error, so a run wraps the call of the runner itself. The gate comes
after the tool's guardrails and the SDK's approval, and outside the tool's timeout.
"""

import copy
import dataclasses
import json
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import agents

from ...core.errors import ToolDenied
from ...core.gate.model_call import Generation, Reply, requested_call
from ...core.gate.timeouts import TimeLimitExceeded, await_with_timeout
from ...core.gate.tool_call import enclosing_call
from ...core.runs.run import Run
from ...core.tools.base import Arguments, JsonTool, ModelTool, SchemaTool, Tool
from ...core.util.spans import await_within
from ...core.util.steps import call as call_user
from ...core.util.steps import run_async
from ...core.util.values import parse_json
from ..base import Adapter, copy_watched, share_gates, watchers
from ..calls import FrameworkCall, field_of, text_in, tokens_in
from ..lookup import GatedAgent, Halted, look_up_agent
from ..patching import Patches
from . import local_tools as local

_TAKEN_OVER = "_agentnotify_taken_over"

_patches = Patches("openai-agents")
_patches.around("agents.agent", "Agent.clone")(copy_watched)
_patches.need("agents.tool", "_FunctionToolInvocationResult")
_patches.around("agents.run_internal.tool_actions", *local.ACTIONS)(local.execute)


class OpenAIAgentsAdapter(Adapter):
    patches = _patches

    def own_tools(self) -> Iterator[Tool]:
        for tool in self.agent.tools:
            if isinstance(tool, agents.FunctionTool):
                yield _describe(tool)
            elif (found := local.describe(tool)) is not None:
                yield found

    def sub_agents(self) -> list[object]:
        as_tools = [getattr(tool, "_agent_instance", None) for tool in self.agent.tools]
        return [*_handoffs(self.agent), *as_tools]

    def out_of_reach(self) -> Iterator[str]:
        for tool in self.agent.tools:
            if isinstance(tool, agents.ComputerTool):
                yield "the computer tool"
            elif not isinstance(tool, agents.FunctionTool) and local.describe(tool) is None:
                yield f"the hosted tool {tool.name}"


def _handoffs(agent: Any) -> Iterator[Any]:
    for handoff in agent.handoffs:
        target = getattr(handoff, "_agent_ref", None)
        yield target() if target else handoff


def _reachable(agent: Any, seen: set[int]) -> Iterator[Any]:
    for target in _handoffs(agent):
        if isinstance(target, agents.Agent) and id(target) not in seen:
            seen.add(id(target))
            yield target
            yield from _reachable(target, seen)


def _look_up_for_run(agent: Any, input: Any) -> GatedAgent | None:
    resumed = getattr(input, "_current_agent", None)  # A `RunState` resumes at this agent.
    above = [vars(agent).get(_TAKEN_OVER)]
    return look_up_agent(agent, agent.name, above=above, below=[resumed, *_reachable(agent, set())])


def _hand_over(first: Any, target: Any) -> None:
    """Keep `first`'s rules on `target`, where the next turn may begin (`result.last_agent`)."""
    gates = share_gates(SimpleNamespace(), vars(first).get(_TAKEN_OVER), first)
    if set(watchers(gates)).isdisjoint(watchers(target)):  # Else this is a handoff back.
        vars(target)[_TAKEN_OVER] = gates


# `run_sync` goes through this too.
@_patches.around("agents.run", "AgentRunner.run")
async def _run(proceed: Any, self: Any, /, starting_agent: Any, input: Any, **options: Any) -> Any:
    if (gated := _look_up_for_run(starting_agent, input)) is None:
        return await proceed(self, starting_agent, input, **options)
    options["hooks"] = _with_reporting(options.get("hooks"), starting_agent)
    run = gated.new_run(text_in(input))
    return await await_within(run, lambda: proceed(self, starting_agent, input, **options))


@_patches.around("agents.run", "start_streaming")
async def _run_streamed(proceed: Any, /, **options: Any) -> Any:
    input, stream = options["starting_input"], options["streamed_result"]
    if (gated := _look_up_for_run(options["starting_agent"], input)) is None:
        return await proceed(**options)
    options["hooks"] = _with_reporting(options["hooks"], options["starting_agent"])
    try:
        return await await_within(gated.new_run(text_in(input)), lambda: proceed(**options))
    finally:
        if not stream.is_complete:  # The run ended before it began; the reader would hang.
            stream.is_complete = True
            stream._event_queue.put_nowait(agents.result.QueueCompleteSentinel())


def _with_reporting(own: Any, first: Any) -> Any:
    """Run hooks that report each model call, and forward every hook to the user's `own`."""
    own = agents.run.validate_run_hooks(own)
    hooks = agents.RunHooks()
    vars(hooks).update({name: getattr(own, name) for name in dir(own) if name.startswith("on_")})
    begun: list[Generation] = []  # If a model call fails, the run ends it on closing.

    async def on_llm_start(context: Any, agent: Any, instructions: Any, items: Any) -> None:
        if gated := look_up_agent(agent, agent.name):
            model = getattr(agent.model, "model", agent.model)
            name = model if isinstance(model, str) else None
            generation = Generation(
                gated.run(), _reply, model=name, messages=items, tools=agent.tools, unwind=Halted
            )
            await run_async(generation.open())
            begun.append(generation)
        await own.on_llm_start(context, agent, instructions, items)

    async def on_llm_end(context: Any, agent: Any, response: Any) -> None:
        while begun:
            await run_async(begun.pop().close(response, None))
        await own.on_llm_end(context, agent, response)

    async def on_handoff(context: Any, from_agent: Any, to_agent: Any) -> None:
        _hand_over(first, to_agent)
        await own.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    vars(hooks).update(on_llm_start=on_llm_start, on_llm_end=on_llm_end, on_handoff=on_handoff)
    return hooks


def _reply(response: Any) -> Reply:
    kinds = [(field_of(item, "type"), item) for item in response.output]
    calls = [
        requested_call(i.call_id, i.name, i.arguments) for k, i in kinds if k == "function_call"
    ]
    text = "\n".join(text_in(item) for kind, item in kinds if kind == "message")
    return Reply(text, calls, *tokens_in(response.usage), "tool_calls" if calls else "stop")


class _Call(FrameworkCall):
    def read(self, result: Any) -> tuple[Any, str | None]:
        return (None, result.output) if result.is_sdk_generated_error else (result.output, None)

    def refuse(self, text: str) -> Any:
        # Marked as an SDK error, so that the text need not fit the tool's output schema.
        return agents.tool._FunctionToolInvocationResult(text, is_sdk_generated_error=True)

    def annotate(self, result: Any, note: str) -> Any:
        items = result.output if isinstance(result.output, list) else [result.output]
        media = (agents.ToolOutputText, agents.ToolOutputImage, agents.ToolOutputFileContent)
        if items and all(isinstance(item, media) for item in items):
            return dataclasses.replace(result, output=[agents.ToolOutputText(text=note), *items])
        return self.refuse(super().annotate(result.output, note))


@_patches.around("agents.run_internal.tool_execution", "_invoke_function_tool_with_metadata")
async def _invoke(proceed: Any, /, *, function_tool: Any, context: Any, arguments: str) -> Any:
    if (gated := look_up_agent(context.agent, field_of(context.agent, "name"))) is None:
        return await proceed(function_tool=function_tool, context=context, arguments=arguments)
    parsed = parse_json(arguments)
    is_object = isinstance(parsed, Mapping)
    asked = parsed if is_object else {"input": arguments}  # A hand-made tool may take any text.
    tool = _describe(function_tool) if is_object else Tool(function_tool.name)
    call = _Call(gated.run(), tool, asked, call_id=context.tool_call_id)
    call.source, original = context, call.given
    call.is_answer = _ends_the_run(context.agent, function_tool)

    async def invoke(given: Arguments) -> Any:
        text = json.dumps(given) if is_object else str(given["input"])
        if given is original and given == parse_json(arguments):
            text = arguments
        else:
            context.tool_arguments, context._function_tool_arguments = text, None
        return await _within_timeout(proceed, call.run, function_tool, context, text)

    return await call.aperform(invoke)


def _ends_the_run(agent: Any, tool: Any) -> bool:
    behavior = field_of(agent, "tool_use_behavior")
    names = field_of(behavior, "stop_at_tool_names") or ()
    return behavior == "stop_on_first_tool" or tool.name in names or tool.qualified_name in names


async def _within_timeout(proceed: Any, run: Run, tool: Any, context: Any, text: str) -> Any:
    """Apply the tool's timeout, not counting time that a nested call waits for approval."""
    if (seconds := tool.timeout_seconds) is None:
        return await proceed(function_tool=tool, context=context, arguments=text)
    untimed = copy.copy(tool)
    untimed.timeout_seconds = None
    try:
        work = proceed(function_tool=untimed, context=context, arguments=text)
        return await await_with_timeout(run, seconds, work)
    except TimeLimitExceeded:
        error = agents.ToolTimeoutError(tool_name=tool.name, timeout_seconds=seconds)
    if tool.timeout_behavior == "raise_exception":
        raise error
    own = tool.timeout_error_function
    output = await run_async(call_user(own, context, error)) if own else str(error)
    _record(context, error)
    return agents.tool._FunctionToolInvocationResult(output, is_sdk_generated_error=own is None)


@_patches.around("agents.tool", "maybe_invoke_function_tool_failure_error_function")
def _on_failure(proceed: Any, /, *, context: Any, error: BaseException, **others: Any) -> Any:
    """Record a tool's real error, which the SDK replaces with "an error occurred" in the result."""
    if _record(context, error) and isinstance(error, ToolDenied):
        raise error
    return proceed(context=context, error=error, **others)


def _record(context: Any, error: BaseException) -> bool:
    if isinstance(call := enclosing_call(), _Call) and call.source is context:
        call.record(None, error)
        return True
    return False


def _describe(tool: Any) -> Tool:
    function = getattr(tool, "__wrapped__", None)
    # The Pydantic model that validates the arguments is only reachable through a closure.
    invoker = getattr(tool.on_invoke_tool, "_invoke_tool_impl", None)
    code = getattr(invoker, "__code__", None)
    if invoker is not None and code is not None and "schema" in code.co_freevars:
        schema = invoker.__closure__[code.co_freevars.index("schema")].cell_contents
        if model := getattr(schema, "params_pydantic_model", None):
            return JsonTool(ModelTool.of(tool.name, model, function))
    return JsonTool(SchemaTool(tool.name, tool.params_json_schema, function))
