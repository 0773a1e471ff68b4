"""Reports an ADK agent's model calls, and the text that they stream."""

from collections.abc import Iterable
from contextlib import aclosing
from typing import Any

from google.adk.models.llm_response import LlmResponse
from google.genai import types

from ...core.gate.model_call import Generation, Reply, requested_call
from ...core.runs.run import Run
from ...core.util.spans import aiterate_within
from ..calls import field_of
from ..lookup import Halted, Stream
from ..usage import cached_in


async def report_responses(run: Run, responses: Stream, request: Any) -> Stream:
    whole: list[Any] = []
    buffered: list[Any] = []

    async def body() -> Stream:
        async for response in responses:
            buffered.append(response)
            if not response.partial:
                whole.append(response)
                continue
            generation.add_text(_text_of(field_of(response.content, "parts") or ()))
            if not any(each.get_function_calls() for each in whole):
                while buffered:
                    yield buffered.pop(0)

    model, messages, tools = request.model, request.contents, list(request.tools_dict.values())
    generation = Generation(
        run, lambda _: _reply(whole), model=model, messages=messages, tools=tools, unwind=Halted
    )
    try:
        async with aclosing(responses), aclosing(aiterate_within(generation, body)) as partials:
            async for response in partials:
                yield response
    except Halted:
        # ADK would log an error with its traceback, and perhaps retry. A final reply ends the run.
        part = types.Part(text="The run was stopped.")
        buffered = [LlmResponse(content=types.Content(role="model", parts=[part]))]
    # Yield these after the model call has ended: ADK runs a response's tools before it reads on.
    for response in buffered:
        yield response


def _text_of(parts: Iterable[Any]) -> str:
    return "".join(part.text or "" for part in parts if not part.thought)


def _reply(responses: list[Any]) -> Reply:
    parts = [part for each in responses for part in field_of(each.content, "parts") or ()]
    text = _text_of(parts)
    asked = [part.function_call for part in parts if part.function_call]
    calls = [requested_call(call.id, call.name, call.args) for call in asked]
    usage = next((r.usage_metadata for r in reversed(responses) if r.usage_metadata), None)
    used, total = field_of(usage, "prompt_token_count"), field_of(usage, "total_token_count")
    # Prefer the total, which includes thinking tokens.
    output = total - used if total and used else field_of(usage, "candidates_token_count")
    reason = str(field_of(responses[-1].finish_reason, "value") or "").lower() or None
    return Reply(
        text,
        calls,
        used,
        output,
        cached_in(usage),
        reason,
        None if parts else responses[-1].error_message,
    )
