import asyncio

import agents
import pytest

import agentnotify_nb as an

from ..support import until
from ..support.agents import OpenAIAgents, OpenAIAgentsAsync
from ..support.recording import Person, prompts

DELETE = ("delete_file", {"path": "a.txt"})
HAND_OVER = ("transfer_to_child", {})

pytestmark = pytest.mark.usefixtures("balanced")


@pytest.mark.parametrize("wrap", [lambda agent: agent, agents.handoff], ids=["bare", "handoff"])
def test_a_handoffs_target_asks_in_its_own_name_within_the_one_run(model, seen, wrap):
    child = OpenAIAgents(model.url, name="child")
    parent = OpenAIAgents(model.url, [], name="parent", handoffs=[wrap(child.agent)])
    an.watch(parent.agent, ask="delete_*", responder=(person := Person("deny")))
    model.play([HAND_OVER], [DELETE])
    assert (parent.run(), child.ran, person.asked[0].agent) == ("Done.", [], "child")
    assert (seen.one(an.AgentEnd).agent, seen.one(an.AgentEnd).tokens) == ("parent", 360)


def test_stop_in_a_watched_target_ends_the_run_of_an_unwatched_agent(model):
    child = OpenAIAgents(model.url, name="child")
    parent = OpenAIAgents(model.url, [], name="parent", handoffs=[child.agent])
    an.watch(child.agent, ask="delete_*", responder=Person("stop"))
    model.play([HAND_OVER], [DELETE])
    with pytest.raises(an.RunStopped):
        parent.run()
    assert (child.ran, len(model.requests)) == ([], 2)


def test_the_agents_own_hooks_and_guardrails_keep_working(model):
    kit, said = OpenAIAgents(model.url), []

    class Own(agents.AgentHooks):
        async def on_end(self, context, agent, output):
            said.append(output)

    @agents.tool_input_guardrail
    def veto(data):
        return agents.ToolGuardrailFunctionOutput.reject_content("vetoed")

    kit.agent.hooks, kit.agent.tools[1].tool_input_guardrails = Own(), [veto]
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    model.play([DELETE])
    kit.run()
    assert (said, model.told(), person.asked, kit.ran) == (["Done."], ["vetoed"], [], [])


def test_a_run_that_exceeds_its_turns_ends_as_failed(model, seen):
    kit = OpenAIAgents(model.url)
    kit.options["max_turns"] = 1
    an.watch(kit.agent)
    model.play([DELETE])
    with pytest.raises(agents.MaxTurnsExceeded):
        kit.run()
    assert seen.one(an.AgentEnd).status == "failed"


def test_a_local_shell_is_gated_and_runs_the_edited_commands(model):
    ran = []
    kit = OpenAIAgentsAsync(model.url, [])
    kit.agent.tools.append(
        agents.ShellTool(executor=lambda r: ran.append(r.data.action.commands) or "ok")
    )
    person = Person("approve", {"commands": ["ls"]})
    an.watch(kit.agent, block="shell(commands=rm *)", ask="shell", responder=person)
    model.play(*([(":shell_call", {"action": {"commands": [c]}})] for c in ("rm -rf x", "ls /")))
    kit.run()
    blocked, edited = model.told()
    assert (ran, "policy blocked" in blocked, "A person edited" in edited) == ([["ls"]], True, True)


def test_a_patch_and_a_custom_tool_are_gated(model):
    ran = []

    class Editor:
        create_file = update_file = delete_file = staticmethod(ran.append)

    async def invoke(context, text):
        ran.append(text)

    kit = OpenAIAgentsAsync(model.url, [])
    kit.agent.tools.append(agents.ApplyPatchTool(editor=Editor()))
    kit.agent.tools.append(agents.CustomTool(name="sql", description="SQL.", on_invoke_tool=invoke))
    an.watch(kit.agent, ask="*", responder=(person := Person("deny")))
    model.play(
        [(":apply_patch_call", {"operation": {"type": "delete_file", "path": "a"}})],
        [(":custom_tool_call", {"name": "sql", "input": "DROP TABLE t"})],
    )
    kit.run()
    assert [person.asked[0].arguments["path"], person.asked[1].arguments["input"]] == [
        "a",
        "DROP TABLE t",
    ]
    assert (ran, ["person denied" in text for text in model.told()]) == ([], [True, True])


def test_a_hosted_tool_of_a_sub_agent_is_named(model):
    child = OpenAIAgents(model.url, [agents.WebSearchTool()], name="child")
    parent = OpenAIAgents(model.url, handoffs=[child.agent])
    with pytest.warns(UserWarning, match=r"cannot gate the hosted tool web_search \(in child\)"):
        an.watch(parent.agent, ask="*")


def test_a_later_turn_at_a_handoffs_target_obeys_the_agent_that_last_handed_over(model):
    child = OpenAIAgents(model.url, name="child")
    parents = [OpenAIAgents(model.url, [], name=n, handoffs=[child.agent]) for n in ("a", "b")]
    an.watch(parents[0].agent, block="delete_*")
    an.watch(parents[1].agent, ask="delete_*", responder=(person := Person("deny")))
    for parent in parents:
        model.play([HAND_OVER], [], [DELETE])
        parent.run()
        child.run()
    assert (child.ran, [prompt.agent for prompt in person.asked]) == ([], ["child"])
    an.unwatch(parents[1].agent)
    model.play([DELETE])
    child.run()
    assert len(child.ran) == 1


