"""The adapter for LlamaIndex's workflow agents, such as `FunctionAgent`, and for `AgentWorkflow`.

They have no hook before a tool, and their `call_tool` step streams the result before it returns.
So the gate goes around the method with which that step runs the tool.
"""

import asyncio
import inspect
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, BaseWorkflowAgent
from llama_index.core.llms import ChatMessage, TextBlock
from llama_index.core.tools import BaseTool, FunctionTool, ToolOutput
from workflows.errors import WorkflowCancelledByUser
from workflows.runtime.types.results import WaitingForEvent

from ..core.errors import ToolDenied, suggest
from ..core.gate.invalid import report_invalid
from ..core.gate.model_call import Generation, Reply, current_generation, requested_call
from ..core.runs.run import Run, delegating_run
from ..core.runs.steering import INTERRUPTED, REQUESTS_TO_WAIT
from ..core.tools.base import (
    Arguments,
    InvalidCall,
    RejectingTool,
    SchemaTool,
    SignatureTool,
    Tool,
    missing_from,
)
from ..core.tools.function import FunctionTool as AnnotatedTool
from ..core.util.context import Binding
from ..core.util.spans import await_within
from ..core.util.steps import call as call_user
from ..core.util.steps import run_async, run_sync
from ..core.util.values import result_text
from .base import Adapter
from .calls import FrameworkCall, field_of, prompt_text
from .drift import check_before_body, refuse_edits_if_unknown
from .lookup import AgentRun, Halted, look_up_agent
from .owners import set_owner
from .patching import Patches, patch_subclasses
from .results import result_for
from .usage import anthropic_usage, usage_in

_AGENTS = "llama_index.core.agent.workflow"
_patches = Patches("llama-index-core", "llama_index", tested=0)
REQUESTS_TO_WAIT.add(WaitingForEvent)
_call_id: ContextVar[str | None] = ContextVar("agentnotify_llama_call", default=None)
_LAST_STEP = "_agentnotify_last_step"


class LlamaIndexAdapter(Adapter):
    patches = _patches
    default_name = "Agent"

    @staticmethod
    def name_of(agent: Any) -> str:
        return "AgentWorkflow" if isinstance(agent, AgentWorkflow) else str(agent.name)

    def given_name(self) -> str | None:
        return None if isinstance(self.agent, AgentWorkflow) else super().given_name()

    def may_have_tool(self, glob: str) -> bool:
        return any(field_of(each, "tool_retriever") for each in (self.agent, *self.sub_agents()))

    def own_tools(self) -> list[Tool]:
        tools = field_of(self.agent, "tools") or ()
        return [
            _describe(t if isinstance(t, BaseTool) else FunctionTool.from_defaults(t))
            for t in tools
        ]

    def sub_agents(self) -> list[object]:
        return _members(self.agent)

    def out_of_reach(self) -> Iterator[str]:
        if hasattr(self.agent, "code_execute_fn"):
            yield "the functions that its code calls (the code itself is gated, as execute)"


def _members(workflow: Any) -> list[Any]:
    return list(workflow.agents.values()) if isinstance(workflow, AgentWorkflow) else []


@_patches.around(_AGENTS, "BaseWorkflowAgent.run", "AgentWorkflow.run")
def _run(proceed: Any, agent: Any, /, *args: Any, **kwargs: Any) -> Any:
    """It returns a handler at once. The steps run in tasks, which inherit the run from here."""
    gated = look_up_agent(agent, LlamaIndexAdapter.name_of(agent), below=_members(agent))
    if gated is None:
        return proceed(agent, *args, **kwargs)
    patch_subclasses(BaseWorkflowAgent, _take_step, "take_step")
    patch_subclasses(BaseTool, _tool_body, "acall")
    run = gated.new_run(prompt_text(args[0] if args else kwargs.get("user_msg")))
    run_sync(run.open())
    try:
        with run.active():
            handler = proceed(agent, *args, **kwargs)
    except BaseException as error:
        run_sync(run.close(None, error))
        raise
    run.repair = lambda: call_user(_store_last_turn, run, handler)
    handler._result_task = asyncio.create_task(_until_end(run, handler, handler._result_task))
    handler._result_task.add_done_callback(handler._handle_result_task_done)
    return handler


async def _until_end(run: AgentRun, handler: Any, work: "asyncio.Task[Any]") -> Any:
    try:
        result = await work
    except (WorkflowCancelledByUser, asyncio.CancelledError):
        run.halt(INTERRUPTED)
        await run_async(run.close(None, asyncio.CancelledError()))
        raise
    except BaseException as error:
        await run_async(run.close(None, error))
        raise
    await run_async(run.close(None, None))
    return result


def _run_of(agent: Any) -> Run | None:
    gated = look_up_agent(agent, agent.name)
    return gated.run() if gated else None


async def _take_step(
    proceed: Any, agent: Any, /, ctx: Any, llm_input: Any, tools: Any, memory: Any, **others: Any
) -> Any:
    def step() -> Any:
        return proceed(agent, ctx, llm_input, tools, memory, **others)

    if (run := _run_of(agent)) is None or field_of(current_generation.get(), "run") is run:
        return await step()
    vars(run.owner)[_LAST_STEP] = agent, memory
    model = field_of(agent.llm, "model")
    generation = Generation(
        run, _reply, model=model, messages=llm_input, tools=tools, unwind=Halted
    )
    return await await_within(generation, step)


@_patches.around("workflows", "Context.write_event_to_stream")
def _on_event(proceed: Any, ctx: Any, /, ev: Any, **others: Any) -> Any:
    if isinstance(ev, AgentStream) and (generation := current_generation.get()):
        generation.add_text(ev.delta)
    return proceed(ctx, ev, **others)


