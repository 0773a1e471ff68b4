"""What the history shows of a killed process, before and after the next session recovers it."""

import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.inbox import client
from agentnotify_nb.journal.paths import Home

from ..support import until
from ..support.recording import running

ASKS = """
an.configure(unattended="wait")
with an.task("Tidy"):
    pass
with an.task("Migrate"):
    an.ask("Which table?")
"""


@pytest.fixture
def script():
    with running(ASKS) as child:
        until(client.open_prompts)
        until(lambda: b"human_intervention" in journal().read_bytes())
        yield child


@pytest.fixture
def killed(script):
    script.kill()
    script.wait()


def journal():
    (session,) = Home().sessions()
    return Home().journal_of(session)


def listed(command, *flags):
    return list(map(json.loads, command("history", "--jsonl", *flags).out.splitlines()))


def statuses(command):
    return [(run["task_name"], run["status"]) for run in listed(command, "--runs")]


def test_a_run_that_goes_on_is_not_lost(command, script):
    assert statuses(command) == [("Tidy", "completed")]


def test_its_run_is_listed_as_lost_and_no_file_changes(command, magic, killed):
    before = journal().read_bytes()
    assert statuses(command) == [("Tidy", "completed"), ("Migrate", "lost")]
    assert "lost" in command("history", "--runs").out
    assert "lost" in magic("history --runs")
    assert journal().read_bytes() == before


def test_the_next_session_writes_what_was_shown_and_it_is_shown_once(command, killed):
    path, shown = journal(), listed(command, "--runs")
    an.emit("A new session")
    until(lambda: b"session_ended" in path.read_bytes())
    assert listed(command, "--runs") == shown


def test_events_are_listed_only_as_they_were_recorded(command, killed):
    assert listed(command)[-1]["type"] == "human_intervention"


def test_its_question_is_closed_as_a_question(killed):
    path = journal()
    an.emit("A new session")
    until(lambda: b"session_ended" in path.read_bytes())
    (closed,) = an.history(type="intervention_resolved")
    assert closed["name"] == an.history(type="human_intervention")[0]["name"] != "approval"
    assert closed["question"] == "Which table?"
    assert closed["outcome"] == "cancelled"
