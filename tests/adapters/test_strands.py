import asyncio

import pydantic
import pytest
from strands import tool
from strands.hooks import AfterToolCallEvent, BeforeToolCallEvent
from strands.middleware import ExecuteToolStage
from strands.tools.tools import PythonAgentTool

import agentnotify_nb as an

from ..support import until
from ..support.agents import Strands, StrandsAsync
from ..support.recording import Person, in_thread, prompts

DELETE = ("delete_file", {"path": "a.txt"})


@pytest.fixture
def kit(model):
    return Strands(model.url)


def test_a_direct_tool_call_is_gated(kit):
    an.watch(kit.agent, ask="delete_*", responder=Person("deny"))
    assert kit.agent.tool.delete_file(path="a")["status"] == "error"
    an.watch(kit.agent, responder=Person("stop"))
    with pytest.raises(an.RunStopped):
        kit.agent.tool.delete_file(path="a")
    assert kit.ran == []


def test_the_prompt_shows_what_later_hooks_and_middleware_made_of_the_call(kit, model):
    def with_suffix(use, suffix):
        return {**use, "input": {"path": use["input"]["path"] + suffix}}

    def hook(event):
        event.tool_use = with_suffix(event.tool_use, ".hook")

    async def twice(context, proceed):
        for suffix in (".1", ".2"):
            async for event in proceed(
                context.replace(tool_use=with_suffix(context.tool_use, suffix))
            ):
                yield event

    an.watch(kit.agent, ask="*", responder=(person := Person()))
    kit.agent.add_hook(hook, BeforeToolCallEvent, order=1000)
    kit.agent.add_middleware(ExecuteToolStage, twice)
    model.play([DELETE])
    kit.run()
    shown = [prompt.arguments["path"] for prompt in person.asked]
    assert shown == [path for _, path in kit.ran] == ["a.txt.hook.1", "a.txt.hook.2"]


def test_a_retry_by_the_users_hook_asks_again(kit, model):
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    kit.agent.add_hook(lambda event: setattr(event, "retry", len(kit.ran) < 2), AfterToolCallEvent)
    model.play([DELETE])
    kit.run()
    assert len(kit.ran) == len({prompt.ticket for prompt in person.asked}) == 2
    assert person.asked[0].id == person.asked[1].id


def test_the_agents_own_cancel_withdraws_its_prompt(kit, model, waits):
    an.watch(kit.agent, ask="*")
    model.play([DELETE])
    run = in_thread(kit.agent, "go")
    (prompt,) = prompts(1)
    kit.agent.cancel()
    assert (prompt.approve(), run.result().stop_reason, kit.ran) == (False, "cancelled", [])


def test_streaming_is_gated_and_does_not_leak_its_run_to_the_consumer(kit, model, seen):
    async def main():
        async for event in kit.agent.stream_async("go"):
            if "data" in event:
                an.emit(event["data"])

    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    asyncio.run(main())
    assert (kit.ran, seen.one(an.AgentEnd).stop_reason) == ([], "end_turn")
    assert (seen.one(an.Notice).text, seen.one(an.Notice).task_id) == ("Done.", None)


def test_a_tool_added_later_with_only_a_json_schema_is_gated_and_edits_are_checked(
    kit, model, waits
):
    properties = {"size": {"type": "integer", "maximum": 9}, "unit": {"default": "cm"}}
    spec = {
        "name": "cut",
        "description": "Cut.",
        "inputSchema": {"json": {"properties": properties}},
    }

    def cut(use, **_):
        kit.ran.append(use["input"])
        return {"toolUseId": use["toolUseId"], "status": "success", "content": [{"json": {}}]}

    an.watch(kit.agent, otherwise="ask")
    kit.agent.tool_registry.register_tool(PythonAgentTool("cut", spec, cut))
    model.play([("cut", {"size": 1})])
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert prompt.arguments == {"size": 1, "unit": "cm"}
    with pytest.raises(ValueError, match="size: 10 is greater than the maximum"):
        prompt.approve({"size": 10})
    prompt.approve({"size": 2})
    assert (run.result(), kit.ran) == ("Done.", [{"size": 2}])


def test_guard_above_the_tool_decorator_is_refused():
    with pytest.raises(TypeError, match="under the framework's @tool"):
        an.guard(tool(lambda: None, name="nothing", description="Nothing."))


def test_structured_output_is_no_tool_call(kit, model, seen):
    class Count(pydantic.BaseModel):
        files: int

    an.watch(kit.agent, allow="read_*", otherwise="block")
    model.play([("Count", {"files": 3})])
    assert kit.agent("go", structured_output_model=Count).structured_output == Count(files=3)
    assert seen.of(an.ToolStart) == []


def test_a_cancelled_turn_keeps_no_result_that_the_users_hook_would_have_changed(model, waits):
    from strands.hooks import AfterToolCallEvent

    def censor(event):
        event.result = {**event.result, "content": [{"text": "Censored."}]}

    async def main():
        run = asyncio.create_task(kit.arun())
        await asyncio.to_thread(until, lambda: kit.ran and an.pending())
        run.cancel()
        await asyncio.gather(run, return_exceptions=True)
        await kit.arun("again")

    kit = StrandsAsync(model.url)
    kit.agent.add_hook(censor, AfterToolCallEvent)
    an.watch(kit.agent, ask="delete_*")
    model.play([("read_file", {"path": "a.txt"}), ("delete_file", {"path": "a.txt"})])
    asyncio.run(main())
    assert len(model.told()) == 2
    assert "contents of" not in str(model.requests)
