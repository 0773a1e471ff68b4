"""A real Strands agent on a scripted model, built inside a task and never given to `watch`."""

import json
import os
from pathlib import Path


def run_agent(number, log, gated_every=10):
    """Two model calls and one tool call. What `ship` really did is appended to `log`."""
    from strands import Agent, tool
    from strands.models import Model

    @tool
    def ship(order: int) -> str:
        """Ship an order."""
        with Path(log).open("a") as file:
            print(order, os.getpid(), file=file)
        return "shipped"

    @tool
    def look(order: int) -> str:
        """Look at an order."""
        return "fine"

    class Scripted(Model):
        update_config = structured_output = None

        def get_config(self):
            return {"model_id": "scripted"}

        async def stream(self, messages, *args, **kwargs):
            yield {"messageStart": {"role": "assistant"}}
            if is_first := len(messages) == 1:
                use = {"toolUseId": "call", "name": "look" if number % gated_every else "ship"}
                yield {"contentBlockStart": {"start": {"toolUse": use}}}
                yield {
                    "contentBlockDelta": {
                        "delta": {"toolUse": {"input": json.dumps({"order": number})}}
                    }
                }
            else:
                said = messages[-1]["content"][0]["toolResult"]["content"][-1]["text"]
                yield {"contentBlockDelta": {"delta": {"text": said}}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "tool_use" if is_first else "end_turn"}}
            usage = {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}
            yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}

    agent = Agent(name="clerk", model=Scripted(), tools=[ship, look], callback_handler=None)
    return str(agent(f"Order {number}")).strip()


def shipped(log):
    return sorted(int(line.split()[0]) for line in Path(log).read_text().splitlines())


CLUSTER = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
# Even with no dashboard it serves HTTP, and would warn if another test had the usual port.
CLUSTER["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
