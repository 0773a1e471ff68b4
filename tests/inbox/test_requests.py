"""The command line, and the files that carry its answers."""

import json
import random
import signal
import stat
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.origin import user_name
from agentnotify_nb.core.prompts import buttons
from agentnotify_nb.inbox import client, files
from agentnotify_nb.journal.paths import Home

from ..support import until
from ..support.recording import HOSTILE, agentnotify, in_thread, run_script, running

WAITING = "an.configure(unattended='wait'); an.guard(print, name='script')('it ran')"


def only_ticket():
    return until(client.open_prompts)[0].ticket


def test_pending_lists_every_live_session_whole_masked_and_as_text(asker):
    assert (agentnotify("pending").stdout, agentnotify("pending", "--json").stdout) == (
        "No prompt is waiting.\n",
        "[]\n",
    )
    note = f"{HOSTILE}\n000000000000  forged {'x' * 50_000} password=hunter2222"
    prompt = asker.ask(5, note)
    with running(WAITING):
        until(lambda: len(client.open_prompts()) == 2)
        listed, text = (
            json.loads(agentnotify("pending", "--json").stdout),
            agentnotify("pending").stdout,
        )
    assert [(each["agent"], each["tool_name"]) for each in listed] == [
        ("clerk", "refund"),
        ("script", "print"),
    ]
    assert (listed[0]["ticket"], listed[0]["arguments"]) == (prompt.ticket, prompt.arguments)
    assert text.startswith(f"{prompt.ticket}  clerk wants to run refund\n")
    assert all(part in text for part in ("x" * 50_000, "\\x1b[2J", "| 000000000000", "[redacted]"))
    assert "hunter" not in f"{text}{listed}"


def test_a_script_is_approved_and_exits_and_its_ticket_then_says_so():
    with running(WAITING) as script:
        done = agentnotify("approve", ticket := only_ticket())
        assert (done.returncode, script.communicate()[0]) == (0, "it ran\n")
    again = agentnotify("deny", ticket)
    assert (again.returncode, again.stdout) == (1, "")
    assert f"already settled: Approved by {user_name()} via command line" in again.stderr
    (record,) = an.history(type="intervention_resolved")
    assert (record["by"], record["via"], record["outcome"]) == (
        user_name(),
        "command line",
        "approved",
    )


def test_a_refused_edit_names_its_cause_and_leaves_the_prompt_open(asker):
    ticket = asker.ask(5).ticket
    for edit, code, cause in [
        ("amount=lots", 1, "amount: expected a whole number"),
        ("amount=13", 1, "The edited call is blocked"),
        ("amont=6", 1, "Did you mean 'amount'"),
        ("amount", 2, "KEY=VALUE"),
    ]:
        done = agentnotify("approve", ticket, "--set", edit)
        assert (done.returncode, cause in done.stderr, asker.ran) == (code, True, [])
    assert (
        agentnotify("approve", ticket.upper(), "--set", "amount=6", "--set", "note=a=b").returncode
        == 0
    )
    assert ('amount=6, note="a=b"' in asker.result.result(), asker.ran) == (True, [6])


def test_set_tells_none_from_the_word(asker):
    def label(old: str | None, new: str | None):
        return old, new

    ticket = asker.ask("null", None, call=an.guard(label)).ticket
    assert '    old: "null"\n    new: null' in agentnotify("pending").stdout
    assert agentnotify("approve", ticket, "--set", "old=null", 'new="null"').returncode == 0
    assert asker.result.result() == (None, "null")


def test_deny_answer_and_stop(asker):
    assert agentnotify("deny", asker.ask(1).ticket, "--reason", "too much").returncode == 0
    assert "Reason: too much" in asker.result.result()
    ticket = asker.ask("Size?", call=an.ask, choices=[1, 2]).ticket
    assert "    - 2" in agentnotify("pending").stdout
    assert "one of: 1, 2" in agentnotify("answer", ticket, "3").stderr
    assert "is a question" in agentnotify("approve", ticket).stderr
    assert (agentnotify("answer", ticket, "2").returncode, asker.result.result()) == (0, 2)
    assert agentnotify("stop", asker.ask(1).ticket).returncode == 0
    assert (type(asker.result.exception()), asker.ran) == (an.RunStopped, [])


@pytest.mark.parametrize("shape", ["0" * 12, "", "../open/{}", "{}/../{}", "{}.json", "{}\0", "*"])
def test_a_ticket_that_is_unknown_or_shaped_like_a_path_answers_nothing(asker, shape):
    prompt = asker.ask(1)
    ticket = shape.format(prompt.ticket, prompt.ticket)
    assert client.answer(ticket, {"action": "approve"}, None, "test").status == "unknown"
    assert prompt.outcome is None


def test_the_prompt_of_a_killed_process_is_not_listed_and_cannot_be_answered():
    with running(WAITING):
        ticket = only_ticket()
    done = agentnotify("approve", ticket)
    assert (done.returncode, "has ended" in done.stderr, client.open_prompts()) == (1, True, [])


