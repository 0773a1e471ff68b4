"""Storing an interrupted turn in its session, which the SDK does only for a finished one."""

from typing import Any

import agents

from ...core.runs.run import Run
from ..calls import field_of
from ..results import result_for


async def store_last_turn(run: Run, session: Any, response: Any) -> None:
    """`response` is the model's latest one, or `None`."""
    if response is None:
        return
    calls = [item for item in response.output if item.type == "function_call"]
    recent = await session.get_items(limit=2 * len(response.output))
    stored = {field_of(item, "call_id") for item in recent}
    if not calls or not stored.isdisjoint(call.call_id for call in calls):
        return
    # A call of another kind would need a result of its own kind.
    items = response.to_input_items()
    items = [item for item in items if item["type"] == "function_call" or "call_id" not in item]
    await session.add_items([*items, *(_output(run, call) for call in calls)])


def _output(run: Run, call: Any) -> Any:
    result = result_for(run, call.call_id, call.name)
    output = result.value.output if result.has_value else result.text
    return agents.ItemHelpers.tool_call_output_item(call, output)
