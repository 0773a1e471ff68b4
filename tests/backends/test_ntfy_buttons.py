"""ntfy's buttons, on a real server. A plain POST stands in for the phone."""

import threading
from functools import partial

import pytest

import agentnotify_nb as an
from agentnotify_nb.backends import ntfy_replies
from agentnotify_nb.commands.checks import send_test

from ..support import until


@pytest.fixture
def server(ntfy):
    running = ntfy("--visitor-request-limit-exempt-hosts", "127.0.0.1")
    an.configure({"ntfy": {"server": running.url, "topic": running.topic, "buttons": True}})
    return running


@pytest.fixture
def heard(monkeypatch):
    """The tokens that have been dealt with."""
    tokens, press = [], ntfy_replies.press_button
    monkeypatch.setattr(
        ntfy_replies, "press_button", lambda *args: (press(*args), tokens.append(args[0]))
    )
    return tokens


def actions(server, prompt):
    (message,) = until(
        lambda: [m for m in server.messages() if m.get("sequence_id") == prompt.ticket]
    )[:1]
    return {action["label"]: action for action in message.get("actions", ())}


def test_a_tap_approves_and_the_outcome_takes_the_prompts_place(server, asker):
    prompt = asker.ask(5)
    buttons = actions(server, prompt)
    assert (list(buttons), len({each["body"] for each in buttons.values()})) == (
        ["Approve", "Deny"],
        2,
    )
    server.tap(buttons["Approve"])
    assert (asker.result.result(), an.flush()) == ("refunded", True)
    outcome = server.messages()[-1]
    assert (outcome["title"], outcome["sequence_id"]) == ("Approved: refund", prompt.ticket)
    assert an.history(type="intervention_resolved")[0]["via"] == "ntfy"


def test_a_wrong_used_or_expired_token_and_a_replayed_cache_run_nothing(server, asker, heard):
    used = actions(server, asker.ask(1))["Approve"]
    server.tap(used)
    asker.result.result()
    an.configure(ask_timeout="1h")
    expired = actions(server, prompt := asker.ask(2))["Approve"]
    prompt._prompt._deadline = 0  # The hour has passed.
    prompt._prompt.wake()
    assert "timed out" in asker.result.result()
    an.configure(ask_timeout=None)
    prompt = asker.ask(1)
    wrong = {**used, "body": f"{prompt.ticket}.{used['body'].partition('.')[2]}"}
    actions(server, prompt)
    for action in (used, expired, {**used, "body": prompt.ticket}, wrong):
        server.tap(action)
    until(lambda: wrong["body"] in heard)
    heard.clear()
    server.stop()
    server.start()
    until(lambda: wrong["body"] in heard)
    assert (prompt.outcome, asker.ran) == (None, [1])


def test_a_tap_counts_after_the_server_was_down(server, asker):
    deny = actions(server, asker.ask(5))["Deny"]
    server.stop()
    server.start()
    server.tap(deny)
    assert ("person denied" in asker.result.result(), asker.ran) == (True, [])


def test_a_tap_counts_that_the_server_caches_only_after_we_subscribe(ntfy, asker, monkeypatch):
    tapped, listen = threading.Event(), ntfy_replies.Replies._listen
    monkeypatch.setattr(
        ntfy_replies.Replies, "_listen", lambda replies: (tapped.wait(60), listen(replies))
    )
    server = ntfy("--visitor-request-limit-exempt-hosts", "127.0.0.1", "--cache-batch-timeout=1s")
    an.configure({"ntfy": {"server": server.url, "topic": server.topic, "buttons": True}})
    prompt = asker.ask(5)
    server.tap(actions(server, prompt)["Approve"])
    tapped.set()
    assert until(lambda: prompt.outcome) == "approved"


def test_a_session_warns_when_it_cannot_hear_taps(server, asker, capsys):
    actions(server, asker.ask(5))
    server.stop()
    until(lambda: "cannot read its replies (connection refused)" in capsys.readouterr().err)


def test_a_message_that_is_cut_says_so_and_offers_deny_and_a_link(server, asker):
    settings = {"server": server.url, "topic": server.topic, "buttons": True}
    an.configure({"ntfy": {**settings, "dashboard_url": "https://example.com/agentnotify"}})
    prompt = asker.ask(5, "é" * 3000)
    buttons = actions(server, prompt)
    assert (list(buttons), buttons["Open"]["url"].endswith(f"?prompt={prompt.ticket}")) == (
        ["Deny", "Open"],
        True,
    )
    assert server.messages()[0]["message"].startswith("This message does not show it whole")


def test_a_formatters_words_do_not_hide_the_arguments(server, asker):
    an.configure(notification_formatter=lambda event: 'Look at amount=50, note=""')
    assert "Approve" in actions(server, asker.ask(5))
    assert "amount: 5" in server.messages()[0]["message"]


def test_a_question_has_its_choices_as_buttons(server, asker):
    server.tap(actions(server, asker.ask("Go?", call=an.ask, choices=["yes", "no"]))["no"])
    assert asker.result.result() == "no"


def test_a_test_message_checks_that_a_tap_could_arrive(server, receiver):
    channel = partial(an.NtfyNotificationBackend, server.topic, buttons=True)
    receiver.fail(200, 403)
    assert (
        send_test(channel(server.url)),
        "Let everyone write" in send_test(channel(receiver.url)),
    ) == (None, True)


def test_there_are_no_buttons_unless_asked_for(server, asker):
    an.configure({"ntfy": {"server": server.url, "topic": server.topic}})
    assert actions(server, asker.ask(5)) == {}
