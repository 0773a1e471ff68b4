"""The adapter for Pydantic AI.

The gate is where a validated call is handed to its toolset: after every capability's hooks, and
outside the tool's timeout. The framework does not validate edited arguments, so this module does.

A capability's `WrapperToolset` would be a public place for the gate, but no position is sure to see
each call once: other capabilities add tools outside it, rename them, or call them from inside it.
"""

import dataclasses
import functools
import inspect
import math
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    FunctionToolset,
    ModelRetry,
    TextPart,
    TextPartDelta,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability

from ..core.errors import name_of
from ..core.gate.invalid import report_invalid
from ..core.gate.model_call import Generation, Reply, requested_call
from ..core.gate.timeouts import TimeLimitExceeded, await_with_timeout
from ..core.runs.run import delegating_run
from ..core.runs.steering import REQUESTS_TO_WAIT
from ..core.tools.base import (
    Arguments,
    RejectingTool,
    SchemaTool,
    SignatureTool,
    Tool,
    error_lines,
    rebuilt,
    validation_errors,
)
from ..core.util.spans import await_within, entered_within
from ..core.util.steps import call as call_user
from ..core.util.steps import run_async, run_sync
from ..core.util.values import parse_json
from . import unwrap_agent
from .base import Adapter
from .calls import FrameworkCall, field_of, text_in
from .drift import check_before_body, refuse_edits_if_unknown
from .lookup import AgentRun, Halted, look_up_agent
from .owners import set_owner
from .patching import Patches
from .usage import usage_in

_patches = Patches("pydantic-ai-slim", "pydantic_ai", tested=2)
REQUESTS_TO_WAIT.update((ApprovalRequired, CallDeferred))
_WRAPPED = ("output", "outputs", "output_function")
_INFERRED_NAME = "_agentnotify_inferred_name"


class PydanticAIAdapter(Adapter):
    patches = _patches
    # Also the usual variable. A name inferred before anything was patched looks like a given one.
    default_name = "agent"

    def given_name(self) -> str | None:
        is_inferred = self.agent.name == vars(self.agent).get(_INFERRED_NAME)
        return None if is_inferred else super().given_name()

    def own_tools(self) -> Iterator[Tool]:
        leaves: list[Any] = []
        for toolset in self.agent.toolsets:
            toolset.apply(leaves.append)
        for leaf in leaves:
            for name, tool in leaf.tools.items() if isinstance(leaf, FunctionToolset) else ():
                yield _FunctionTool(name, tool.function_schema)

    def out_of_reach(self) -> Iterator[str]:
        for tool in self.agent.root_capability.get_native_tools():
            kind = getattr(tool, "kind", type(tool).__name__)
            if kind != "tool_search":  # Every agent has this, and it only finds other tools.
                yield f"the hosted tool {kind}"
        for function in _output_functions(self.agent.output_type):
            yield f"the output function {name_of(function)}"
        settings = (self.agent.model_settings, field_of(self.agent.model, "settings"))
        if any(field_of(each, "claude_agent_inherit_mcp_servers") for each in settings):
            yield "the tools of Claude Code's own MCP servers"


def _output_functions(output: Any) -> Iterator[Any]:
    """The functions in an `output_type`, however wrapped. The model's answer can call them."""
    if inspect.isroutine(output) or isinstance(output, functools.partial):
        yield output
        return
    inner = output if isinstance(output, list | tuple) else []
    if not inspect.isclass(output):
        inner = inner or [getattr(output, name) for name in _WRAPPED if hasattr(output, name)]
    elif isinstance(actions := getattr(output, "values", None), Mapping):  # From `Choices`.
        inner = list(actions.values())
    for each in inner:
        yield from _output_functions(each)


@_patches.around("pydantic_ai.agent.abstract", "AbstractAgent._infer_name")
def _infer_name(proceed: Any, agent: Any, /, *args: Any, **kwargs: Any) -> None:
    """A run names a nameless agent after its variable. Note that, for a later `watch`."""
    had_name = agent.name is not None
    proceed(agent, *args, **kwargs)
    if not had_name:
        vars(unwrap_agent(agent))[_INFERRED_NAME] = agent.name


