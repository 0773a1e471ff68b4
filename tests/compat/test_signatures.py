"""Code that was written for release 0.1.0 still runs."""

import asyncio
import json
from importlib import metadata

import pytest

import agentnotify_nb as an

from . import signatures
from .calls import refund
from .names import OPTION_VALUES
from .stored import STORED

RELEASED = json.loads((STORED / "signatures.json").read_text())
COMMON = {
    "events": "notice",
    "include_arguments": False,
    "after": "2m",
    "retry_count": 1,
    "retry_interval": "2s",
}
FOR_PEOPLE = {**COMMON, "digest": False, "dashboard_url": "https://example.com/agentnotify"}


def test_no_signature_has_changed_in_a_way_that_breaks_a_caller():
    assert list(signatures.breaks(RELEASED, signatures.current())) == []


def released(a, b=1, *, c=2): ...


@pytest.mark.parametrize(
    ("changed", "fault"),
    [
        (lambda a, b=1, d=0, *, e=0, c=2: 0, None),
        (lambda a=0, b=1, c=2: 0, None),
        (lambda a, b=1: 0, "no longer takes c"),
        (lambda a, d=1, *, c=2: 0, "no longer takes b"),
        (lambda a, *, b=1, c=2: 0, "no longer takes b"),
        (lambda a, /, b=1, *, c=2: 0, "no longer takes a"),
        (lambda a, d=0, b=1, *, c=2: 0, "b has moved"),
        (lambda a, b=3, *, c=2: 0, "the default of b"),
        (lambda a, b, *, c=2: 0, "the default of b"),
        (lambda a, b=1, *, c=2, d: 0, "now needs d"),
    ],
)
def test_the_comparison_lets_additions_through_and_nothing_else(changed, fault):
    old, new = ({"f": signatures.of_call(each)} for each in (released, changed))
    found = list(signatures.breaks(old, new))
    if fault is None:
        assert found == []
    else:
        assert fault in found[0]


def test_the_end_of_a_run_is_named_by_its_status():
    assert an.AgentEnd().type == "task_completed"
    for status in ("failed", "stopped", "interrupted", "lost"):
        assert an.AgentEnd(status=status).type == "task_failed"


@pytest.mark.parametrize(
    "call",
    [an.configure, lambda **options: an.guard(refund, **options)],
    ids=["configure", "guard"],
)
def test_every_option_is_taken(call):
    call(**OPTION_VALUES)
    call(**dict.fromkeys(OPTION_VALUES))
    with pytest.raises((an.ConfigError, TypeError), match="no_such_option"):
        call(no_such_option=1)


def test_by_default_a_guard_asks_and_with_nobody_there_raises():
    with pytest.raises(an.ToolDenied):
        an.guard(refund)(5)
    assert an.history(type=an.ToolEnd)[0]["outcome"] == "unattended"


def test_by_default_other_calls_run_and_the_fifth_repeat_sounds_the_alarm():
    free = an.guard(refund, ask=False)
    with an.task("Loop"):
        for _ in range(4):
            assert free(5) == "refunded 5"
        assert an.history(type=an.AgentStalled) == []
        free(5)
    assert len(an.history(type=an.AgentStalled)) == 1


@pytest.mark.parametrize(
    ("kind", "needed", "keywords"),
    [
        (an.WebhookNotificationBackend, {"url": "http://webhook.invalid/"}, COMMON),
        (an.SlackNotificationBackend, {"webhook_url": "http://slack.invalid/a/b"}, FOR_PEOPLE),
        (an.NtfyNotificationBackend, {"topic": "http://ntfy.invalid/a"}, FOR_PEOPLE),
        (an.AppriseNotificationBackend, {"urls": "json://apprise.invalid/"}, FOR_PEOPLE),
        (
            an.EmailNotificationBackend,
            {
                "smtp_host": "mail.invalid",
                "to_emails": "a@example.com",
                "smtp_user": "b@example.com",
            },
            FOR_PEOPLE,
        ),
    ],
)
def test_a_channel_takes_and_checks_the_common_keywords(kind, needed, keywords):
    kind(**needed, **keywords)
    for name in keywords:
        with pytest.raises(an.ConfigError, match=name):
            kind(**needed, **{name: "nonsense"})


def test_a_webhooks_subclass_sends_its_own_body(receiver):
    class Chat(an.WebhookNotificationBackend):
        def _build_payload(self, event, message):
            return {"text": message, "usual": super()._build_payload(event, message)}

    chat = Chat(receiver.url, secret="made-up-secret", events="notice")
    an.configure(notifications=chat)
    an.emit("Through the journal")
    assert an.flush(60)
    asyncio.run(chat.send(an.Notice(text=""), "Directly"))
    assert [body["text"] for body in receiver.bodies()] == ["Through the journal", "Directly"]
    first = receiver.accepted[0]
    assert first.json["usual"].keys() >= {"id", "event", "timestamp", "agent", "message", "data"}
    assert first.headers["x-agent-loop-event"] == "notice"
    assert first.headers.keys() >= {"webhook-id", "webhook-timestamp", "webhook-signature"}


def test_a_command_that_was_installed_earlier_still_starts(monkeypatch, capsys):
    """An editable install keeps the script that it was first given."""
    entry = metadata.EntryPoint("agentnotify", "agentnotify_nb.cli:main", "console_scripts")
    monkeypatch.setattr("sys.argv", ["agentnotify", "pending", "--json"])
    assert entry.load()() == 0
    assert json.loads(capsys.readouterr().out) == []
