"""What release 0.1.0 left on a disk still opens whole."""

import csv
import hmac
import io
import json
import shutil

import pytest
from loguru import logger

import agentnotify_nb as an
from agentnotify_nb.cli import main

from ..support import until
from ..support.receivers import Receiver
from ..support.recording import Person, in_thread, run_script
from ..support.slack_app import SlackApp
from . import calls
from .stored import STORED, cut_to, lines_of, records_of, restore

UNSENT = json.loads((STORED / "unsent.json").read_text())
LOST_ENDS = ["intervention_resolved", "tool_ended", "generation_ended", "task_failed"]


def test_history_has_every_record_with_every_field(home):
    restore("past", home)
    stored = records_of("past")
    assert len(stored) == 42
    assert cut_to(stored, an.history()) == stored


def test_history_leaves_out_repeats_and_bookkeeping(home):
    restore("unsent", home)
    stored, found = records_of("unsent"), an.history()
    assert cut_to(stored, found) == stored
    assert [key for record in found for key in record if key.startswith("_")] == []


def test_history_filters_old_records(home):
    restore("past", home, recent=True)
    # In a new process: here, another test may have defined a type that makes this look like a typo.
    own = "import agentnotify_nb as an; print([e['loss'] for e in an.history(type='epoch_done')])"
    assert run_script(own).stdout == "[0.25]\n"
    assert [each["tool_name"] for each in an.history(task="fetch", type=an.ToolEnd)] == ["fetch"]
    assert len(an.history(task="tidy*", tool="fet*")) == 2
    assert len(an.history(session=records_of("past")[-1]["session_id"])) == 5
    assert len(an.history(since="1h", until="1m")) == 42
    assert an.history(since="1m") == []
    assert [each["type"] for each in an.history(limit=1)] == ["human_intervention"]


def test_the_timeline_tells_each_record(home, capsys):
    restore("past", home)
    an.history().timeline()
    _, *lines = capsys.readouterr().out.splitlines()
    for record, line in zip(records_of("past"), lines, strict=True):
        assert record["type"] in line
    assert 'Approval needed: drop_table(name="logs")' in lines[-1]


def test_runs_keep_their_totals(home):
    restore("past", home)
    totals = {"steps": 1, "tokens": 120, "cost": 0.00045, "denials": 2, "edits": 1}
    expected = [
        {"task_name": "Fetch", "status": "completed"},
        {"task_name": "Tidy exports", "task_description": "Remove stale files", **totals},
        {"task_name": "Upload", "status": "failed"},
    ]
    runs = an.history().runs()
    assert cut_to(expected, runs) == expected
    assert runs[0].keys() >= {"timestamp", "duration_seconds", "task_id"}


def test_exports_have_every_field(home):
    restore("past", home)
    stored, found = records_of("past"), an.history()
    assert cut_to(stored, map(json.loads, found.to_jsonl().splitlines())) == stored
    for record, row in zip(stored, csv.DictReader(io.StringIO(found.to_csv())), strict=True):
        for key, value in record.items():
            if isinstance(value, dict | list):
                assert json.loads(row[key]) == value
            else:
                assert row[key] == {None: "", "=1+1": "'=1+1"}.get(value, str(value))


def test_the_next_process_ends_a_killed_session(home):
    restore("past", home, recent=True)
    an.emit("A new process")
    assert an.flush(60)
    expected = [
        {"type": "intervention_resolved", "outcome": "cancelled", "tool_name": "drop_table"},
        {"type": "tool_ended", "status": "not_run", "arguments": {"name": "logs"}},
        {"type": "generation_ended", "generation_id": "gen_2"},
        {"type": "task_failed", "status": "lost", "task_name": "Migrate"},
        {"type": "session_ended", "success": False},
    ]
    killed = records_of("past")[-1]["session_id"]
    assert cut_to(expected, an.history(session=killed)[5:]) == expected


@pytest.fixture
def take_over(home, hosts):
    """Be the next process that has one of the killed one's channels."""

    def start(kind, host, port):
        restore("unsent", home, recent=True)
        hosts[host] = port
        an.configure({kind: UNSENT[kind]})
        an.emit("A new process")
        assert an.flush(60)

    return start


