"""LangChain tools that a graph's own nodes invoke, with no `ToolNode`."""

import asyncio
import warnings
from typing import Annotated

import pydantic
import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolArg, Tool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import agentnotify_nb as an

from ..support.agents import LangChain
from ..support.handovers import Handovers
from ..support.recording import Person

CALL = {"name": "drop_table", "args": {"name": "users"}, "id": "1", "type": "tool_call"}
BY_NAME = {}
ASKED = {"messages": [AIMessage("", tool_calls=[CALL])]}

pytestmark = pytest.mark.filterwarnings("ignore:.*(cannot gate|matches no tool)")


@pytest.fixture
def dropped():
    return []


@pytest.fixture
def drop_table(dropped, balanced):
    @tool
    def drop_table(name: str, cascade: bool = False) -> str:
        """Drop a table."""
        dropped.append(name)
        return f"dropped {name}"

    return drop_table


def graph_of(node):
    return StateGraph(MessagesState).add_node("work", node).add_edge(START, "work").compile()


def result_of(work, **options):
    """What `work` returns in the one node of a watched graph."""
    results = []
    an.watch(graph_of(lambda state: results.append(work())), **options).invoke(ASKED)
    return results[0]


def test_a_node_beside_a_tool_node_cannot_run_a_blocked_tool(drop_table, dropped, seen):
    builder = StateGraph(MessagesState).add_node("stock", ToolNode([]))
    builder.add_node("own", lambda state: {"messages": [drop_table.invoke(CALL)]})
    graph = an.watch(builder.add_edge(START, "own").compile(), otherwise="block")
    answer = graph.invoke(ASKED)["messages"][-1]
    assert dropped == []
    assert answer.tool_call_id == "1"
    assert "policy blocked" in answer.text
    assert seen.one(an.ToolEnd).outcome == "blocked"


def test_watch_finds_the_tools_that_nodes_refer_to(drop_table, seen, monkeypatch):
    monkeypatch.setitem(BY_NAME, "drop_table", drop_table)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        an.watch(graph_of(lambda calls: [BY_NAME[c].invoke(CALL) for c in calls]), ask="drop_*")
    assert seen.one(an.AgentInitialized).tools == ["drop_table"]


@pytest.mark.parametrize(
    "invoke",
    [
        lambda tool: tool.invoke({"name": "users"}),
        lambda tool: tool.invoke("users"),
        lambda tool: tool.run(tool_input="users"),
        lambda tool: tool.batch([{"name": "users"}])[0],
        lambda tool: (tool | str).invoke({"name": "users"}),
        lambda tool: asyncio.run(tool.ainvoke({"name": "users"})),
        lambda tool: asyncio.run(tool.arun({"name": "users"})),
    ],
    ids=["dict", "text", "run", "batch", "pipe", "ainvoke", "arun"],
)
def test_each_way_to_invoke_asks_once_and_takes_an_edit(drop_table, dropped, invoke):
    person = Person("approve", {"name": "logs"})
    assert result_of(lambda: invoke(drop_table), ask="*", responder=person) == "dropped logs"
    assert [prompt.arguments for prompt in person.asked] == [{"name": "users", "cascade": False}]
    assert dropped == ["logs"]


def test_code_that_wants_the_result_for_itself_gets_a_refusal_as_an_error(drop_table):
    with pytest.raises(an.ToolDenied, match="policy blocked"):
        result_of(lambda: drop_table.invoke({"name": "users"}), block="drop_*")


def test_its_bad_arguments_raise_langchains_own_error(drop_table, seen):
    with pytest.raises(pydantic.ValidationError):
        result_of(lambda: drop_table.invoke({}), ask="*")
    assert seen.one(an.ToolEnd).outcome == "invalid"


def loop_of(model, drop_table):
    """A model and a node that passes only the arguments of its calls."""

    def act(state):
        calls = state["messages"][-1].tool_calls
        results = (ToolMessage(drop_table.invoke(c["args"]), tool_call_id=c["id"]) for c in calls)
        return {"messages": list(results)}

    chat = LangChain(model.url).chat_model().bind_tools([drop_table])
    builder = StateGraph(MessagesState).add_node("tools", act).add_edge("tools", "think")
    builder.add_node("think", lambda state: {"messages": [chat.invoke(state["messages"])]})
    return builder.add_edge(START, "think").add_conditional_edges("think", tools_condition)


