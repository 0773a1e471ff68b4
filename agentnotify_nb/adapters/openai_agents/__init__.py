"""The adapter for the OpenAI Agents SDK.

The SDK has no event for an error, so a run wraps the call of the runner itself. The gate comes
after the tool's guardrails and the SDK's approval, and outside the tool's timeout.
"""

import asyncio
import copy
import dataclasses
import json
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import agents

from ...core.errors import ToolDenied
from ...core.gate.invalid import report_invalid
from ...core.gate.timeouts import TimeLimitExceeded, await_with_timeout
from ...core.gate.tool_call import enclosing_call
from ...core.runs.run import Run, delegating_run
from ...core.tools.base import (
    NOT_AN_OBJECT,
    Arguments,
    InvalidCall,
    JsonTool,
    ModelTool,
    RejectingTool,
    SchemaTool,
    Tool,
)
from ...core.util.spans import await_within
from ...core.util.steps import call as call_user
from ...core.util.steps import run_async
from ...core.util.values import parse_json, result_text
from ..base import Adapter, copy_watched, share_gates, watchers
from ..calls import FrameworkCall, field_of, prompt_text
from ..drift import check_after_body, check_before_body, refuse_edits_if_unknown
from ..lookup import AgentRun, GatedAgent, look_up_agent
from ..owners import set_owner
from ..patching import Patches
from . import local_tools as local
from .models import ModelCalls
from .repair import store_last_turn

_TAKEN_OVER = "_agentnotify_taken_over"

_patches = Patches("openai-agents", "agents", tested=0)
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
    run = _new_run(gated, starting_agent, input, options, ModelCalls())

    async def body() -> Any:
        result = await proceed(self, starting_agent, input, **options)
        run.is_waiting = bool(result.interruptions)
        return result

    return await await_within(run, body)


@_patches.around("agents.run", "start_streaming")
async def _run_streamed(proceed: Any, /, **options: Any) -> Any:
    input, stream = options["starting_input"], options["streamed_result"]
    if (gated := _look_up_for_run(options["starting_agent"], input)) is None:
        return await proceed(**options)
    (models := ModelCalls()).follow(stream)
    run = _new_run(gated, options["starting_agent"], input, options, models)

    async def body() -> Any:
        try:
            result = await proceed(**options)
            run.is_waiting = bool(stream.interruptions)
            return result
        except asyncio.CancelledError:
            if not run.halted:  # After `stream.cancel()`, the next turn may already be stored.
                run.repair = None
            raise

    try:
        return await await_within(run, body)
    finally:
        if not stream.is_complete:  # The run ended before it began; the reader would hang.
            stream.is_complete = True
            stream._event_queue.put_nowait(agents.result.QueueCompleteSentinel())


def _new_run(
    gated: GatedAgent, agent: Any, input: Any, options: dict[str, Any], models: ModelCalls
) -> AgentRun:
    """Also changes the runner's `options`, so that the SDK reports to this run."""
    run = gated.new_run(prompt_text(input))
    options["hooks"] = _with_reporting(options.get("hooks"), agent, models)
    options["run_config"] = _with_unknown_tools_reported(options.get("run_config"))
    if (session := options.get("session")) is not None:
        run.repair = lambda: call_user(store_last_turn, run, session, models.response)
    return run


def _with_unknown_tools_reported(config: Any) -> Any:
    """By default the SDK ends the run if the model names no real tool. Let the model try again."""
    config = dict(config or {}) if isinstance(config, Mapping | None) else copy.copy(config)
    settings = config if isinstance(config, dict) else vars(config)
    own = settings.get("tool_error_formatter")

    async def format_error(error: Any) -> Any:
        if error.kind == "tool_not_found" and (run := delegating_run()):
            unknown = RejectingTool.unknown(error.tool_name)
            await run_async(report_invalid(run, unknown, {}, error.call_id))
        return await run_async(call_user(own, error)) if own else None

    settings["tool_not_found_behavior"] = "return_error_to_model"
    settings["tool_error_formatter"] = format_error
    return config


def _with_reporting(own: Any, first: Any, models: ModelCalls) -> Any:
    """Run hooks that report each model call, and forward every hook to the user's `own`."""
    own = agents.run.validate_run_hooks(own)
    hooks = agents.RunHooks()
    vars(hooks).update({name: getattr(own, name) for name in dir(own) if name.startswith("on_")})

    async def on_llm_start(context: Any, agent: Any, instructions: Any, items: Any) -> None:
        if gated := look_up_agent(agent, agent.name):
            await models.start(gated.run(), agent, items)
        await own.on_llm_start(context, agent, instructions, items)

    async def on_llm_end(context: Any, agent: Any, response: Any) -> None:
        await models.end(response)
        await own.on_llm_end(context, agent, response)

    async def on_handoff(context: Any, from_agent: Any, to_agent: Any) -> None:
        _hand_over(first, to_agent)
        await own.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    async def on_tool_end(context: Any, agent: Any, tool: Any, result: Any) -> None:
        is_local = isinstance(tool, agents.FunctionTool) or local.describe(tool) is not None
        if is_local and (gated := look_up_agent(agent, agent.name)):
            check_after_body(_patches, gated.run(), tool.name)
        await own.on_tool_end(context, agent, tool, result)

    ours = (on_llm_start, on_llm_end, on_handoff, on_tool_end)
    vars(hooks).update({hook.__name__: hook for hook in ours})
    return hooks


