"""What the history loses is kept after all, or counted."""

import shutil

import agentnotify_nb as an
from agentnotify_nb.journal import writer

from ..support import until
from ..support.receivers import Receiver
from ..support.recording import run_script

FULL_DISK = """
import resource, agentnotify_nb as an, agentnotify_nb.journal.writer as writer
writer.MEMORY_RECORDS = 10
an.emit("first")
resource.setrlimit(resource.RLIMIT_FSIZE, (1, -1))
for number in range(25): an.emit(str(number))
"""
ROOM_AGAIN = "resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))\n"


def texts():
    return [each["text"] for each in an.history(type="notice")]


def test_a_deleted_journal_is_written_again_and_its_backlog_still_sent(home, session, capsys):
    with Receiver(is_up=False) as receiver:
        an.configure(notifications=an.WebhookNotificationBackend(receiver.url, events="notice"))
        an.emit("before")
        until(lambda: session.dispatcher.outbox._beats)  # Its first beat writes a file.
        shutil.rmtree(home)
        an.emit("after")
        assert texts() == ["before", "after"]
        assert len(list((home / "outbox").iterdir())) == 1
        assert len(list((home / "live").iterdir())) == 1
        an.emit("later")
        receiver.up()
        assert an.flush(60)
        assert receiver.notices() == ["before", "after", "later"]
    assert texts() == ["before", "after", "later"]
    assert capsys.readouterr().err.count("was deleted while in use") == 1


def test_a_deleted_folder_comes_back_unasked_only_if_it_is_still_written_to(home, session):
    an.emit("before")
    assert an.flush()
    shutil.rmtree(home)
    maintain = session.dispatcher.outbox._maintain
    maintain()
    maintain()
    assert not home.exists()
    an.emit("after")
    maintain()
    assert b"before" in session.dispatcher.outbox.journal.file.path.read_bytes()


def test_a_journal_that_is_gone_at_exit_is_reported(home, session, capsys):
    an.emit("before")
    assert an.flush()
    shutil.rmtree(home)
    session.close()
    assert "so the history lacks its records" in capsys.readouterr().err
    assert not home.exists()


def test_what_memory_could_not_hold_is_counted_when_the_disk_has_room_again():
    done = run_script(f"{FULL_DISK}{ROOM_AGAIN}an.emit('last')")
    assert done.stderr.splitlines()[1:] == [
        "agentnotify: The history lacks 15 records of this session (File too large)."
    ]
    assert texts() == ["first", *map(str, range(15, 25)), "last"]


def test_what_was_never_written_is_counted_at_exit():
    done = run_script(FULL_DISK)
    assert "The history lacks 26 records" in done.stderr  # With the session's end.


def test_a_journal_that_is_off_reports_no_loss(session, monkeypatch, capsys):
    monkeypatch.setattr(writer, "MEMORY_RECORDS", 2)
    an.configure(journal=False)
    for number in range(5):
        an.emit(str(number))
    session.close()
    assert capsys.readouterr().err == ""
