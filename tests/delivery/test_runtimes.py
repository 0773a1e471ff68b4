"""Delivery at exit and under gevent."""

import pytest

from ..support.recording import PATIENT_EXIT, run_script


@pytest.mark.parametrize(
    "call",
    [
        "asyncio.to_thread(print, event.type)",
        "asyncio.get_running_loop().run_in_executor(pool, print, event.type)",
    ],
)
def test_a_backend_that_uses_an_executor_gets_the_last_events(call):
    done = run_script(
        f"""
        {PATIENT_EXIT}
        import asyncio, atexit, threading, agentnotify_nb as an
        from concurrent.futures import ThreadPoolExecutor
        pool, exiting = ThreadPoolExecutor(), threading.Event()

        class Mine(an.NotificationBackend):
            async def send(self, event, message):
                exiting.wait()
                await {call}

        an.configure(notifications=Mine())
        atexit.register(exiting.set)
        with an.task("Job"): pass
        """
    )
    assert done.stdout.split() == [
        "session_started",
        "task_started",
        "task_completed",
        "session_ended",
    ]
    assert done.stderr == ""


def test_a_backend_that_hangs_in_a_thread_does_not_keep_the_process():
    done = run_script(
        """
        import asyncio, threading, agentnotify_nb as an, agentnotify_nb.session
        agentnotify_nb.session._EXIT_FLUSH = 0.1
        begun = threading.Event()

        class Stuck(an.NotificationBackend):
            async def send(self, event, message):
                await asyncio.to_thread(lambda: (begun.set(), threading.Event().wait()))

        an.configure(notifications=Stuck())
        begun.wait()
        """
    )
    assert "2 events never reached Stuck" in done.stderr


UNDER_GEVENT = """
import asyncio, gevent
heard = []

class Mine(an.NotificationBackend):
    async def send(self, event, message):
        await asyncio.sleep(0.001)
        heard.append(event.type)

class Hook(an.AgentHook):
    async def pre_tool_call(self, event):
        await asyncio.sleep(0.01)

webhook = an.WebhookNotificationBackend({url!r}, events="notice")
an.configure(notifications=[Mine(), Mine(), webhook], stall_alarm="5m", unattended="wait", hooks=Hook())

@an.guard(on_deny="return")
def refund(amount):
    return amount

def work(amount):
    with an.task("Job"):
        an.emit(str(amount))
        return refund(amount)

jobs = [gevent.spawn(work, amount) for amount in range(3)]
while len(an.pending()) < 3 and not any(job.dead for job in jobs):
    asyncio.run(asyncio.sleep(0.01))
for prompt in an.pending():
    prompt.deny() if prompt.arguments["amount"] == 1 else prompt.approve()
print([str(job.get())[:15] for job in jobs], an.flush(60), heard.count("task_completed"))
"""
PATCH = "from gevent import monkey; monkey.patch_all()\n"
IMPORT = "import agentnotify_nb as an\n"


@pytest.mark.parametrize("start", [PATCH + IMPORT, IMPORT + PATCH], ids=["first", "after import"])
def test_greenlets_are_gated_and_their_events_delivered(start, receiver):
    done = run_script(start + UNDER_GEVENT.format(url=receiver.url))
    assert done.stdout == "['0', 'A person denied', '2'] True 6\n", done.stderr
    assert sorted(receiver.notices()) == ["0", "1", "2"]
    assert "Traceback" not in done.stderr
