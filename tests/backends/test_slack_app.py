"""Slack's buttons: the real slack_sdk, against a stand-in for Socket Mode."""

import asyncio
import json
import logging
import sys
import threading

import pytest

import agentnotify_nb as an
from agentnotify_nb.backends.slack_app import SlackApp
from agentnotify_nb.commands.checks import send_test

from ..support import manual, until
from ..support.receivers import Trickler
from ..support.recording import running
from ..support.services import free_port
from ..support.slack_app import APP, APPROVER, BOT, STRANGER


@pytest.fixture
def app(slack_app, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.backends.slack._SPACING", 0)
    an.configure({"slack": slack_app.settings(dashboard_url="https://example.com/agentnotify")})
    yield slack_app
    assert slack_app.faults == []


def test_a_click_settles_the_prompt_and_the_message_then_says_who(app, asker, caplog, home):
    caplog.set_level(logging.DEBUG)
    prompt = asker.ask(5, "<!channel>")
    buttons = app.buttons()
    assert list(buttons) == ["Approve", "Deny"]
    assert f"agentnotify?prompt={prompt.ticket}|Open" in app.texts()[0]
    app.click(buttons["Approve"])
    assert (asker.result.result(), an.flush(), asker.ran) == ("refunded", True, [5])
    (text,) = app.texts()
    assert (text.startswith("Approved: refund"), f"By: approver ({APPROVER})" in text) == (
        True,
        True,
    )
    assert app.buttons() == {}
    ours = "".join(r.getMessage() for r in caplog.records if not r.name.startswith("websockets"))
    kept = ours + "".join(path.read_text() for path in home.rglob("*.json*"))
    assert not [
        secret
        for secret in (BOT, APP, "ticket=made-up", buttons["Approve"]["value"])
        if secret in kept
    ]


def test_a_stranger_a_wrong_token_and_a_second_click_run_nothing(app, asker):
    prompt = asker.ask(5)
    approve, deny = app.buttons().values()
    for number, (button, user) in enumerate(
        [(approve, STRANGER), ({**approve, "value": f"{prompt.ticket}.guess"}, APPROVER)], 1
    ):
        app.click(button, user)
        until(lambda number=number: len(app.whispers) == number)
    assert prompt.outcome is None
    app.click(deny)
    asker.result.result()
    app.click(approve)
    until(lambda: len(app.whispers) == 3)
    causes = ["not on this agent's list", "not one of this prompt's", "already settled: Denied by"]
    assert [cause in text for cause, (_, text) in zip(causes, app.whispers, strict=True)] == [
        True
    ] * 3
    assert (app.whispers[0][0], asker.ran) == (STRANGER, [])


@pytest.mark.parametrize(
    "order", ["posted flood answer", "flood answer posted", "answer flood posted"]
)
def test_an_answer_in_the_notebook_takes_the_buttons_away(app, asker, order):
    def reply(request, real=app.reply):
        said = real(request)
        if request.path.endswith("postMessage"):
            is_posted.wait(30)
        return said

    is_posted, app.reply = threading.Event(), reply
    prompt = asker.ask(5)
    app.buttons()
    for step in order.split():
        if step == "posted":
            is_posted.set()
        elif step == "flood":  # Enough for a digest, which must not hold the update back.
            for _ in range(12):
                an.task("Other")(int)()
        else:
            prompt.deny("not today", by="root", via="notebook")
            asker.result.result()
    until(lambda: app.buttons() == {})
    assert all(words in app.texts()[0] for words in ("not today", "Via: notebook"))


def test_a_question_has_a_button_per_choice(app, asker):
    asker.ask("Which?", call=an.ask, choices=["a & b", 2])
    assert list(app.buttons()) == ["a &amp; b", "2", "Skip"]
    app.click(app.buttons()["2"])
    assert asker.result.result() == 2


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ({}, {"text": "&" * 500}),
        ({}, {"rows": list(range(101))}),
        ({}, {f"a{n}": n for n in range(31)}),
        ({}, {"command": '{"password": "x; rm -rf ~"}'}),
        ({"include_arguments": False}, {"text": "short"}),
    ],
    ids=["long", "many members", "many arguments", "masked more widely", "left out"],
)
def test_a_message_that_does_not_show_it_all_says_so_and_offers_no_approve(
    app, asker, settings, arguments
):
    an.configure({"slack": app.settings(dashboard_url="https://example.com/x", **settings)})
    asker.ask(call=an.guard(lambda **given: None), **arguments)
    assert list(app.buttons()) == ["Deny"]
    assert all(
        words in app.texts()[0] for words in ("does not show it whole", "example.com/x|Open")
    )


def test_a_click_for_another_session_is_passed_on_and_judged_by_its_approvers(app, asker):
    asker.ask(5)
    app.buttons()
    config = {"slack": app.settings(approvers=STRANGER), "agentnotify": {"unattended": "wait"}}
    with running(f"an.configure({config!r}); an.guard(print)('it ran')") as other:
        approve = app.buttons(2)["Approve"]
        app.click(approve, APPROVER, on=0)
        assert "not on this agent's list" in until(lambda: app.whispers)[0][1]
        app.click(approve, STRANGER, on=0)
        assert (other.communicate()[0], asker.ran) == ("it ran\n", [])


