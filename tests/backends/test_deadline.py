"""`timeout` covers a whole try. Without that, each of these peers would hold a try for ever."""

import asyncio
import socket
import threading
from contextlib import suppress

import pytest

import agentnotify_nb as an
from agentnotify_nb.backends.network.deadline import Cutoff, Deadline, connect_within

from ..support import until
from ..support.receivers import Trickler
from ..support.services import USER
from ..support.slack_app import APP, APPROVER, BOT

HEADERS = b"HTTP/1.1 200 OK\r\nX: "
BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"
HANDSHAKE = b"\x16\x03\x03\x3f\xff"  # The start of a long TLS record.
BRIEF = {"timeout": 0.25, "retry_count": 0}


def slack_app(url):
    tokens = {"bot_token": BOT, "app_token": APP, "approvers": APPROVER}
    return an.SlackNotificationBackend(channel="#agents", api_url=url, **tokens, **BRIEF)


OVER_HTTP = {
    "webhook": lambda url: an.WebhookNotificationBackend(url, **BRIEF),
    "ntfy": lambda url: an.NtfyNotificationBackend("alerts", url, **BRIEF),
    "slack": lambda url: an.SlackNotificationBackend(url, **BRIEF),
    "slack app": slack_app,
    "apprise": lambda url: an.AppriseNotificationBackend(url.replace("http", "json"), **BRIEF),
}


def send(backend):
    asyncio.run(backend.send(an.Notice(text="hi"), "hi"))


def fault_of(backend, peer):
    """The error of a try that reached the peer, once that try has left nothing behind."""
    faults = []

    def has_reached():
        with pytest.raises(an.AgentNotifyError) as caught:
            send(backend)
        faults.append(caught.value)
        return peer.clients

    until(has_reached)
    until(lambda: not peer.open)
    assert "agentnotify-deadline" not in [each.name for each in threading.enumerate()]
    assert faults[-1].is_transient
    return str(faults[-1])


@pytest.mark.parametrize("kind", OVER_HTTP)
def test_headers_that_trickle(kind):
    with Trickler(HEADERS) as peer:
        assert "timeout" in fault_of(OVER_HTTP[kind](f"http://127.0.0.1:{peer.port}"), peer)


@pytest.mark.parametrize("kind", ["slack app", "apprise"])
def test_a_body_that_trickles_and_is_needed(kind):
    with Trickler(BODY) as peer:
        assert "timeout" in fault_of(OVER_HTTP[kind](f"http://127.0.0.1:{peer.port}"), peer)


def test_a_body_that_trickles_after_a_200_is_a_delivery():
    with Trickler(BODY) as peer:
        url = f"http://127.0.0.1:{peer.port}"
        send(an.WebhookNotificationBackend(url, timeout=0.25, retry_count=100, retry_interval=0))
        until(lambda: not peer.open)


@pytest.mark.parametrize("kind", ["webhook", "apprise"])
def test_a_tls_handshake_that_trickles(kind):
    with Trickler(HANDSHAKE) as peer:
        assert "timeout" in fault_of(OVER_HTTP[kind](f"https://127.0.0.1:{peer.port}"), peer)


GREETING = b"220 ready\r\n"
STARTTLS = [b"250-hello\r\n250 STARTTLS\r\n", b"220 go on\r\n"]


@pytest.mark.parametrize(
    ("trickled", "before", "settings"),
    [
        (b"250", {"greeting": GREETING}, {"use_tls": False}),
        (b"250", {"greeting": GREETING, "script": [b"250 ok\r\n"] * 2}, {"use_tls": False}),
        (HANDSHAKE, {"greeting": GREETING, "script": STARTTLS}, {}),
        (HANDSHAKE, {}, {"implicit_tls": True}),
    ],
    ids=["hello", "recipient", "starttls", "implicit"],
)
def test_a_mail_server_that_trickles(trickled, before, settings):
    with Trickler(trickled, **before) as peer:
        settings = {"to_emails": USER, "from_email": USER, **settings, **BRIEF}
        backend = an.EmailNotificationBackend("127.0.0.1", peer.port, **settings)
        assert "timeout" in fault_of(backend, peer)


def test_a_mail_server_that_trickles_behind_apprise():
    with Trickler(b"250", greeting=GREETING) as peer:
        url = f"mailto://127.0.0.1:{peer.port}?from={USER}&to={USER}&mode=insecure"
        assert "timeout" in fault_of(an.AppriseNotificationBackend(url, **BRIEF), peer)


def test_a_silent_address_leaves_time_for_the_next(monkeypatch):
    found = [(socket.AF_INET, 0, 0, "", (f"127.0.0.{n}", 1)) for n in (1, 2)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: found)
    allowed = {}

    def connect(address, port, timeout):
        allowed[address] = timeout
        if address == "127.0.0.1":
            raise TimeoutError
        return address

    assert connect_within(Deadline(1000), "localhost", 1, connect) == "127.0.0.2"
    assert allowed["127.0.0.1"] <= 500


def test_another_threads_socket_is_not_cut(receiver):
    address, others = ("127.0.0.1", receiver.server_port), []
    with Cutoff(Deadline(0.25)) as cutoff, cutoff.watching_new_sockets():
        other = threading.Thread(target=lambda: others.append(socket.create_connection(address)))
        other.start()
        other.join()
        with suppress(OSError), socket.create_connection(address):
            pass
        until(lambda: cutoff.has_cut)
    with others[0] as connection:
        connection.sendall(b"POST / HTTP/1.1\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"
