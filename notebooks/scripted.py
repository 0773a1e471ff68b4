"""A real Strands agent on a model that plays a plan, so that the notebooks need no API key."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from strands import Agent, tool
from strands.models import Model

Plan = Sequence[tuple[str, dict[str, Any]]]


class ScriptedModel(Model):
    """It makes one call of the plan per turn, each for a made-up 120 tokens."""

    update_config = structured_output = None

    def __init__(self, plan: Plan, seconds: float) -> None:
        self.plan, self.seconds = plan, seconds

    def get_config(self) -> dict[str, str]:
        return {"model_id": "scripted"}

    async def stream(self, messages: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        await asyncio.sleep(self.seconds)
        calls = self.plan[len(messages) // 2 :][:1]
        yield {"messageStart": {"role": "assistant"}}
        for name, arguments in calls:
            use = {"toolUseId": f"call_{len(messages)}", "name": name}
            yield {"contentBlockStart": {"start": {"toolUse": use}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(arguments)}}}}
        if not calls:
            yield {"contentBlockDelta": {"delta": {"text": "Done."}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if calls else "end_turn"}}
        usage = {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}


def scripted_agent(
    name: str, plan: Plan, *functions: Callable[..., str], seconds: float = 0
) -> Agent:
    """`seconds` is how long its model takes over each turn."""
    tools = [tool(function) for function in functions]
    return Agent(name=name, model=ScriptedModel(plan, seconds), tools=tools, callback_handler=None)
