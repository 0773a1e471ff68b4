"""Guards, tasks, questions, Pause, hooks and cancellation under trio."""

import pytest
import trio
import trio.testing

import agentnotify_nb as an
from agentnotify_nb.core.gate.timeouts import TimeLimitExceeded, await_with_timeout
from agentnotify_nb.core.runs.run import Run
from agentnotify_nb.core.util import event_loops

from ...support import until
from ...support.recording import in_thread, prompts, run_script


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tool(ran, waits):
    @an.guard(on_deny="return")
    async def work(n=1):
        await trio.sleep(0)
        ran.append(n)
        return "worked"

    return work


class Listener(an.AgentHook):
    """It can finish only on one of trio's loops."""

    def __init__(self):
        self.heard = []

    async def on_event(self, event):
        if not event.type.startswith("session"):
            await trio.sleep(0)
            self.heard.append(event)


@pytest.fixture
def heard():
    an.configure(hooks=(listener := Listener()))
    return listener.heard


def test_a_tool_runs_after_an_edit_from_another_thread(tool, ran, heard):
    call = in_thread(trio.run, tool)
    assert prompts(1)[0].approve({"n": 2})
    assert "worked" in call.result(60)
    assert ran == [2]


def test_a_prompt_times_out(tool, ran):
    an.configure(ask_timeout=0.05)
    assert "timed out" in trio.run(tool)
    assert ran == []


def test_an_async_responder_answers_a_call_and_questions(tool, heard):
    async def responder(interrupt):
        await trio.sleep(0)
        interrupt.answer("blue") if interrupt.name == "question" else interrupt.approve()

    async def main():
        in_a_thread = await trio.to_thread.run_sync(an.ask, "Colour?")
        return [in_a_thread, an.ask("Colour?"), await an.ask_async("Colour?"), await tool()]

    an.configure(responder=responder)
    assert trio.run(main) == ["blue", "blue", "blue", "worked"]


def test_pause_holds_a_call_until_resume(steering, tool, ran):
    an.configure(responder=lambda interrupt: interrupt.approve())
    steering.apply("pause")
    call = in_thread(trio.run, tool)
    until(lambda: steering.paused_calls)
    assert ran == []
    steering.apply("resume")
    assert call.result(60) == "worked"


def test_cancellation_runs_nothing_and_hooks_hear_the_end(tool, ran, heard):
    async def main():
        with trio.CancelScope() as scope:
            async with an.task("Job"), trio.open_nursery() as nursery:
                nursery.start_soon(tool)
                await trio.testing.wait_all_tasks_blocked()
                (interrupt,) = an.pending()
                scope.cancel()
        return interrupt

    assert not trio.run(main).approve()
    assert ran == []
    assert [type(event) for event in heard[-3:]] == [
        an.InterventionResolved,
        an.ToolEnd,
        an.AgentEnd,
    ]
    assert heard[-1].status == "interrupted"


def test_a_hook_cannot_hold_up_a_cancellation_for_ever(seen, monkeypatch):
    class Stuck(an.AgentHook):
        async def on_task_end(self, event):
            await trio.sleep_forever()

    async def main():
        with trio.move_on_after(0) as scope:
            async with an.task("Job"):
                await trio.sleep_forever()
        return scope.cancelled_caught

    monkeypatch.setattr(event_loops, "CLEANUP_SECONDS", 0.01)
    an.configure(hooks=Stuck())
    assert trio.run(main)
    assert seen.one(an.AgentEnd).status == "interrupted"


def test_ctrl_c_in_a_nursery_interrupts_the_task(seen):
    async def main():
        async with an.task("Job"), trio.open_nursery():
            raise KeyboardInterrupt

    with pytest.raises(BaseException, match="nursery"):
        trio.run(main)
    assert seen.one(an.AgentEnd).status == "interrupted"


def test_a_stall_alarm_reaches_an_async_hook(heard):
    async def main():
        async with an.task("Job"):
            await trio.to_thread.run_sync(until, lambda: len(heard) > 1, 30)

    an.configure(stall_alarm=0.01)
    trio.run(main)
    assert isinstance(heard[1], an.AgentStalled)


def test_a_tools_time_limit(session):
    async def fail():
        raise LookupError

    run = Run(session, "task")
    with pytest.raises(TimeLimitExceeded):
        trio.run(await_with_timeout, run, 0.01, trio.sleep_forever())
    with pytest.raises(LookupError):
        trio.run(await_with_timeout, run, 60, fail())


def test_asyncio_loads_neither_trio_nor_anyio():
    done = run_script("""
        import asyncio, sys, agentnotify_nb as an
        @an.guard(unattended="wait", ask_timeout=0.05, on_deny="return")
        async def tool(): ...
        asyncio.run(tool())
        print({"trio", "anyio", "sniffio"} & set(sys.modules))
    """)
    assert done.stdout == "set()\n"
