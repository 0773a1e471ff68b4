"""The adapter for Strands Agents.

The gate is the innermost tool middleware, not a before-tool hook: hooks run before all middleware,
which could still change the arguments or run the tool twice.
"""

import functools
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing
from importlib import import_module
from typing import Any

from ..core.errors import ToolDenied
from ..core.gate.invalid import as_arguments
from ..core.gate.model_call import Generation, Reply, requested_call
from ..core.runs.run import Run, delegating_run
from ..core.tools.base import ModelTool, RejectingTool, SchemaTool, Tool
from ..core.util.spans import aiterate_within
from ..core.util.steps import call as call_user
from ..core.util.steps import run_async
from ..core.util.values import result_text
from .base import Adapter
from .calls import FrameworkCall, field_of, prompt_text
from .drift import check_before_body
from .lookup import AgentRun, Stream, look_up_agent
from .owners import set_owner
from .patching import Patches, patch_subclasses
from .results import is_of_run, result_for
from .usage import cached_in

_patches = Patches("strands-agents", "strands", tested=1)
_patches.need("strands.middleware", "ExecuteToolStage", "InvokeModelStage", "ToolResultEvent")
_patches.need("strands.types.tools", "AgentTool.stream")


class StrandsAdapter(Adapter):
    patches = _patches
    default_name = "Strands Agents"

    def attach(self) -> None:
        super().attach()
        _watch_tool_bodies()

    def own_tools(self) -> list[Tool]:
        return [_describe(tool) for tool in self._registered()]

    def sub_agents(self) -> list[object]:
        return [getattr(tool, "_agent", None) for tool in self._registered()]

    def out_of_reach(self) -> list[str]:
        from strands import Agent

        wrapped = (tool for tool in self._registered() if tool.tool_type == "agent")
        remote = (tool for tool in wrapped if not isinstance(getattr(tool, "_agent", None), Agent))
        return [f"the tools of the remote agent {tool.tool_name}" for tool in remote]

    def _registered(self) -> list[Any]:
        registry = self.agent.tool_registry
        return list({**registry.registry, **registry.dynamic_tools}.values())


def _api() -> Any:
    return import_module("strands.middleware")


# Calling the agent and `invoke_async` both go through this.
@_patches.around("strands.agent.agent", "Agent.stream_async")
def _stream(proceed: Any, agent: Any, /, prompt: Any = None, **options: Any) -> Any:
    async def body(run: AgentRun) -> Stream:
        _watch_tool_bodies()
        run.repair = lambda: call_user(_answer_open_calls, run, agent)
        async with aclosing(proceed(agent, prompt, **options)) as stream:
            async for event in stream:
                if "result" in event:
                    run.unwind_if_halted()
                    run.stop_reason = event["result"].stop_reason
                    run.is_waiting = run.stop_reason == "interrupt"
                yield event

    gated = look_up_agent(agent, agent.name)
    return gated.aiterate(prompt_text(prompt), body) if gated else proceed(agent, prompt, **options)


async def _answer_open_calls(run: Run, agent: Any) -> None:
    """Before 1.70, Strands drops the results of a cancelled turn, even of calls that ran."""
    blocks = agent.messages[-1]["content"] if agent.messages else ()
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    if any(is_of_run(run, use["toolUseId"]) for use in uses):
        results = [{"toolResult": _result(run, use)} for use in uses]
        await agent._append_messages({"role": "user", "content": results})


def _result(run: Run, use: Any) -> Any:
    result = result_for(run, use["toolUseId"], use["name"])
    failure = {"toolUseId": use["toolUseId"], "status": "error", "content": [{"text": result.text}]}
    return result.value.tool_result if result.has_value else failure


@_patches.around("strands.middleware._registry", "MiddlewareRegistry.invoke")
def _invoke(
    proceed: Any, registry: Any, /, stage: Any, context: Any, terminal: Any, **others: Any
) -> Any:
    api = _api()
    inner = _tool_middleware if stage is api.ExecuteToolStage else _model_middleware
    is_tool = stage is api.ExecuteToolStage and not _is_answer(context.tool)
    is_ours = is_tool or stage is api.InvokeModelStage
    if is_ours and (gated := look_up_agent(context.agent, context.agent.name)):
        terminal = functools.partial(inner, gated.run(), terminal)
    return proceed(registry, stage, context, terminal, **others)


def _watch_tool_bodies() -> None:
    patch_subclasses(import_module("strands.types.tools").AgentTool, _tool_body, "stream")


