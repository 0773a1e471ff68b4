"""Strands Agents.

The gate is tool middleware, not a before-tool hook: hooks run before all middleware, which could
still change the arguments or run the tool twice. Strands cannot remove either, so after `unwatch`
ours pass everything through.
"""

import functools
import json
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing
from typing import Any

from strands.hooks import BeforeToolCallEvent, MessageAddedEvent

from ..core import events
from ..core.errors import ToolDenied
from ..core.gate import ToolCall
from ..core.runs import Host, Run
from ..core.spans import aiterate_within
from ..core.steps import run_async
from ..core.tools import ModelTool, SchemaTool, Tool
from .base import Adapter, require

Stream = AsyncGenerator[Any, Any]


class StrandsAdapter(Adapter):
    def __init__(self, agent: Any, host: Host) -> None:
        super().__init__(agent, host, agent.name)
        require(hasattr(agent, "add_middleware"), "strands-agents", "Agent.add_middleware")
        from strands import middleware

        self._api: Any = middleware

    def tools(self) -> list[Tool]:
        return [_describe(tool) for tool in self._registered()]

    def ungated(self) -> list[str]:
        agents = (tool.tool_name for tool in self._registered() if tool.tool_type == "agent")
        found = [f"the tools of the sub-agent {name}, unless it is watched too" for name in agents]
        if self._tool_middleware() is None:
            found.append("changes by tool middleware that is added later")
        return found

    def _registered(self) -> list[Any]:
        registry = self.agent.tool_registry
        return list({**registry.registry, **registry.dynamic_tools}.values())

    def attach(self) -> None:
        agent = self.agent
        agent.add_middleware(self._api.ExecuteToolStage, self._around_tool)
        agent.add_middleware(self._api.InvokeModelStage, self._around_model)
        agent.add_hook(self._stay_innermost, BeforeToolCallEvent)
        agent.add_hook(self._on_message, MessageAddedEvent)
        # Calling the agent and `invoke_async` both go through this.
        self.shadow("stream_async", self._as_run(agent.stream_async))
        super().attach()

    def _as_run(self, stream_async: Callable[..., Stream]) -> Callable[..., Stream]:
        @functools.wraps(stream_async)
        async def watched(prompt: Any = None, **options: Any) -> Stream:
            run = self.new_run(_prompt_text(prompt))

            async def body() -> Stream:
                async with aclosing(stream_async(prompt, **options)) as stream:
                    async for event in stream:
                        if "result" in event:
                            run.unwind_if_halted()
                            run.stop_reason = event["result"].stop_reason
                        yield event

            async with aclosing(aiterate_within(run, body)) as stream:
                async for event in stream:
                    yield event

        return watched

    def _tool_middleware(self) -> list[Any] | None:
        handlers = getattr(getattr(self.agent, "_middleware_registry", None), "_handlers", None)
        return None if handlers is None else handlers.get(self._api.ExecuteToolStage, [])

    def _stay_innermost(self, event: Any) -> None:
        if self.attached and (handlers := self._tool_middleware()):
            handlers[:] = sorted(handlers, key=lambda entry: entry.handler == self._around_tool)

    def _around_tool(self, context: Any, proceed: Callable[[Any], Stream]) -> Stream:
        return self._gated(context, proceed) if self.attached else proceed(context)

    async def _gated(self, context: Any, proceed: Callable[[Any], Stream]) -> Stream:
        use = context.tool_use
        given = use.get("input") or {}
        if not isinstance(given, Mapping):
            yield self._error(use, "The tool's input must be a JSON object, so it did not run.")
            return
        call = ToolCall(
            Run.current(self.host, self.scope),
            Tool(use["name"]) if context.tool is None else _describe(context.tool),
            given,
            call_id=use.get("toolUseId"),
            is_cancelled=context.cancel_signal.is_set,
        )

        async def body() -> Stream:
            admitted = context.replace(tool_use={**use, "input": call.given})
            async with aclosing(proceed(admitted)) as stream:
                async for event in stream:
                    is_result = isinstance(event, self._api.ToolResultEvent)
                    yield self._with_notes(event, call) if is_result else event

        try:
            async with aclosing(aiterate_within(call, body)) as stream:
                async for event in stream:
                    yield event
        except ToolDenied:
            if call.refusal is None:
                raise
            yield self._error(use, call.refusal)

    def _error(self, use: Any, text: str) -> Any:
        return self._api.ToolResultEvent(
            {"toolUseId": str(use.get("toolUseId")), "status": "error", "content": [{"text": text}]}
        )

    def _with_notes(self, event: Any, call: ToolCall) -> Any:
        result = event.tool_result
        text = _text(result.get("content", ()))
        if result.get("status") == "error":
            call.record(None, event.exception or text or "The tool failed.")
        else:
            call.record(text, None)
        if not call.notes:
            return event
        content = [*({"text": note} for note in call.notes), *result.get("content", ())]
        return self._api.ToolResultEvent({**result, "content": content}, exception=event.exception)

    def _around_model(self, context: Any, proceed: Callable[[Any], Stream]) -> Stream:
        return self._reported(context, proceed) if self.attached else proceed(context)

    async def _reported(self, context: Any, proceed: Callable[[Any], Stream]) -> Stream:
        run = Run.current(self.host, self.scope)
        # A halt waits until here, where every tool call in the conversation has its result.
        run.unwind_if_halted()
        identity: dict[str, Any] = {
            "generation_id": events.new_id("gen"),
            "model": _model_name(context.model),
        }
        start = events.GenerationStart(
            **identity, messages=context.messages, tools=context.tool_specs
        )
        await run_async(run.report(start))
        run.unwind_if_halted()
        ending: dict[str, Any] = {}
        try:
            async with aclosing(proceed(context)) as stream:
                async for event in stream:
                    if isinstance(event, self._api.ModelStopReason):
                        ending = _generation_fields(*event["stop"][:3])
                    else:
                        run.unwind_if_halted()
                    yield event
        except Exception as error:
            await run_async(run.report(events.GenerationEnd(**identity, error=error)))
            raise
        await run_async(run.report(events.GenerationEnd(**identity, **ending)))

    async def _on_message(self, event: Any) -> None:
        if self.attached:
            run = Run.current(self.host, self.scope)
            for message in _messages(event.message):
                await run_async(run.report(message))


