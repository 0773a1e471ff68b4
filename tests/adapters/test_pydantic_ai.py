import asyncio

import pytest
from pydantic_ai import (
    Choice,
    Choices,
    DeferredToolRequests,
    FunctionToolset,
    NativeOutput,
    PromptedOutput,
    RunContext,
    TextOutput,
    ToolOutput,
)
from pydantic_ai.capabilities import WebSearch

import agentnotify_nb as an

from ..support.agents import PydanticAI
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})

pytestmark = pytest.mark.usefixtures("balanced")


async def by_node(agent):
    async with agent.iter("go") as run:
        return [node async for node in run]


async def by_event(agent):
    async with agent.run_stream_events("go") as events:
        return [event async for event in events]


@pytest.mark.parametrize("way", [by_node, by_event])
def test_every_way_to_run_is_gated(model, seen, way):
    kit = PydanticAI(model.url)
    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    asyncio.run(way(kit.agent))
    assert (kit.ran, seen.one(an.AgentEnd).denials, seen.one(an.AgentEnd).tokens) == ([], 1, 240)


def test_many_denials_do_not_use_up_the_agents_retries(model):
    kit = PydanticAI(model.url)
    an.watch(kit.agent, block="delete_*")
    model.play(*([("delete_file", {"path": path})] for path in "abcd"))
    assert (kit.run(), kit.ran) == ("Done.", [])


def test_a_toolset_for_one_run_is_gated_and_its_context_is_not_shown(model):
    def greet(ctx: RunContext[str], name: str) -> str:
        """Greet."""
        return f"{ctx.deps} {name}"

    kit = PydanticAI(model.url)
    kit.options.update(toolsets=[FunctionToolset([greet]).prefixed("x")], deps="Hello")
    an.watch(kit.agent, ask="*", responder=(person := Person("approve", {"name": "b"})))
    model.play([("x_greet", {"name": "a"})])
    kit.run()
    assert (person.asked[0].arguments, model.told()[0].endswith("Hello b")) == ({"name": "a"}, True)


def test_its_own_approval_comes_first_and_is_no_yes_for_the_gate(model):
    kit = PydanticAI(model.url, [], output_type=[str, DeferredToolRequests])
    kit.agent.tool_plain(name="wipe", requires_approval=True)(lambda: kit.ran.append("wipe"))
    an.watch(kit.agent, ask="wipe", responder=(person := Person("deny")))
    model.play([("wipe", {})])
    first = kit.agent.run_sync("go")
    assert person.asked == []
    yes = first.output.build_results(approve_all=True)
    kit.agent.run_sync(message_history=first.all_messages(), deferred_tool_results=yes)
    assert (len(person.asked), kit.ran) == (1, [])


def test_a_hosted_tool_and_an_output_function_are_named(model):
    def publish(text: str) -> str:
        return text

    kit = PydanticAI(model.url, capabilities=[WebSearch()], output_type=publish)
    with pytest.warns(UserWarning, match="hosted tool web_search; the output function publish"):
        an.watch(kit.agent, ask="*")


@pytest.mark.parametrize(
    "wrap",
    [
        ToolOutput,
        TextOutput,
        NativeOutput,
        lambda function: PromptedOutput([int, function]),
        lambda function: Choices({"go": Choice("Go.", value=function), "stay": "Stay."}),
    ],
)
def test_an_output_function_is_named_however_it_is_wrapped(model, wrap):
    def publish(text: str = "") -> str:
        return text

    with pytest.warns(UserWarning, match=r"cannot gate the output function publish\.$"):
        an.watch(PydanticAI(model.url, output_type=wrap(publish)).agent, ask="*")