def _tool_body(proceed: Any, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    agent = field_of(args[1] if len(args) > 1 else kwargs.get("invocation_state"), "agent")
    gated = None if agent is None else look_up_agent(agent, field_of(agent, "name"))
    if not _is_answer(tool):
        run, use = gated.run() if gated else delegating_run(), args[0] if args else None
        check_before_body(_patches, run, tool.tool_name, tool, field_of(use, "input") or {})
    return proceed(tool, *args, **kwargs)


def _is_answer(tool: Any) -> bool:
    """Whether this is Strands' structured output tool, which only validates the final answer."""
    kind = type(tool)
    return kind.__name__ == "StructuredOutputTool" and kind.__module__.startswith("strands.")


class _Call(FrameworkCall):
    def read(self, result: Any) -> tuple[Any, BaseException | str | None]:
        text = _text(result.tool_result.get("content", ()))
        if result.tool_result.get("status") == "error":
            return None, result.exception or text or "The tool failed."
        return text, None

    def refuse(self, text: str) -> Any:
        return self._new_result("error", text)

    def respond(self, value: Any) -> Any:
        return self._new_result("success", result_text(value))

    def _new_result(self, status: str, text: str) -> Any:
        result = {"toolUseId": self.id, "status": status, "content": [{"text": text}]}
        return _api().ToolResultEvent(result)

    def annotate(self, result: Any, note: str) -> Any:
        content = [{"text": note}, *result.tool_result.get("content", ())]
        noted = {**result.tool_result, "content": content}
        return _api().ToolResultEvent(noted, exception=result.exception)


async def _tool_middleware(run: Run, proceed: Callable[[Any], Stream], context: Any) -> Stream:
    use = context.tool_use
    given = use.get("input") or {}
    tool: Tool = RejectingTool.unparsed(use["name"])
    if context.tool is None:
        tool = RejectingTool.unknown(use["name"], context.agent.tool_names)
    elif isinstance(given, Mapping):
        tool = _describe(context.tool)
    call_id, is_cancelled = use.get("toolUseId"), context.cancel_signal.is_set
    call = _Call(run, tool, as_arguments(given), call_id=call_id, is_cancelled=is_cancelled)
    call.is_filtered = _sees_results(context.agent)

    results = []  # Held back until the call has closed, as it may yet be replaced or withheld.

    async def body() -> Stream:
        admitted = context.replace(tool_use={**use, "input": call.given})
        async with aclosing(proceed(admitted)) as stream:
            async for event in stream:
                if isinstance(event, _api().ToolResultEvent):
                    results.append(call.finish_result(event))
                else:
                    call.is_suspended |= "tool_interrupt_event" in event
                    yield event

    try:
        async with aclosing(aiterate_within(call, body)) as stream:
            async for event in stream:
                yield event
    except ToolDenied as denial:
        results = [await run_async(call.result_after(denial))]
    for result in results:
        yield result


def _sees_results(agent: Any) -> bool:
    """Whether the user has a hook or a middleware that gets a result after the gate."""
    hooks = field_of(agent.hooks, "_registered_callbacks") or {}
    handlers = field_of(field_of(agent, "_middleware_registry"), "_handlers") or {}
    after = hooks.get(import_module("strands.hooks").AfterToolCallEvent, ())
    around = handlers.get(_api().ExecuteToolStage, ())
    functions = (field_of(it, "callback") or field_of(it, "handler") for it in (*after, *around))
    return not all(str(field_of(it, "__module__")).startswith("strands.agent.") for it in functions)


async def _model_middleware(run: Run, proceed: Callable[[Any], Stream], context: Any) -> Stream:
    stops: list[Any] = []
    model, messages, tools = _model_name(context.model), context.messages, context.tool_specs
    generation = Generation(
        run, lambda _: _reply(*stops[-1][:3]), model=model, messages=messages, tools=tools
    )

    async def body() -> Stream:
        async with aclosing(proceed(context)) as stream:
            async for event in stream:
                if isinstance(event, _api().ModelStopReason):
                    stops.append(event["stop"])
                else:
                    generation.unwind_if_halted()
                    generation.add_text(field_of(event, "data"))
                yield event

    async with aclosing(aiterate_within(generation, body)) as stream:
        async for event in stream:
            yield event


def _describe(tool: Any) -> Tool:
    function = getattr(tool, "_tool_func", None)
    metadata: Any = getattr(tool, "_metadata", None)
    spec = tool.tool_spec
    if hasattr(metadata, "input_model") and hasattr(metadata, "validate_input"):
        checked = ModelTool(tool.tool_name, metadata.input_model, metadata.validate_input, function)
        return set_owner(checked, tool, spec.get("description"))
    schema = spec.get("inputSchema", {})
    described = SchemaTool(tool.tool_name, schema.get("json", schema))
    return set_owner(described, tool, spec.get("description"))


def _model_name(model: Any) -> str:
    config = model.get_config()
    name = config.get("model_id") if isinstance(config, Mapping) else None
    return str(name or type(model).__name__)


def _reply(stop_reason: str, message: Any, usage: Mapping[str, int]) -> Reply:
    uses = (block["toolUse"] for block in message["content"] if "toolUse" in block)
    calls = [
        requested_call(use.get("toolUseId"), use.get("name"), use.get("input")) for use in uses
    ]
    output_tokens = usage.get("outputTokens", 0)
    # Only some providers count cached tokens in `inputTokens`. The total always has them.
    input_tokens = max(usage.get("inputTokens", 0), usage.get("totalTokens", 0) - output_tokens)
    return Reply(
        _text(message["content"]), calls, input_tokens, output_tokens, cached_in(usage), stop_reason
    )


def _text(blocks: Iterable[Any]) -> str:
    texts = []
    for block in blocks:
        if not isinstance(block, Mapping) or "text" in block:
            texts.append(str(block["text"] if isinstance(block, Mapping) else block))
        elif "json" in block:
            texts.append(json.dumps(block["json"], ensure_ascii=False, default=lambda _: "…"))
        elif kinds := block.keys() & {"image", "document", "video"}:
            texts.append(f"<{kinds.pop()}>")
    return "\n".join(texts)