def test_an_answer_that_was_given_up_on_does_not_count_later(monkeypatch):
    monkeypatch.setattr(client, "TAKE_TIMEOUT", 0.05)
    with running(WAITING) as script:
        ticket = only_ticket()
        script.send_signal(signal.SIGSTOP)
        assert client.answer(ticket, {"action": "approve"}, None, "test").status == "silent"
        script.send_signal(signal.SIGCONT)
        assert (agentnotify("deny", ticket).returncode, script.communicate()[0]) == (0, "")


def test_whoever_can_only_write_files_can_neither_answer_nor_change_what_is_shown(
    asker, session, capsys
):
    prompt, folder = asker.ask(1), files.SessionFolder(Home(), session.id)
    yes, own_key = {"ticket": prompt.ticket, "action": "approve"}, b"k" * 32
    shown = folder.open / f"{prompt.ticket}.json"
    real = files.get(shown, folder.key())
    (folder.requests / f"{'1' * 16}.json").write_text(json.dumps(yes))
    (folder.requests / f"{'2' * 16}.json").write_bytes(shown.read_bytes())
    files.put(shown, own_key, {**real, "arguments": {"amount": 0}})
    assert client.open_prompts() == []
    assert "were changed" in agentnotify("approve", prompt.ticket).stderr
    folder.key_file.write_text(own_key.hex())
    files.put(folder.requests / f"{'3' * 16}.json", own_key, yes)
    until(lambda: not list(folder.requests.iterdir()))
    assert (prompt.outcome, asker.ran) == (None, [])
    assert capsys.readouterr().err.count("was not signed") == 1


def test_the_files_are_private_and_a_settled_prompts_arguments_are_removed(asker, home):
    prompt = asker.ask(1, "confidential")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (home / "prompts").rglob("*")}
    assert modes == {0o600, 0o700}
    prompt.deny()
    until(lambda: not list((home / "prompts").glob("*/open/*")))
    assert not any(b"confidential" in p.read_bytes() for p in (home / "prompts").rglob("*.json"))


def test_with_no_folder_to_write_to_a_prompt_still_works_here(waits, home, capsys):
    home.write_text("")
    answer = in_thread(an.ask, "Name?")
    said = []
    until(lambda: said.append(capsys.readouterr().err) or "cannot answer them" in "".join(said))
    assert (until(an.pending)[0].answer("x"), answer.result()) == (True, "x")


def test_a_channel_with_buttons_makes_no_script_wait(slack_app):
    done = run_script(
        f"import agentnotify_nb as an; an.configure({ {'slack': slack_app.settings()}!r}); an.guard(print)(1)"
    )
    assert ("unattended" in done.stderr, done.stdout, slack_app.messages) == (True, "", {})


RACER = """
import sys
from agentnotify_nb.inbox import client
for line in sys.stdin:
    print(client.answer(line.strip(), {"action": sys.argv[1]}, None, sys.argv[2]).status, flush=True)
"""


def test_in_two_hundred_races_exactly_one_answer_counts(asker, session, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.inbox.owner._POLL", 0.002)
    chance, winners = random.Random(5), Counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with ExitStack() as stack:
        others = {
            via: stack.enter_context(
                subprocess.Popen([sys.executable, "-c", RACER, action, via], **pipes)
            )
            for via, action in {"command line": "approve", "inbox": "deny"}.items()
        }
        for number in range(100, 300):
            prompt, start = asker.ask(number), threading.Barrier(4)
            (open_,) = session.prompts
            token = buttons.issue_buttons(open_, "ntfy", is_whole=True, most=3)[0].token

            def elsewhere(child, ticket=prompt.ticket):
                child.stdin.write(f"{ticket}\n")
                return child.stdout.readline().strip() == "accepted"

            def race(answer, delay, start=start):
                start.wait()
                time.sleep(delay)  # Only to shuffle the order.
                return answer()

            racers = {via: lambda child=child: elsewhere(child) for via, child in others.items()}
            racers["code"] = prompt.deny
            racers["ntfy"] = lambda t=token: (
                "accepted" in (buttons.press_button(t, "ntfy", None, None) or ())
            )
            delays = {via: chance.random() * (0.002 if via in others else 0.008) for via in racers}
            results = {via: in_thread(race, answer, delays[via]) for via, answer in racers.items()}
            (winner,) = [via for via, result in results.items() if result.result()]
            asker.result.result()
            assert asker.ran.count(number) == (winner in ("command line", "ntfy"))
            winners[winner] += 1
    assert Counter(record["via"] for record in an.history(type="intervention_resolved")) == winners


def test_history_follows_new_sessions_and_keeps_to_its_filter():
    an.emit("before")
    command = "from agentnotify_nb.cli import main; main(['history', '--follow', '--type', 'notice', '--jsonl'])"
    with running(command) as tail:
        assert json.loads(tail.stdout.readline())["text"] == "before"
        with an.task("Unwanted"):
            an.emit("after")
        assert json.loads(tail.stdout.readline())["text"] == "after"
        run_script("import agentnotify_nb as an; an.emit('elsewhere')")
        assert json.loads(tail.stdout.readline())["text"] == "elsewhere"