def test_a_click_for_a_dead_session_or_for_nobody_here_tells_the_clicker(app, asker):
    asker.ask(5)
    app.buttons()
    config = {"slack": app.settings(), "agentnotify": {"unattended": "wait"}}
    with running(f"an.configure({config!r}); an.guard(print)('it ran')"):
        approve = app.buttons(2)["Approve"]
    app.click(approve, on=0)
    assert "has ended" in until(lambda: app.whispers)[0][1]
    app.click({**approve, "value": f"{'0' * 12}.token"}, on=0)
    assert "No session on the machine" in until(lambda: app.whispers[1:])[0][1]


def test_a_click_arrives_after_the_connection_has_failed_dropped_and_returned(
    app, asker, monkeypatch
):
    monkeypatch.setattr("agentnotify_nb.backends.slack_app._PING", 0.5)
    monkeypatch.setattr("agentnotify_nb.backends.slack_app._LINGER", 0)
    app.takes_connections = False
    asker.ask(5)
    approve = app.buttons()["Approve"]
    app.takes_connections = True
    until(lambda: app.sockets)
    app.drop()
    app.click(approve)
    assert asker.result.result() == "refunded"
    until(lambda: not app.sockets)  # An app has only ten.


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, None),
        ({"bot_token": "xoxb-another-0123456789"}, "login failed (invalid_auth). Copy bot_token"),
        (
            {"app_token": "xapp-another-0123456789"},
            "Socket Mode: login failed (invalid_auth). Check app_token",
        ),
        ({"channel": "#other"}, "channel not found"),
    ],
)
def test_a_test_message_checks_both_tokens(slack_app, changes, cause):
    found = send_test(an.SlackNotificationBackend(**slack_app.settings(**changes)))
    assert found is None if cause is None else found.startswith(cause)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"approvers": []}, "also need approvers"),
        ({"approvers": ["@someone"]}, "member ids"),
        ({"app_token": None, "channel": None}, "also need app_token and channel"),
        ({"bot_token": APP, "app_token": BOT}, "begins with xoxb-"),
    ],
)
def test_buttons_are_refused_without_all_that_they_need(slack_app, changes, cause):
    with pytest.raises(an.ConfigError, match=cause):
        an.configure({"slack": slack_app.settings(**changes)})


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("socket_port", free_port, "connection refused"),
        ("takes_upgrades", bool, "Slack refused or closed it"),
        ("says_hello", bool, ""),  # A close may also be seen as a reset.
    ],
)
def test_a_test_message_fails_if_the_socket_is_dead(slack_app, name, value, cause):
    setattr(slack_app, name, value())
    found = send_test(an.SlackNotificationBackend(**slack_app.settings()))
    assert found.startswith(f"the WebSocket: {cause}")
    assert "made-up" not in found


def test_a_handshake_that_trickles_is_given_up(slack_app):
    app = SlackApp(slack_app.url, BOT, APP, [APPROVER])
    with Trickler(b"HTTP/1.1 101 Switching Protocols\r\nX: ") as peer:
        slack_app.socket_port = peer.port

        def has_given_up():  # On a busy machine, time may run out before the handshake.
            with pytest.raises(an.AgentNotifyError, match="timeout"):
                app.check(0.5)
            return peer.clients

        until(has_given_up)
        until(lambda: not peer.open)


def test_a_session_warns_when_its_socket_dies_and_cannot_be_opened_again(app, asker, capsys):
    asker.ask(5)
    app.buttons()
    assert "cannot connect" not in capsys.readouterr().err
    app.takes_upgrades = False
    until(lambda: app.sockets)[0].close()
    until(lambda: "do nothing until they can: the WebSocket" in capsys.readouterr().err)


def test_a_click_arrives_on_the_connection_that_slack_asked_for(app, asker):
    asker.ask(5)
    approve = app.buttons()["Approve"]
    (old,) = until(lambda: app.sockets)
    old.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    until(lambda: app.sockets[-1:] not in ([], [old]))
    old.close()
    app.click(approve)
    assert asker.result.result() == "refunded"


@pytest.mark.skipif((3, 12) <= sys.version_info < (3, 12, 3), reason="No thread can start then.")
def test_a_click_arrives_after_the_main_thread_has_returned(slack_app):
    config = {"slack": slack_app.settings(), "agentnotify": {"unattended": "wait"}}
    source = f"""
        import threading
        an.configure({config!r})
        def work():
            threading.main_thread().join()
            an.guard(print)("it ran")
        threading.Thread(target=work).start()
    """
    with running(source) as script:
        slack_app.click(slack_app.buttons()["Approve"])
        assert script.stdout.readline() == "it ran\n"


@pytest.mark.parametrize("code", ["request_timeout", "team_added_to_org", "org_login_required"])
def test_slacks_temporary_errors_are_tried_again(slack_app, code):
    slack_app.fail(200, text=json.dumps({"ok": False, "error": code}))
    backend = an.SlackNotificationBackend(**slack_app.settings(), retry_interval=0)
    asyncio.run(backend.send(an.Notice(text="hi"), "hi"))
    assert len(slack_app.messages) == 1


def test_the_manifest_asks_for_what_is_used_and_no_more():
    import yaml

    manifest = yaml.safe_load(manual.page("docs/channels/slack-manifest.yml"))
    assert manifest["oauth_config"]["scopes"] == {"bot": ["chat:write"]}
    assert manifest["settings"] == {
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
    }
