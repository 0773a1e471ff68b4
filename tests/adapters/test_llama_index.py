"""What only LlamaIndex has."""

import asyncio

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, ReActAgent, ToolCallResult

import agentnotify_nb as an

from ..support.agents import LlamaIndex
from ..support.recording import Person

pytestmark = pytest.mark.usefixtures("balanced")

DELETE = ("delete_file", {"path": "a.txt"})


def events_of(agent):
    async def main():
        handler = agent.run("go")
        events = [event async for event in handler.stream_events()]
        await handler
        return events

    return asyncio.run(main())


@pytest.mark.parametrize("watched", ["the workflow", "the member"])
def test_the_target_of_a_handoff_is_gated_and_the_handoff_is_not(model, watched):
    first, second = LlamaIndex(model.url, [], name="first"), LlamaIndex(model.url, name="second")
    first.agent.description = second.agent.description = "Tidies."
    workflow = AgentWorkflow([first.agent, second.agent], root_agent="first")
    thing = workflow if watched == "the workflow" else second.agent
    an.watch(thing, otherwise="ask", responder=(person := Person("deny")))
    model.play([("handoff", {"to_agent": "second", "reason": "Yours."})], [DELETE])
    events_of(workflow)
    assert [(each.agent, each.tool_name) for each in person.asked] == [("second", "delete_file")]
    assert second.ran == []


def test_a_react_agent_is_gated(model):
    kit = LlamaIndex(model.url)
    agent = ReActAgent(llm=kit.agent.llm, tools=kit.agent.tools)
    an.watch(agent, ask="delete_*", responder=Person("approve", {"path": "b.txt"}))
    model.play([DELETE])
    events_of(agent)
    assert kit.ran == [("delete_file", "b.txt")]


def test_the_stream_does_not_have_a_withheld_result(model):
    kit = LlamaIndex(model.url)
    an.watch(kit.agent, review=True, responder=Person("deny"))
    model.play([("read_file", {"path": "a.txt"})])
    (result,) = (each for each in events_of(kit.agent) if isinstance(each, ToolCallResult))
    assert "withheld" in result.tool_output.content
    assert "contents of" not in repr(result)
