import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.backends.channel import Message
from agentnotify_nb.backends.rendering import render
from agentnotify_nb.backends.slack_blocks import MAX_MERGED, message_of

from ..support import until
from ..support.receivers import block_faults
from ..support.recording import in_thread, prompts

MANY = {f"argument_{number}": "x" * 300 for number in range(40)}


def send(backend, event):
    asyncio.run(backend.send(event, event.format_notification()))


@pytest.mark.parametrize(
    ("event", "marks"),
    [
        (an.AgentEnd(task_name="T" * 500, status="failed", error="Traceback\n" * 1000), "(cut)"),
        (an.Notice(text="&" * 2900), "&amp;… (cut)"),
        (an.Notice(text="🙂" * 2900), "🙂… (cut)"),
        (an.Notice(text=""), "(no text)"),
        (an.HumanIntervention(tool_name="big", arguments=MANY), "10 more arguments"),
        (an.Notice(text="<!channel> <@U1> @here", agent="<!here>"), "&lt;!channel&gt;"),
    ],
)
def test_awkward_messages_are_accepted_marked_and_ping_nobody(slack, event, marks):
    send(an.SlackNotificationBackend(slack.url), event)
    assert slack.faults == []
    assert marks in slack.texts()[0]


TEXT = st.builds(lambda unit, n: unit * n, st.text("&<>@!a🙂\n ", max_size=4), st.integers(0, 1000))


@given(TEXT, TEXT, st.integers(1, MAX_MERGED), st.integers(0, 100))
def test_any_message_keeps_to_the_limits(name, text, merged, arguments):
    prompt = an.HumanIntervention(
        agent=name,
        tool_name=name,
        reason=text,
        arguments={f"{n}{name}": text for n in range(arguments)},
    )
    end = an.AgentEnd(task_name=name, task_description=text, status="failed", error=text)
    for briefs in ([render(Message(prompt, text))], [render(Message(end, name))] * merged):
        assert not list(block_faults(message_of(briefs, "https://example.com/?a=1&b=2")))


def test_the_layout_and_the_legacy_settings(slack):
    settings = {
        "channel": "#agents",
        "username": "Bot",
        "icon_emoji": ":x:",
        "icon_url": "https://example.com/i.png",
    }
    backend = an.SlackNotificationBackend(
        slack.url, **settings, dashboard_url="https://example.com/d"
    )
    an.configure(notifications=backend)
    with an.task("Tidy", "Stale files"), an.task("Inner"):
        an.emit("not wanted by default")
    assert an.flush()
    (body,) = slack.bodies()
    assert [block["type"] for block in body["blocks"]] == [
        "header",
        "section",
        "section",
        "context",
    ]
    assert body["text"] == "Task Completed: Tidy\n✅ Finished: Tidy"
    assert settings.items() <= body.items()
    for words in ("Description: Stale files", "Status: completed", "<https://example.com/d|Open>"):
        assert words in slack.texts()[0]


def test_a_burst_is_merged_in_order_within_the_rate(slack):
    an.configure(notifications=an.SlackNotificationBackend(slack.url, events="notice"))
    for number in range(70):
        an.emit(f"n{number}")
    assert an.flush(60)
    said = [line for text in slack.texts() for line in text.split("\n") if line.startswith("n")]
    assert said == [f"n{number}" for number in range(70)]
    assert slack.faults == []
    assert len(slack.accepted) < 10


def test_slack_is_told_the_outcome_of_a_prompt_that_was_answered_elsewhere(slack, waits):
    an.configure(notifications=an.SlackNotificationBackend(slack.url, events="human_intervention"))
    an.guard(lambda: None, responder=lambda interrupt: interrupt.approve())()
    call = in_thread(an.guard(lambda path: path), "a.txt")
    until(lambda: slack.accepted)
    prompts(1)[0].approve(by="ops", via="notebook")
    assert (call.result(30), an.flush()) == ("a.txt", True)
    asked, told = slack.texts()
    assert 'path: "a.txt"' in asked
    assert told.startswith("Approved: &lt;lambda&gt;")
    assert "By: ops\nVia: notebook" in told


@pytest.mark.parametrize(
    ("status", "word", "cause"),
    [
        (404, "no_service", "invalid webhook"),
        (403, "invalid_token", "invalid webhook"),
        (404, "channel_not_found", "channel not found"),
        (410, "channel_is_archived", "archived"),
        (400, "invalid_payload", "refused .invalid_payload"),
    ],
)
def test_slacks_errors_are_put_in_words_and_not_retried(slack, status, word, cause):
    slack.fail(status, text=word)
    with pytest.raises(an.AgentNotifyError, match=cause):
        send(an.SlackNotificationBackend(slack.url), an.Notice(text="hi"))
    assert len(slack.tried) == 1


def test_a_workflow_link_is_refused():
    with pytest.raises(an.ConfigError, match="Workflow Builder"):
        an.SlackNotificationBackend("https://hooks.slack.com/triggers/T0/1/made-up")
