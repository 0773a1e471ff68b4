"""Files that are signed but not as this release writes them: requests, cards and replies."""

import functools
import json
import secrets

import msgspec
import pytest
from hypothesis import assume, event
from hypothesis import strategies as st

from agentnotify_nb import cli
from agentnotify_nb.inbox import client, files
from agentnotify_nb.journal.paths import Home
from agentnotify_nb.server.handlers.prompts import _CODES

from ..support import until
from .answering import ANSWERS, KEYS, is_a_yes, is_clear, published
from .running import fuzz
from .signed import put_signed
from .strategies import Nested, dumps, file_contents, mutated

READS = [{"action": "views", "edits": []}, {"action": "grant_choices", "rule": "refund"}]
PRESS = {"token": "0123456789ab.x", "user": "U1"}
ENVELOPE = ("ticket", "by", "via", "request")
OTHER = "0123456789ab.json"


def reply_to(body, folder, key):
    put_signed(folder.requests / (name := f"{secrets.token_hex(8)}.json"), key, body.encode())
    reply = until(lambda: files.get(folder.replies / name, key), 30)
    files.remove(folder.replies / name)
    return reply


requests = st.sampled_from([*ANSWERS, *READS, PRESS]).map(
    lambda message: {**message, "ticket": "TICKET", "by": "ada", "via": "inbox"}
)


@fuzz(60, sent=mutated(requests, KEYS))
def test_a_request_gets_a_reply_and_only_a_yes_runs_the_call(call, session, sent):
    ticket, folder, key = published(call, session)
    body = dumps(sent).replace("TICKET", ticket)
    assume(body.count("[") + body.count("{") < 800)  # What Python cannot read gets no reply.
    reply = reply_to(body, folder, key)
    event(reply.get("status", "read"))
    has_run = call.has_run()
    assert is_a_yes(sent, ENVELOPE) or not has_run
    assert is_clear(reply.get("text") or reply.get("error") or "read")


@fuzz(60, data=st.data())
def test_a_changed_card_hides_no_other_prompt(call, session, capsys, data):
    ticket, folder, key = published(call, session)
    content = files.get(folder.open / f"{ticket}.json", key)
    content = json.loads(json.dumps(content).replace(ticket, OTHER[:12]))
    content.update(asked="2026-01-01T00:00:00+00:00")
    parts = mutated(st.just(content["card"])).map(lambda card: {**content, "card": card})
    changed = data.draw(file_contents(parts | mutated(st.just(content))))
    put_signed(folder.open / OTHER, key, changed)
    cards = client.open_prompts()
    event(f"listed: {len(cards)}")
    json.dumps(msgspec.to_builtins(cards))
    cli.main(["pending"])
    assert ticket in capsys.readouterr().out


REPLIES = [{"status": status, "text": "Done.", "outcome": "Denied"} for status in _CODES]


@fuzz(40, reply=mutated(st.sampled_from(REPLIES)), outcome=mutated(st.just({"outcome": "Denied"})))
def test_a_changed_reply_or_outcome_gives_a_result(call, session, reply, outcome):
    _, folder, key = published(call, session)
    put_signed(folder.settled / OTHER, key, dumps(outcome).encode())
    put_signed(folder.replies / "reply.json", key, dumps(reply).encode())
    assume(files.get(folder.replies / "reply.json", key))
    for result in (
        client._await_reply(folder, key, "reply.json", OTHER[:12]),
        client.outcome_of(OTHER[:12]),
    ):
        if not isinstance(result, dict):
            assert result.status in list(_CODES)
            assert isinstance(result.text, str)
            assert isinstance(result.outcome, str | None)


DEEP = json.loads(Nested(200).text())


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"edit": [["amount", "6"]]}, "Did you mean 'edits'"),
        ({"edits": ""}, "edits takes pairs"),
        ({"edits": [["amount"]]}, "edits takes pairs"),
        ({"edits": [["note", {"a": 1}]]}, "edits takes pairs"),
        ({"arguments": 0}, "arguments takes an object"),
        ({"keep": False}, "keep takes text"),
        ({"by": {"name": "ada"}}, "by takes text"),
        ({"value": 6}, "A yes takes no value"),
        ({"action": "respond", "value": DEEP}, "nested too deeply"),
        ({"edits": [["amount", json.dumps(DEEP)]]}, "nested too deeply"),
    ],
)
def test_a_malformed_yes_is_refused(call, session, more, cause):
    ticket, folder, key = published(call, session)
    reply = reply_to(json.dumps({"action": "approve", "ticket": ticket, **more}), folder, key)
    assert cause in reply["text"]
    assert call.prompt().ticket == ticket


def test_what_the_asking_process_could_not_read_is_not_sent(call, session, monkeypatch):
    ticket, _, _ = published(call, session)
    deep = functools.reduce(lambda inner, _: [inner], range(50_000), [])
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100_000)
    monkeypatch.setattr(client, "_REPLY_TIMEOUT", 1)
    for value, cause in [(deep, "nested too deeply"), ("é" * 20_000, "too large")]:
        assert cause in client.answer(ticket, {"action": "respond", "value": value}, None, "t").text


def test_a_card_that_cannot_be_read_is_reported(call, session, capsys):
    ticket, folder, key = published(call, session)
    files.put(folder.open / OTHER, key, {"card": {"ticket": OTHER[:12]}})
    assert [card.ticket for card in client.open_prompts()] == [ticket]
    assert f"{OTHER} cannot be read" in capsys.readouterr().err


def test_a_reply_with_an_unknown_status_is_no_confirmation(call, session):
    _, folder, key = published(call, session)
    files.put(folder.replies / "reply.json", key, {"status": "queued", "text": "Later."})
    assert client._await_reply(folder, key, "reply.json", OTHER[:12]).status == "silent"


@pytest.mark.parametrize("pid", ["Infinity", Nested(50_000).text()], ids=["infinite", "deep"])
def test_an_owner_file_with_no_usable_pid_gives_none(home, pid):
    folder = files.SessionFolder(Home(), "sess_0123456789abcdef")
    folder.path.mkdir(parents=True)
    folder.owner.write_text(f'{{"pid": {pid}}}')
    assert folder.pid() is None