def test_a_call_that_the_model_asked_for_gets_its_refusal_as_text(drop_table, dropped, model):
    graph = loop_of(model, drop_table)
    model.play([("drop_table", {"name": "users"})])
    an.watch(graph.compile(), block="drop_*").invoke({"messages": [("user", "go")]})
    assert dropped == []
    assert "policy blocked" in model.told()[0]


def test_an_injected_argument_is_passed_on_and_not_shown(balanced):
    @tool
    def greet(name: str, connection: Annotated[object, InjectedToolArg]) -> object:
        """Greet."""
        return connection

    person, given = Person(), {"name": "a", "connection": object()}
    assert result_of(lambda: greet.invoke(given), ask="*", responder=person) is given["connection"]
    assert person.asked[0].arguments == {"name": "a"}


def test_a_tool_with_one_unnamed_input_is_gated(balanced):
    shout = Tool("shout", lambda text: text.upper(), "Shout.")
    person = Person("approve", {"text": "b"})
    assert result_of(lambda: shout.invoke("a"), ask="*", responder=person) == "B"


def test_a_tool_that_another_tool_invokes_is_gated_unless_it_has_the_same_name(
    drop_table, dropped, model
):
    def clean_up() -> str:
        """Clean up."""
        return drop_table.invoke({"name": "users"})

    proxy = tool("drop_table", description="Drop.")(lambda name: drop_table.invoke(name))
    kit, person = LangChain(model.url, [clean_up, proxy]), Person()
    an.watch(kit.agent, ask="drop_*", block="drop_table(name=users)", responder=person)
    model.play([("clean_up", {})], [("drop_table", {"name": "logs"})])
    kit.run()
    assert "policy blocked" in model.told()[0]
    assert dropped == ["logs"]
    assert len(person.asked) == 1


def test_the_rules_follow_a_node_onto_a_worker_and_leave_other_code_alone(drop_table, dropped):
    with Handovers() as handovers:

        def work():
            return handovers.run("apply_async", lambda: drop_table.invoke(CALL))

        assert "policy blocked" in result_of(work, block="drop_*").text
        assert dropped == []
        assert work().text == "dropped users"


def test_a_tool_that_invokes_itself_with_other_arguments_is_gated_again(balanced):
    @tool
    def remove(path: str) -> str:
        """Remove."""
        return remove.invoke({"path": "secret"}) if path == "folder" else "removed"

    with pytest.raises(an.ToolDenied, match="policy blocked"):
        result_of(lambda: remove.invoke("folder"), block="remove(path=secret)")


def test_a_tools_own_text_for_bad_arguments_is_kept(drop_table):
    drop_table.handle_validation_error = lambda error: f"{error.error_count()} is wrong"
    assert result_of(lambda: drop_table.invoke({}), ask="*") == "1 is wrong"


def test_after_an_interrupt_a_call_made_without_its_id_keeps_its_result(drop_table, model):
    def interrupt(prompt):
        raise KeyboardInterrupt

    model.play([("drop_table", {"name": name}) for name in ("logs", "users")])
    graph = loop_of(model, drop_table).compile(checkpointer=InMemorySaver())
    an.watch(graph, ask="drop_table(name=users)", responder=interrupt)
    config = {"configurable": {"thread_id": "1"}}
    with pytest.raises(KeyboardInterrupt):
        graph.invoke({"messages": [("user", "go")]}, config)
    graph.invoke({"messages": [("user", "again")]}, config)
    finished, withdrawn = model.told()
    assert finished == "dropped logs"
    assert "cancelled before it ran" in withdrawn


def test_a_response_has_the_form_of_the_tools_own_result(drop_table, dropped):
    options = {"ask": "*", "responder": Person("respond", {"rows": 0})}
    message = result_of(lambda: drop_table.invoke(CALL), **options)
    assert (message.content, message.status) == ('{"rows": 0}', "success")
    assert result_of(lambda: drop_table.invoke({"name": "logs"}), **options) == {"rows": 0}
    assert dropped == []