def _describe(tool: Any) -> Tool:
    function = getattr(tool, "_tool_func", None)
    metadata: Any = getattr(tool, "_metadata", None)
    if hasattr(metadata, "input_model") and hasattr(metadata, "validate_input"):
        return ModelTool(tool.tool_name, metadata.input_model, metadata.validate_input, function)
    schema = tool.tool_spec.get("inputSchema", {})
    return SchemaTool(tool.tool_name, schema.get("json", schema))


def _model_name(model: Any) -> str:
    config = model.get_config()
    name = config.get("model_id") if isinstance(config, Mapping) else None
    return str(name or type(model).__name__)


def _generation_fields(stop_reason: str, message: Any, usage: Mapping[str, int]) -> dict[str, Any]:
    # Strands fills in zeros for a model that reports nothing.
    known = bool(usage.get("inputTokens") or usage.get("outputTokens"))
    output = usage.get("outputTokens", 0)
    # Providers differ on whether `inputTokens` holds cached ones; the total always does.
    input_tokens = max(usage.get("inputTokens", 0), usage.get("totalTokens", 0) - output)
    return {
        "content": _text(message["content"]),
        "tool_calls": _tool_calls(message["content"]),
        "input_tokens": input_tokens if known else None,
        "output_tokens": output if known else None,
        "finish_reason": stop_reason,
    }


def _messages(message: Any) -> Iterable[events.MessageAdded]:
    blocks = message["content"]
    results = [block["toolResult"] for block in blocks if "toolResult" in block]
    for result in results:
        text = _text(result.get("content", ()))
        yield events.MessageAdded(role="tool", content=text, tool_call_id=result.get("toolUseId"))
    if len(results) < len(blocks):
        yield events.MessageAdded(
            role=message["role"], content=_text(blocks), tool_calls=_tool_calls(blocks)
        )


def _tool_calls(blocks: Iterable[Any]) -> list[dict[str, Any]]:
    uses = (block["toolUse"] for block in blocks if "toolUse" in block)
    return [
        {"id": use.get("toolUseId"), "name": use.get("name"), "arguments": use.get("input")}
        for use in uses
    ]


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


def _prompt_text(prompt: Any) -> str:
    if not isinstance(prompt, list):
        return prompt if isinstance(prompt, str) else ""
    last = prompt[-1] if prompt else {}
    content = last.get("content") if isinstance(last, Mapping) else None
    return _text(content if isinstance(content, list) else prompt)