class _Call(FrameworkCall):
    def read(self, result: Any) -> tuple[Any, str | None]:
        return (None, result.output) if result.is_sdk_generated_error else (result.output, None)

    def refuse(self, text: str) -> Any:
        # Marked as an SDK error, so that the text need not fit the tool's output schema.
        return agents.tool._FunctionToolInvocationResult(text, is_sdk_generated_error=True)

    def respond(self, value: Any) -> Any:
        """Nor need this fit the schema. The SDK's own text for data is not JSON."""
        caller = field_of(field_of(self.source, "tool_call"), "caller")
        is_for_code = self.is_answer or field_of(caller, "type") == "program"
        return self.refuse(value if is_for_code else result_text(value))

    def annotate(self, result: Any, note: str) -> Any:
        items = result.output if isinstance(result.output, list) else [result.output]
        media = (agents.ToolOutputText, agents.ToolOutputImage, agents.ToolOutputFileContent)
        if items and all(isinstance(item, media) for item in items):
            return dataclasses.replace(result, output=[agents.ToolOutputText(text=note), *items])
        return self.refuse(super().annotate(result.output, note))


@_patches.around("agents.run_internal.tool_execution", "_invoke_function_tool_with_metadata")
async def _invoke(
    proceed: Any, /, *, function_tool: Any, context: Any, arguments: str, **others: Any
) -> Any:
    if (gated := look_up_agent(context.agent, field_of(context.agent, "name"))) is None:
        return await proceed(
            function_tool=function_tool, context=context, arguments=arguments, **others
        )
    parsed = parse_json(arguments)
    is_object = isinstance(parsed, Mapping)
    asked = parsed if is_object else {"input": arguments}
    tool = _describe(function_tool) if is_object else _TextTool(function_tool)
    refuse_edits_if_unknown(_patches, tool, others, "producer", "on_timed_return")
    call = _Call(gated.run(), tool, asked, call_id=context.tool_call_id)
    call.source, original = context, call.given
    call.is_filtered = bool(function_tool.tool_output_guardrails)
    call.is_answer = _ends_the_run(context.agent, function_tool)

    async def invoke(given: Arguments) -> Any:
        text = json.dumps(given) if is_object else str(given["input"])
        if given is original and given == parse_json(arguments):
            text = arguments
        else:
            context.tool_arguments, context._function_tool_arguments = text, None
        return await _within_timeout(proceed, call.run, function_tool, context, text, others)

    return await call.aperform(invoke)


# The body of a `function_tool` or an MCP tool. Any other is checked in `on_tool_end`.
@_patches.around("agents.tool", "_FailureHandlingFunctionToolInvoker.__call__")
def _tool_body(proceed: Any, invoker: Any, /, ctx: Any, input: str, **others: Any) -> Any:
    agent = field_of(ctx, "agent")
    gated = None if agent is None else look_up_agent(agent, agent.name)
    name = field_of(ctx, "tool_name") or field_of(invoker._function_tool, "name")
    run = gated.run() if gated else delegating_run()
    check_before_body(_patches, run, name, invoker, parse_json(input))
    return proceed(invoker, ctx, input, **others)


def _ends_the_run(agent: Any, tool: Any) -> bool:
    behavior = field_of(agent, "tool_use_behavior")
    names = field_of(behavior, "stop_at_tool_names") or ()
    return behavior == "stop_on_first_tool" or tool.name in names or tool.qualified_name in names


async def _within_timeout(
    proceed: Any, run: Run, tool: Any, context: Any, text: str, others: Mapping[str, Any]
) -> Any:
    """Apply the tool's timeout, not counting time that a nested call waits for approval."""
    if (seconds := tool.timeout_seconds) is None:
        return await proceed(function_tool=tool, context=context, arguments=text, **others)
    untimed = copy.copy(tool)
    untimed.timeout_seconds = None

    async def work() -> Any:
        result = await proceed(function_tool=untimed, context=context, arguments=text, **others)
        if on_return := others.get("on_timed_return"):  # Else a failing sibling drops the result.
            on_return()
        return result

    # The SDK checks for a cancelled run or a tripped guardrail only in tasks that it knows of.
    create_task = getattr(agents.tool, "_create_callback_task", asyncio.create_task)
    try:
        return await await_with_timeout(run, seconds, create_task(work()))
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


class _TextTool(Tool):
    """A tool that was sent something other than a JSON object. A hand-made one may take that."""

    def __init__(self, tool: Any) -> None:
        super().__init__(tool.name)
        self.description = tool.description
        self._is_checked = _model_of(tool) is not None
        self._has_properties = bool(tool.params_json_schema.get("properties"))

    def bind(self, given: Arguments) -> Arguments:
        if self._is_checked:
            raise InvalidCall(NOT_AN_OBJECT)
        return dict(given)

    def mismatch(self, received: Arguments) -> str | None:
        return NOT_AN_OBJECT if self._has_properties else None


def _describe(tool: Any) -> Tool:
    function = getattr(tool, "__wrapped__", None)
    if model := _model_of(tool):
        return set_owner(JsonTool(ModelTool.of(tool.name, model, function)), tool, tool.description)
    described = JsonTool(SchemaTool(tool.name, tool.params_json_schema, function))
    origin = field_of(field_of(tool, "_tool_origin"), "type")
    return set_owner(described, tool, tool.description, is_remote=origin == "mcp")


def _model_of(tool: Any) -> Any:
    """The Pydantic model that validates the arguments. It is only reachable through a closure."""
    invoker = getattr(tool.on_invoke_tool, "_invoke_tool_impl", None)
    code = getattr(invoker, "__code__", None)
    if invoker is not None and code is not None and "schema" in code.co_freevars:
        schema = invoker.__closure__[code.co_freevars.index("schema")].cell_contents
        return getattr(schema, "params_pydantic_model", None)
    return None
