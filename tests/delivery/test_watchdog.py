"""Real scripts that are killed, and the real process that reports them."""

import os
import signal
import socket
import subprocess
import sys
import textwrap

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.receivers import Receiver
from ..support.watchdogs import failures, ready_watchdog, wait_until_gone, watchdogs_of

KILLED = "The process was killed, or crashed, before this ended."
SECRET = "made-up-signing-key-4711"
PREAMBLE = """
import os, signal, subprocess, sys, time, agentnotify_nb as an
from agentnotify_nb.delivery.watchdog import supervisor
hook = an.WebhookNotificationBackend({url!r}, secret=os.environ.pop("KEY"), events="task_failed")
def hold():
    print(flush=True)
    sys.stdin.readline()
"""
PLAIN = "an.configure(watchdog=True, notifications=hook)\nwith an.task('Train'): hold()\n"
AS_ON_WINDOWS = """
del os.posix_spawn
subprocess._USE_POSIX_SPAWN = False
subprocess.CREATE_NO_WINDOW = subprocess.CREATE_NEW_PROCESS_GROUP = 0
"""


@pytest.fixture
def start(tmp_path, receiver):
    """Starts a script in a group of its own, and returns once it has called `hold`."""
    children = []

    def start(source, url=receiver.url, **more):
        (path := tmp_path / "train.py").write_text(
            PREAMBLE.format(url=url) + textwrap.dedent(source)
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        env = {**os.environ, "KEY": SECRET}
        child = subprocess.Popen(
            [sys.executable, path], env=env, start_new_session=True, **pipes, **more
        )
        children.append(child)
        child.said = b"".join(iter(lambda: child.stdout.readline().strip(b"\n"), b"")).decode()
        assert child.poll() is None, child.said
        return child

    yield start
    for child in children:
        with child:
            child.kill()


def kill(child):
    """Nobody collects it, so it stays a zombie while its watchdog reports."""
    watchdog = ready_watchdog(child.pid)
    os.kill(child.pid, signal.SIGKILL)
    wait_until_gone(watchdog)


def next_session(receiver):
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, events="task_failed"))
    assert an.flush(60)


def test_a_kill_is_reported_once_and_leaves_no_secret_and_no_file(start, receiver, home, tmp_path):
    child = start(PLAIN)
    commands = " ".join(word for each in ready_watchdog(child.pid) for word in each.cmdline())
    kill(child)
    (failure,) = failures(receiver)
    assert failure["status"] == "lost"
    assert failure["error"] == f"{KILLED} It was {tmp_path / 'train.py'} on {socket.gethostname()}."
    assert "webhook-signature" in receiver.accepted[0].headers
    (journal,) = [path for path in home.rglob("*") if path.is_file()]
    assert SECRET not in commands + journal.read_text()
    assert receiver.path not in commands + journal.read_text()
    next_session(receiver)
    assert len(failures(receiver)) == 1


WAYS = {
    "no journal": "an.configure(journal=False)\n" + PLAIN,
    "a journal that cannot be written": "an.configure(journal=__file__ + '/state')\n" + PLAIN,
    "a journal of one's own": "an.configure(journal=__file__ + '.state')\n" + PLAIN,
    "a formatter": "an.configure(notification_formatter=lambda event: 'Mine')\n" + PLAIN,
    "a hook": """
        an.configure(watchdog=True, hooks=an.notify("task_failed", backend=hook))
        with an.task("Train"): hold()
    """,
    "both set during the run": """
        with an.task("Train"):
            an.configure(watchdog=True)
            an.configure(notifications=hook)
            hold()
    """,
    "set during the run, with no journal": """
        an.configure(notifications=hook, journal=False)
        with an.task("Done"): pass
        with an.task("Train"):
            an.configure(watchdog=True)
            with an.task("Done too"): pass
            hold()
    """,
    "an earlier run that ended in another journal": """
        an.configure(watchdog=True, notifications=hook)
        with an.task("Done"): an.configure(journal=__file__ + ".state")
        with an.task("Train"): hold()
    """,
    "an earlier run that ended with the journal off": """
        an.configure(watchdog=True, notifications=hook)
        with an.task("Done"): an.configure(journal=False)
        with an.task("Train"): hold()
    """,
    "a channel and a journal given during the run": """
        with an.task("Train"):
            an.configure(watchdog=True, notifications=hook, journal=__file__ + ".state")
            hold()
    """,
    "a channel that is given again": """
        an.configure(watchdog=True, notifications=hook)
        with an.task("Train"):
            an.configure(notifications=an.WebhookNotificationBackend(hook._arguments["url"], events="task_failed"))
            hold()
    """,
}


