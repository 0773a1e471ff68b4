"""The journal's files, and what happens when they cannot be written."""

import hashlib
import json
import os
import socket
import stat
import threading
import time

import agentnotify_nb as an
from agentnotify_nb.delivery import worker
from agentnotify_nb.journal import paths as homes

from ..support import until
from ..support.receivers import Receiver
from ..support.recording import PATIENT_EXIT, run_script

NUMBERS = [str(number) for number in range(200)]

# Every later release must read this, as a killed process of format 1 left it.
SESSION = "sess_00000000000000a1"
FORMAT_1 = """\
{"type":"journal","version":1,"session_id":"SESSION"}
{"type":"session_started","id":"evt_1","timestamp":"NOW","agent":null,"session_id":"SESSION","task_id":null}
{"type":"task_started","id":"evt_2","timestamp":"NOW","agent":"tidy","session_id":"SESSION","task_id":"task_1","task_name":"Tidy","task_description":"","parent_task_id":null,"_routes":{"ROUTE":null},"_end_routes":["ROUTE"]}
{"type":"notice","id":"evt_3","timestamp":"NOW","agent":"tidy","session_id":"SESSION","task_id":"task_1","text":"Half way","level":"info","_routes":{"ROUTE":null}}
{"type":"notice","id":"evt_4","timestamp":"NOW","agent":"tidy","session_id":"SESSION","task_id":"task_1","text":"Half way","level":"info","_routes":{"ROUTE":"In my words"},"_repeat":true}
"""


def webhook(receiver):
    return an.WebhookNotificationBackend(receiver.url, events="notice", retry_interval=0.01)


def test_format_1_is_read_and_adopted(home, receiver):
    route = f"webhook-{hashlib.sha256(repr((receiver.url,)).encode()).hexdigest()[:16]}-1"
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    text = FORMAT_1.replace("SESSION", SESSION).replace("ROUTE", route).replace("NOW", now)
    homes.Home(home).make()
    (home / "journal" / f"{SESSION}.jsonl").write_text(text)
    (home / "live" / f"{SESSION}.json").write_text('{"host":"elsewhere","pid":1,"started":null}')
    os.utime(home / "live" / f"{SESSION}.json", (0, 0))
    sent = len("".join(text.splitlines(keepends=True)[:3]))
    (home / "outbox" / f"{route}.{SESSION}.{SESSION}.json").write_text(
        f'{{"offset":{sent},"aside":{{}}}}'
    )
    an.configure(notifications=webhook(receiver))
    assert an.flush()
    lost = "❌ Failed: The process ended before this did."
    assert [body["message"] for body in receiver.bodies()] == ["Half way", "In my words", lost]
    kinds = "session_started task_started notice task_failed session_ended"
    assert [record["type"] for record in an.history(session=SESSION)] == kinds.split()


def test_the_record_is_on_disk_private_and_masked_when_emit_returns(home, session):
    an.guard(lambda password: None, ask=False)("made-up-123")
    path = home / "journal" / f"{session.id}.jsonl"
    header, start, call, end = map(json.loads, path.read_text().splitlines())
    assert header.pop("origin")["host"] == socket.gethostname()
    assert header == {"type": "journal", "version": 1, "session_id": session.id}
    assert [start["type"], call["type"], end["type"]] == [
        "session_started",
        "tool_started",
        "tool_ended",
    ]
    assert call["arguments"] == {"password": "[redacted]"}
    assert "state" not in call
    for each in (home, *home.rglob("*")):
        assert stat.S_IMODE(each.stat().st_mode) == (0o700 if each.is_dir() else 0o600)


