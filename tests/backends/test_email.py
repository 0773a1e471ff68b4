import asyncio
import hmac

import pytest
from aiosmtpd.smtp import AuthResult

import agentnotify_nb as an

from ..support import until
from ..support.recording import run_script
from ..support.services import PASSWORD, USER, Mailbox

MODES = ["implicit", "starttls", "plain"]
NO_BASIC = "550 5.7.30 Basic authentication is not supported for Client Submission."
THREE = ["a@example.com", "slow@example.com", "gone@example.com"]


def send(settings, event=None):
    backend = an.EmailNotificationBackend(**{"retry_count": 0, **settings})
    asyncio.run(backend.send(event or an.Notice(text="hi"), "hi"))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("Tidy\nexports\n", "Tidy exports"),
        ("=?utf-8?q?a=0D=0AX-Extra:_1?=", "= ?utf-8?q?a=0D=0AX-Extra:_1?="),
        ("Größe\u2028✅\x0bX-Extra: 1", "Größe ✅ X-Extra: 1"),
    ],
)
def test_each_mode_delivers_with_one_subject_line_and_no_extra_header(mailbox, mode, name, subject):
    box = mailbox(mode)
    send({**box.settings(), "from_name": "Agent-Loop"}, an.AgentEnd(task_name=name))
    (mail,) = box.mail()
    assert mail["Subject"] == f"[Agent-Loop] Task Completed: {subject}"
    assert mail["From"] == f"Agent-Loop <{USER}>"
    usual = "Subject From To Date Message-ID Auto-Submitted MIME-Version Content-Type"
    assert sorted(mail.keys()) == sorted(usual.split())


@pytest.mark.parametrize(
    ("server", "client", "setting"),
    [
        ("implicit", "starttls", "implicit_tls"),
        ("implicit", "plain", "implicit_tls"),
        ("starttls", "implicit", "implicit_tls"),
        ("starttls", "plain", "use_tls"),
        ("plain", "implicit", "implicit_tls"),
        ("plain", "starttls", "use_tls"),
    ],
)
def test_the_wrong_mode_fails_at_once_and_names_the_setting(mailbox, server, client, setting):
    box = mailbox(server)
    # Waiting out this timeout, or trying again, would outlast the test's own limit.
    slow = {"timeout": "1h", "retry_count": 100, "retry_interval": 100}
    with pytest.raises(an.AgentNotifyError, match=f"TLS mismatch.*{setting}"):
        send({**box.settings(client), **slow})
    assert (box.logins, box.envelopes) == ([], [])


def test_port_465_means_implicit_tls():
    for use_tls in (True, False):
        backend = an.EmailNotificationBackend(
            "127.0.0.1",
            465,
            to_emails=USER,
            smtp_user=USER,
            smtp_password=PASSWORD,
            use_tls=use_tls,
        )
        assert backend._server.security == "implicit"


@pytest.mark.parametrize("mode", ["implicit", "starttls"])
@pytest.mark.parametrize("fault", [{"name": "other.example"}, {"trusted": False}])
def test_a_bad_certificate_gets_no_password(mailbox, certificate, mode, fault):
    box = mailbox(mode, certificate(**fault))
    with pytest.raises(an.AgentNotifyError, match="bad certificate"):
        send(box.settings())
    assert box.logins == []


def test_a_wrong_password_is_not_tried_again_and_one_with_accents_works(mailbox):
    box = mailbox("starttls")
    with pytest.raises(an.AgentNotifyError, match=r"login failed.*smtp_password") as caught:
        send(
            {
                **box.settings(),
                "smtp_password": "made-up-wrong",
                "retry_count": 100,
                "retry_interval": 100,
            }
        )
    assert "made-up" not in str(caught.value)
    box.password = "pässwörd 1"
    send(box.settings())
    assert len(box.envelopes) == 1


@pytest.mark.parametrize("password", [PASSWORD, "pässwörd 1"])
@pytest.mark.parametrize("left_out", ["PLAIN", "LOGIN"])
def test_a_server_with_one_way_to_log_in(mailbox, left_out, password):
    box = mailbox("starttls", auth_exclude_mechanism=[left_out])
    box.password = password
    send(box.settings())
    assert len(box.envelopes) == 1


def test_a_server_that_offers_only_cram_md5(mailbox, monkeypatch):
    async def cram_md5(self, server, arguments):
        answer = await server.challenge_auth("<1@example.com>")
        digest = hmac.digest(PASSWORD.encode(), b"<1@example.com>", "md5").hex()
        return AuthResult(success=answer.decode() == f"{USER} {digest}", handled=False)

    monkeypatch.setattr(Mailbox, "auth_CRAM__MD5", cram_md5, raising=False)
    box = mailbox("starttls", auth_exclude_mechanism=["PLAIN", "LOGIN"])
    send(box.settings())
    assert len(box.envelopes) == 1


