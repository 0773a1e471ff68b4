"""The list of recent runs, read from journals as they grow."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentnotify_nb as an
from agentnotify_nb.journal import folders, recovery
from agentnotify_nb.journal.history import reader, run_index, summary
from agentnotify_nb.journal.history.run_index import RunIndex
from agentnotify_nb.journal.paths import Home
from agentnotify_nb.server.run_view import PageQuery, RunView

from ...support.recording import run_script

NO_TASK = """
import agentnotify_nb as an
an.configure(responder=lambda prompt: prompt.deny(by="user-{number}"))
an.guard(abs, on_deny="return")({number})
"""


@pytest.fixture
def index():
    return RunIndex()


@pytest.fixture
def reads(monkeypatch, read_sizes):
    """The size of each read. Blocks are smaller than some lines, and a listing may read few."""
    monkeypatch.setattr(reader, "BLOCK_BYTES", 1_000)
    monkeypatch.setattr(run_index, "READ_BYTES", 10_000)
    return read_sizes


def runs(index, most=30):
    return index.latest(folders.known_homes(), most).runs


def statuses(index):
    return [(run["task_name"], run["status"]) for run in runs(index)]


def journal():
    (session,) = Home().sessions()
    return Home().journal_of(session)


def finish(name, notes=0):
    with an.task(name):
        for number in range(notes):
            an.emit("note " * (number % 5 * 100 + 1))


def test_twenty_scripts_with_no_task_are_listed_with_their_decisions(index):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_script, (NO_TASK.format(number=number) for number in range(20))))
    found = runs(index)
    assert {run["last_decision"] for run in found} == {
        f"Denied by user-{number} via responder: abs" for number in range(20)
    }
    assert {run["status"] for run in found} == {"completed"}
    assert {run["denials"] for run in found} == {1}
    assert index.latest([Home()], 30, only_tasks=True).runs == []


def test_calls_outside_a_task_are_running_only_while_one_is(index):
    assert an.guard(statuses, ask=[])(index) == [(None, "running")]
    assert statuses(index) == [(None, "idle")]


@pytest.mark.parametrize(("ending", "status"), [("os._exit(1)", "lost"), ("1 / 0", "failed")])
def test_recovery_does_not_change_the_status_of_calls_outside_a_task(index, ending, status):
    run_script(f"import os, agentnotify_nb as an; an.guard(abs, ask=[])(1); {ending}")
    (session,) = Home().sessions()
    assert statuses(index) == [(None, status)]
    recovery.close_dead_sessions(Home(), "sess_0000000000000000")
    assert b"session_ended" in journal().read_bytes()
    assert statuses(index) == [(None, status)]
    assert RunView(session, None).view([Home()], PageQuery())["run"]["status"] == status


def test_a_session_that_only_ran_tasks_has_no_other_entry(index):
    finish("Only", notes=1)
    assert statuses(index) == [("Only", "completed")]


def test_a_large_journal_is_read_a_part_at_a_time_and_then_only_what_is_new(index, reads):
    finish("Oldest")
    with an.task("Long"):
        finish("Inner", notes=300)
        assert index.latest([Home()], 30).is_partial
        assert sum(reads) < journal().stat().st_size / 5
        for _ in range(100):
            listing = index.latest([Home()], 30)
        assert not listing.is_partial
        reads.clear()
        assert statuses(index) == [("Long", "running"), ("Oldest", "completed")]
        assert reads == []
    assert statuses(index) == [("Long", "completed"), ("Oldest", "completed")]
    assert sum(reads) < 1_000


def test_a_run_whose_end_is_too_old_to_keep_is_not_taken_for_running(index, reads, monkeypatch):
    monkeypatch.setattr(summary, "MOST_RUNS", 2)
    for number in range(8):
        finish(f"Run {number}", notes=1)
    assert statuses(index) == [("Run 7", "completed"), ("Run 6", "completed")]


def test_old_journals_are_not_opened_when_newer_ones_fill_the_list(index, reads):
    finish("New")
    old = shutil.copy(journal(), Home().journal_of("sess_0000000000000000"))
    os.utime(old, (time.time() - 3600,) * 2)  # One much older would be pruned meanwhile.
    assert len(runs(index, 1)) == 1
    assert len(runs(index, 2)) == 2


def test_a_half_written_line_is_read_once_it_is_whole(index):
    finish("Torn")
    whole = (path := journal()).read_bytes()
    path.write_bytes(whole[:-40])
    assert statuses(index) == [("Torn", "running")]
    path.write_bytes(whole)
    assert statuses(index) == [("Torn", "completed")]


@pytest.mark.parametrize(
    "line",
    [
        b'\xff"task_id":null',
        b'["task_id":null]',
        b'{"type":"task_started","task_id":null}',
        b'{"type":"task_failed","timestamp":"2026-01-01T00:00:00Z","task_id":"t","parent_task_id":null}',
    ],
)
def test_a_damaged_line_hides_no_run(index, line):
    finish("Whole")
    with journal().open("ab") as file:
        file.write(line + b"\n")
    assert statuses(index) == [("Whole", "completed")]


def test_a_journal_that_is_removed_or_is_of_a_newer_release_is_left_out(index):
    finish("Gone")
    assert len(runs(index)) == 1
    newer = journal().read_bytes().replace(b'"version":1', b'"version":9')
    journal().unlink()
    Home().journal_of("sess_0000000000000000").write_bytes(newer)
    assert runs(index) == []


def test_a_folder_of_ones_own_is_found_and_a_link_to_it_lists_nothing_twice(index, tmp_path):
    an.configure(journal=tmp_path / "own")
    finish("Elsewhere")
    (tmp_path / "link").symlink_to(tmp_path / "own")
    folders.register(Home(tmp_path / "link"))
    an.guard(abs, ask=[])(-1)
    outside, task = runs(index)
    assert outside["calls"] == 1
    assert task["task_name"] == "Elsewhere"


def test_a_folder_is_forgotten_once_it_has_long_been_gone(tmp_path):
    (kept := Home(tmp_path / "kept")).make()
    for home in (kept, Home(tmp_path / "gone")):
        folders.register(home)
    for note in (Home().root / "journal-folders").iterdir():
        os.utime(note, (0, 0))
    folders.register(Home(tmp_path / "new"))
    assert {home.root.name for home in folders.known_homes()[1:]} == {"kept", "new"}