def _reply(output: Any) -> Reply:
    calls = [requested_call(c.tool_id, c.tool_name, c.tool_kwargs) for c in output.tool_calls]
    usage = field_of(output.raw, "usage") or output.response.additional_kwargs.get("usage")
    is_anthropic = field_of(usage, "cache_read_input_tokens") is not None
    counts = anthropic_usage(usage) if is_anthropic else usage_in(usage)
    return Reply(output.response.content or "", calls, *counts, "tool_calls" if calls else "stop")


async def _store_last_turn(run: AgentRun, handler: Any) -> None:
    """A `FunctionAgent` moves a turn from its scratchpad to memory only if the run ends well."""
    agent, memory = vars(run).get(_LAST_STEP, (None, None))
    if (key := field_of(agent, "scratchpad_key")) is None:
        return
    messages = list(await handler.ctx.store.get(key, default=[]))
    if messages and messages[-1].role == "assistant":
        messages += [_result(run, call) for call in run.requested_calls]
    await memory.aput_messages(messages)
    await handler.ctx.store.set(key, [])


def _result(run: AgentRun, call: dict[str, Any]) -> Any:
    result = result_for(run, call["id"], call["name"])
    blocks = result.value.blocks if result.has_value else [TextBlock(text=result.text)]
    return ChatMessage(role="tool", blocks=blocks, additional_kwargs={"tool_call_id": call["id"]})


async def _acting(workflow: Any, ctx: Any) -> Run | None:
    if not isinstance(workflow, AgentWorkflow):
        return _run_of(workflow)
    return _run_of(workflow.agents[await ctx.store.get("current_agent_name")])


@_patches.around(_AGENTS, "BaseWorkflowAgent.call_tool", "AgentWorkflow.call_tool")
async def _step(proceed: Any, workflow: Any, /, ctx: Any, ev: Any, **others: Any) -> Any:
    with Binding((_call_id, ev.tool_id)):
        result = await proceed(workflow, ctx, ev, **others)
    is_unknown = result.tool_output.is_error and result.tool_output.raw_output is None
    if is_unknown and (run := await _acting(workflow, ctx)):
        unknown = RejectingTool.unknown(ev.tool_name)
        await run_async(report_invalid(run, unknown, ev.tool_kwargs, ev.tool_id))
    return result


@_patches.around(_AGENTS, "BaseWorkflowAgent._call_tool", "AgentWorkflow._call_tool")
async def _run_tool(
    proceed: Any, workflow: Any, /, ctx: Any, tool: Any, tool_input: Any, **others: Any
) -> Any:
    async def invoke(given: Arguments) -> Any:
        output = await proceed(workflow, ctx, tool, given, **others)
        if isinstance(output.exception, ToolDenied):  # From a guard in the tool.
            raise output.exception
        return output

    if _is_handoff(tool) or (run := await _acting(workflow, ctx)) is None:
        return await proceed(workflow, ctx, tool, tool_input, **others)
    call = _Call(run, _describe(tool), tool_input, call_id=_call_id.get())
    refuse_edits_if_unknown(_patches, call.tool, others)
    call.is_answer = tool.metadata.return_direct
    return await call.aperform(invoke)


def _is_handoff(tool: Any) -> bool:
    function = field_of(tool, "real_fn")
    return (
        str(field_of(function, "__module__")).startswith(_AGENTS)
        and tool.metadata.name == "handoff"
    )


def _tool_body(proceed: Any, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not _is_handoff(tool):
        check_before_body(_patches, delegating_run(), tool.metadata.name, tool, kwargs)
    return proceed(tool, *args, **kwargs)


class _Call(FrameworkCall):
    def read(self, result: Any) -> tuple[Any, BaseException | str | None]:
        if result.is_error:
            return None, result.exception or result.content
        is_text = all(isinstance(block, TextBlock) for block in result.blocks)
        return result.content if is_text else result.blocks, None

    def refuse(self, text: str) -> Any:
        return self._output(text, is_error=True)

    def respond(self, value: Any) -> Any:
        return self._output(result_text(value), is_error=False)

    def _output(self, text: str, *, is_error: bool) -> Any:
        given = {"raw_input": self.given, "raw_output": text, "is_error": is_error}
        return ToolOutput(self.tool.name, blocks=[TextBlock(text=text)], **given)

    def annotate(self, result: Any, note: str) -> Any:
        return result.model_copy(update={"blocks": [TextBlock(text=f"{note}\n"), *result.blocks]})


class _Function(SignatureTool):
    """LlamaIndex passes the arguments on as the model wrote them."""

    def __init__(self, tool: Any) -> None:
        super().__init__(tool.metadata.name, tool.real_fn, [tool.ctx_param_name])
        self._own = {**field_of(tool, "_field_defaults"), **tool.partial_params}

    def bind(self, given: Arguments) -> Arguments:
        received = super().bind({**self._own, **given})
        if cause := missing_from(received, self.names):
            raise InvalidCall(cause)
        for name in given:
            if not self.takes(name):
                raise InvalidCall(f"There is no argument {name!r}.{suggest(name, self.names)}")
        return received

    def edit(self, given: Arguments, changes: Arguments) -> Arguments:
        checked = AnnotatedTool(self.function).edit(self.bind(given), changes)  # type: ignore[arg-type]
        return {**given, **{name: checked[name] for name in changes}}


def _describe(tool: Any) -> Tool:
    metadata, function = tool.metadata, field_of(tool, "real_fn")
    described: Tool = SchemaTool(metadata.name, metadata.get_parameters_dict(), function)
    if inspect.isroutine(function) and (plain := _Function(tool)).parameters is not None:
        described = plain
    return set_owner(described, tool, metadata.description)
