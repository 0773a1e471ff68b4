"""A person answers in the tool's place, in every framework."""

import asyncio
import json

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.agents import kits_that
from ..support.agents.kit import MCP_SERVER
from ..support.frameworks import CHOSEN
from ..support.model_server import CODE
from ..support.recording import Person, in_thread, prompts

DELETE = ("delete_file", {"path": "a.txt"})
GONE = "It was gone already."


def told_after(kit, model, turn=DELETE):
    model.play([turn])
    assert kit.run() == "Done."
    (told,) = model.told()
    return told


@pytest.mark.parametrize("how", ["run", "stream"])
def test_the_model_gets_the_text_and_the_tool_does_not_run(kit, model, seen, how):
    an.watch(kit.agent, ask="delete_*", responder=Person("respond", GONE))
    model.play([DELETE])
    getattr(kit, how)()
    end, message = seen.one(an.ToolEnd), seen.of(an.MessageAdded)[2]
    assert kit.ran == []
    assert GONE in model.told()[0]
    assert (end.status, end.outcome, end.output) == ("not_run", "responded", GONE)
    assert (message.role, message.content) == ("tool", GONE)
    assert message.tool_call_id == end.tool_call_id
    assert seen.one(an.AgentEnd).status == "completed"
    assert seen.one(an.AgentEnd).denials == 0


@kits_that(lambda kind: kind.responds_as_tool)
@pytest.mark.parametrize("value", [GONE, "", 0])
def test_the_request_is_the_one_that_follows_a_tools_own_result(make, model, value):
    def look_up() -> str:
        """Look it up."""
        ran.append(value)
        return value

    def next_request(**options):
        kit = make([look_up])
        an.watch(kit.agent, **options)
        model.play([("look_up", {})])
        kit.run()
        return model.conversation()

    ran = []
    own = next_request()
    assert next_request(ask="*", responder=Person("respond", value)) == own
    assert ran == [value]


@pytest.mark.parametrize("value", [None, {}, [], False, {"rows": [1, None], "note": "é"}])
@kits_that(lambda kind: kind.__name__ != "CodeAgent")
def test_the_model_gets_data_as_json(kit, model, value):
    an.watch(kit.agent, ask="delete_*", responder=Person("respond", value))
    told = told_after(kit, model)
    assert kit.ran == []
    told = told if kit.responds_as_tool else told.partition("\n")[2]
    if kit.extra == "pydantic-ai" and value in (None, []):  # As it does with a tool's own result.
        assert told == ""
    elif kit.extra == "google-adk" and not isinstance(value, dict):
        assert json.loads(told) == {"result": value}
    else:
        assert json.loads(told) == value


@kits_that(lambda kind: kind.__name__ == "CodeAgent")
@pytest.mark.parametrize("value", [None, "", {"rows": [1, None]}])
def test_generated_code_gets_the_value_itself(kit, model, value):
    an.watch(kit.agent, ask="delete_*", responder=Person("respond", value))
    assert told_after(kit, model, (CODE, "print([delete_file('a.txt')])")) == str([value])
    assert kit.ran == []


@kits_that(lambda kind: kind.extra in ("strands", "langchain"))
def test_the_stored_result_is_marked_as_a_success(kit, model):
    an.watch(kit.agent, ask="delete_*", responder=Person("respond", {"status": "error"}))
    told_after(kit, model)
    if kit.extra == "strands":
        assert kit.agent.messages[2]["content"][0]["toolResult"]["status"] == "success"
    else:
        assert kit.agent.get_state(kit.config).values["messages"][2].status == "success"


def test_a_secret_in_the_value_reaches_only_the_model(kit, model, seen):
    an.watch(kit.agent, ask="delete_*", responder=Person("respond", {"password": "hunter2222"}))
    assert "hunter2222" in told_after(kit, model)
    assert "hunter2222" not in repr(seen.of(an.ToolEnd) + seen.of(an.MessageAdded))


