"""Reports CrewAI's model calls, which its event bus delivers late, out of order or even twice."""

import functools
import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from crewai.events import LLMStreamChunkEvent, crewai_event_bus
from crewai.hooks.dispatch import HookAborted
from crewai.llms.base_llm import BaseLLM
from crewai.types.usage_metrics import UsageMetrics
from crewai.utilities.agent_utils import extract_tool_call_info
from crewai.utilities.string_utils import sanitize_tool_name

from ...core.gate.invalid import report_invalid
from ...core.gate.model_call import Generation, Reply, current_generation, requested_call
from ...core.runs.run import Run, delegating_run
from ...core.tools.base import RejectingTool
from ...core.util.spans import await_within, call_within
from ...core.util.steps import Steps
from ...core.util.values import parse_json
from ..calls import field_of, text_in
from ..patching import patch_subclasses
from ..usage import total_of, usage_in

# The methods to which one provider or another passes its whole response.
_RESPONSE_READERS = (
    "_extract_finish_reason_and_id",
    "_extract_finish_reason_and_response_id",
    "_extract_chat_finish_reason_and_id",
    "_extract_responses_finish_reason_and_id",
)


def patch_all() -> None:
    """Patch every provider's class. CrewAI imports each one when its first model is created."""
    patch_subclasses(BaseLLM, _call, "call", "acall")
    patch_subclasses(BaseLLM, _read_response, *_RESPONSE_READERS)
    _listen_to_streams()


@functools.cache
def _listen_to_streams() -> None:
    """Unlike its other events, the bus delivers a stream's chunks at once, on their own thread."""
    crewai_event_bus.on(LLMStreamChunkEvent)(_on_chunk)


def _on_chunk(source: Any, event: Any) -> None:
    if isinstance(generation := current_generation.get(), _Generation) and not event.tool_call:
        generation.pieces.append(event.chunk)
        generation.add_text(event.chunk)


def _read_response(proceed: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Keep the text of a reply. If it also calls tools, CrewAI returns only the calls."""
    if isinstance(generation := current_generation.get(), _Generation) and args:
        with suppress(Exception):  # The agent can still use a response that we cannot read.
            generation.text = _text_of(args[-1]) or generation.text
    return proceed(*args, **kwargs)


def _text_of(response: Any) -> str:
    """In the formats of OpenAI and LiteLLM, Gemini, Bedrock, the Responses API and Anthropic."""
    if choices := field_of(response, "choices"):
        return text_in(field_of(choices[0], "message"))
    if candidates := field_of(response, "candidates"):
        parts = field_of(candidates[0].content, "parts") or ()
        return "".join(part.text or "" for part in parts if not part.thought)
    output = field_of(response, "output")
    blocks = field_of(field_of(output, "message"), "content") or output
    blocks = blocks or field_of(response, "content") or ()
    said = (block for block in blocks if field_of(block, "type") in (None, "text", "message"))
    return "\n".join(filter(None, map(text_in, said)))


class _Generation(Generation):
    def __init__(self, run: Run, model: str, messages: Any, tools: Any) -> None:
        self.usage: list[Any] = []
        self.pieces: list[str] = []
        self.text = ""
        self._offered = {field_of(field_of(tool, "function"), "name") for tool in tools}
        messages = [messages] if isinstance(messages, str) else messages or ()
        super().__init__(
            run, self._reply_of, model=model, messages=messages, tools=tools, unwind=HookAborted
        )

    def close(self, result: Any, error: BaseException | None) -> Steps[None]:
        """Also report the calls that CrewAI will reject, as it has no one place that does so."""
        yield from super().close(result, error)
        for call_id, name, sent in _calls_in(result) if self._offered else ():
            name, given = sanitize_tool_name(name or ""), parse_json(sent or None)
            if name not in self._offered:
                yield from report_invalid(self.run, RejectingTool.unknown(name), given, call_id)
            elif sent != {} and not isinstance(given, Mapping):
                yield from report_invalid(self.run, RejectingTool.unparsed(name), given, call_id)

    def _reply_of(self, answer: Any) -> Reply:
        calls = [requested_call(*call) for call in _calls_in(answer)]
        usage = [used for used in map(UsageMetrics.from_provider_dict, self.usage) if used]
        text = answer if isinstance(answer, str) else "".join(self.pieces) or self.text
        return Reply(
            text, calls, *total_of(map(usage_in, usage)), "tool_calls" if calls else "stop"
        )


def _calls_in(answer: Any) -> list[Any]:
    """The id, name and arguments of each tool call in a model's answer."""
    return list(filter(None, map(extract_tool_call_info, answer if type(answer) is list else ())))


def _call(proceed: Any, llm: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (run := delegating_run()) is None or current_generation.get() is not None:
        return proceed(llm, *args, **kwargs)
    messages = args[0] if args else kwargs.get("messages")
    generation = _Generation(run, llm.model, messages, kwargs.get("tools") or ())
    within: Any = await_within if inspect.iscoroutinefunction(proceed) else call_within
    return within(generation, lambda: proceed(llm, *args, **kwargs))


def count(proceed: Any, llm: Any, /, usage_data: Any, **others: Any) -> Any:
    """A patch for the method that records token usage, since a call returns only the answer."""
    if isinstance(generation := current_generation.get(), _Generation):
        generation.usage.append(usage_data)
    return proceed(llm, usage_data, **others)
