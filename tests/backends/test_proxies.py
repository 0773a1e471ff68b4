"""Proxies in the environment. A receiver stands in for an HTTP proxy."""

import os
import sys

import pytest

import agentnotify_nb as an
from agentnotify_nb.commands.checks import send_test

from ..support.receivers import Receiver
from ..support.services import free_port


@pytest.fixture(autouse=True)
def _no_proxy_and_no_socksio(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setitem(sys.modules, "socksio", None)


@pytest.mark.parametrize(
    "exempt", ["example.com, 127.0.0.1", "http://127.0.0.1", "a,*", "{host}", "127.0.0.1/8"]
)
def test_an_exempt_host_needs_no_socks_support(receiver, monkeypatch, exempt):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", exempt.format(host=f"127.0.0.1:{receiver.server_port}"))
    assert send_test(an.WebhookNotificationBackend(receiver.url)) is None


@pytest.mark.parametrize(
    ("scheme", "words"), [("socks5", 'pip install "httpx[socks]"'), ("socks4", "ALL_PROXY")]
)
def test_a_proxy_that_cannot_be_used_is_named_and_not_bypassed(
    receiver, monkeypatch, scheme, words
):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:made-up@127.0.0.1:{free_port()}")
    cause = send_test(an.WebhookNotificationBackend(receiver.url))
    assert words in cause
    assert "NO_PROXY" in cause
    assert "made-up" not in cause
    assert receiver.tried == []


def test_the_proxy_for_the_urls_scheme_is_used(receiver, monkeypatch):
    with Receiver() as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{proxy.server_port}")
        assert send_test(an.WebhookNotificationBackend(receiver.url)) is None
    assert [request.path for request in proxy.tried] == [receiver.url]
