"""A backend that nothing refers to is closed. One that could still be used is not."""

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
    assert an.flush()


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
        return an.WebhookNotificationBackend(f"{receiver.url}?request={number}")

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
    gc.disable()
    try:
        for _ in range(150):
            by_guard(Recorder())
            assert an.flush()
    finally:
        gc.enable()
    assert len(session.dispatcher.workers) <= 60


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


def test_what_is_emitted_after_the_exit_handler_goes_out_in_flush(session, seen):
    session.close()
    an.emit("from a later exit handler")
    assert seen.messages()[-1] == "from a later exit handler"
