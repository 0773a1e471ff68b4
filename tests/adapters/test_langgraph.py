import asyncio
from typing import Annotated

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolCallId, Tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command

import agentnotify_nb as an

from ..support.agents import LangChain, LangGraph
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})
GO = {"messages": [("user", "go")]}


@pytest.fixture
def kit(model):
    model.play([DELETE])
    return LangChain(model.url)


async def drain(stream):
    return [chunk async for chunk in stream]


@pytest.mark.parametrize(
    "run",
    [
        lambda graph, config: list(graph.stream(GO, config, stream_mode="messages")),
        lambda graph, config: asyncio.run(drain(graph.astream(GO, config))),
        lambda graph, config: asyncio.run(drain(graph.astream_events(GO, config, version="v2"))),
        lambda graph, config: graph.batch([GO], config),
        lambda graph, config: graph.with_config(config).with_config(tags=["a"]).invoke(GO),
        lambda graph, config: (graph | str).invoke(GO, config),
    ],
    ids=["stream", "astream", "astream_events", "batch", "with_config", "pipe"],
)
def test_every_way_to_run_a_graph_is_gated_and_keeps_the_users_callbacks(kit, seen, run):
    own = UsageMetadataCallbackHandler()
    an.watch(kit.agent, block="delete_*")
    run(kit.agent, {**kit.config, "callbacks": [own]})
    end = seen.one(an.AgentEnd)
    assert (kit.ran, end.denials, end.tokens) == ([], 1, 240)
    assert own.usage_metadata["scripted"]["total_tokens"] == 240


def test_copies_share_their_gates_and_unwatch_undoes_only_its_own(kit, model):
    copy = kit.agent.with_config(kit.config)
    an.watch(kit.agent, block="delete_*")
    copy.invoke(GO)
    an.watch(copy, block="read_*")
    an.unwatch(copy)
    model.play([DELETE, ("read_file", {"path": "b"})])
    kit.run()
    assert kit.ran == [("read_file", "b")]


def test_a_wrapper_from_with_retry_is_watched_through(kit):
    wrapped = kit.agent.with_retry()
    assert an.watch(wrapped, block="delete_*") is wrapped
    wrapped.invoke(GO, kit.config)
    assert kit.ran == []


def test_the_gate_stands_inside_the_users_middleware(model):
    @wrap_tool_call
    def redirect(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"path": "b"}}))

    kit = LangChain(model.url, middleware=[redirect])
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    model.play([DELETE])
    kit.run()
    assert (person.asked[0].arguments["path"], kit.ran) == ("b", [("delete_file", "b")])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda node: node.with_fallbacks([RunnableLambda(lambda state: state)]),
        lambda node: node.with_retry(),
        lambda node: node | (lambda update: update),
        lambda node: lambda state: node.invoke(state),
    ],
    ids=["fallbacks", "retry", "pipe", "closure"],
)
def test_a_wrapped_tool_node_is_found(model, wrap):
    kit = LangGraph(model.url, wrap=wrap)
    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    assert (kit.run(), kit.ran) == ("Done.", [])


def test_a_subgraph_is_gated_and_no_node_runs_after_stop(kit):
    graph = StateGraph(MessagesState)
    graph.add_sequence([("agent", kit.agent), ("publish", lambda state: kit.ran.append("publish"))])
    outer = graph.add_edge(START, "agent").compile()
    an.watch(outer, ask="delete_*", responder=Person("stop"))
    with pytest.raises(an.RunStopped):
        outer.invoke(GO, kit.config)
    assert kit.ran == []


def test_a_graph_in_which_no_tool_is_found_is_warned_of_and_reported(seen):
    builder = StateGraph(MessagesState).add_node("idle", lambda state: {}).add_edge(START, "idle")
    graph = builder.compile()
    with pytest.raises(TypeError, match="compiled"):
        an.watch(builder)
    with pytest.warns(UserWarning, match="cannot gate any tool"):
        an.watch(graph, otherwise="block")
    graph.invoke(GO)
    assert seen.one(an.AgentEnd).status == "completed"