def test_threads_keep_their_order_and_tear_no_line(receiver):
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, batch_size=100))
    threads = [
        threading.Thread(target=lambda n=name: [an.emit(n + each) for each in NUMBERS])
        for name in "abcd"
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert an.flush(60)
    for name in "abcd":
        assert [text[1:] for text in receiver.notices() if text[0] == name] == NUMBERS


def test_a_disk_that_fills_and_frees_loses_and_doubles_nothing(receiver, home):
    done = run_script(
        f"""
        {PATIENT_EXIT}
        import resource, agentnotify_nb as an
        an.configure(notifications=an.WebhookNotificationBackend({receiver.url!r}))
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, most))  # It cuts a write short, as a full disk does.
        for number in range(150): an.emit(str(number))
        print(len(an.history(type="notice")))
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        for number in range(150, 200): an.emit(str(number))
        """
    )
    assert (done.returncode, done.stdout) == (0, "150\n")
    assert done.stderr.count("cannot be written") == 1
    assert receiver.notices() == NUMBERS
    (path,) = (home / "journal").iterdir()
    assert [
        each["text"] for each in map(json.loads, path.read_text().splitlines()) if "text" in each
    ] == NUMBERS


def test_a_home_that_cannot_be_written_is_said_once_and_all_goes_on(receiver, home, capsys):
    home.write_text("")  # Unlike a mode, this stops root too.
    an.configure(notifications=webhook(receiver))
    for text in NUMBERS:
        an.emit(text)
    assert an.flush()
    assert receiver.notices() == [record["text"] for record in an.history(type="notice")] == NUMBERS
    (report,) = capsys.readouterr().err.splitlines()
    assert "AGENTNOTIFY_HOME" in report


def test_with_the_journal_off_memory_is_bounded_and_drops_are_counted(
    home, session, monkeypatch, capsys
):
    monkeypatch.setattr(worker, "BACKLOG_LIMIT", 3)
    with Receiver() as receiver:
        receiver.open.clear()
        an.configure(journal=False, notifications=webhook(receiver))
        an.emit("first")
        until(lambda: receiver.tried)
        for text in NUMBERS:
            an.emit(text)
        receiver.open.set()
        session.close()
    assert receiver.notices() == ["first", *NUMBERS[-3:]]
    assert not home.exists()
    off, dropping, total = capsys.readouterr().err.splitlines()
    assert ("journal is off" in off, "being dropped" in dropping) == (True, True)
    assert "197 events never reached webhook" in total


def test_the_journal_can_move_with_a_backlog(tmp_path):
    with Receiver(is_up=False) as receiver:
        an.configure(notifications=webhook(receiver))
        for text, folder in zip("abcd", (tmp_path / "other", False, None, None), strict=True):
            an.emit(text)
            an.configure(journal=folder)
        receiver.up()
        assert an.flush()
    assert (
        receiver.notices()
        == [record["text"] for record in an.history(type="notice")]
        == list("abcd")
    )
    assert len(an.history(type="session_started")) == 1


def test_a_journal_that_is_deleted_is_still_sent_and_one_that_is_emptied_is_reported(home, capsys):
    with Receiver(is_up=False) as receiver:
        an.configure(notifications=webhook(receiver))
        for text in NUMBERS:
            an.emit(text * 100)
        (path,) = (home / "journal").iterdir()
        os.truncate(path, path.stat().st_size - 10)
        path.unlink()
        receiver.up()
        assert an.flush()
    assert receiver.notices() == [text * 100 for text in NUMBERS[:-1]]
    assert "1 event will not reach webhook" in capsys.readouterr().err


def test_old_journals_are_pruned_by_age_and_size_and_nothing_else_is(home, monkeypatch):
    monkeypatch.setattr(homes, "KEEP_BYTES", 250)
    homes.Home(home).make()
    days = {"new": 0, "recent": 0.1, "owed": 0.2, "surplus": 0.3, "alive": 40, "old": 41}
    names = {what: f"sess_{number:016x}" for number, what in enumerate(days)} | {"foreign": "notes"}
    for what, name in names.items():
        (path := home / "journal" / f"{name}.jsonl").write_text("x" * 100)
        os.utime(path, (0, time.time() - days.get(what, 99) * homes.DAY))
    (home / "live" / f"{names['alive']}.json").touch()
    for what in ("owed", "old"):
        (home / "outbox" / f"webhook-0-1.{names[what]}.{names[what]}.json").touch()
    homes.Home(home).prune()
    kept = [what for what, name in names.items() if (home / "journal" / f"{name}.jsonl").exists()]
    assert kept == ["new", "recent", "owed", "alive", "foreign"]
    assert len(list((home / "outbox").iterdir())) == 1


def test_a_newer_format_is_left_alone(home, capsys):
    homes.Home(home).make()
    newer = FORMAT_1.replace('"version":1', '"version":2')
    (path := home / "journal" / f"{SESSION}.jsonl").write_text(newer)
    assert an.history() == []
    assert "newer release" in capsys.readouterr().err
    assert path.read_text() == newer
