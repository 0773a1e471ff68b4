"""Real processes that end in every way, and the next ones, which send what was left."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import agentnotify_nb as an
from agentnotify_nb.journal import liveness, recovery
from agentnotify_nb.journal.paths import Home

from ..support import until
from ..support.kernel import Client
from ..support.receivers import Receiver
from ..support.recording import PATIENT_EXIT, run_script

NUMBERS = [str(number) for number in range(200)]
BURST = "for number in range(200): an.emit(str(number))\n"
KILL = "os.kill(os.getpid(), 9)\n"


@pytest.fixture
def down():
    with Receiver(is_up=False) as receiver:
        yield receiver


def setup(receiver, **settings):
    config = {"webhook": {"url": receiver.url, **settings}}
    return f"import os, sys, threading, time, agentnotify_nb as an\nan.configure({config!r})\n"


def take_over(receiver, **settings):
    an.configure({"webhook": {"url": receiver.url, "events": "notice", **settings}})
    assert an.flush(60)


def start(source):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-c", source], text=True, **pipes)


def journal_in(home):
    (path,) = (home / "journal").iterdir()
    return path


@pytest.mark.parametrize(("ending", "success"), [("", True), ("raise KeyError", False)])
def test_an_exit_sends_everything_and_leaves_nothing_to_adopt(receiver, home, ending, success):
    run_script(PATIENT_EXIT + setup(receiver) + BURST + ending)
    assert receiver.types() == ["session_started", *["notice"] * 200, "session_ended"]
    assert (receiver.notices(), receiver.bodies()[-1]["data"]["success"]) == (NUMBERS, success)
    assert [*(home / "outbox").iterdir(), *(home / "live").iterdir()] == []


@pytest.mark.kernel
def test_a_kernel_that_is_shut_down_sends_everything(receiver, tmp_path):
    kernel = Client(tmp_path)
    try:
        receiver.open.clear()
        kernel.run(setup(receiver) + BURST)
        receiver.open.set()
        kernel.manager.shutdown_wait_time = 60
        kernel.manager.shutdown_kernel()
    finally:
        kernel.close()
    assert (receiver.notices(), receiver.types()[-1]) == (NUMBERS, "session_ended")


def test_after_a_kill_the_next_process_sends_what_was_left_before_its_own(down):
    assert run_script(setup(down) + BURST + KILL).returncode == -signal.SIGKILL
    down.up()
    run_script(PATIENT_EXIT + setup(down, events="notice") + "an.emit('new')")
    run_script(setup(down, events="notice"))
    assert down.notices() == [*NUMBERS, "new"]


def test_a_kill_midway_repeats_only_the_event_in_flight_under_its_id(receiver):
    child = start(setup(receiver, events="notice") + BURST + "print(flush=True); input()")
    usual = receiver.reply

    def reply(request):
        if request.json["message"] == "77" and child.poll() is None:
            child.stdout.readline()
            child.kill()
            child.communicate()
        return usual(request)

    receiver.reply = reply
    until(lambda: "77" in receiver.notices())
    take_over(receiver)
    assert receiver.notices() == [*NUMBERS[:78], *NUMBERS[77:]]
    assert len({body["id"] for body in receiver.bodies()}) == 200


def test_an_exit_is_bounded_and_says_what_is_left(down):
    hasty = "import agentnotify_nb.session as s; s._EXIT_FLUSH = 0.2\n"
    done = run_script(hasty + setup(down, events="notice") + BURST)
    assert "200 events left for webhook" in done.stderr
    down.up()
    take_over(down)
    assert down.notices() == NUMBERS


def test_of_several_processes_that_adopt_at_once_one_sends(down):
    run_script(setup(down) + "with an.task('Long'):\n " + BURST + " " + KILL)
    down.up()
    ready = "import agentnotify_nb, httpx; print(flush=True); input()\n"
    heirs = [start(ready + setup(down, events="notice") + "assert an.flush(60)") for _ in range(4)]
    for heir in heirs:
        heir.stdout.readline()
    for heir in heirs:
        print(file=heir.stdin, flush=True)
    assert [heir.communicate() and heir.returncode for heir in heirs] == [0] * 4
    assert down.notices() == NUMBERS
    assert down.types().count("task_failed") == len(an.history(type="task_failed")) == 1


def test_nothing_is_adopted_while_another_process_begins_to_write_the_ends(down, home, monkeypatch):
    run_script(setup(down) + "with an.task('Train'): " + KILL)
    (live,), names_in = (home / "live").iterdir(), recovery.names_in

    def list_then_take_over(folder, pattern):
        names = names_in(folder, pattern)
        if live.exists():
            live.rename(live.with_suffix(f".sess_{'1' * 16}.json"))
        return names

    monkeypatch.setattr(recovery, "names_in", list_then_take_over)
    assert recovery.adopt(Home(home), f"sess_{'2' * 16}", lambda key: True, print) == []


def test_an_adopter_that_is_killed_is_adopted_in_turn(down):
    run_script(setup(down, events="notice") + BURST + KILL)
    run_script(setup(down, events="notice") + "an.emit('second'); an.flush(0.5)\n" + KILL)
    down.up()
    take_over(down)
    assert down.notices() == [*NUMBERS, "second"]


def test_a_living_session_is_not_adopted_however_old_its_lease(down, home):
    child = start(
        setup(down, retry_interval=500)
        + "an.emit('mine'); an.flush(0.3); print(flush=True); input()"
    )
    child.stdout.readline()
    child.send_signal(signal.SIGSTOP)
    os.utime(next((home / "live").iterdir()), (0, 0))
    down.up()
    take_over(down)
    assert down.tried == []
    child.kill()  # Not yet reaped, it is a zombie, and that counts as dead.
    until(lambda: an.flush() and down.notices() == ["mine"])
    child.communicate()


def test_a_session_on_another_machine_is_adopted_once_its_lease_is_up(down, home):
    run_script(setup(down) + "an.emit('far')\n" + KILL)
    (lease,) = (home / "live").iterdir()
    lease.write_text(json.dumps({**json.loads(lease.read_text()), "host": "elsewhere"}))
    down.up()
    take_over(down)
    assert down.tried == []
    os.utime(lease, (0, time.time() - liveness.LEASE_SECONDS))
    assert (an.flush(), down.notices()) == (True, ["far"])


def test_another_destination_adopts_nothing(down, receiver):
    run_script(setup(down) + BURST + KILL)
    take_over(receiver)
    assert receiver.tried == []


def test_a_half_written_last_line_spoils_nothing(down, home):
    run_script(setup(down) + BURST + KILL)
    path = journal_in(home)
    path.write_bytes(path.read_bytes() + path.read_bytes().splitlines()[-1][:-9])
    down.up()
    take_over(down)
    assert down.notices() == [record["text"] for record in an.history(type="notice")] == NUMBERS
    assert down.types()[-1] == "session_ended"


def test_every_start_gets_its_end_and_a_dead_prompt_is_never_sent(down):
    source = """
