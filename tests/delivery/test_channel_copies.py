"""A channel that the watchdog makes from a copy is like the one that was copied."""

import pytest

import agentnotify_nb as an
from agentnotify_nb.backends import BACKENDS
from agentnotify_nb.backends.channel import Channel, spec_of
from agentnotify_nb.backends.copies import ChannelCopy, can_copy, copy_of, rebuild
from agentnotify_nb.delivery.watchdog import handover

COMMON = {"timeout": 7, "include_arguments": False, "retry_count": 1, "retry_interval": "2s"}
PEOPLE = {**COMMON, "dashboard_url": "https://example.com/agentnotify", "digest": "5m"}
SLACK = {
    "channel": "#ops",
    "username": "bot",
    "icon_emoji": ":x:",
    "icon_url": "https://example.com/i",
    **PEOPLE,
}
MAIL = {
    "smtp_user": "a@example.com",
    "smtp_password": " made-up ",
    "from_name": "Ops",
    "from_email": "b@example.com",
}
EVERY_ARGUMENT = [
    ("webhook", {"url": "https://example.com/a", "headers": {"A": "b"}, "secret": "made-up", "batch_size": 5, **COMMON}),
    ("slack", {"webhook_url": "https://example.com/services/a", **SLACK}),
    ("slack", {"bot_token": "xoxb-1", "app_token": "xapp-1", "approvers": "U1", "api_url": "https://example.com", **SLACK}),
    ("email", {"smtp_host": "example.com", "smtp_port": 2465, "implicit_tls": True, "to_emails": "c@example.com; d@example.com", **MAIL, **PEOPLE}),
    ("email", {"smtp_host": "example.com", "use_tls": False, "to_emails": "c@example.com", "from_email": "b@example.com"}),
    ("ntfy", {"topic": "https://example.com/topic", "token": "tk_1", "priority": 5, **PEOPLE}),
    ("ntfy", {"topic": "topic", "server": "https://example.com", "username": "a", "password": "b", "digest": False}),
    ("apprise", {"urls": ["json://example.com/a", "json://example.com/b"], **PEOPLE}),
]  # fmt: skip


def settings_in(channel):
    kept = {name: value for name, value in vars(channel).items() if name != "_replies"}
    url = getattr(kept.pop("_http", None), "_url", None)
    app = getattr(kept.pop("_app", None), "arguments", None)
    return {**kept, "url": url, "app": app, "_services": list(kept.get("_services", ()))}


@pytest.mark.parametrize(("kind", "arguments"), EVERY_ARGUMENT)
def test_a_copy_that_has_been_through_the_pipe_has_the_same_settings(kind, arguments):
    channel = BACKENDS[kind](**arguments)
    name, _, data = handover.line("channel:a", copy_of(channel)).strip().partition(b" ")
    ((_, copy),) = handover.values({name.decode(): data}, handover.CHANNEL, ChannelCopy)
    assert settings_in(rebuild(copy)) == settings_in(channel)
    assert repr(copy) == f"<ChannelCopy: {spec_of(channel).kind}>"


def test_every_kind_of_channel_is_copied_above():
    kinds = {kind for kind, cls in BACKENDS.items() if issubclass(cls, Channel)}
    assert kinds == {kind for kind, _ in EVERY_ARGUMENT}


def test_a_subclass_that_only_gives_arguments_can_be_copied():
    class Ops(an.WebhookNotificationBackend):
        def __init__(self):
            super().__init__("https://example.com/ops")

        def describe(self): ...

    assert can_copy(Ops())
