"""A run that stops for its framework's own approval is waiting, and neither finished nor failed."""

import asyncio

import pytest

import agentnotify_nb as an

from ..support.agents import kits_that
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})


def langgraph_middleware(make, how):
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langgraph.types import Command

    kit = make(middleware=[HumanInTheLoopMiddleware({"delete_file": True})])
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    return kit, lambda: kit.agent.invoke(approval, kit.config), getattr(kit, how)


def openai_agents(make, how):
    from agents import Runner

    async def start():
        if how == "run":
            results.append(await Runner.run(kit.agent, "go"))
        else:
            results.append(streamed := Runner.run_streamed(kit.agent, "go"))
            [event async for event in streamed.stream_events()]

    def resume():
        state = results[0].to_state()
        state.approve(*results[0].interruptions)
        asyncio.run(Runner.run(kit.agent, state))

    kit, results = make(), []
    kit.agent.tools[1].needs_approval = True
    return kit, resume, lambda: asyncio.run(start())


def pydantic_ai(make, how):
    from pydantic_ai import DeferredToolRequests

    async def start():
        if how == "run":
            result = await kit.agent.run("go")
            results.append((result.all_messages(), result.output))
        else:
            async with kit.agent.run_stream("go") as result:
                output = await result.get_output()
            results.append((result.all_messages(), output))

    def resume():
        ((history, requests),) = results
        answers = requests.build_results(approve_all=True)
        asyncio.run(kit.agent.run(message_history=history, deferred_tool_results=answers))

    kit, results = make(output_type=[str, DeferredToolRequests]), []
    kit.agent._function_toolset.tools["delete_file"].requires_approval = True
    return kit, resume, lambda: asyncio.run(start())


def strands(make, how):
    from strands.hooks import BeforeToolCallEvent

    def start():
        results.append(kit.agent("go") if how == "run" else kit.stream()[-1]["result"])

    def resume():
        (asked,) = results[0].interrupts
        kit.agent([{"interruptResponse": {"interruptId": asked.id, "response": "y"}}])

    kit, results = make(), []
    kit.agent.add_hook(lambda event: event.interrupt("sure?") and None, BeforeToolCallEvent)
    return kit, resume, start


def agent_framework(make, how):
    from agent_framework import Message

    async def start():
        started = kit.agent.run("go", session=kit.session, stream=how == "stream")
        results.append(await (started.get_final_response() if how == "stream" else started))

    async def resume():
        answers = [it.to_function_approval_response(True) for it in results[0].user_input_requests]
        await kit.agent.run(Message("user", answers), session=kit.session)

    kit, results = make(), []
    kit.agent.default_options["tools"][1].approval_mode = "always_require"
    return kit, lambda: asyncio.run(resume()), lambda: asyncio.run(start())


WAYS = {
    "LangChain": langgraph_middleware,
    "DeepAgent": langgraph_middleware,
    "OpenAIAgentsAsync": openai_agents,
    "PydanticAIAsync": pydantic_ai,
    "Strands": strands,
    "AgentFramework": agent_framework,
}


@kits_that(lambda kind: kind.__name__ in WAYS)
@pytest.mark.parametrize("how", ["run", "stream"])
def test_the_run_is_waiting_until_it_is_resumed(kind, make, model, seen, how):
    kit, resume, start = WAYS[kind.__name__](make, how)
    an.watch(kit.agent)
    model.play([DELETE])
    start()
    end = seen.one(an.AgentEnd)
    assert end.waiting
    assert end.status == "completed"
    assert "Waiting for a person" in seen.messages()[-1]
    assert kit.ran == []
    resume()
    assert kit.ran == [("delete_file", "a.txt")]
    assert not seen.of(an.AgentEnd)[-1].waiting


@kits_that(lambda kind: kind.__name__ in WAYS)
def test_a_task_around_it_is_waiting_too_unless_it_resumes_it(kind, make, model, seen):
    for resumes in (False, True):
        kit, resume, start = WAYS[kind.__name__](make, "run")
        an.watch(kit.agent)
        model.play([DELETE])
        with an.task("Tidy up"):
            start()
            if resumes:
                resume()
        assert seen.of(an.AgentEnd)[-1].waiting is not resumes


def _tool_that_waits(kind):
    """The tool, and the agent's options."""

    def confirm() -> str:
        """Confirm."""
        if kind.is_langgraph:
            from langgraph.types import interrupt

            return interrupt("Sure?")
        from pydantic_ai import ApprovalRequired

        raise ApprovalRequired

    if kind.extra == "strands":
        from strands import tool

        def ask(tool_context) -> str:
            """Confirm."""
            return tool_context.interrupt("sure?")

        return tool(ask, name="confirm", context=True), {}
    if kind.extra == "google-adk":
        from google.adk.tools import FunctionTool

        return FunctionTool(confirm, require_confirmation=True), {}
    if kind.extra == "pydantic-ai":
        from pydantic_ai import DeferredToolRequests

        return confirm, {"output_type": [str, DeferredToolRequests]}
    return confirm, {}


@kits_that(lambda kind: kind.is_langgraph or kind.extra in ("strands", "pydantic-ai", "google-adk"))
def test_a_tool_that_stops_to_ask_has_not_failed_and_has_no_result(kind, make, model, seen):
    tool, options = _tool_that_waits(kind)
    kit = make([tool], **options)
    an.watch(kit.agent, review=True, responder=(person := Person("deny")))
    model.play([("confirm", {})])
    kit.stream()
    assert seen.one(an.AgentEnd).waiting
    assert seen.one(an.AgentEnd).denials == 0
    assert {end.status for end in seen.of(an.ToolEnd)} <= {"not_run"}
    assert seen.of(an.AgentError) == []
    assert person.asked == []


@kits_that(lambda kind: kind.__name__ == "LangGraph")
@pytest.mark.parametrize("way", ["interrupt", "interrupt_before"])
def test_a_graph_and_its_subgraph_both_wait(kind, seen, way):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    inner = (
        StateGraph(dict).add_node("ask", lambda state: interrupt("Sure?")).add_edge(START, "ask")
    )
    pauses = {"interrupt_before": ["ask"]} if way == "interrupt_before" else {}
    outer = StateGraph(dict).add_node("inner", inner.compile(**pauses)).add_edge(START, "inner")
    graph = outer.compile(checkpointer=InMemorySaver())
    with pytest.warns(UserWarning, match="cannot gate"):
        an.watch(graph)
    graph.invoke({"n": 1}, {"configurable": {"thread_id": "1"}})
    assert [(end.status, end.waiting) for end in seen.of(an.AgentEnd)] == [("completed", True)] * 2
    assert seen.of(an.AgentError) == []
