"""The routes for the list of runs, for one run, and for a closed prompt."""

import json
import shutil

import pytest

import agentnotify_nb as an
from agentnotify_nb.inbox import client
from agentnotify_nb.journal.paths import Home

from ..support import until
from ..support.recording import running

SECRET = "password=hunter2222"


def opened(api, run, **view):
    params = {"run": run["task_id"] or "", "view": json.dumps(view)}
    return api.get(f"history/{run['session_id']}", params=params).raise_for_status().json()


def listed(api, name):
    return next(run for run in api.get("history").json()["runs"] if run["task_name"] == name)


def verdicts(view):
    return [row["verdict"] for row in view["decisions"]["rows"]]


def test_a_run_has_its_own_and_its_inner_runs_events_and_no_others(api):
    with an.task("Beside"):
        an.emit("in another run")
    an.emit("in no run")
    with an.task("Outer"), an.task("Inner"):
        an.emit(f"inside, with {SECRET}")
    view = opened(api, listed(api, "Outer"))
    rows = [row["title"] or row["detail"] for row in view["timeline"]["rows"]]
    assert rows == ["Outer", "Inner", "inside, with password=[redacted]"]
    assert view["run"]["status"] == "completed"


def test_every_kind_of_decision_says_who_or_what_decided(api, asker):
    @an.task("Deciding")
    def work():
        for amount in (13, 5, 5):
            asker.refund(amount)
        an.guard(abs, ask=[])(-1)

    client.answer(asker.ask(call=work).ticket, {"action": "always"}, "user-a", "inbox")
    asker.result.result()
    blocked, approved, granted = verdicts(opened(api, listed(api, "Deciding")))
    assert blocked == "Blocked by refund(amount=13)"
    assert approved == "Approved by user-a via inbox: Always allow"
    assert granted.startswith("Allowed by grant")


def test_only_the_latest_of_many_decisions_are_sent_and_the_cut_is_marked(api):
    blocked = an.guard(abs, block="*", on_deny="return")
    with an.task("Many"):
        for number in range(201):
            blocked(number)
    decisions = opened(api, listed(api, "Many"))["decisions"]
    assert decisions["rows"][0]["detail"] == "x=1"
    assert decisions["hasEarlier"]


def test_an_error_too_long_for_the_journal_ends_in_a_count_of_the_rest(api):
    with pytest.raises(ValueError, match="word"), an.task("Long error"):
        raise ValueError("word " * 2000)
    assert listed(api, "Long error")["error"].endswith("…")
    assert opened(api, listed(api, "Long error"))["run"]["error"].endswith(" more characters)")


def test_a_page_is_sent_only_what_it_lacks_unless_it_asks_for_everything(api):
    query = {"page": "a", "conversation": {"request": 1}}
    with an.task("Growing"):
        an.emit(an.MessageAdded(content="first"))
        run = listed(api, "Growing")
        assert len(opened(api, run, **query)["conversation"]["rows"]) == 1
        assert opened(api, run, **query)["decisions"] is None
        an.emit(an.MessageAdded(content="second"))
        assert len(opened(api, run, **query)["conversation"]["rows"]) == 1
        assert len(opened(api, run, **query, everything=True)["conversation"]["rows"]) == 2


def test_a_run_that_moves_its_journal_is_one_run(api, tmp_path):
    with an.task("Moving"):
        an.emit("before")
        an.configure(journal=tmp_path)
        an.emit("after")
    run = listed(api, "Moving")
    assert run["status"] == "completed"
    assert [row["detail"] for row in opened(api, run)["timeline"]["rows"][1:]] == [
        "before",
        "after",
    ]


def test_a_killed_scripts_prompt_and_run_say_that_they_never_ended(api):
    with running("with an.task('Killed'): an.guard(abs, unattended='wait')(-3)"):
        (prompt,) = until(lambda: api.get("prompts").json())
        until(lambda: opened(api, listed(api, "Killed"))["waiting"])
    record = api.get(f"prompts/{prompt['ticket']}/record").json()
    assert record["status"] == "dead"
    assert record["call"]["sections"] == [["Arguments", [{"name": "x", "text": "-3"}]]]
    view = opened(api, listed(api, "Killed"))
    assert view["run"]["status"] == "lost"
    assert view["waiting"] == []
    assert view["timeline"]["rows"][-1]["status"] == "unanswered"


def test_a_closed_prompt_is_found_in_the_journal_once_its_files_are_gone(api, asker):
    ticket = asker.ask(5, SECRET).ticket
    client.answer(ticket, {"action": "approve", "arguments": {"amount": 6}}, "user-a", "inbox")
    asker.result.result()
    shutil.rmtree(Home().prompts / client.session_of(ticket) / "settled")
    reply = api.get(f"prompts/{ticket}/record")
    assert reply.json()["outcome"] == "Edited by user-a via inbox"
    assert dict(reply.json()["call"]["sections"])["Arguments"][0] == {"name": "amount", "text": "6"}
    assert "hunter" not in reply.text


def test_a_closed_question_shows_what_was_asked_and_answered(api, asker):
    ticket = asker.ask("Which folder?", call=an.ask).ticket
    client.answer(ticket, {"action": "answer", "value": "exports"}, "user-a", "inbox")
    asker.result.result()
    sections = dict(api.get(f"prompts/{ticket}/record").json()["call"]["sections"])
    assert sections["Question"] == "Which folder?"
    assert sections["Answer"] == "exports"


def test_with_the_journal_off_a_closed_prompt_has_only_its_outcome(api, asker):
    an.configure(journal=False)
    client.answer(ticket := asker.ask(5).ticket, {"action": "deny"}, "user-a", "inbox")
    record = api.get(f"prompts/{ticket}/record").json()
    assert record["outcome"] == "Denied by user-a via inbox"
    assert record["call"] is None


def test_what_still_runs_is_listed_before_any_number_of_later_runs(api):
    with running("import signal\nwith an.task('Slow'): print(); signal.pause()") as child:
        child.stdout.readline()
        for number in range(3):
            with an.task(f"Quick {number}"):
                pass
        said = api.get("history", params={"limit": 2}).json()
    assert [run["task_name"] for run in said["runs"]] == ["Slow", "Quick 2"]
    assert said["hasMore"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("history?limit=0", 400),
        ("history?limit=301", 400),
        ("history?limit=many", 400),
        ("history/sess_0123456789abcdef", 404),
        ("history/sess_0123456789abcdef?view=[", 400),
        ('history/sess_0123456789abcdef?view={"timeline":3}', 400),
    ],
)
def test_a_bad_request_for_runs_is_refused_with_its_cause(api, path, code):
    reply = api.get(path)
    assert reply.status_code == code
    assert reply.json()["success"] is False