# Every way to run an agent goes through this.
@_patches.around("pydantic_ai.agent", "Agent.iter")
def _iter(proceed: Any, agent: Any, /, user_prompt: Any = None, **options: Any) -> Any:
    if (gated := look_up_agent(agent, agent.name)) is None:
        return proceed(agent, user_prompt, **options)
    run = gated.new_run(text_in(user_prompt))
    options["capabilities"] = [*(options.get("capabilities") or ()), _Reporter(run)]
    options["infer_name"] = False  # Else the agent is named after a variable in this module.
    return entered_within(run, lambda: proceed(agent, user_prompt, **options))


@dataclasses.dataclass
class _Reporter(AbstractCapability):  # type: ignore[misc]
    run: AgentRun

    @property
    def has_wrap_run_event_stream(self) -> bool:
        return False  # Else every run would stream. One that does still comes through the wrapper.

    async def wrap_run_event_stream(self, ctx: Any, *, stream: Any) -> AsyncIterator[Any]:
        async with aclosing(super().wrap_run_event_stream(ctx, stream=stream)) as events:
            async for event in events:
                if self.run.generation is not None:
                    self.run.generation.add_text(_text_added_by(event))
                yield event

    async def after_run(self, ctx: Any, *, result: Any) -> Any:
        output = result.output
        self.run.is_waiting = isinstance(output, DeferredToolRequests) and bool(output.approvals)
        return result

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        model, messages = request_context.model.model_name, request_context.messages
        tools = request_context.model_request_parameters.function_tools
        self.run.generation = generation = Generation(
            self.run, _reply, model=model, messages=messages, tools=tools, unwind=Halted
        )
        return await await_within(generation, lambda: handler(request_context))


