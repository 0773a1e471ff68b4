import asyncio
import hashlib
import hmac
import logging
import re
import sys
from datetime import datetime, timezone

import httpx
import pytest
import respx
import standardwebhooks

import agentnotify_nb as an

from ..support import until
from ..support.receivers import Receiver
from ..support.recording import run_script

WHSEC = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
URL = "http://127.0.0.1:9/hooks/made-up-path-0123456789"  # Only ever under respx.


def send(backend, event=None):
    asyncio.run(backend.send(event or an.Notice(text="hi"), "hi"))


def test_the_body(receiver):
    event = an.AgentEnd(
        id="evt_1",
        timestamp=datetime(2026, 3, 1, 9, 14, 3, 500, timezone.utc),
        agent="tidy",
        task_id="task_1",
        session_id="sess_1",
        task_name="Tidy exports",
        stop_reason="end_turn",
        steps=3,
        tokens=360,
        duration_seconds=42.5,
    )
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, events=an.AgentEnd))
    an.emit(event)
    assert an.flush()
    (request,) = receiver.accepted
    assert request.json == {
        "id": "evt_1",
        "event": "task_completed",
        "timestamp": "2026-03-01T09:14:03Z",
        "agent": "tidy",
        "message": "✅ Finished: end_turn (steps: 3, tokens: 360)",
        "data": {
            "task_id": "task_1",
            "session_id": "sess_1",
            "task_name": "Tidy exports",
            "task_description": "",
            "parent_task_id": None,
            "status": "completed",
            "stop_reason": "end_turn",
            "result": None,
            "error": None,
            "steps": 3,
            "tokens": 360,
            "cost": None,
            "denials": 0,
            "edits": 0,
            "duration_seconds": 42.5,
        },
    }
    assert request.headers["x-agent-loop-event"] == "task_completed"
    assert request.headers["content-type"] == "application/json"
    assert not any("signature" in name for name in request.headers)


@pytest.mark.parametrize("secret", [WHSEC, "made-up-sécret"])
def test_both_signatures_hold_on_every_try(receiver, secret):
    receiver.fail(503)
    backend = an.WebhookNotificationBackend(
        receiver.url, {"X-Team": 7}, secret=secret, retry_interval=0
    )
    send(backend, an.Notice(text="naïve ✅"))
    verifier = standardwebhooks.Webhook(secret if secret == WHSEC else secret.encode())
    assert len(receiver.tried) == 2
    for _, headers, body, _ in receiver.tried:
        assert verifier.verify(body, headers)["id"] == headers["webhook-id"]
        plain = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        assert (headers["x-agent-loop-signature"], headers["x-team"]) == (plain, "7")
    assert receiver.tried[0].body == receiver.tried[1].body


def test_one_connection_serves_all_events_and_any_loop(receiver):
    backend = an.WebhookNotificationBackend(receiver.url)
    send(backend)
    send(backend)
    assert len({request.peer for request in receiver.accepted}) == 1

    async def use_and_close():
        async with backend as entered:
            await entered.send(an.Notice(text=""), "")

    asyncio.run(use_and_close())
    send(backend)
    assert len({request.peer for request in receiver.accepted}) == 2


def test_a_batch_is_an_array_that_keeps_its_id_on_a_retry(receiver):
    receiver.open.clear()
    backend = an.WebhookNotificationBackend(
        receiver.url, secret=WHSEC, batch_size=40, retry_interval=0
    )
    an.configure(notifications=backend)
    until(lambda: receiver.tried)
    receiver.fail(200, 500)
    for number in range(100):
        an.emit(str(number))
    receiver.open.set()
    assert an.flush()
    assert [len(request.json) for request in receiver.tried] == [1, 40, 40, 40, 20]
    assert receiver.notices() == [str(number) for number in range(100)]
    ids = [request.headers["webhook-id"] for request in receiver.tried]
    assert (ids[1], len(set(ids))) == (ids[2], 4)


def test_one_refused_event_does_not_take_its_batch_with_it(receiver):
    receiver.open.clear()
    receiver.reply = lambda request: (400 if b"poison" in request.body else 200, {}, "")
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, batch_size=10))
    until(lambda: receiver.tried)
    for text in ("one", "poison", "two"):
        an.emit(text)
    receiver.open.set()
    assert an.flush()
    assert receiver.notices() == ["one", "two"]


def test_a_subclass_shapes_the_body_and_gets_the_users_own_event_class(receiver):
    class Checkpoint(an.AgentEvent):
        loss: float

        def format_notification(self):
            return f"Loss is {self.loss}"

    class Mine(an.WebhookNotificationBackend):
        def _build_payload(self, event, message):
            return {"mine": isinstance(event, Checkpoint), "content": message}

    an.configure(notifications=Mine(receiver.url, events=Checkpoint))
    an.emit(Checkpoint(loss=0.5))
    assert an.flush()
    assert receiver.bodies() == [{"mine": True, "content": "Loss is 0.5"}]


def test_a_subclass_with_its_own_send_is_called_and_still_retried(receiver):
    class Loud(an.WebhookNotificationBackend):
        async def send(self, event, message):
            await super().send(event, message.upper())

    receiver.fail(500, 500)
    an.configure(notifications=Loud(receiver.url, events="notice", retry_interval=0))
    an.emit("hi")
    assert an.flush()
    assert (len(receiver.tried), receiver.notices()) == (3, ["HI"])


def test_awkward_values_arrive(receiver):
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, events="tool_started"))
    an.guard(lambda **values: None, ask=False)(a=float("nan"), b="\ud800", c=10**40, d=b"x", e={1})
    assert an.flush()
    expected = {"a": "nan", "b": "\\ud800", "c": 10**40, "d": "<1 bytes>", "e": [1]}
    assert receiver.bodies()[0]["data"]["arguments"] == expected


