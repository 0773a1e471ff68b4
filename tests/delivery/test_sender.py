"""Channels in a living process: who gets what, and what happens when a receiver misbehaves."""

import hashlib
import hmac
import time
import tracemalloc

import pytest
import standardwebhooks

import agentnotify_nb as an
from agentnotify_nb.backends.channel import spec_of

from ..support import until
from ..support.agents import Strands
from ..support.receivers import Receiver
from ..support.recording import in_thread, prompts

NUMBERS = [str(number) for number in range(200)]


def webhook(receiver, **settings):
    return an.WebhookNotificationBackend(receiver.url, **{"retry_interval": 0.01, **settings})


def test_one_real_run_reaches_every_channel_each_with_its_own_filter(
    model, receiver, slack, mailbox, ntfy, waits
):
    boxes, phone = [mailbox(mode) for mode in ("implicit", "starttls", "plain")], ntfy()
    filters = [None, "task_completed", ["task_started", "task_failed"]]
    an.configure(
        {
            "webhook": {
                "url": receiver.url,
                "secret": "made-up",
                "events": "tool_ended, task_completed",
            },
            "slack": {"webhook_url": slack.url, "events": "human_intervention"},
            "email": [
                {**box.settings(), "events": each} for box, each in zip(boxes, filters, strict=True)
            ],
            "ntfy": {"server": phone.url, "topic": phone.topic, "events": "tool_started"},
        }
    )
    kit = Strands(model.url)
    an.watch(kit.agent, ask="delete_*")
    model.play([("delete_file", {"path": "old.csv"})])
    run = in_thread(kit.run)
    prompts(1)[0].approve()
    assert (run.result(60), an.flush(60)) == ("Done.", True)

    assert receiver.types() == ["tool_ended", "task_completed"]
    for _, headers, body, _ in receiver.accepted:
        standardwebhooks.Webhook(b"made-up").verify(body, headers)
        assert (
            headers["x-agent-loop-signature"]
            == hmac.new(b"made-up", body, hashlib.sha256).hexdigest()
        )
    assert [text.split("\n")[0] for text in slack.texts()] == [
        "Approval Needed: delete_file",
        "Approved: delete_file",
    ]
    assert slack.faults == []
    assert [[mail["Subject"][14:] for mail in box.mail()] for box in boxes] == [
        ["Approval Needed: delete_file", "Approved: delete_file", "Task Completed: tidy"],
        ["Task Completed: tidy"],
        ["Task Started: tidy"],
    ]
    assert [message["title"] for message in phone.messages()] == ["Tool Started: delete_file"]


def test_nothing_is_lost_to_a_receiver_that_is_down_for_ten_seconds(session, capsys):
    with Receiver(is_up=False) as receiver:
        an.configure(notifications=an.WebhookNotificationBackend(receiver.url))
        back = time.monotonic() + 10
        for text in NUMBERS:
            an.emit(text)
        until(lambda: time.monotonic() > back)
        (sender,) = session.dispatcher.workers
        assert (sender.sent, sender.waiting, sender.last_cause) == (0, 201, "connection refused")
        receiver.up()
        until(lambda: len(receiver.notices()) == 200, 60)  # With no `flush` to hurry it.
    assert receiver.notices() == NUMBERS
    (report,) = capsys.readouterr().err.splitlines()
    assert "connection refused" in report


def test_a_receiver_that_never_replies_holds_up_neither_emit_nor_another_channel(receiver):
    with Receiver() as mute:
        mute.open.clear()
        an.configure(notifications=[webhook(mute, timeout="1h"), webhook(receiver)])
        until(lambda: mute.tried)
        for text in NUMBERS:
            an.emit(text)
        until(lambda: receiver.notices() == NUMBERS)
        assert (len(mute.tried), an.flush(0)) == (1, False)


def test_memory_stays_flat_while_a_receiver_is_down(session):
    with Receiver(is_up=False) as receiver:
        an.configure(notifications=webhook(receiver, retry_interval=500))
        (sender,) = session.dispatcher.workers
        until(lambda: sender.last_cause)  # All that a first try loads is loaded now.
        tracemalloc.start()
        for _ in range(3000):
            an.emit("x" * 1000)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held < 300_000


@pytest.mark.parametrize("status", [400, 410])
def test_a_permanent_fault_is_recorded_reported_once_and_holds_up_nothing(receiver, status, capsys):
    receiver.fail(status, status)
    an.configure(notifications=webhook(receiver, events="notice"))
    for text in "abc":
        an.emit(text)
    assert an.flush()
    assert (len(receiver.tried), receiver.notices()) == (3, ["c"])
    (report,) = capsys.readouterr().err.splitlines()
    assert f"HTTP {status}" in report
    given_up = [record["event_id"] for record in an.history(type="delivery_failed")]
    assert given_up == [request.json["id"] for request in receiver.tried[:2]]


def test_retry_after_binds_even_a_flush(receiver):
    times = []
    receiver.reply = lambda _: times.append(time.monotonic()) or (200, {}, "")
    receiver.fail(429, headers={"Retry-After": "2"})
    an.configure(notifications=webhook(receiver, events="notice"))
    began = time.monotonic()
    an.emit("hi")
    assert an.flush(60)
    assert times[0] - began >= 2


def test_pauses_are_quick_then_double_and_are_jittered(receiver):
    backend = webhook(receiver, retry_count=2, retry_interval=2)
    for tries, least in enumerate([2, 2, 4, 8, 16, 32, 60, 60], 1):
        pauses = {spec_of(backend).pause_after(tries) for _ in range(20)}
        assert len(pauses) > 1
        assert all(least <= pause <= least * 1.25 for pause in pauses)