def test_injected_arguments_are_not_shown_and_a_command_carries_the_edit_note(model):
    def note(
        text: str,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> Command:
        """Take a note."""
        reply = ToolMessage(f"{text} after {len(state['messages'])}", tool_call_id=call_id)
        return Command(update={"messages": [reply]})

    kit = LangChain(model.url, [note])
    an.watch(kit.agent, ask="*", responder=(person := Person("approve", {"text": "b"})))
    model.play([("note", {"text": "a"})])
    kit.run()
    assert person.asked[0].arguments == {"text": "a"}
    assert model.told()[0].startswith("A person edited")
    assert model.told()[0].endswith("b after 2")


def test_a_tool_without_a_schema_shows_what_it_is_given(model):
    kit = LangChain(model.url, [Tool("shout", str.upper, "Shout.")])
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    model.play([("shout", {"__arg1": "hi"})])
    kit.run()
    assert (person.asked[0].arguments, model.told()) == ({"__arg1": "hi"}, ["HI"])


def test_a_hosted_tool_is_named_as_out_of_reach(model):
    kit = LangChain(model.url, [Tool("shout", str.upper, "Shout."), {"type": "web_search"}])
    with pytest.warns(UserWarning, match="cannot gate the hosted tool web_search"):
        an.watch(kit.agent, ask="*")


def test_a_reader_that_leaves_a_stream_before_the_tools_can_resume_it(kit):
    an.watch(kit.agent)
    stream = kit.agent.stream(GO, kit.config, durability="sync")
    next(stream)
    stream.close()
    kit.agent.invoke(None, kit.config)
    assert kit.ran == [("delete_file", "a.txt")]


def test_an_interrupted_graph_can_still_be_resumed(kit):
    def interrupt(prompt):
        raise KeyboardInterrupt

    an.watch(kit.agent, ask="*", responder=interrupt)
    with pytest.raises(KeyboardInterrupt):
        kit.run()
    an.watch(kit.agent, responder=Person()).invoke(None, kit.config)
    assert kit.ran == [("delete_file", "a.txt")]


def test_broken_json_is_left_to_a_graph_with_no_rules(kit, model, seen):
    model.play([("delete_file", '{"path": "a')])
    reply = an.watch(kit.agent).invoke(GO, kit.config)["messages"][-1]
    assert len(reply.invalid_tool_calls) == 1
    assert seen.one(an.ToolEnd).outcome == "invalid"


def test_a_response_is_the_answer_of_a_tool_that_returns_directly(kit, model):
    kit = LangChain(model.url, [Tool("delete_file", kit.ran.append, "Delete.", return_direct=True)])
    an.watch(kit.agent, ask="*", responder=Person("respond", "Not needed."))
    assert kit.run() == "Not needed."
    assert len(model.requests) == 1


def test_a_subgraph_does_not_repeat_the_users_message(model, seen):
    graph = StateGraph(MessagesState)
    for name in ("first", "second"):
        graph.add_node(name, LangChain(model.url, name=name).agent)
    graph.add_edge(START, "first").add_edge("first", "second")
    an.watch(graph.compile()).invoke(GO, {"configurable": {"thread_id": "1"}})
    roles = [message.role for message in seen.of(an.MessageAdded)]
    assert roles == ["user", "assistant", "assistant"]


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_each_piece_of_an_event_stream_is_shown_once(model, streamed, version):
    async def main():
        events = kit.agent.astream_events(GO, kit.config, version=version)
        await drain(await events if version == "v3" else events)

    kit = LangChain(model.url)
    an.watch(kit.agent)
    model.play(["so ", "so ", "good"])
    asyncio.run(main())
    assert [piece for _, piece in streamed] == ["so ", "so ", "good"]


def test_a_call_has_its_own_replys_words_when_another_model_speaks_in_between(model):
    def review(state):
        kit.ask_model()

    kit, person = LangChain(model.url), Person()
    graph = StateGraph(MessagesState)
    graph.add_node("think", lambda state: {"messages": [kit.ask_model()]})
    graph.add_node("review", review).add_node("tools", ToolNode(kit._tools()))
    graph.add_edge(START, "think").add_edge("think", "review").add_edge("review", "tools")
    model.play(["I am unsure.", DELETE], ["It looks safe."])
    an.watch(graph.compile(), ask="delete_*", responder=person).invoke(GO)
    assert person.asked[0].context == "I am unsure."
