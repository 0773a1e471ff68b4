"""When the watchdog's process starts and ends, and what is said if it cannot."""

import os
import sys
import threading

import pytest

import agentnotify_nb as an
from agentnotify_nb.delivery.watchdog import supervisor

from ..support import until
from ..support.recording import run_script
from ..support.watchdogs import failures, ready_watchdog, wait_until_gone, watchdogs_of


def test_with_no_channel_or_no_run_nothing_is_even_imported(receiver):
    source = f"""
        import sys, agentnotify_nb as an
        an.configure(watchdog=True)
        with an.task("No channel"): pass
        an.configure(notifications=an.WebhookNotificationBackend({receiver.url!r}))
        an.emit("No run")
        print([name for name in sys.modules if "watchdog" in name or "psutil" in name])
    """
    assert run_script(source).stdout == "[]\n"


@pytest.fixture
def watched(receiver):
    an.configure(watchdog=True, notifications=an.WebhookNotificationBackend(receiver.url))
    yield
    an.configure(watchdog=False)
    until(lambda: not watchdogs_of())


@pytest.mark.usefixtures("watched")
def test_a_loop_of_runs_shares_one_process_which_then_ends(monkeypatch, receiver, capsys):
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 600)
    seen = set()
    for _ in range(20):
        with an.task("Short"):
            seen.add(ready_watchdog()[0])
    assert len(seen) == 1
    monkeypatch.setattr(supervisor, "IDLE_SECONDS", 0)
    until(lambda: not any(each.is_running() for each in seen))
    with an.task("Later"):
        assert ready_watchdog()[0] not in seen
    assert failures(receiver) == []
    assert capsys.readouterr().err == ""


@pytest.mark.usefixtures("watched")
def test_a_run_does_not_wait_for_it_to_start(monkeypatch):
    may_start, spawn = threading.Event(), os.posix_spawn
    monkeypatch.setattr(os, "posix_spawn", lambda *a, **k: may_start.wait() and spawn(*a, **k))
    with an.task("Train"):
        assert watchdogs_of() == []
        may_start.set()
        ready_watchdog()


def warnings_after_failure(capsys, session):
    until(lambda: session.dispatcher.outbox._watchdog._process is None)
    session.dispatcher.outbox._watchdog._thread.join()
    return capsys.readouterr().err


@pytest.mark.usefixtures("watched")
def test_that_it_cannot_start_is_said_once(monkeypatch, capsys, session):
    monkeypatch.setattr(supervisor, "_RESTART_SECONDS", 0)
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    said = ""
    for _ in range(3):
        with an.task("Train"):
            said += warnings_after_failure(capsys, session)
    assert said.count("The watchdog cannot start (No such file or directory).") == 1


@pytest.mark.usefixtures("watched")
def test_that_it_died_is_said_and_a_later_run_starts_another(monkeypatch, capsys, session):
    monkeypatch.setattr(supervisor, "_RESTART_SECONDS", 0)
    with an.task("Train"):
        first = ready_watchdog()
        first[0].kill()
        assert "The watchdog has ended (signal 9)." in warnings_after_failure(capsys, session)
        wait_until_gone(first)
    with an.task("Later"):
        ready_watchdog()


def test_a_channel_with_code_of_its_own_is_left_to_the_next_session(receiver, capsys):
    class Teams(an.WebhookNotificationBackend):
        def _build_payload(self, event, message):
            return {"text": message}

    an.configure(watchdog=True, notifications=Teams(receiver.url))
    for _ in range(2):
        with an.task("Train"):
            assert watchdogs_of() == []
    assert capsys.readouterr().err.count("The watchdog cannot run the code of Teams") == 1