def test_a_server_that_offers_only_oauth_gets_no_password(mailbox, monkeypatch):
    monkeypatch.setattr(Mailbox, "auth_XOAUTH2", lambda *args: None, raising=False)
    box = mailbox("starttls", auth_exclude_mechanism=["PLAIN", "LOGIN"])
    with pytest.raises(an.AgentNotifyError, match=r"no password \(.*XOAUTH2.*relay") as caught:
        send(box.settings())
    assert not caught.value.is_transient
    assert box.logins == []


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        ("login", NO_BASIC),
        ("login", "535 5.7.139 Authentication unsuccessful, basic authentication is disabled."),
        ("recipient", NO_BASIC),
        ("data", NO_BASIC),
    ],
)
def test_a_server_that_has_turned_passwords_off_says_what_to_use(mailbox, step, reply):
    box = mailbox("starttls")
    box.at_login = reply if step == "login" else None
    box.refuses = {"a@example.com": [reply] if step == "recipient" else []}
    box.at_data = [reply]
    with pytest.raises(an.AgentNotifyError, match=r"takes no password \(5.*relay.*o365://"):
        send(box.settings())


def test_both_bodies_tell_the_story_as_text(mailbox):
    box = mailbox()
    link = "https://example.com/?a=1&b=2"
    an.configure(notifications=an.EmailNotificationBackend(**box.settings(), dashboard_url=link))
    with pytest.raises(ValueError, match="img"), an.task("Tidy", "Stale <b>files</b>"):
        raise ValueError("<img src=x>\n.\nStatus: completed")
    assert an.flush()
    (mail,) = box.mail()
    text, html = (mail.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert mail["Subject"] == "[agentnotify] Task Failed: Tidy"
    for line in (
        "Event: task_failed",
        "Task: Tidy",
        "Description: Stale <b>files</b>",
        "Status: failed",
    ):
        assert line in text.splitlines()
    for words in ("Cause: ValueError: <img src=x>", "Time: 20", link):
        assert words in text
    assert "&lt;img src=x&gt;" in html
    assert '<a href="https://example.com/?a=1&amp;b=2">' in html
    assert "<img" not in html
    assert "<b>" not in html


def test_recipients_are_retried_one_by_one_and_hold_up_nobody(mailbox, capsys):
    box = mailbox()
    box.refuses = {
        THREE[1]: (busy := ["451 Try later"] * 10_000),
        THREE[2]: ["550 No such user"] * 9,
    }
    settings = {**box.settings(), "to_emails": THREE, "events": "notice", "retry_interval": 0.01}
    an.configure(notifications=an.EmailNotificationBackend(**settings))
    an.emit("one")
    an.emit("two")
    until(lambda: len(box.mail(THREE[0])) == 2)
    busy.clear()
    assert an.flush()
    assert [len(box.mail(address)) for address in THREE] == [2, 2, 0]
    assert len(box.refuses[THREE[2]]) == 7
    assert capsys.readouterr().err.count("gone@example.com was refused (550") == 1
    assert len(an.history(type="delivery_failed")) == 2


def test_the_next_process_writes_only_to_those_who_still_need_it(mailbox):
    box = mailbox()
    box.refuses = {THREE[1]: ["451 Try later"]}
    settings = {**box.settings(), "to_emails": THREE[:2], "events": "notice", "retry_interval": 500}
    run_script(
        f"""
        import os, time, agentnotify_nb as an, agentnotify_nb.session as sessions
        an.configure({{"email": {settings!r}}})
        an.emit("one"), an.emit("two")
        (sender,) = sessions.current().dispatcher.workers
        while sender.waiting > 1: time.sleep(0.01)
        os._exit(0)
        """
    )
    assert [len(box.mail(address)) for address in THREE[:2]] == [2, 1]
    an.configure({"email": settings})
    assert an.flush()
    assert [len(box.mail(address)) for address in THREE[:2]] == [2, 2]


def test_a_busy_server_is_tried_again(mailbox):
    box = mailbox()
    box.at_data = ["451 Busy", "421 Too many"]
    send({**box.settings(), "retry_count": 2, "retry_interval": 0})
    assert len(box.envelopes) == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"use_tls": False}, "sent in clear"),
        ({"smtp_user": "alerts"}, "from_email is needed"),
        ({"smtp_user": None, "from_email": USER}, "needs smtp_user"),
        ({"smtp_host": "mail.example.com:587"}, "The port goes in smtp_port"),
        ({"smtp_port": "five"}, "smtp_port takes a whole number"),
        ({"to_emails": "a@example.com b@example.com"}, "commas"),
        ({"to_emails": "a@example.com\r\nBcc: b@example.com"}, "one line"),
        ({"to_emails": []}, "needs an address"),
    ],
)
def test_bad_settings_are_refused(changes, words):
    good = {
        "smtp_host": "127.0.0.1",
        "smtp_user": USER,
        "smtp_password": PASSWORD,
        "to_emails": USER,
    }
    with pytest.raises(an.ConfigError, match=words):
        an.EmailNotificationBackend(**{**good, **changes})


def test_addresses_are_taken_as_people_paste_them(mailbox):
    box = mailbox()
    send(
        {
            **box.settings(),
            "to_emails": ['"Team, On-call" <a@example.com>; b@example.com,', "a@example.com"],
        }
    )
    assert box.envelopes[0].rcpt_tos == ["a@example.com", "b@example.com"]