def test_the_webhook_gets_what_it_was_owed_in_order(take_over, receiver):
    take_over("webhook", "webhook.invalid", receiver.server_port)
    _, _, *owed, _ = records_of("unsent")  # Two were sent, and a prompt dies with its process.
    bodies = receiver.bodies()
    assert [body["message"] for body in bodies[:8]] == [
        "Started: Export",
        "first",
        "Loss is 0.5",
        "✅ Finished: Export",
        "<task_started> in my words",
        "<notice> in my words",
        "<generation_started> in my words",
        "<tool_started> in my words",
    ]
    for record, body in zip(owed, bodies[:8], strict=True):
        sent = {**body["data"], "id": body["id"], "type": body["event"], "agent": body["agent"]}
        del record["timestamp"]
        assert cut_to(record, sent) == record
    assert receiver.types()[8:] == [*LOST_ENDS, "session_ended", "session_started", "notice"]
    assert bodies[11]["data"]["status"] == "lost"


@pytest.mark.parametrize("kind", ["slack", "ntfy", "apprise"])
def test_a_channel_for_people_gets_what_it_was_owed_in_order(take_over, receiver, kind):
    take_over(kind, f"{kind}.invalid", receiver.server_port)
    sent = json.dumps(receiver.bodies())
    assert sent.index("Export") < sent.index("Migrate")


def test_mail_that_was_set_aside_goes_only_to_who_lacks_it(take_over, mailbox):
    box = mailbox()
    take_over("email", "mail.invalid", box.port)
    subjects = [mail["Subject"] for mail in box.mail()]
    told = dict(zip(subjects, (each.rcpt_tos for each in box.envelopes), strict=True))
    assert told["[agentnotify] Task Completed: Export"] == ["b@example.com"]
    assert told["[agentnotify] Task Failed: Migrate"] == ["a@example.com", "b@example.com"]


@pytest.fixture
def replayed():
    an.configure(responder=an.replay(STORED / "answers.jsonl"))


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("approved", "deleted old.csv"),
        ("edited", "refunded 50"),
        ("text", "exports"),
        ("choice", 20),
        ("secret", "ada is in"),
        ("nested", "scheduled for 2026-03-01"),
        ("budget", ["archived a.csv", "archived b.csv"]),
    ],
)
def test_replay_repeats_a_yes_once(replayed, name, result):
    assert calls.CALLS[name]() == result
    with pytest.raises((an.ToolDenied, an.Unanswered, an.RunStopped)):
        calls.CALLS[name]()
    first, second = an.history(type=an.InterventionResolved)
    assert first["via"] == "replay"
    assert first["by"] == "ada"
    assert second["outcome"] == "unattended"


def test_replay_repeats_a_denial_and_a_stop(replayed):
    with pytest.raises(an.ToolDenied, match="still needed"):
        calls.CALLS["denied"]()
    with pytest.raises(an.RunStopped, match="enough"):
        calls.CALLS["stopped"]()


@pytest.mark.parametrize(
    "call",
    [calls.CALLS["always"], lambda: calls.gated(calls.log_in)("ada", "another-made-up-pass")],
    ids=["always allow", "another secret"],
)
def test_replay_asks_anew(replayed, call):
    with pytest.raises(an.ToolDenied):
        call()
    assert an.history(type=an.ToolEnd)[0]["outcome"] == "unattended"


def test_answers_from_an_old_journal_have_the_old_keys(home, capsys):
    restore("past", home)
    assert main(["history", "--answers"]) == 0
    found = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [each["outcome"] for each in found] == ["edited", "denied", "approved", "answered"]
    assert found[0].keys() >= lines_of(STORED / "answers.jsonl")[1].keys()


@pytest.fixture
def found_config(tmp_path, monkeypatch, hosts, receiver):
    """Puts a stored config where the next call finds it."""
    monkeypatch.delenv("AGENTNOTIFY_CONFIG")
    monkeypatch.setenv("AGENTNOTIFY_WEBHOOK_SECRET", "made-up-secret")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".agent").mkdir()
    hosts["webhook.invalid"] = receiver.server_port
    return lambda name: shutil.copyfile(STORED / name, tmp_path / ".agent" / name)