def test_a_prompt_overtakes_a_backlog_that_is_backing_off(receiver, waits):
    receiver.reply = lambda request: (503 if request.json["event"] == "notice" else 200, {}, "")
    an.configure(
        notifications=webhook(receiver, events="notice, human_intervention", retry_interval=500)
    )
    for text in NUMBERS:
        an.emit(text)
    in_thread(an.ask, "Anyone?")
    assert until(receiver.types) == ["human_intervention"]


def test_a_prompt_keeps_its_place_if_there_is_no_backlog_to_speak_of(receiver, waits, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.delivery.queue.PROMPT_MAX_WAIT", 500)
    receiver.open.clear()
    receiver.fail(200, 200, 503)
    an.configure(notifications=webhook(receiver, batch_size=50))
    until(lambda: receiver.tried)
    an.guard(lambda: None, ask_timeout=1, on_deny="return")()
    receiver.open.set()
    assert an.flush()
    order = "session_started tool_started human_intervention intervention_resolved tool_ended"
    assert receiver.types() == order.split()


def test_people_are_not_asked_what_was_settled_during_an_outage(slack, waits):
    slack.fail(*(down := [503]))
    an.configure(notifications=an.SlackNotificationBackend(slack.url, retry_interval=500))
    answer = in_thread(an.ask, "Which?")
    until(lambda: len(slack.tried) == len(down))
    prompts(1)[0].answer("that one")
    assert (answer.result(30), an.flush()) == ("that one", True)
    assert [text.split("\n")[0] for text in slack.texts()] == ["Answered: Which?"]


def test_a_channels_own_filter_beats_the_option_which_beats_its_default(receiver, slack):
    own = webhook(receiver, events="task_completed")
    an.configure(
        notifications=[own, an.SlackNotificationBackend(slack.url)], notification_events="notice"
    )
    with an.task("Tidy"):
        an.emit("hello")
    assert an.flush()
    assert (receiver.types(), [body["text"] for body in slack.bodies()]) == (
        ["task_completed"],
        ["Notice\nhello"],
    )


def test_a_silenced_agent_still_sends_its_prompts(receiver, waits):
    an.configure(notifications=webhook(receiver))
    an.guard(lambda: None, notifications=False, ask_timeout=1, on_deny="return")()
    assert an.flush()
    assert receiver.types() == ["session_started", "human_intervention"]


def test_arguments_can_be_kept_out_of_one_channel(model, receiver, slack, waits, seen):
    quiet = {"include_arguments": "false", "events": "all"}
    an.configure(
        {"webhook": {"url": receiver.url, **quiet}, "slack": {"webhook_url": slack.url, **quiet}}
    )
    kit = Strands(model.url)
    an.watch(
        kit.agent,
        ask="delete_*",
        hooks=an.notify(
            "tool_started", lambda e: str(e.arguments), backend=webhook(receiver, **quiet)
        ),
    )
    model.play([("delete_file", {"path": "private-1"})])
    run = in_thread(kit.run)
    prompts(1)[0].approve({"path": "private-2"})
    assert (run.result(60), an.flush(60)) == ("Done.", True)
    sent = b"".join(request.body for request in receiver.accepted + slack.accepted)
    assert b"private" not in sent
    assert b"Approval needed: delete_file (arguments left out)" in sent
    assert seen.one(an.ToolEnd).arguments["path"] == "private-2"


def test_notify_gives_its_message_an_id_of_its_own_and_history_has_the_event_once(receiver):
    backend = webhook(receiver, events="notice")
    an.configure(notifications=backend, hooks=an.notify(an.Notice, "again", backend=backend))
    an.emit("once")
    assert an.flush()
    assert receiver.notices() == ["once", "again"]
    assert len({body["id"] for body in receiver.bodies()}) == 2
    assert len(an.history(type="notice")) == 1


def test_running_a_cell_again_does_not_repeat_the_sessions_start_or_end(receiver, session):
    for _ in range(3):
        an.configure(notifications=webhook(receiver))
    assert an.flush()
    session.close()
    assert receiver.types() == ["session_started", "session_ended"]


def test_order_holds_when_the_cell_that_names_a_channel_is_run_again_in_an_outage():
    with Receiver(is_up=False) as receiver:
        for text in "abc":
            an.configure(
                notifications=an.WebhookNotificationBackend(receiver.url, retry_interval=60)
            )
            an.emit(text)
        receiver.up()
        assert (an.flush(), receiver.notices()) == (True, list("abc"))


def test_no_error_or_reason_carries_the_arguments_that_a_channel_leaves_out(receiver, waits):
    an.configure({"webhook": {"url": receiver.url, "include_arguments": False}}, ask_timeout=1)
    asking = an.guard(open, hooks=lambda call: an.RequireApproval(call.arguments["file"]))
    for tool in (an.guard(open, ask=False), asking):
        with pytest.raises((OSError, an.ToolDenied)), an.task("Read"):
            tool("/patients/private.csv")
    assert (an.flush(), "patients" in str(receiver.bodies())) == (True, False)
    assert "FileNotFoundError (details left out)" in str(receiver.bodies())


def test_one_kind_of_exception_is_reported_once_whatever_its_text(receiver, capsys):
    class Broken(an.WebhookNotificationBackend):
        async def send(self, event, message):
            raise ValueError(f"Cannot send ({message})")

    an.configure(notifications=Broken(receiver.url, events="notice"))
    for number in range(3):
        an.emit(str(number))
    assert an.flush()
    assert capsys.readouterr().err.count("ValueError: Cannot send") == 1
