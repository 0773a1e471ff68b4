"""The adapter for Google's Agent Development Kit (ADK).

A plugin runs before the agent's own callbacks, which can still change the arguments. So the gate
goes around `run_async` of each tool's class, which is patched when a run starts, or else just
before the tool's first call.
"""

import copy
import inspect
from collections.abc import Generator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from google.adk.events import Event
from google.adk.tools import BaseTool, FunctionTool
from google.genai import types

from ...core.errors import AgentNotifyError, RunStopped
from ...core.gate.invalid import report_invalid
from ...core.runs.run import Run, delegating_run
from ...core.tools.base import (
    Arguments,
    InvalidCall,
    RejectingTool,
    SchemaTool,
    SignatureTool,
    Tool,
    missing_from,
)
from ...core.tools.function import FunctionTool as AnnotatedTool
from ...core.util.patch import patch
from ...core.util.steps import call as call_user
from ...core.util.steps import run_async
from ..base import Adapter
from ..calls import FrameworkCall, field_of, is_admitted, text_in
from ..drift import check_before_body, refuse_edits_if_unknown
from ..lookup import AgentRun, Stream
from ..owners import set_owner
from ..patching import Patches, patch_subclasses
from ..results import is_of_run, result_for
from .agents import look_up_in, look_up_member, look_up_root, members, shared_with_clones, watched
from .models import report_responses

_patches = Patches("google-adk", "google", tested=2)
_patches.need(
    "google.adk.tools", "FunctionTool._preprocess_args", "FunctionTool._get_mandatory_args"
)


class GoogleADKAdapter(Adapter):
    patches = _patches

    def own_tools(self) -> Iterator[Tool]:
        for tool in self._tools():
            if isinstance(tool, BaseTool):
                if not (_is_hosted(tool) or _is_internal(tool)):
                    yield _describe(tool)
            elif callable(tool):
                yield _describe(FunctionTool(tool))

    def sub_agents(self) -> list[object]:
        wrapped = [field_of(tool, name) for tool in self._tools() for name in ("agent", "node")]
        return [*members(self.agent), *wrapped]

    def parts(self) -> list[object]:
        return list(filter(None, [shared_with_clones(self.agent)]))

    def mark(self) -> None:
        super().mark()
        watched.add(self)

    def out_of_reach(self) -> Iterator[str]:
        yield from (f"the hosted tool {tool.name}" for tool in self._tools() if _is_hosted(tool))
        if getattr(self.agent, "code_executor", None) is not None:
            yield "the code that its code executor runs"
        if any(kind.__name__ == "RemoteA2aAgent" for kind in type(self.agent).__mro__):
            yield "the tools of a remote agent"

    def _tools(self) -> list[Any]:
        tools, single = field_of(self.agent, "tools") or (), field_of(self.agent, "tool")
        return [*tools, single] if single else list(tools)


def _is_hosted(tool: Any) -> bool:
    is_builtin = isinstance(tool, BaseTool) and type(tool).run_async is BaseTool.run_async
    # These two only add to the model's instructions.
    return is_builtin and type(tool).__name__ not in ("PreloadMemoryTool", "ExampleTool")


def _is_internal(tool: Any) -> bool:
    """Whether ADK added the tool itself, to transfer to another agent or to return an answer."""
    kind = type(tool)
    names = ("TransferToAgentTool", "SetModelResponseTool", "FinishTaskTool")
    return kind.__name__ in names and kind.__module__.startswith("google.adk.")


@_patches.around("google.adk.runners", "Runner.run_async", "Runner.run_live")
def _run_async(proceed: Any, runner: Any, /, **options: Any) -> Any:
    async def body(run: AgentRun) -> Stream:
        run.repair = lambda: call_user(_answer_open_calls, run, runner, options)
        patch_subclasses(BaseTool, _run_tool, "run_async")
        async with aclosing(proceed(runner, **options)) as events:
            async for event in events:
                if event.is_final_response() and not event.get_function_calls():
                    run.unwind_if_halted()
                run.is_waiting |= bool(event.actions.requested_tool_confirmations)
                yield event

    gated = look_up_root(runner.agent)
    prompt = text_in(options.get("new_message"))
    return gated.aiterate(prompt, body) if gated else proceed(runner, **options)