def test_a_note_goes_with_the_value(kit, model, steering):
    def respond(prompt):
        steering.apply("note", "try the other folder")
        prompt.respond(GONE)

    an.watch(kit.agent, ask="delete_*", responder=respond)
    told = told_after(kit, model)
    assert told.count("try the other folder") == 1
    assert told.count(GONE) == 1


@kits_that(lambda kind: kind.parallel)
def test_each_of_parallel_calls_gets_its_own_answer(kit, model, waits):
    model.play([("refund", {"amount": amount}) for amount in (1, 2, 3, 4)])
    an.watch(kit.agent, ask="refund")
    run = in_thread(kit.run)
    first, second, third, fourth = sorted(prompts(4), key=lambda each: each.arguments["amount"])
    assert fourth.respond("fourth value")
    assert third.deny()
    assert second.approve()
    assert first.respond("first value")
    assert not first.approve()
    assert run.result() == "Done."
    assert kit.ran == [("refund", 2)]
    told = "\n".join(model.told())
    counts = [told.count(w) for w in ("first value", "refunded 2", "denied", "fourth value")]
    assert counts == [1, 1, 1, 1]
    if kit.extra != "smolagents":  # It joins a turn's results into one remark.
        assert "first value" in model.result_of("call_001")
        assert "fourth value" in model.result_of("call_004")


def test_the_same_call_is_asked_about_again(kit, model):
    person = Person("respond", GONE)
    an.watch(kit.agent, ask="delete_*", responder=person)
    model.play([DELETE], [("read_file", {"path": "a.txt"})], [DELETE])
    kit.run()
    assert len(person.asked) == 2


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_guarded_function_as_a_tool_asks_once_and_does_not_run(make, model, is_watched):
    def wipe(path: str) -> str:
        """Wipe a disk."""
        ran.append(path)
        return "wiped"

    ran, person = [], Person("respond", GONE)
    kit = make([an.guard(wipe, responder=person)])
    if is_watched:
        an.watch(kit.agent)
    assert GONE in told_after(kit, model, ("wipe", {"path": "a"}))
    assert len(person.asked) == 1
    assert ran == []


@kits_that(lambda kind: "mcp" in CHOSEN)
def test_a_tool_served_over_mcp_is_described_and_not_called(kit, model, tmp_path):
    person = Person("respond", GONE)
    an.watch(kit.agent, ask="*purge", responder=person)
    model.play([("*purge", {"rows": 3})])
    kit.run_with_mcp([*MCP_SERVER, str(tmp_path / "log")])
    assert GONE in model.told()[0]
    assert not (tmp_path / "log").exists()
    assert person.asked[0].description == ("Purge rows." if kit.knows_mcp_schemas else "")


@kits_that(lambda kind: kind.remembers and hasattr(kind, "arun"))
def test_the_value_is_kept_when_the_turn_is_then_cancelled(kit, model, seen, waits):
    async def main():
        run = asyncio.create_task(kit.arun())
        asked = await asyncio.to_thread(prompts, 2)
        next(each for each in asked if "path" in each.arguments).respond(GONE)
        await asyncio.to_thread(until, lambda: len(seen.of(an.MessageAdded)) == 3)
        run.cancel()
        await asyncio.wait([run])
        await kit.arun("again")

    an.watch(kit.agent, ask="*")
    model.play([DELETE, ("refund", {"amount": 1})])
    asyncio.run(main())
    assert model.unanswered() == []
    assert "\n".join(model.told()).count(GONE) == 1
    assert kit.ran == []


@kits_that(lambda kind: kind.remembers)
def test_the_value_is_kept_when_the_next_call_is_stopped(kit, model, seen):
    def answer(prompt):
        return prompt.respond(GONE) if "path" in prompt.arguments else stop.append(prompt)

    stop = []
    an.watch(kit.agent, ask="*", responder=answer, unattended="wait")
    model.play([DELETE, ("refund", {"amount": 1})])
    run = in_thread(kit.run)
    until(lambda: stop and seen.of(an.ToolEnd))
    stop[0].stop()
    with pytest.raises(an.RunStopped):
        run.result()
    assert kit.run("again") == "Done."
    assert "\n".join(model.told()).count(GONE) == 1
