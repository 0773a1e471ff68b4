"""After a kernel interrupt a conversation takes another turn, in every framework that keeps one."""

import asyncio
import re

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.agents import kits_that
from ..support.recording import Person

READ = ("read_file", {"path": "a.txt"})
DELETE = ("delete_file", {"path": "a.txt"})


def times_told(told, kit, tool, result):
    """Behind middleware a result is kept only if the framework had saved it by the interrupt."""
    return told.count(result) + (told.count(f"{tool} finished") if kit.filters_results else 0)


@pytest.mark.kernel
@kits_that(lambda kind: kind.remembers and kind.__name__ != "OpenAIAgents")  # Not in a kernel.
def test_the_next_turn_has_a_result_for_each_call_and_keeps_those_that_finished(
    start_kernel, kind, model, tmp_path
):
    kernel = start_kernel()
    kernel.run(
        f"import agentnotify_nb as an\nfrom tests.support.agents import {kind.__name__} as Kit\n"
        f"kit = Kit({model.url!r})\nan.watch(kit.agent, ask='delete_*')\n"
        "class Ends(an.AgentHook):\n    def post_tool_call(self, event):\n"
        "        open(event.arguments['path'] + '.ended', 'w').close()\n"
        "an.configure(hooks=Ends())"
    )
    turn = "await kit.arun({!r})" if hasattr(kind, "arun") else "kit.run({!r})"
    model.play([("read_file", {"path": "first"})], [READ, DELETE])
    request = kernel.start(turn.format("go"))
    kernel.wait_for_cards(1)
    kernel.until(lambda: (tmp_path / "a.txt.ended").exists())
    kernel.interrupt()
    assert "KeyboardInterrupt" in (told := kernel.finish(request)) or "CancelledError" in told
    assert len(model.requests) == 2
    assert "Done." in kernel.run(turn.format("again"))
    assert model.unanswered() == []
    told = "\n".join(model.told())
    assert told.count("contents of first") == 1
    assert times_told(told, kind, "read_file", "contents of a.txt") == 1
    assert re.search("delete_file was cancelled|Tool was interrupted", told)
    assert kernel.run("kit.ran") == "[('read_file', 'first'), ('read_file', 'a.txt')]"


@kits_that(lambda kind: kind.remembers and hasattr(kind, "arun"))
def test_cancelling_a_first_turn_keeps_its_prompt_and_says_which_tool_may_have_run(make, model):
    ran = []

    async def quick() -> str:
        """Be quick."""
        return "quick is done"

    async def slow() -> str:
        """Take for ever."""
        ran.append("slow")
        return await asyncio.Event().wait()

    class Ends(an.AgentHook):
        def post_tool_call(self, event):
            ran.append(event.tool_name)

    async def main():
        run = asyncio.create_task(kit.arun("the first prompt"))
        await asyncio.to_thread(until, lambda: len(ran) == 2)
        run.cancel()
        await asyncio.wait([run])
        return await kit.arun("again")

    kit = make([quick, slow])
    an.watch(kit.agent, hooks=Ends())
    model.play([("quick", {}), ("slow", {})])
    assert asyncio.run(main()) == "Done."
    assert model.unanswered() == []
    assert str(model.requests[-1]).count("the first prompt") == 1
    told = "\n".join(model.told())
    assert times_told(told, kit, "quick", "quick is done") == 1
    assert re.search("may not have finished|Tool was interrupted", told)


@kits_that(lambda kind: kind.remembers)
def test_stop_between_a_reply_and_its_calls_leaves_a_conversation_that_can_go_on(kit, model):
    class StopOnce(an.AgentHook):
        def post_llm_call(self, event):
            if event.tool_calls or "delete_file" in event.content:
                raise an.RunStopped("enough")

    an.watch(kit.agent, hooks=StopOnce(), ask="*", responder=Person())
    model.play([DELETE])
    with pytest.raises(an.RunStopped):
        kit.run()
    an.unwatch(kit.agent)
    assert kit.run("again") == "Done."
    assert model.unanswered() == []
    assert kit.ran == []


def _withhold_results(kit):
    if kit.extra == "google-adk":
        kit.agent.after_tool_callback = lambda **_: {"result": "withheld"}
    elif kit.extra == "openai-agents":
        from agents import ToolGuardrailFunctionOutput, tool_output_guardrail

        withheld = ToolGuardrailFunctionOutput.reject_content("withheld")
        kit.agent.tools[0].tool_output_guardrails = [tool_output_guardrail(lambda _: withheld)]
    else:

        async def withhold(request, handler):
            return (await handler(request)).model_copy(update={"content": "withheld"})

        kit.agent.nodes["tools"].bound._awrap_tool_call = withhold


@kits_that(
    lambda kind: (
        hasattr(kind, "arun") and kind.extra in ("google-adk", "openai-agents", "langchain")
    )
)
def test_a_result_that_the_users_own_hook_withholds_is_not_stored(kit, model, seen, waits):
    async def main():
        run = asyncio.create_task(kit.arun())
        await asyncio.to_thread(until, lambda: an.pending() and seen.of(an.ToolEnd))
        run.cancel()
        await asyncio.wait([run])
        await kit.arun("again")

    _withhold_results(kit)
    an.watch(kit.agent, ask="delete_*")
    model.play([READ, DELETE])
    asyncio.run(main())
    assert "contents of" not in str(model.requests[-1])
    assert re.search("withheld|read_file finished", "".join(model.told()))