async def _answer_open_calls(run: Run, runner: Any, options: Mapping[str, Any]) -> None:
    """ADK leaves an interrupted turn's calls open, or marks all as aborted, even those that ran."""
    ids = {key: options.get(key) for key in ("user_id", "session_id")}
    session = await runner.session_service.get_session(app_name=runner.app_name, **ids)
    answered: set[str] = set()
    for event in reversed(session.events if session else ()):
        if event.error_code != "INVOCATION_ABORTED":
            answered.update(response.id for response in event.get_function_responses())
        if calls := event.get_function_calls():
            answered.update(event.long_running_tool_ids or ())
            calls = [call for call in calls if call.id not in answered]
            if any(is_of_run(run, call.id) for call in calls):
                content = types.Content(role="user", parts=[_response(run, call) for call in calls])
                same = {"invocation_id", "author", "branch", "isolation_scope"}
                results = Event(**event.model_dump(include=same), content=content)
                await runner.session_service.append_event(session, results)
            return


def _response(run: Run, call: Any) -> Any:
    result = result_for(run, call.id, call.name)
    value = result.value if result.has_value else {"error": result.text}
    value = value if isinstance(value, dict) else {"result": value}
    return types.Part(function_response={"id": call.id, "name": call.name, "response": value})


@_patches.around("google.adk.runners", "Runner.run")
def _run(proceed: Any, runner: Any, /, **options: Any) -> Generator[Any, None, None]:
    """It calls `run_async` on a thread. By its release, ADK wraps an error there or drops it."""
    if look_up_root(runner.agent) is None:
        yield from proceed(runner, **options)
        return
    errors: list[BaseException] = []

    async def until_error(**given: Any) -> Stream:
        try:
            async with aclosing(runner.run_async(**given)) as events:
                async for event in events:
                    yield event
        except (Exception, RunStopped) as error:
            errors.append(error)

    catching = copy.copy(runner)
    catching.run_async = until_error
    yield from proceed(catching, **options)
    if errors:
        raise errors[0]


@_patches.around("google.adk.flows.llm_flows.base_llm_flow", "BaseLlmFlow._run_and_handle_error")
def _call_model(
    proceed: Any, flow: Any, responses: Any, ctx: Any, request: Any, /, *args: Any, **kwargs: Any
) -> Any:
    is_live = field_of(ctx.run_config, "support_cfc")  # One long request, tools included.
    if not is_live and (gated := look_up_in(ctx)):
        responses = report_responses(gated.run(), responses, request)
    return proceed(flow, responses, ctx, request, *args, **kwargs)


@_patches.around("google.adk.plugins.plugin_manager", "PluginManager.run_before_tool_callback")
def _before_tool(proceed: Any, manager: Any, /, *, tool: Any, **others: Any) -> Any:
    if look_up_in(others["tool_context"]._invocation_context):
        if "run_async" in vars(tool):
            raise AgentNotifyError(
                f"{tool.name} has a run_async of its own, which cannot be gated. Define the "
                "method on a subclass of the tool instead."
            )
        patch(type(tool), "run_async", _run_tool)
    return proceed(manager, tool=tool, **others)


@_patches.around("google.adk.plugins.plugin_manager", "PluginManager.run_on_tool_error_callback")
async def _on_tool_error(proceed: Any, manager: Any, /, *, tool: Any, **others: Any) -> Any:
    context = others["tool_context"]
    invocation = context._invocation_context
    # For a name that the model made up, ADK passes a bare `BaseTool`.
    if type(tool) is not BaseTool or (gated := look_up_in(invocation)) is None:
        return await proceed(manager, tool=tool, **others)
    unknown, given = RejectingTool.unknown(tool.name), others["tool_args"]
    await run_async(report_invalid(gated.run(), unknown, given, context.function_call_id))
    result = await proceed(manager, tool=tool, **others)
    if result is None and not field_of(invocation.agent, "on_tool_error_callback"):
        return {"error": str(others["error"])}  # An older release would end the run.
    return result


class _Call(FrameworkCall):
    source: Any  # The tool's context.
    is_long_running = False

    def read(self, result: Any) -> tuple[Any, str | None]:
        is_error = isinstance(result, dict) and result.keys() == {"error"}
        return (None, str(result["error"])) if is_error else (result, None)

    def finish_result(self, result: Any) -> Any:
        asked = field_of(field_of(self.source, "actions"), "requested_tool_confirmations")
        self.is_suspended = self.id in (asked or ())
        return super().finish_result(result)

    def refuse(self, text: str) -> Any:
        return {"error": text}

    def respond(self, value: Any) -> Any:
        if self.is_answer:  # The tool would have set this as it ran.
            self.source.actions.skip_summarization = True
        # From a long-running tool, ADK takes an empty result to mean that the real one is to come.
        is_plain = not self.is_long_running or (isinstance(value, dict) and value)
        return value if is_plain else {"result": value}

    def annotate(self, result: Any, note: str) -> Any:
        if result is None:
            return {"note": note}
        is_open = isinstance(result, dict) and "note" not in result
        return {"note": note, **(result if is_open else {"result": result})}


