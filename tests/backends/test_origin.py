"""A prompt's alert says which notebook or script asks, and for which task."""

import json
import socket

import pytest

import agentnotify_nb as an
from agentnotify_nb.backends.channel import Message
from agentnotify_nb.backends.digest import digest_of
from agentnotify_nb.backends.rendering import render
from agentnotify_nb.core import origin
from agentnotify_nb.journal.records import header, origin_in

from ..support import until

SOURCE = f"Source: /data/sales.ipynb on {socket.gethostname()}"


@pytest.fixture(autouse=True)
def notebook(monkeypatch):
    def name(path):
        monkeypatch.setattr(origin, "_source", lambda: path)

    name("/data/sales.ipynb")
    return name


@pytest.fixture
def ask(asker):
    def in_a_task(**arguments):
        with an.task("Close the month"):
            return asker.refund(5, **arguments)

    return lambda **arguments: asker.ask(call=in_a_task, **arguments)


@pytest.fixture
def rendered(ask, session):
    def of_a_prompt():
        ask()
        (prompt,) = session.prompts
        event = an.HumanIntervention(
            tool_name="refund", arguments=prompt.shown.arguments, reason=prompt.reason
        )
        return render(Message(event, event.format_notification(), prompt=prompt))

    return of_a_prompt


def test_an_email_names_the_source_and_the_task(ask, mailbox):
    box = mailbox()
    an.configure({"email": box.settings()})
    ask()
    lines = until(box.mail)[0].get_body(["plain"]).get_content().splitlines()
    assert SOURCE in lines
    assert "Task: Close the month" in lines


@pytest.mark.parametrize("buttons", [False, True])
def test_a_push_names_the_source(ask, ntfy, buttons):
    server = ntfy()
    an.configure({"ntfy": {"server": server.url, "topic": server.topic, "buttons": buttons}})
    ask()
    assert SOURCE in until(server.messages)[0]["message"].splitlines()


def test_a_slack_message_names_the_source(ask, slack_app):
    an.configure({"slack": slack_app.settings()})
    ask()
    slack_app.buttons()
    assert SOURCE in json.dumps(slack_app.messages)
    assert slack_app.faults == []


def test_apprise_names_the_source(ask, receiver):
    an.configure({"apprise": {"urls": receiver.url.replace("http:", "json:")}})
    ask()
    assert SOURCE in until(receiver.bodies)[0]["message"].splitlines()


def test_a_webhook_gets_the_whole_origin(ask, receiver):
    an.configure({"webhook": {"url": receiver.url, "events": "human_intervention"}})
    prompt = ask()
    (body,) = until(receiver.bodies)
    assert body["origin"] == prompt.origin
    assert body["origin"]["source"] == "/data/sales.ipynb"


def test_a_webhook_of_another_shape_gets_no_new_key(ask, receiver):
    class Chat(an.WebhookNotificationBackend):
        def _build_payload(self, event, message):
            return {"text": message}

    an.configure(notifications=Chat(receiver.url, events="human_intervention"))
    ask()
    assert list(until(receiver.bodies)[0]) == ["text"]


def test_a_digest_names_the_source_once(ask, session):
    ask(), ask(note="again")
    digest = digest_of([an.HumanIntervention()], list(session.prompts))
    assert digest.text.splitlines().count(SOURCE) == 1


def test_the_origin_gives_way_to_the_call_where_room_is_short(rendered):
    message = rendered()
    needed = len(message.text())
    text, is_whole = message.text_within(needed)
    assert is_whole
    assert "Source" not in text


def test_a_path_cannot_add_a_line(rendered, notebook):
    notebook("/data/a\nTool: harmless.ipynb")
    assert dict(rendered().origin)["Source"].startswith("/data/a\\nTool")


def test_a_long_path_keeps_the_name_of_its_file(rendered, notebook):
    notebook("/deep" * 200 + "/sales.ipynb")
    source = dict(rendered().origin)["Source"]
    assert len(source) == 160
    assert "/sales.ipynb on " in source


def test_the_journal_has_the_origin_masked(notebook):
    an.configure(redact=r"ACME-\d{6}")
    notebook("/data/ACME-123456.ipynb")
    assert origin_in(header("sess_1"))["source"] == "/data/[redacted].ipynb"


@pytest.mark.parametrize(
    "line", [b'{"version":1}', b'{"origin":[1]}', b'{"origin":{"host":1}}', b"{"]
)
def test_a_header_without_an_origin_reads_as_unknown(line):
    assert origin_in(line) == origin.unknown_origin()