@_patches.around("pydantic_ai.result", "AgentStream.get_output")
async def _get_output(proceed: Any, stream: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`run_stream` runs its last reply's tools while the model call is still open. End it first."""
    output = await proceed(stream, *args, **kwargs)
    generation = field_of(delegating_run(), "generation")
    if generation is not None and stream.response.tool_calls:
        await run_async(generation.close(stream.response, None))
    return output


def _text_added_by(event: Any) -> object:
    if field_of(event, "event_kind") == "part_start" and isinstance(event.part, TextPart):
        return event.part.content
    delta = field_of(event, "delta")
    return delta.content_delta if isinstance(delta, TextPartDelta) else None


def _reply(response: Any) -> Reply:
    calls = [requested_call(p.tool_call_id, p.tool_name, p.args) for p in response.tool_calls]
    return Reply(response.text or "", calls, *usage_in(response.usage), response.finish_reason)


class _Call(FrameworkCall):
    def read(self, result: Any) -> tuple[Any, None]:
        if not isinstance(result, ToolReturn):
            return result, None
        # The model gets `content` too, as a message of its own.
        return [
            result.return_value,
            result.content,
        ] if result.content else result.return_value, None

    def respond(self, value: Any) -> Any:
        return value

    def annotate(self, result: Any, note: str) -> Any:
        if isinstance(result, ToolReturn):
            noted = self.annotate(result.return_value, note)
            return dataclasses.replace(result, return_value=noted)
        if isinstance(result, str):
            return super().annotate(result, note)
        return [note, *result] if isinstance(result, list) else [note, result]


@_patches.around("pydantic_ai.tool_manager", "ToolManager._raw_execute")
def _execute(proceed: Any, manager: Any, /, validated: Any, **options: Any) -> Any:
    agent = validated.ctx.agent
    gated = look_up_agent(agent, getattr(agent, "name", None))
    if gated is None or _is_internal(validated.tool):
        return proceed(manager, validated, **options)

    def invoke(given: Arguments) -> Any:
        return proceed(manager, dataclasses.replace(validated, validated_args=given), **options)

    call_id = validated.call.tool_call_id
    call = _Call(gated.run(), _describe(validated), validated.validated_args, call_id=call_id)
    refuse_edits_if_unknown(_patches, call.tool, options, "usage")
    return call.aperform(invoke)


def _is_internal(tool: Any) -> bool:
    """Whether the tool returns the answer, or only dispatches a call that is gated in its turn."""
    kind = type(tool.toolset)
    is_dispatcher = kind.__name__ == "DefinitionGate" and kind.__module__.startswith("pydantic_ai.")
    return is_dispatcher or tool.tool_def.kind == "output"


# No hook of a capability is told of a call to a tool that does not exist.
@_patches.around("pydantic_ai.tool_manager", "ToolManager.validate_tool_call")
async def _validate(proceed: Any, manager: Any, /, call: Any, **options: Any) -> Any:
    failure: BaseException | None = None
    try:
        validated = await proceed(manager, call, **options)
        failure = validated.validation_error
        return validated
    except Exception as error:  # As when the model has used up its retries.
        failure = error.__cause__ or error
        raise
    finally:
        agent = manager.ctx.agent
        if failure and (gated := look_up_agent(agent, getattr(agent, "name", None))):
            tool = RejectingTool(call.tool_name, _cause_of(failure))
            given = parse_json(call.args or {})
            await run_async(report_invalid(gated.run(), tool, given, call.tool_call_id))


def _cause_of(failure: BaseException) -> str:
    """Pydantic's errors without the input values, which their text has."""
    details = getattr(getattr(failure, "tool_retry", None), "content", None)
    if isinstance(details, list):
        return error_lines(details)
    return str(failure) if details else validation_errors(failure)


@_patches.around("pydantic_ai.toolsets.function", "FunctionToolset.call_tool")
async def _within_timeout(
    proceed: Any, toolset: Any, /, name: str, tool_args: Any, ctx: Any, tool: Any, **others: Any
) -> Any:
    """Apply the tool's timeout, not counting time that a nested call waits for approval."""
    gated = look_up_agent(ctx.agent, getattr(ctx.agent, "name", None))
    check_before_body(_patches, gated.run() if gated else None, name, toolset, tool_args)
    seconds = toolset.timeout if tool.tool_def.timeout is None else tool.tool_def.timeout
    if seconds is None or (run := delegating_run()) is None:
        return await proceed(toolset, name, tool_args, ctx, tool, **others)
    definition = dataclasses.replace(tool.tool_def, timeout=math.inf)
    own = {"timeout": math.inf} if hasattr(tool, "timeout") else {}  # Older releases read this.
    untimed = dataclasses.replace(tool, tool_def=definition, **own)
    try:
        return await await_with_timeout(
            run, seconds, proceed(toolset, name, tool_args, ctx, untimed, **others)
        )
    except TimeLimitExceeded:
        raise ModelRetry(f"Timed out after {seconds} seconds.") from None


def _describe(validated: Any) -> Tool:
    tool = source = validated.tool
    while hasattr(source, "source_tool"):
        source = source.source_tool
    name, description = validated.call.tool_name, tool.tool_def.description
    schema: Any = getattr(getattr(source, "call_func", None), "__self__", None)
    if hasattr(schema, "function") and not _accepts_anything(schema.validator):
        return set_owner(_FunctionTool(name, schema, validated), None, description)
    function = getattr(schema, "function", None)
    described = SchemaTool(name, tool.tool_def.parameters_json_schema, function)
    # Any wrapper hides which toolset it is from, so one with no Python function counts as remote.
    return set_owner(described, source.toolset, description, is_remote=function is None)


def _accepts_anything(validator: Any) -> bool:
    """As after `Tool.from_schema`. Pydantic AI 2.84 wraps the validator of a function."""
    return bool(getattr(validator, "validator", validator).title == "any")


class _FunctionTool(SignatureTool):
    """The arguments arrive validated, so an edit takes only the changed ones from the validator."""

    def __init__(self, name: str, schema: Any, validated: Any = None) -> None:
        context = SignatureTool(name, schema.function).names[: schema.takes_ctx]
        super().__init__(name, schema.function, context)
        self._schema, self._validated = schema, validated

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        ctx, own_check = self._validated.ctx, self._validated.tool.args_validator_func
        changes = {name: rebuilt(name, new, given.get(name)) for name, new in changes.items()}
        names = getattr(self._schema, "parameter_names", {})
        aliases = {name: alias for alias, name in names.items()}
        whole = {aliases.get(name, name): value for name, value in {**given, **changes}.items()}
        try:
            checked = self._schema.validator.validate_python(whole, context=ctx.validation_context)
            edited = {**given, **{name: checked[name] for name in changes}}
            if own_check is not None:
                run_sync(call_user(lambda: own_check(ctx, **edited)))
        except Exception as error:
            raise ValueError(validation_errors(error)) from None
        return edited