def tool(name):
    def function(path, customer_id=None):
        return "ran"

    function.__name__ = name
    return an.guard(function, ask=False, on_deny="return")


@pytest.mark.parametrize("name", ["config.json", "config.toml"])
def test_a_configs_rules_apply(found_config, name):
    found_config(name)
    an.configure(responder=Person("deny"))
    for called in ["drop_table", "delete_file", "read_file", "write_file", "unknown"]:
        with an.task("One call"):
            tool(called)("prod.env")
    outcomes = [each["outcome"] for each in an.history(type=an.ToolEnd)]
    assert outcomes == ["blocked", "denied", None, "blocked", "blocked"]
    assert an.flush(60)


def test_a_configs_other_options_apply(found_config, tmp_path, receiver):
    found_config("config.json")
    read = tool("read_file")

    @an.task("Five calls")
    def work():
        for _ in range(5):
            read("ACME-123456", customer_id=7)

    future = in_thread(work)
    (prompt,) = until(an.pending)
    assert "4 of 4 tool calls" in prompt.reason
    assert prompt.approve()
    future.result(60)
    start = an.history(type=an.ToolStart)[0]
    assert start["agent"] == "nightly"
    assert start["arguments"] == {"path": "[redacted]", "customer_id": "[redacted]"}
    assert an.history(type=an.AgentStalled) != []
    assert len(list((tmp_path / ".agent" / "state" / "journal").iterdir())) == 1
    assert an.flush(60)
    sent = next(body for body in receiver.bodies() if body["event"] == "tool_started")
    assert sent["data"]["arguments"] == {}


def test_the_toml_configs_channels_are_sent_to(found_config, receiver, home, capsys):
    found_config("config.toml")
    an.emit("Hello")
    assert an.flush(60)
    assert receiver.types() == ["notice"]
    assert "Hello" in capsys.readouterr().err.splitlines()
    assert not (home / "journal").exists()


def test_the_json_configs_channels_are_sent_to(
    found_config, hosts, receiver, slack, mailbox, certificate, capsys
):
    box, logged = mailbox("starttls", certificate("mail.invalid")), []
    sink = logger.add(lambda line: logged.append(line.record))
    with Receiver() as phone, Receiver() as other, SlackApp() as slack_app:
        servers = {"slack": slack, "slack-app": slack_app, "ntfy": phone, "apprise": other}
        hosts.update({f"{name}.invalid": each.server_port for name, each in servers.items()})
        hosts["mail.invalid"] = box.port
        found_config("config.json")
        try:
            an.emit("Hello")
            assert an.flush(60)
        finally:
            logger.remove(sink)

    request = receiver.accepted[-1]
    signature = hmac.digest(b"made-up-secret", request.body, "sha256").hex()
    assert request.json[-1]["message"] == "Hello"
    assert request.headers["x-team"] == "${data}"
    assert request.headers["x-agent-loop-signature"] == signature
    assert {each.path for each in receiver.tried} == {"/events"}

    (posted,) = slack.bodies()
    looks = {"channel": "#alerts", "username": "nightly-bot", "icon_emoji": ":robot_face:"}
    assert cut_to(looks, posted) == looks
    assert posted["icon_url"] == "https://example.com/icon.png"
    assert "Hello" in slack_app.texts()[0]

    (mail,) = box.mail()
    assert mail["From"] == "Nightly <nightly@example.com>"
    assert box.envelopes[0].rcpt_tos == ["a@example.com", "b@example.com"]

    pushed = {each.json["topic"]: each for each in phone.accepted}
    loud, plain = pushed["made-up-topic-0123456789"], pushed["made-up-other-0123456789"]
    assert loud.json["priority"] == 5
    assert loud.json["click"] == "https://example.com/agentnotify"
    assert loud.headers["authorization"] == "Bearer tk_made_up_0123456789"
    assert plain.headers["authorization"].startswith("Basic ")

    assert "Hello" in other.bodies()[0]["message"]
    assert "[nightly] Hello" in capsys.readouterr().err.splitlines()
    assert [each["level"].name for each in logged if each["message"] == "Hello"] == ["DEBUG"]