an.configure(unattended="wait")
@an.guard(ask=False)
def outer():
    import contextvars
    threading.Thread(target=contextvars.copy_context().run, args=[an.guard(print), "x"]).start()
    while "human_intervention" not in [record["type"] for record in an.history()]: time.sleep(0.01)
    os.kill(os.getpid(), 9)
with an.task("Long"):
    an.emit(an.GenerationStart(generation_id="g"))
    outer()
"""
    run_script(setup(down) + source)
    down.up()
    take_over(down)
    ends = [
        (body["event"], body["data"].get("status") or body["data"].get("outcome"))
        for body in down.bodies()[5:]
    ]
    assert ends == [
        ("intervention_resolved", "cancelled"),
        ("tool_ended", "not_run"),
        ("tool_ended", "error"),
        ("generation_ended", None),
        ("task_failed", "lost"),
        ("session_ended", None),
    ]
    assert "human_intervention" not in down.types()


def test_a_lost_run_is_told_only_to_those_who_would_have_heard_of_its_failure(down):
    source = """
with an.task("Heard"):
    an.configure(notifications=False)
    with an.task("Silenced"): os.kill(os.getpid(), 9)
"""
    run_script(setup(down, events="task_failed") + source)
    down.up()
    take_over(down)
    assert [body["data"]["task_name"] for body in down.bodies()] == ["Heard"]
    assert len(an.history(type="task_failed")) == 2


def test_a_lost_run_is_told_to_a_channel_that_was_replaced_while_it_ran(receiver):
    source = f"""
import os, threading, agentnotify_nb as an
an.configure(notifications=an.WebhookNotificationBackend({receiver.url!r}, events="task_failed"))
with an.task("Doomed"):
    an.flush()
    an.configure(notifications=None)
    for each in threading.enumerate(): each.name.endswith("-release") and each.join()
    {KILL}"""
    assert run_script(source).returncode == -signal.SIGKILL
    take_over(receiver)
    assert [body["data"]["task_name"] for body in receiver.bodies()] == ["Doomed"]


def test_the_users_words_and_own_events_survive(down):
    source = """
class Epoch(an.AgentEvent):
    loss: float
    def format_notification(self): return f"Loss is {self.loss}"
an.emit(Epoch(loss=0.5))
an.configure(notification_formatter=lambda event: f"<{event.type}>")
an.emit("hi")
"""
    run_script(setup(down) + source + KILL)
    down.up()
    take_over(down)
    own, formatted = down.bodies()[1:3]
    assert (own["event"], own["message"], own["data"]["loss"]) == ("epoch", "Loss is 0.5", 0.5)
    assert formatted["message"] == "<notice>"


def test_what_is_over_a_day_old_is_counted_and_not_sent(down, capsys):
    source = """
from datetime import datetime, timedelta, timezone
for hours in (26, 25, 23):
    an.emit(an.Notice(text=str(hours), timestamp=datetime.now(timezone.utc) - timedelta(hours=hours)))
"""
    run_script(setup(down, events="notice") + source + KILL)
    down.up()
    take_over(down)
    assert down.notices() == ["23"]
    assert "2 events will not reach webhook" in capsys.readouterr().err


def test_a_fork_neither_repeats_its_parents_backlog_nor_loses_its_own(receiver, home):
    source = """
import multiprocessing
for number in range(100): an.emit(str(number))
def work(name):
    for number in range(20): an.emit(f"{name}{number}")
child = multiprocessing.get_context("fork").Process(target=work, args="a")
child.start()
if os.fork() == 0:
    work("b")
    os._exit(0)
child.join()
os.wait()
for number in range(100, 200): an.emit(str(number))
"""
    run_script(PATIENT_EXIT + setup(receiver, events="notice") + source)
    said = list(dict.fromkeys(receiver.notices()))
    assert [text for text in receiver.notices() if text.isdigit()] == NUMBERS
    for name in "ab":
        assert [text for text in said if text[0] == name] == [f"{name}{n}" for n in range(20)]
    assert len(list((home / "journal").iterdir())) == 2  # A pool's child writes to its parent's.
