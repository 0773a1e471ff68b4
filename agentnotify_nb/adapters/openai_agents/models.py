"""Reports the model calls of one OpenAI Agents run, and the text that they stream."""

from typing import Any

from ...core.gate.model_call import Generation, Reply, requested_call
from ...core.runs.run import Run
from ...core.util.patch import patch
from ...core.util.steps import run_async
from ..calls import field_of, text_in
from ..lookup import Halted
from ..usage import usage_in


class ModelCalls:
    def __init__(self) -> None:
        self.response: Any = None  # The latest.
        self._open: list[Generation] = []  # If a model call fails, the run ends it on closing.

    async def start(self, run: Run, agent: Any, items: Any) -> None:
        model = getattr(agent.model, "model", agent.model)
        name = model if isinstance(model, str) else None
        generation = Generation(
            run, _reply, model=name, messages=items, tools=agent.tools, unwind=Halted
        )
        await run_async(generation.open())
        self._open.append(generation)

    async def end(self, response: Any) -> None:
        self.response = response
        while self._open:
            await run_async(self._open.pop().close(response, None))

    def follow(self, stream: Any) -> None:
        """See a streamed run's events as they are queued, since its reader may lag or be gone."""
        patch(stream._event_queue, "put_nowait", self._queued)

    def _queued(self, proceed: Any, event: Any, /, **others: Any) -> None:
        data = getattr(event, "data", None)
        if self._open and field_of(data, "type") == "response.output_text.delta":
            self._open[-1].add_text(field_of(data, "delta"))
        proceed(event, **others)


def _reply(response: Any) -> Reply:
    kinds = [(field_of(item, "type"), item) for item in response.output]
    calls = [
        requested_call(i.call_id, i.name, i.arguments) for k, i in kinds if k == "function_call"
    ]
    custom = (item for kind, item in kinds if kind == "custom_tool_call")
    calls += [requested_call(each.call_id, each.name, {"input": each.input}) for each in custom]
    text = "\n".join(text_in(item) for kind, item in kinds if kind == "message")
    return Reply(text, calls, *usage_in(response.usage), "tool_calls" if calls else "stop")
