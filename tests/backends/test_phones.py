"""ntfy against its real server, and the real Apprise against a loopback receiver."""

import asyncio
import logging
import sys

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.receivers import Receiver
from ..support.recording import run_script


def send(backend, text="hi"):
    asyncio.run(backend.send(an.Notice(text=""), text))


def test_a_failure_reaches_the_phone_loudly(ntfy):
    server = ntfy()
    url = f"{server.url}/{server.topic}"
    an.configure(
        notifications=an.NtfyNotificationBackend(url, dashboard_url="https://example.com/d")
    )
    with pytest.raises(KeyError), an.task("Größe ✅", "Stale files"):
        raise KeyError(server.topic)
    assert an.flush()
    (message,) = server.messages()
    assert (message["title"], message["priority"]) == ("Task Failed: Größe ✅", 4)
    assert message["message"].startswith(
        "❌ Failed: KeyError: '[redacted]'\nDescription: Stale files"
    )
    assert (message["tags"], message["click"]) == (["rotating_light"], "https://example.com/d")


@pytest.mark.parametrize("unit", ["é", "🙂", '"\\\n', "x"])
def test_a_long_message_is_cut_to_fit(ntfy, unit):
    server = ntfy()
    send(an.NtfyNotificationBackend(server.topic, server.url), unit * 9000)
    (message,) = server.messages()
    assert message["message"].endswith("… (cut)")
    assert len(message["message"]) > 900


def test_a_backlog_is_merged_to_stay_within_the_servers_rate(ntfy):
    server = ntfy()
    server.stop()
    an.configure(
        notifications=an.NtfyNotificationBackend(server.topic, server.url, events="notice")
    )
    for number in range(200):
        an.emit(f"n{number}")
    server.start()
    assert an.flush(60)
    lines = [line for message in server.messages() for line in message["message"].split("\n")]
    assert [line.removeprefix("Notice: ") for line in lines] == [f"n{n}" for n in range(200)]


def test_ntfys_refusals_are_put_in_words(ntfy, tmp_path):
    closed = ntfy("--auth-file", tmp_path / "auth.db", "--auth-default-access", "deny-all")
    with pytest.raises(an.AgentNotifyError, match="login failed"):
        send(
            an.NtfyNotificationBackend(closed.topic, closed.url, username="ops", password="made-up")
        )
    strict = ntfy("--visitor-request-limit-burst", "1", "--visitor-request-limit-replenish", "1h")
    send(backend := an.NtfyNotificationBackend(strict.topic, strict.url, retry_count=0))
    with pytest.raises(an.AgentNotifyError, match="rate limited"):
        send(backend)


def test_ntfys_daily_quota_is_told_apart_from_its_rate(ntfy):
    server = ntfy("--visitor-message-daily-limit", "1")
    send(backend := an.NtfyNotificationBackend(server.topic, server.url, retry_count=0))
    with pytest.raises(an.AgentNotifyError, match=r"daily quota.*server of your own") as caught:
        send(backend)
    assert caught.value.is_transient


def test_ntfys_login_is_sent(receiver):
    send(an.NtfyNotificationBackend("alerts", receiver.url, token="tk_made_up"))
    assert receiver.tried[0].headers["authorization"] == "Bearer tk_made_up"
    for bad in ({"topic": "a.b"}, {"topic": "a", "username": "ops"}, {"topic": "a", "priority": 6}):
        with pytest.raises(an.ConfigError):
            an.NtfyNotificationBackend(**bad, server=receiver.url)


def as_apprise(receiver):
    return receiver.url.replace("http://", "json://")


def test_apprise_retries_only_the_service_that_failed_and_logs_no_url(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    with Receiver() as flaky:
        flaky.fail(503)
        urls = [as_apprise(receiver), as_apprise(flaky)]
        an.configure(notifications=an.AppriseNotificationBackend(urls, retry_interval=0))
        with an.task("Tidy @everyone"):
            pass
        assert an.flush()
        assert (len(receiver.tried), len(flaky.tried)) == (1, 2)
    (body,) = receiver.bodies()
    assert (body["title"], body["type"]) == ("Task Completed: Tidy @\u200beveryone", "success")
    assert "made-up" not in caplog.text


def test_apprise_gives_up_on_a_permanent_fault(receiver):
    receiver.fail(404)
    with pytest.raises(an.AgentNotifyError, match="JSON: not found"):
        send(an.AppriseNotificationBackend(as_apprise(receiver)))
    assert len(receiver.tried) == 1


def test_apprise_still_sends_while_python_exits(receiver):
    settings = {"urls": as_apprise(receiver), "events": "session_ended"}
    run_script(f"import agentnotify_nb as an; an.configure({{'apprise': {settings!r}}})")
    assert until(receiver.bodies)[0]["title"] == "Session Ended"


def test_apprise_names_a_bad_url_by_its_place_and_a_missing_extra(monkeypatch):
    with pytest.raises(an.ConfigError, match="URL number 2") as caught:
        an.AppriseNotificationBackend(["json://127.0.0.1", "nonsense://made-up"])
    assert "made-up" not in str(caught.value)
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(an.ConfigError, match="pip install apprise"):
        an.AppriseNotificationBackend("json://127.0.0.1")