def test_an_agent_that_is_handed_back_to_keeps_to_its_own_rules(model):
    child = OpenAIAgents(model.url, name="child")
    parent = OpenAIAgents(model.url, name="parent", handoffs=[child.agent])
    child.agent.handoffs.append(parent.agent)
    an.watch(parent.agent)
    an.watch(child.agent, block="delete_*")
    model.play([HAND_OVER], [], [("transfer_to_parent", {})], [], [DELETE])
    for kit in (parent, child, parent):
        kit.run()
    assert parent.ran == [("delete_file", "a.txt")]


@pytest.mark.parametrize("when", ["stop_on_first_tool", {"stop_at_tool_names": ["delete_file"]}])
def test_an_edited_result_that_is_the_answer_has_no_note_in_it(model, when):
    kit = OpenAIAgents(model.url, tool_use_behavior=when)
    an.watch(kit.agent, ask="*", responder=Person("approve", {"path": "b"}))
    model.play([DELETE])
    assert kit.run() == "deleted b"


def test_an_edit_reaches_a_tool_with_a_timeout(model):
    kit = OpenAIAgentsAsync(model.url, [])
    kit.agent.tools.append(agents.function_tool(kit._tools()[2], timeout=60))
    an.watch(kit.agent, ask="*", responder=Person("approve", {"amount": 2}))
    model.play([("refund", {"amount": 1})])
    assert kit.run() == "Done."
    assert kit.ran == [("refund", 2)]


@pytest.mark.parametrize("timeout", [None, 60])
def test_a_cancelled_run_cancels_its_approved_tool(model, seen, timeout):
    async def main():
        began, cancelled = asyncio.Event(), []

        async def work() -> str:
            """Work."""
            began.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(True)

        kit = OpenAIAgentsAsync(model.url, [work], timeout=timeout)
        an.watch(kit.agent, ask="*", responder=Person())
        run = asyncio.create_task(kit.arun())
        await began.wait()
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        await asyncio.to_thread(until, lambda: cancelled)

    model.play([("work", {})])
    asyncio.run(main())
    assert seen.one(an.AgentEnd).status == "interrupted"


@pytest.mark.parametrize("timeout", [None, 60])
def test_a_yes_after_an_input_guardrail_has_tripped_runs_nothing(model, waits, timeout):
    asked = []

    @agents.input_guardrail
    async def trips(context, agent, input):
        asked.extend(await asyncio.to_thread(prompts, 1))
        asyncio.get_running_loop().call_soon(asked[0].approve)
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    kit = OpenAIAgentsAsync(model.url, [], input_guardrails=[trips])
    kit.agent.tools.append(agents.function_tool(kit._tools()[2], timeout=timeout))
    an.watch(kit.agent, ask="*")
    model.play([("refund", {"amount": 1})])
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        kit.run()
    assert kit.ran == []


@pytest.mark.parametrize("value", ["Not needed.", ""])
def test_a_response_to_a_local_tool_is_a_success(model, value):
    ran = []

    class Editor:
        create_file = update_file = delete_file = staticmethod(ran.append)

    kit, person = OpenAIAgentsAsync(model.url, []), Person("respond", value)
    kit.agent.tools += [
        agents.ShellTool(executor=ran.append),
        agents.ApplyPatchTool(editor=Editor()),
        agents.CustomTool(name="sql", description="SQL.", on_invoke_tool=lambda *a: ran.append(a)),
    ]
    an.watch(kit.agent, ask="*", responder=person)
    model.play(
        ["I will list it.", (":shell_call", {"action": {"commands": ["ls"]}})],
        [(":apply_patch_call", {"operation": {"type": "delete_file", "path": "a"}})],
        [(":custom_tool_call", {"name": "sql", "input": "DROP TABLE t"})],
    )
    assert kit.run() == "Done."
    sent = model.requests[-1]["input"]
    shell, patch, custom = (item for item in sent if item.get("type", "").endswith("_output"))
    assert ran == []
    assert shell["output"][0]["stdout"] == value
    assert shell["output"][0]["outcome"] == {"type": "exit", "exit_code": 0}
    assert (patch["status"], patch.get("output", "")) == ("completed", value)
    assert custom["output"] == value
    assert [prompt.description for prompt in person.asked] == ["", "", "SQL."]
    assert [prompt.context for prompt in person.asked] == ["I will list it.", "", ""]


@pytest.mark.parametrize("value", ["Not needed.", ""])
def test_a_response_is_the_answer_of_a_run_that_stops_at_the_tool(model, value):
    kit = OpenAIAgents(model.url, tool_use_behavior="stop_on_first_tool")
    an.watch(kit.agent, ask="*", responder=Person("respond", value))
    model.play([DELETE])
    assert kit.run() == value
    assert kit.ran == []


def test_an_input_that_ends_with_a_result_has_no_message_of_the_user(model, seen):
    kit = OpenAIAgentsAsync(model.url)
    an.watch(kit.agent)
    call = {"type": "function_call", "call_id": "1", "name": "read_file", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "1", "output": "text"}
    kit.run([{"role": "user", "content": "go"}, call, result])
    assert [message.role for message in seen.of(an.MessageAdded)] == ["assistant"]
