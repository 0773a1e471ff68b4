"""What a prompt costs does not depend on how many others wait."""

import asyncio
import threading
import weakref
from collections import Counter

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.gate.tool_call import ToolCall
from agentnotify_nb.core.prompts.prompt import Prompt
from agentnotify_nb.core.runs import alarms
from agentnotify_nb.core.runs.run import Run
from agentnotify_nb.core.runs.usage import ActiveTime
from agentnotify_nb.core.tools.function import FunctionTool
from agentnotify_nb.core.util import waits as waiting
from agentnotify_nb.core.util.steps import run_async, run_sync
from agentnotify_nb.inbox import client

from ...support import until
from ...support.recording import in_thread, prompts

MANY = 60


@pytest.fixture
def calls(monkeypatch):
    """Counts the calls of a method, for each object."""

    def count(kind, name):
        counted, method = Counter(), getattr(kind, name)

        def counting(self, *args):
            counted[self] += 1
            return method(self, *args)

        monkeypatch.setattr(kind, name, counting)
        return counted

    return count


@pytest.fixture
def never_polled(monkeypatch):
    """A wait ends only if it is woken."""
    monkeypatch.setattr(waiting._POLLER, "add", lambda wait: True)


@pytest.fixture
def often_polled(monkeypatch):
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.001)


async def start_runs(**options):
    @an.guard(**options)
    async def tool(): ...

    async def run():
        async with an.task("Run"):
            try:
                await tool()
            except an.RunStopped:
                return

    tasks = [asyncio.create_task(run()) for _ in range(MANY)]
    await asyncio.sleep(0)
    return tasks


@pytest.mark.parametrize("ending", ["cancel", "stop", "approve", "deny"])
def test_ending_a_run_looks_at_no_other_runs_prompt(waits, calls, never_polled, ending):
    async def main():
        tasks = await start_runs()
        interrupts, looks = an.pending(), calls(Prompt, "is_open")
        for task, interrupt in zip(tasks, interrupts, strict=True):
            task.cancel() if ending == "cancel" else getattr(interrupt, ending)()
            await asyncio.wait([task])
        return looks

    assert max(asyncio.run(main()).values()) < 10


def test_cancelling_a_paused_run_wakes_no_other(steering, calls, never_polled):
    async def main():
        tasks = await start_runs(ask=False)
        assert steering.paused_calls == MANY
        wakes = calls(waiting.WaitUntil, "is_over")
        for task in tasks:
            task.cancel()
            await asyncio.wait([task])
        return wakes

    steering.apply("pause")
    assert not asyncio.run(main())


def test_halting_a_run_ends_the_pause_of_a_run_inside_it(session, steering, never_polled):
    tool = an.task("Inner")(an.guard(lambda: None, ask=False))
    steering.apply("pause")
    outer = Run(session, "task")
    with outer.active():
        call = in_thread(tool)
    until(lambda: steering.paused_calls)
    outer.stop("Enough.")
    assert isinstance(call.exception(60), an.RunStopped)


def test_halting_a_run_withdraws_a_budget_prompt_that_it_opened(session, waits, never_polled):
    an.configure(budget=an.Budget(tool_calls=1))
    tool = an.guard(lambda: None, ask=False)
    with an.task("Outer"):
        tool()
        inner = Run(session, "task")
        with inner.active():
            call = in_thread(tool)
        prompts(1)
        inner.stop("Enough.")
        assert isinstance(call.exception(60), an.RunStopped)


def open_call(session, is_cancelled):
    session.configure({"otherwise": "ask", "unattended": "wait"})
    run = Run(session, "implicit")
    return ToolCall(run, FunctionTool(lambda: None), {}, is_cancelled=is_cancelled).open()


@pytest.mark.parametrize("wait", [run_sync, lambda steps: asyncio.run(run_async(steps))])
def test_a_waiter_sleeps_until_its_frameworks_flag_is_set(session, calls, often_polled, wait):
    flag, polls, wakes = threading.Event(), [], calls(Prompt, "is_over")
    call = in_thread(wait, open_call(session, lambda: polls.append(1) or flag.is_set()))
    until(lambda: len(polls) > 60)
    assert sum(wakes.values()) <= 2
    flag.set()
    assert isinstance(call.exception(60), an.ToolDenied)


def test_more_waits_than_are_polled_at_once_take_turns(often_polled, monkeypatch):
    monkeypatch.setattr(waiting, "MOST_POLLED", 1)
    flags, threads = [threading.Event() for _ in range(3)], []
    for flag in flags:
        wait = waiting.WaitUntil(bool, flag.is_set)
        threads.append(in_thread(wait.wait))
        until(lambda wait=wait: wait in waiting._POLLER._waits)
    for flag, thread in zip(flags[::-1], threads[::-1], strict=True):
        flag.set()
        assert thread.exception(60) is None


@pytest.mark.parametrize("wait", [lambda w: w.wait(), lambda w: asyncio.run(w.wait_async())])
def test_the_main_thread_keeps_waking_so_that_it_sees_ctrl_c(often_polled, wait):
    turns = iter(range(6))
    wait(waiting.WaitUntil(lambda: next(turns) == 5, bool))
    assert list(turns) == []


def test_a_waiter_polls_for_itself_if_no_thread_can_start(often_polled, monkeypatch):
    monkeypatch.setattr(waiting._POLLER, "add", lambda wait: False)
    turns = iter(range(6))
    assert in_thread(waiting.WaitUntil(lambda: next(turns) == 5, bool).wait).exception(60) is None


@pytest.mark.parametrize("wait", [run_sync, lambda steps: asyncio.run(run_async(steps))])
def test_a_timeout_needs_no_polling(session, never_polled, wait):
    an.configure(ask_timeout=0.2)
    assert "timed out" in str(in_thread(wait, open_call(session, bool)).exception(60))


def test_the_inbox_looks_only_at_prompts_that_changed(session, waits, calls):
    async def main():
        tasks = await start_runs()
        server = session.prompt_server
        server.sync()
        assert len(client.open_prompts()) == MANY
        updates = calls(type(server), "_update")
        an.pending()[0].approve()
        server.sync()
        assert len(client.open_prompts()) == MANY - 1
        assert updates[server] < 5
        await tasks[0]

    asyncio.run(main())


def test_a_cancelled_task_does_not_keep_its_prompt(session, waits):
    async def main():
        task = (await start_runs())[0]
        prompt = weakref.ref(next(iter(session.prompts)))
        task.cancel()
        await asyncio.wait([task])
        await asyncio.to_thread(until, lambda: prompt() is None, 30)

    asyncio.run(main())


def test_the_stall_monitor_rests_longer_the_more_runs_it_looks_at(monkeypatch):
    monkeypatch.setattr(alarms, "time", type("Clock", (), {"monotonic": lambda: 0.0}))
    monitor = alarms.StallMonitor()
    for number in range(1, 5_001):
        run = ActiveTime()
        run.last_activity = number / 1000 - 300
        monitor._runs[run] = alarms._Watched(300, int)
    assert monitor._find_silent() == ([], pytest.approx(1))
