"""The link from an alert to its prompt."""

import pytest

import agentnotify_nb as an

from ..support import until


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("/agentnotify", "/agentnotify?prompt={}"),
        ("/user/me/agentnotify/", "/user/me/agentnotify/?prompt={}"),
        ("/agentnotify?a=b%20c&d", "/agentnotify?a=b%20c&d&prompt={}"),
        ("/agentnotify?prompt=0123456789ab#top", "/agentnotify?prompt={}#top"),
        ("/lab?next=/agentnotify", "/lab?next=/agentnotify"),
    ],
)
def test_only_the_inboxs_address_gains_the_ticket(asker, receiver, url, link):
    server = {"server": receiver.url, "topic": "made-up-topic"}
    an.configure({"ntfy": {**server, "dashboard_url": f"https://example.com{url}"}})
    ticket = asker.ask(5).ticket
    sent = until(lambda: receiver.accepted)[0]
    assert sent.json["click"] == f"https://example.com{link.format(ticket)}"
