"""In any order of answers, timeouts, stops and cancellations: no yes, no run; one yes, one."""

import asyncio
import threading
import time
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

import agentnotify_nb as an

from ...support.recording import Recorder, in_thread

ACTIONS = ["approve", "edit", "bad edit", "deny", "stop", "time out", "cancel", "let it run"]
CALLS = 4


def act(action, prompt, number):
    """Return the amount that this action validly approved, if it did."""
    if action == "approve" and prompt.approve():
        return number
    if action == "edit" and prompt.approve({"amount": 100 + number}):
        return 100 + number
    if action == "bad edit":
        try:
            assert prompt.approve({"amount": "lots"}) is False
        except ValueError:
            return None
    elif action in ("deny", "stop"):
        getattr(prompt, action)()
    elif action == "time out":
        prompt._prompt._deadline = 0
        prompt._prompt.wake()
    return None


async def scenario(threaded, batches):
    ran, approved, asked = [], [], {}

    def pay(amount: int):
        ran.append(amount)

    async def pay_async(amount: int):
        ran.append(amount)

    seen = Recorder()
    an.configure(
        unattended="wait",
        ask_timeout="1h",
        notifications=seen,
        responder=lambda interrupt: asked.update({interrupt.arguments["amount"]: interrupt}),
    )
    with an.task("run"):
        threads = {n: in_thread(an.guard(pay), n) for n in range(CALLS) if threaded[n]}
        tasks = {
            n: asyncio.create_task(an.guard(pay_async)(n)) for n in range(CALLS) if not threaded[n]
        }
        deadline = time.monotonic() + 90
        while len(asked) < CALLS:
            assert time.monotonic() < deadline, f"only these calls asked: {list(asked)}"
            await asyncio.sleep(0)
        for batch in batches:  # The actions of one batch race each other.
            start = threading.Barrier(len(batch))
            racers = [
                in_thread(lambda a, n, start=start: (start.wait(), act(a, asked[n], n))[1], a, n)
                for a, n in batch
            ]
            for action, number in batch:
                if action == "cancel" and number in tasks:
                    tasks[number].cancel()
                elif action == "let it run":
                    await asyncio.sleep(0)
            approved += [amount for racer in racers if (amount := racer.result()) is not None]
        for prompt in asked.values():
            prompt.deny()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
        for thread in threads.values():
            await asyncio.to_thread(thread.exception)
    assert not any(prompt.approve() for prompt in asked.values())
    return ran, approved, seen


step = st.tuples(st.sampled_from(ACTIONS), st.integers(0, CALLS - 1))


@settings(max_examples=300)
@given(
    threaded=st.lists(st.booleans(), min_size=CALLS, max_size=CALLS),
    batches=st.lists(st.lists(step, min_size=1, max_size=4), max_size=6),
)
def test_a_tool_runs_only_after_a_yes_and_once(threaded, batches):
    ran, approved, seen = asyncio.run(scenario(threaded, batches))

    assert not Counter(ran) - Counter(approved)
    assert len({amount % 100 for amount in approved}) == len(approved)
    if not any(action in ("stop", "cancel") for batch in batches for action, _ in batch):
        assert sorted(ran) == sorted(approved)
    ends = seen.of(an.ToolEnd)
    assert sorted(end.arguments["amount"] for end in ends if end.status == "ok") == sorted(ran)
    assert len(ends) == len(seen.of(an.ToolStart)) == len(seen.of(an.InterventionResolved)) == CALLS
    assert an.pending() == []
