"""Reports CrewAI's model calls, which its event bus delivers late, out of order or even twice."""

import inspect
from typing import Any

from crewai.hooks.dispatch import HookAborted
from crewai.llms.base_llm import BaseLLM
from crewai.types.usage_metrics import UsageMetrics
from crewai.utilities.agent_utils import extract_tool_call_info

from ...core.gate.model_call import Generation, Reply, current_generation, requested_call
from ...core.runs.run import Run, delegating_run
from ...core.util.patch import patch
from ...core.util.spans import await_within, call_within


def patch_all(kind: Any = BaseLLM) -> None:
    """Patch every provider's class. CrewAI imports each one when its first model is created."""
    for subclass in kind.__subclasses__():
        for name in vars(subclass).keys() & {"call", "acall"}:
            patch(subclass, name, _call)
        patch_all(subclass)


class _Generation(Generation):
    def __init__(self, run: Run, model: str, messages: Any, tools: Any) -> None:
        self.usage: list[Any] = []
        messages = [messages] if isinstance(messages, str) else messages or ()
        super().__init__(
            run, self._reply_of, model=model, messages=messages, tools=tools, unwind=HookAborted
        )

    def _reply_of(self, answer: Any) -> Reply:
        found = map(extract_tool_call_info, answer) if isinstance(answer, list) else ()
        calls = [requested_call(*call) for call in found if call]
        usage = [used for used in map(UsageMetrics.from_provider_dict, self.usage) if used]
        text = answer if isinstance(answer, str) else ""
        input_tokens = sum(used.prompt_tokens for used in usage)
        output_tokens = sum(used.completion_tokens for used in usage)
        return Reply(text, calls, input_tokens, output_tokens, "tool_calls" if calls else "stop")


def _call(proceed: Any, llm: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (run := delegating_run()) is None or current_generation.get() is not None:
        return proceed(llm, *args, **kwargs)
    messages = args[0] if args else kwargs.get("messages")
    generation = _Generation(run, llm.model, messages, kwargs.get("tools") or ())
    within: Any = await_within if inspect.iscoroutinefunction(proceed) else call_within
    return within(generation, lambda: proceed(llm, *args, **kwargs))


def count(proceed: Any, llm: Any, /, usage_data: Any) -> Any:
    """A patch for the method that records token usage, since a call returns only the answer."""
    if isinstance(generation := current_generation.get(), _Generation):
        generation.usage.append(usage_data)
    return proceed(llm, usage_data)