@pytest.mark.parametrize("way", WAYS)
def test_it_is_reported_once_with(start, receiver, way):
    kill(start(WAYS[way]))
    (failure,) = failures(receiver)
    assert failure["task_name"] == "Train"
    assert failure["error"].startswith(f"{KILLED} It was ")


def test_each_channel_gets_what_its_scope_and_filters_give_it(start, receiver):
    with Receiver() as guards, Receiver() as others:
        source = f"""
            own = an.WebhookNotificationBackend({guards.url!r}, events="tool_ended", include_arguments=False)
            an.configure(watchdog=True, notifications=hook)
            an.guard(print, notifications=an.WebhookNotificationBackend({others.url!r}, events="tool_ended"))
            @an.guard(ask=False, notifications=own)
            def fit(rows): hold()
            with an.task("Train"): fit(rows=5)
        """
        kill(start(source))
    assert receiver.types() == ["task_failed"]
    assert guards.types() == ["tool_ended"]
    assert guards.bodies()[0]["data"]["arguments"] == {}
    assert others.types() == []


def test_a_waiting_prompt_loses_its_buttons(start, slack_app):
    source = f"""
        slack = an.SlackNotificationBackend(**{slack_app.settings()!r})
        an.configure(watchdog=True, notifications=slack, unattended="wait")
        import threading
        threading.Thread(target=an.guard(print), daemon=True).start()
        watchdog = lambda: an.session.current().dispatcher.outbox._watchdog
        while not (watchdog() and any(each.posts for each in list(watchdog()._channels.values()))):
            time.sleep(0.01)
        with watchdog()._changed: pass
        hold()
    """
    child = start(source)
    assert list(slack_app.buttons()) == ["Approve", "Deny"]
    kill(child)
    (text,) = slack_app.texts()
    assert text.startswith("Cancelled: print")
    assert slack_app.buttons() == {}


def test_a_channel_that_stays_down_is_left_to_the_next_session(start):
    with Receiver(is_up=False) as down:
        kill(start("supervisor.RETRY_SECONDS = 1\n" + PLAIN, down.url))
        down.up()
        next_session(down)
    (failure,) = failures(down)
    assert failure["error"].startswith(KILLED)


def test_a_channel_that_fails_at_first_is_tried_again(start, receiver):
    receiver.fail(503)
    kill(start(PLAIN))
    assert len(failures(receiver)) == 1


def test_a_refusal_is_recorded(start, receiver):
    receiver.fail(404)
    kill(start(PLAIN))
    (record,) = an.history(type="delivery_failed")
    assert record["event_type"] == "task_failed"


def test_a_session_that_starts_while_it_sends_does_not_send_too(start, receiver):
    child = start(PLAIN)
    watchdog = ready_watchdog(child.pid)
    receiver.open.clear()
    child.kill()
    until(lambda: receiver.tried)
    next_session(receiver)
    receiver.open.set()
    wait_until_gone(watchdog)
    assert all("webhook-id" in request.headers for request in receiver.tried)  # Only it signs.


@pytest.mark.parametrize("has_the_channel", [True, False])
def test_a_session_that_gets_there_first_changes_nothing(start, receiver, has_the_channel):
    child = start(PLAIN)
    watchdog = ready_watchdog(child.pid)
    watchdog[0].suspend()
    child.kill()
    child.wait()
    with Receiver() as other:
        next_session(receiver if has_the_channel else other)
    assert len(an.history(type="task_failed")) == 1
    watchdog[0].resume()
    wait_until_gone(watchdog)
    assert len(failures(receiver)) == 1