async def _run_tool(
    proceed: Any, tool: Any, /, *, args: Any, tool_context: Any, **others: Any
) -> Any:
    def invoke(given: Arguments) -> Any:
        return proceed(tool, args=given, tool_context=tool_context, **others)

    invocation: Any = getattr(tool_context, "_invocation_context", None)
    gated = invocation and not is_admitted(tool_context, tool.name) and look_up_in(invocation)
    is_delegation = type(tool).__name__ == "_TaskAgentTool"  # `_delegate` gates it.
    if not gated or _is_internal(tool) or is_delegation:
        return await invoke(args)
    call = _Call(gated.run(), _describe(tool), args, call_id=tool_context.function_call_id)
    refuse_edits_if_unknown(_patches, call.tool, others)
    call.is_long_running = tool.is_long_running
    call.is_answer = any(field_of(tool, name) for name in ("skip_summarization", "_return_direct"))
    call.source, plugins = tool_context, invocation.plugin_manager.plugins
    call.is_filtered = bool(plugins or field_of(invocation.agent, "after_tool_callback"))
    return await call.aperform(invoke)


@_patches.around("google.adk.workflow._llm_agent_wrapper", "_dispatch_task_fc")
async def _delegate(proceed: Any, agent: Any, call: Any, ctx: Any, /, **others: Any) -> Any:
    """A sub-agent in task mode is offered as a tool, but ADK starts it here, not in `run_async`."""
    if (gated := look_up_member(agent)) is None:
        return await proceed(agent, call, ctx, **others)
    gated_call = _Call(gated.run(), _Delegation(agent, call.name), call.args or {}, call_id=call.id)
    return await gated_call.aperform(lambda _: proceed(agent, call, ctx, **others))


class _Delegation(Tool):
    def __init__(self, agent: Any, name: str) -> None:
        super().__init__(name)
        self.description = field_of(agent.root_agent.find_agent(name), "description") or ""

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        raise ValueError(
            f"{self.name} reads its task from the conversation, which an edit would not change. "
            "Approve the call as it is, or deny it and say what to change."
        )


@_patches.around("google.adk.tools", "FunctionTool._invoke_callable")
def _tool_body(proceed: Any, tool: Any, /, target: Any, args_to_call: Any, **others: Any) -> Any:
    if target is tool.func and not _is_internal(tool):  # It also calls `require_confirmation`.
        check_before_body(_patches, delegating_run(), tool.name, tool, args_to_call)
    return proceed(tool, target, args_to_call, **others)


class _Function(SignatureTool):
    """ADK converts models and enums, drops unknown arguments, and checks no types."""

    def __init__(self, tool: Any) -> None:
        super().__init__(tool.name, tool.func, tool._ignore_params)
        self._tool = tool

    def bind(self, given: Arguments) -> Arguments:
        check = getattr(self._tool, "_preprocess_args_with_validation", None)
        converted, errors = check(given) if check else (self._tool._preprocess_args(given), ())
        required = [name for name in self._tool._get_mandatory_args() if self.takes(name)]
        if cause := "; ".join(errors) or missing_from(converted, required):
            raise InvalidCall(cause)
        return super().bind({k: v for k, v in converted.items() if self.takes(k)})

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        checked = AnnotatedTool(self._tool.func).edit(self.bind(given), changes)
        return {**given, **{name: checked[name] for name in changes}}


def _describe(tool: Any) -> Tool:
    if isinstance(tool, FunctionTool) and inspect.isroutine(inspect.unwrap(tool.func)):
        return set_owner(_Function(tool), tool, tool.description)
    declared = tool._get_declaration()
    schema = field_of(declared, "parameters_json_schema")
    if schema is None and (parameters := field_of(declared, "parameters")) is not None:
        schema = parameters.json_schema.model_dump(mode="json", by_alias=True, exclude_none=True)
    function = field_of(tool, "func")
    described = SchemaTool(tool.name, schema if isinstance(schema, Mapping) else {}, function)
    return set_owner(described, tool, field_of(declared, "description") or tool.description)
