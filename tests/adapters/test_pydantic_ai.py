import asyncio
import dataclasses
import inspect

import pydantic_ai
import pytest
from pydantic_ai import (
    DeferredToolRequests,
    FunctionToolset,
    NativeOutput,
    PromptedOutput,
    RunContext,
    TextOutput,
    ToolDefinition,
    ToolOutput,
)
from pydantic_ai.agent import WrapperAgent
from pydantic_ai.capabilities import WebSearch

import agentnotify_nb as an
from agentnotify_nb.adapters.base import Adapter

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


def as_choice(function):
    return pydantic_ai.Choices({"go": pydantic_ai.Choice("Go.", value=function), "stay": "Stay."})


@pytest.mark.parametrize(
    "wrap",
    [
        ToolOutput,
        TextOutput,
        NativeOutput,
        lambda function: PromptedOutput([int, function]),
        *([as_choice] if hasattr(pydantic_ai, "Choices") else []),
    ],
)
def test_an_output_function_is_named_however_it_is_wrapped(model, wrap):
    def publish(text: str = "") -> str:
        return text

    with pytest.warns(UserWarning, match=r"cannot gate the output function publish\.$"):
        an.watch(PydanticAI(model.url, output_type=wrap(publish)).agent, ask="*")


def wrapping(make_wrapper, position=None):
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering

    class Wrapping(AbstractCapability):
        def get_ordering(self):
            return CapabilityOrdering(position=position)

        def get_wrapper_toolset(self, toolset):
            return make_wrapper(toolset)

    return Wrapping()


@pytest.mark.parametrize("position", ["outermost", "innermost"])
def test_a_tool_that_a_capabilitys_wrapper_adds_is_gated(model, position):
    from pydantic_ai import CombinedToolset, FunctionToolset

    adding = wrapping(lambda toolset: CombinedToolset([toolset, added]), position)
    kit = PydanticAI(model.url, [], capabilities=[adding])
    added = FunctionToolset(kit._tools())
    an.watch(kit.agent, otherwise="block")
    model.play([("delete_file", {"path": "a"})])
    assert kit.run() == "Done."
    assert kit.ran == []


def test_a_tool_that_a_capability_renames_is_asked_about_once_by_the_models_name(model):
    kit = PydanticAI(model.url, capabilities=[wrapping(lambda toolset: toolset.prefixed("fs"))])
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    model.play([("fs_delete_file", {"path": "a"})])
    kit.run()
    assert [prompt.tool_name for prompt in person.asked] == ["fs_delete_file"]


def test_overriding_an_agents_capabilities_leaves_its_gate(model):
    kit = PydanticAI(model.url)
    an.watch(kit.agent, block="delete_*")
    model.play([("delete_file", {"path": "a"})])
    has_own = "capabilities" in inspect.signature(kit.agent.override).parameters
    with kit.agent.override(**{"capabilities" if has_own else "toolsets": []}):
        assert kit.run() == "Done."
    assert kit.ran == []


@pytest.mark.parametrize("wrap", [lambda agent: agent, WrapperAgent], ids=["bare", "wrapped"])
def test_a_name_inferred_from_a_variable_is_not_a_given_one(model, wrap):
    an.watch(PydanticAI(model.url).agent)
    inner = PydanticAI(model.url, name=None).agent
    helper = wrap(inner)
    helper.run_sync("go")
    assert inner.name in ("inner", "helper")
    assert Adapter.of(an.watch(inner)).scope.given_name is None
    an.unwatch(inner).name = "tidy"
    assert Adapter.of(an.watch(inner)).scope.given_name == "tidy"


def test_the_usual_variable_is_no_given_name_though_nothing_saw_it_inferred(model):
    agent = an.watch(PydanticAI(model.url, name="agent").agent)
    assert Adapter.of(agent).scope.given_name is None


def test_the_mcp_servers_that_claude_code_runs_itself_are_named(model):
    kit = PydanticAI(model.url, model_settings={"claude_agent_inherit_mcp_servers": True})
    with pytest.warns(UserWarning, match="cannot gate the tools of Claude Code's own MCP servers"):
        an.watch(kit.agent, ask="*")


if hasattr(ToolDefinition, "description_authority"):  # From Pydantic AI 2.84.

    @pytest.mark.parametrize(
        ("answer", "ran"),
        [(["deny"], []), (["approve", {"path": "b"}], [("delete_file", "b")])],
    )
    def test_a_tool_behind_a_dispatching_tool_is_asked_about_once_as_itself(model, answer, ran):
        def lowered(ctx, definitions):
            return [dataclasses.replace(d, description_authority="none") for d in definitions]

        kit = PydanticAI(model.url, [])
        kit.options["toolsets"] = [FunctionToolset(kit._tools(), id="files").prepared(lowered)]
        an.watch(kit.agent, ask="*", responder=(person := Person(*answer)))
        kit.run()
        (offered,) = model.requests[0]["tools"]
        call = {"tool_name": "delete_file", "args_json": '{"path": "a"}'}
        model.play([(offered["function"]["name"], call)])
        assert kit.run() == "Done."
        assert [prompt.tool_name for prompt in person.asked] == ["delete_file"]
        assert kit.ran == ran


@pytest.mark.usefixtures("balanced")
def test_run_stream_reports_its_last_reply_before_that_replys_calls(model, seen, streamed):
    kit, person = PydanticAI(model.url), Person("deny")
    an.watch(kit.agent, ask="delete_*", responder=person)
    model.play([("read_file", {"path": "a"})], ["I am ", "unsure.", ("delete_file", {"path": "a"})])
    assert kit.stream_answer()[-1] == "I am unsure."
    roles = [message.role for message in seen.of(an.MessageAdded)]
    assert roles == ["user", "assistant", "tool", "assistant", "tool"]
    assert person.asked[0].context == "I am unsure."
    assert [piece for _, piece in streamed] == ["I am ", "unsure."]
    assert kit.ran == [("read_file", "a")]
    assert seen.one(an.AgentEnd).tokens == 240


def test_stop_reaches_the_caller_of_run_stream(model):
    kit = PydanticAI(model.url)
    an.watch(kit.agent, ask="*", responder=Person("stop", "enough"))
    model.play([("delete_file", {"path": "a"})])
    with pytest.raises(an.RunStopped, match="enough"):
        kit.stream_answer()
    assert kit.ran == []