@pytest.mark.parametrize("last", [signal.SIGKILL, signal.SIGHUP], ids=["killed", "hung up"])
def test_it_outlives_ctrl_c_and_then_its_whole_group(start, receiver, last):
    defaults = "signal.signal(signal.SIGINT, signal.SIG_IGN); signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
    child = start(defaults + PLAIN)
    watchdog = ready_watchdog(child.pid)
    os.killpg(child.pid, signal.SIGINT)
    os.killpg(child.pid, last)
    wait_until_gone(watchdog)
    assert len(failures(receiver)) == 1


def test_sigterm_to_every_process_is_reported(start, receiver):
    """As at the time limit of a job scheduler."""
    child = start(PLAIN)
    watchdog = ready_watchdog(child.pid)
    for process in (*watchdog, child):
        process.terminate()
    wait_until_gone(watchdog)
    assert len(failures(receiver)) == 1


def test_it_holds_no_pipe_that_someone_waits_on(start, receiver):
    reader, writer = os.pipe()
    child = start(PLAIN, pass_fds=[writer])
    os.close(writer)
    watchdog = ready_watchdog(child.pid)
    watchdog[0].suspend()
    child.kill()
    assert child.stdout.read() == b""
    with open(reader, "rb") as extra:
        assert extra.read() == b""
    watchdog[0].resume()
    wait_until_gone(watchdog)


@pytest.mark.parametrize("fork", ["os.fork", "__import__('ctypes').PyDLL(None).fork"])
def test_a_fork_that_lives_on_does_not_hide_the_kill(start, receiver, fork):
    source = f"""
        an.configure(watchdog=True, notifications=hook)
        with an.task("Train"):
            if {fork}() == 0:
                os.read(0, 1)
                os._exit(0)
            hold()
    """
    kill(start(source))
    assert len(failures(receiver)) == 1


def test_a_plain_fork_has_its_own_for_its_own_runs(start, receiver):
    source = """
        an.configure(watchdog=True, notifications=hook)
        if os.fork() == 0:
            with an.task("In the fork"): hold()
        signal.pause()  # At its exit, the parent would report the loss if it came first.
    """
    watchdog = ready_watchdog(start(source).pid)
    watchdog[0].parent().kill()
    wait_until_gone(watchdog)
    assert [failure["task_name"] for failure in failures(receiver)] == ["In the fork"]


def test_a_pools_workers_start_none_and_do_not_stop_their_parents(start, receiver):
    source = """
        import multiprocessing
        def job(number):
            with an.task("Job"):
                return an.session.current().dispatcher.outbox._watchdog is None
        an.configure(watchdog=True, notifications=hook)
        with an.task("Train"):
            pool = multiprocessing.get_context("fork").Pool(2)
            assert all(pool.map(job, range(4)))
            pool.close()
            pool.join()
            hold()
    """
    kill(start(source))
    assert [failure["task_name"] for failure in failures(receiver)] == ["Train"]


@pytest.mark.parametrize("platform", ["", AS_ON_WINDOWS], ids=["posix", "as on windows"])
def test_an_exit_with_a_run_open_raises_no_alarm_and_leaves_no_process(start, receiver, platform):
    child = start(
        platform
        + "an.configure(watchdog=True, notifications=hook)\nan.task('Train').__enter__()\nhold()"
    )
    watchdog = until(lambda: watchdogs_of(child.pid))
    child.communicate(b"\n")
    wait_until_gone(watchdog)
    assert failures(receiver) == []


def test_a_run_that_ended_in_another_journal_is_not_lost_to_the_next_session(start, receiver):
    source = """
        an.configure(notifications=hook)
        with an.task("Done"): an.configure(journal=__file__ + ".state")
        hold()
    """
    start(source).communicate(b"\n")
    next_session(receiver)
    assert failures(receiver) == []


def test_a_kill_is_reported_by_the_branches_for_windows(start, receiver):
    source = """
        an.configure(watchdog=True, notifications=hook)
        with an.task("Train"):
            while an.session.current().dispatcher.outbox._watchdog._process.unsent:
                time.sleep(0.01)
            hold()
    """
    child = start(AS_ON_WINDOWS + textwrap.dedent(source))
    (watchdog,) = until(lambda: watchdogs_of(child.pid))
    child.kill()
    wait_until_gone([watchdog])
    assert len(failures(receiver)) == 1
