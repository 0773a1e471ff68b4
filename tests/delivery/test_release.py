"""A backend that nothing refers to is closed. One that could still be used is not."""

import asyncio
import gc
import threading
import weakref

import psutil
import pytest

import agentnotify_nb as an

from ..support import until
from ..support.receivers import Receiver
from ..support.recording import Recorder, in_thread, prompts


class Closing(an.NotificationBackend):
    """Tells a list, which outlives it, what it is sent and when it is closed."""

    def __init__(self, log, may_send=None):
        self.log, self.may_send = log, may_send

    async def send(self, event, message):
        if self.may_send is not None:
            self.may_send.wait()
        self.log.append(event.type)

    async def aclose(self):
        self.log.append("closed")


def release():
    """As the next `configure`, `watch` or `guard` of a program would."""
    assert an.flush()
    gc.collect()
    an.configure()
    until(lambda: "agentnotify-release" not in [each.name for each in threading.enumerate()])


def by_configure(backend):
    an.configure(notifications=backend)
    an.emit("hello")


def by_guard(backend):
    an.guard(lambda: None, ask=False, notifications=backend)()


def by_notify(backend):
    an.configure(hooks=an.notify("notice", backend=backend))
    an.emit("hello")


@pytest.mark.parametrize("give", [by_configure, by_guard, by_notify])
@pytest.mark.parametrize("kind", ["log", "webhook"])
def test_a_new_backend_for_each_request_uses_up_nothing(give, kind, receiver):
    def make(number):
        if kind == "log":
            return an.LogNotificationBackend(level="TRACE")
        return an.WebhookNotificationBackend(f"{receiver.url}?request={number}", events="notice")

    def in_use():
        return psutil.Process().num_fds() + threading.active_count()

    give(make(0))
    release()
    before, references = in_use(), []
    for number in range(1, 21):
        give(backend := make(number))
        references.append(weakref.ref(backend))
    del backend
    until(lambda: release() or sum(ref() is not None for ref in references) <= 1)
    until(lambda: in_use() <= before + 5)


def test_dropped_agents_are_released_even_if_the_collector_does_not_run(session):
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        for _ in range(150):
            by_guard(Recorder())
            assert an.flush()
    finally:
        gc.set_threshold(*thresholds)
    assert len(session.dispatcher.workers) <= 60


def test_a_program_that_turned_the_collector_off_is_never_paused_by_it():
    gc.disable()
    try:
        before = gc.get_stats()
        for _ in range(60):
            by_guard(Recorder())
        assert gc.get_stats() == before
    finally:
        gc.enable()


def test_the_last_ten_replaced_destinations_still_get_the_sessions_end(session, receiver):
    for number in [*range(12), 11]:
        url = f"{receiver.url}?request={number}"
        an.configure(notifications=an.WebhookNotificationBackend(url, events="session_ended"))
    an.configure(notifications=None)
    release()
    assert len(session.dispatcher.workers) == 10
    session.close()
    assert receiver.types() == ["session_ended"] * 10


def test_a_channel_is_kept_only_until_the_run_that_began_with_it_ends(receiver, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.delivery.outbox._HEARTBEAT_SECONDS", 600)
    an.configure(
        notifications=(hook := an.WebhookNotificationBackend(receiver.url, events="task_failed"))
    )
    reference = weakref.ref(hook)
    del hook
    with an.task("Long"):
        an.configure(notifications=None)
        release()
        assert reference() is not None
    until(lambda: release() or reference() is None)


def test_flush_does_not_wait_for_a_replaced_backend_to_close(monkeypatch):
    monkeypatch.setattr("agentnotify_nb.delivery.dispatcher._RELEASE_SECONDS", 600)
    began, may_close, closed = threading.Event(), threading.Event(), threading.Event()

    class SlowToClose(Recorder):
        async def aclose(self):
            began.set()
            may_close.wait(30)
            closed.set()

    by_configure(SlowToClose())
    until(lambda: an.configure(notifications=None) or began.is_set())
    assert an.flush(60)
    assert not closed.is_set()
    may_close.set()


def test_a_replaced_backend_gets_all_its_events_and_is_then_closed_once(session):
    log, may_send = [], threading.Event()
    by_configure(Closing(log, may_send))
    an.configure(notifications=None)
    may_send.set()
    release()
    assert log == ["session_started", "notice", "closed"]
    session.close()
    assert log == ["session_started", "notice", "closed"]


def test_a_backend_that_its_user_still_has_stays_open_and_can_be_given_again(session):
    by_configure(backend := Closing(log := []))
    an.configure(notifications=False)
    release()
    by_configure(backend)
    session.close()
    assert log == ["session_started", "notice", "notice", "session_ended", "closed"]


def test_a_backend_whose_guard_is_gone_by_the_exit_still_gets_the_sessions_end(session):
    by_guard(Closing(log := []))
    gc.collect()
    session.close()
    assert log[-2:] == ["session_ended", "closed"]


def test_a_replaced_channel_is_kept_until_its_receiver_is_back():
    with Receiver(is_up=False) as receiver:
        by_configure(an.WebhookNotificationBackend(receiver.url, retry_interval=60))
        for _ in range(2):
            an.configure(notifications=None)
        receiver.up()
        assert an.flush()
    assert receiver.notices() == ["hello"]


def test_a_replaced_channel_is_kept_until_it_has_told_how_its_prompt_ended(slack, waits):
    an.configure(notifications=an.SlackNotificationBackend(slack.url))
    answer = in_thread(an.ask, "Which?")
    until(slack.texts)
    an.configure(notifications=None)
    release()
    prompts(1)[0].answer("that one")
    assert answer.result(30) == "that one"
    assert an.flush()
    assert slack.texts()[-1].startswith("Answered: Which?")


def test_what_is_emitted_after_the_exit_handler_goes_out_with_no_flush(session, receiver):
    an.configure(notifications=[Closing(log := []), an.WebhookNotificationBackend(receiver.url)])
    session.close()
    an.emit("late")
    until(lambda: log[-1] == "notice")
    until(lambda: receiver.notices() == ["late"])


def test_flush_after_the_exit_handler_works_inside_an_event_loop(session, seen):
    async def late():
        an.emit("from a later exit handler")
        return an.flush()

    session.close()
    assert asyncio.run(late())
    assert seen.messages()[-1] == "from a later exit handler"
