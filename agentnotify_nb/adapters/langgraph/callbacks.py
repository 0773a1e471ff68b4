"""Reports the model calls of a LangGraph run, using LangChain's callbacks."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.messages.tool import tool_call
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from ...core import events
from ...core.errors import RunStopped
from ...core.gate.invalid import report_invalid
from ...core.gate.model_call import before_model_call, report_reply, stream_text
from ...core.gate.tool_call import is_in_tool
from ...core.policy.scopes import is_gated
from ...core.runs.run import Run, current_run
from ...core.tools.base import RejectingTool
from ...core.util.context import Binding
from ...core.util.steps import Steps, run_async, run_sync
from ..calls import field_of
from ..usage import cached_in

# LangChain adds this handler to every call made in the context, beside the user's own callbacks.
_reporter: ContextVar[BaseCallbackHandler | None] = ContextVar("agentnotify_lc", default=None)
register_configure_hook(_reporter, inheritable=True)

UNPARSED = "__invalid_json__"  # The one argument of a call whose JSON could not be parsed.


class Reporter(BaseCallbackHandler):
    """The span of one run, and the handler that reports its model calls."""

    run_inline = True
    raise_error = True

    def __init__(self, run: Run, retried_tools: Callable[[], set[str]]) -> None:
        self._run, self._retried_tools = run, retried_tools
        self._models: dict[UUID, str | None] = {}
        self._text_sources: dict[UUID, str] = {}
        self._steps: set[tuple[str, int]] = set()

    def open(self) -> Steps[None]:
        return self._run.open()

    def active(self) -> Binding:
        return Binding((_reporter, self), (current_run, self._run))

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        return self._run.close(None, error)

    def on_chain_start(self, *args: Any, metadata: Any = None, **kwargs: Any) -> None:
        """A halted graph finishes its current step, so each call has a result, and then stops."""
        if metadata and "langgraph_step" in metadata:
            graph = metadata.get("langgraph_checkpoint_ns", "").rpartition("|")[0]
            step = (graph, metadata["langgraph_step"])
            if step not in self._steps:
                self._run.unwind_if_halted()
                self._steps.add(step)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> Any:
        return run_sync(self._started(messages[0], **details))

    def on_llm_start(self, serialized: Any, prompts: Any, **details: Any) -> Any:
        return run_sync(self._started(prompts, **details))

    def on_llm_end(self, response: LLMResult, **details: Any) -> Any:
        return run_sync(self._ended(response, None, **details))

    def on_llm_error(self, error: BaseException, **details: Any) -> Any:
        return run_sync(self._ended(None, error, run_id=details["run_id"]))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        message = getattr(chunk, "message", None)  # `token` may be reasoning, or a list of blocks.
        self._add_text(run_id, "tokens", token if message is None else text_of(message))

    def on_stream_event(self, event: Any, *, run_id: UUID, **_: Any) -> None:
        if field_of(delta := field_of(event, "delta"), "type") == "text-delta":
            self._add_text(run_id, "events", field_of(delta, "text"))

    def _add_text(self, run_id: UUID, source: str, piece: object) -> None:
        """Some models report each piece by both callbacks, so a call keeps to the first."""
        is_text = piece and run_id in self._models
        if is_text and self._text_sources.setdefault(run_id, source) == source:
            stream_text(self._run, str(run_id), piece)

    def _started(self, messages: Any, *, run_id: UUID, **details: Any) -> Steps[None]:
        if _reporter.get() not in (self, None):
            return  # A graph inside this one reports its own calls.
        yield from before_model_call(self._run)
        self._run.unwind_if_halted()
        model = self._models[run_id] = (details.get("metadata") or {}).get("ls_model_name")
        tools = (details.get("invocation_params") or {}).get("tools") or ()
        start = events.GenerationStart(
            generation_id=str(run_id), model=model, messages=messages, tools=tools
        )
        yield from self._run.report(start)
        self._run.unwind_if_halted()

    def _ended(
        self, response: LLMResult | None, error: BaseException | None, *, run_id: UUID, **_: Any
    ) -> Steps[None]:
        if run_id not in self._models or isinstance(error, RunStopped):
            return  # After `RunStopped`, the run ends its open model calls when it closes.
        self._text_sources.pop(run_id, None)
        first = next((g for each in response.generations for g in each), None) if response else None
        message: Any = getattr(first, "message", None)
        unparsed = self._route_to_tool_node(message)
        usage = getattr(message, "usage_metadata", None) or {}
        generation_info = (first and first.generation_info) or {}
        info = {**getattr(message, "response_metadata", {}), **generation_info}
        end = events.GenerationEnd(
            generation_id=str(run_id),
            model=self._models.pop(run_id),
            content=text_of(message) if message else getattr(first, "text", ""),
            tool_calls=_tool_calls(message),
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cached_tokens=cached_in(usage),
            finish_reason=info.get("finish_reason") or info.get("stop_reason"),
            error=error,
        )
        yield from report_reply(self._run, end)
        for call in unparsed:
            tool = RejectingTool.unparsed(call["name"] or "")
            yield from report_invalid(self._run, tool, call["args"], call["id"])

    def _route_to_tool_node(self, message: Any) -> list[Any]:
        """Pass calls whose JSON is broken to their `ToolNode`, and return any that have none.

        LangChain sets them aside, which ends the turn with no answer. At the node the gate refuses
        them, and the model can try again.
        """
        unparsed = list(getattr(message, "invalid_tool_calls", ()))
        if not unparsed or is_in_tool(self._run):
            return []
        names = self._retried_tools() if is_gated(self._run.scopes) else ()
        for call in unparsed:
            if call["name"] in names and call["id"]:
                message.invalid_tool_calls.remove(call)
                arguments = {UNPARSED: call["args"]}
                message.tool_calls.append(
                    tool_call(name=call["name"], args=arguments, id=call["id"])
                )
        return list(message.invalid_tool_calls)


class AsyncReporter(Reporter):
    """For async runs, so that async hooks run on the caller's loop and do not block it."""

    async def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> Any:
        await run_async(self._started(messages[0], **details))

    async def on_llm_start(self, serialized: Any, prompts: Any, **details: Any) -> Any:
        await run_async(self._started(prompts, **details))

    async def on_llm_end(self, response: LLMResult, **details: Any) -> Any:
        await run_async(self._ended(response, None, **details))

    async def on_llm_error(self, error: BaseException, **details: Any) -> Any:
        await run_async(self._ended(None, error, run_id=details["run_id"]))


def prompt_in(input: Any) -> str:
    """The prompt in a graph's input, if that has the usual shape."""
    messages: Any = input.get("messages") if isinstance(input, Mapping) else None
    try:
        last = messages[-1:] if isinstance(messages, list) else [messages]
        (message,) = convert_to_messages(last)
        return (
            text_of(message)
            if message.type == "human" or field_of(message, "role") == "user"
            else ""
        )
    except Exception:
        return ""  # A custom state may use "messages" for anything.


def text_of(message: BaseMessage) -> str:
    return str(message.text)


def _tool_calls(message: Any) -> list[dict[str, Any]]:
    calls = getattr(message, "tool_calls", ())
    return [{"id": call["id"], "name": call["name"], "arguments": call["args"]} for call in calls]