def test_a_live_event_sent_by_hand_is_redacted_too(receiver):
    event = an.ToolEnd(
        tool_name="login", arguments={"password": "hunter22"}, error=KeyError("hunter22")
    )
    send(an.WebhookNotificationBackend(receiver.url), event)
    assert receiver.bodies()[0]["data"]["error"] == "KeyError: '[redacted]'"


@pytest.mark.parametrize(
    ("outcome", "tries", "words"),
    [
        (httpx.Response(302, headers={"Location": f"{URL}/x"}), 1, "redirects"),
        (httpx.Response(400, text=URL), 1, "refused (HTTP 400)"),
        (httpx.Response(404), 1, "not found (HTTP 404)"),
        (httpx.Response(410), 1, "gone"),
        (httpx.Response(408), 3, "HTTP 408"),
        (httpx.Response(429, headers={"Retry-After": "soon"}), 3, "rate limited"),
        (httpx.Response(429, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 3, "rate"),
        (httpx.Response(429, headers={"Retry-After": "9999"}), 1, "rate limited"),
        (httpx.Response(502), 3, "HTTP 502"),
        (httpx.ReadTimeout(URL), 3, "timeout"),
        (httpx.RemoteProtocolError(URL), 3, "connection failed"),
    ],
)
def test_which_faults_are_tried_again_and_none_names_the_url(outcome, tries, words):
    backend = an.WebhookNotificationBackend(URL, retry_count=2, retry_interval=0)
    with respx.mock:
        route = respx.post(URL).mock(side_effect=[outcome] * 3)
        with pytest.raises(an.AgentNotifyError, match=re.escape(words)) as caught:
            send(backend)
        assert route.call_count == tries
    assert "made-up" not in f"{caught.value} {caught.value.__context__} {backend!r}"


def test_certificates_are_checked(certificate):
    with (
        Receiver(context=certificate()) as good,
        Receiver(context=certificate("other.example")) as bad,
    ):
        send(an.WebhookNotificationBackend(good.url))
        with pytest.raises(an.AgentNotifyError, match="bad certificate"):
            send(an.WebhookNotificationBackend(bad.url))
        assert (len(good.tried), len(bad.tried)) == (1, 0)


def test_no_log_has_the_url_but_the_users_own_requests_are_logged(
    receiver, caplog, capsys, monkeypatch
):
    monkeypatch.setenv("LOG_LEVEL", "debug")
    caplog.set_level(logging.DEBUG)
    receiver.fail(500)
    send(an.WebhookNotificationBackend(receiver.url, retry_interval=0))
    first, second = capsys.readouterr().err.splitlines()
    assert re.search(r"attempt 1 at notice evt_\w+: the receiver failed \(HTTP 500\)", first)
    assert re.search(r"attempt 2 .*: sent", second)
    assert "made-up" not in caplog.text + first + second
    httpx.post(receiver.url.replace("made-up", "users"), json={})
    assert "users-path" in caplog.text


def test_a_channels_secrets_are_masked_wherever_they_turn_up(receiver, seen, home):
    an.WebhookNotificationBackend(receiver.url, {"X-Api-Key": "key-0815"}, secret="made-up-secret")
    an.emit(f"{receiver.url} and {receiver.path} with made-up-secret, key-0815")
    assert seen.messages() == ["[redacted] and /[redacted] with [redacted], [redacted]"]
    assert not any(b"made-up" in path.read_bytes() for path in home.rglob("*.json*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"url": "example.com/made-up"}, "url takes a whole URL"),
        ({"url": "http://example.com:port/made-up"}, "url takes a whole URL"),
        ({"headers": {"Authorization": "made-up\r\nX: 1"}}, "one line of text"),
        ({"headers": {"X Y": "made-up"}}, "name with a space"),
        ({"secret": "whsec_made-up!"}, "must be base64"),
        ({"batch_size": 0}, "from 1 to 1000"),
        ({"retry_count": -1}, "retry_count"),
        ({"timeout": "soon"}, "not a duration"),
        ({"events": "task_faild"}, "Did you mean 'task_failed'"),
    ],
)
def test_bad_arguments_are_named_but_not_repeated(arguments, words):
    with pytest.raises(an.ConfigError, match=words) as caught:
        an.WebhookNotificationBackend(**{"url": URL, **arguments})
    assert "made-up" not in str(caught.value)


@pytest.mark.skipif((3, 12) <= sys.version_info < (3, 12, 3), reason="No thread can start then.")
def test_an_event_can_be_sent_by_hand_after_the_main_thread_has_returned(receiver):
    run_script(
        f"""
        import asyncio, threading, agentnotify_nb as an
        def work():
            threading.main_thread().join()
            backend = an.WebhookNotificationBackend({receiver.url!r})
            asyncio.run(backend.send(an.Notice(text="late"), "late"))
        threading.Thread(target=work).start()
        """
    )
    assert receiver.notices() == ["late"]


def test_a_login_in_the_url_and_the_users_own_user_agent_are_sent(receiver):
    url = receiver.url.replace("//", "//ops:made%20up@")
    backend = an.WebhookNotificationBackend(url, {"user-agent": "mine"})
    asyncio.run(backend.send(an.Notice(text="hi"), "hi"))
    (request,) = receiver.tried
    assert request.headers["authorization"] == "Basic b3BzOm1hZGUgdXA="
    assert request.headers["user-agent"] == "mine"
    assert request.headers["host"] == f"127.0.0.1:{receiver.server_port}"
