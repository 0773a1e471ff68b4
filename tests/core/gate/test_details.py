"""What a prompt carries besides its call: description, context, origin and default."""

import getpass
import json
import socket
import subprocess
import sys

import msgspec
import numpy
import pytest

import agentnotify_nb as an
from agentnotify_nb.core.gate.details import TEXT_LIMIT
from agentnotify_nb.core.prompts.card import Card, apply_answer
from agentnotify_nb.core.prompts.prompt import prompt_of

from ...support.recording import Person, in_thread, prompts

ENTER = {"action": "answer", "value": ""}


@pytest.fixture
def person():
    an.configure(responder=(person := Person()))
    return person


@pytest.fixture
def run_sql():
    @an.guard
    def run_sql(query, password=None):
        """Run one statement.

        It commits at once.
        """

    return run_sql


def reply(text, name="run_sql", **arguments):
    calls = [{"id": "1", "name": name, "arguments": arguments}]
    an.emit(an.GenerationEnd(content=text, tool_calls=calls))


def test_a_guards_description_is_its_docstring(person, run_sql):
    run_sql("DELETE FROM logs")
    an.guard(lambda: None)()
    assert person.asked[0].description == "Run one statement.\n\nIt commits at once."
    assert person.asked[1].description == ""


def test_in_an_own_loop_the_context_is_the_reply_that_made_this_very_call(person, run_sql):
    reply("I am not sure of this.", query="DELETE FROM logs")
    run_sql("DELETE FROM logs")
    run_sql("DELETE FROM users")
    reply("This is another tool.", "send_mail", query="DELETE FROM logs")
    run_sql("DELETE FROM logs")
    assert [each.context for each in person.asked] == ["I am not sure of this.", "", ""]


def test_a_secret_that_the_model_repeats_is_masked(person, run_sql):
    with an.task("Log in", "with hunter2222"):
        reply("I will try hunter2222 now.", query="SELECT 1")
        run_sql("SELECT 1", password="hunter2222")
    assert person.asked[0].context.startswith("I will try ")
    assert "hunter2222" not in repr(Card.of(prompt_of(person.asked[0]), "session"))


def test_long_words_keep_their_end_and_say_what_is_cut(person, run_sql):
    reply("so " * TEXT_LIMIT + "I will delete.", query="DELETE")
    run_sql("DELETE")
    assert person.asked[0].context.startswith("(16,014 earlier characters) …")
    assert person.asked[0].context.endswith("I will delete.")


def test_the_origin_names_the_folder_host_user_and_task(person, run_sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_sql("SELECT 1")
    with an.task("Nightly cleanup"):
        run_sql("SELECT 1")
    outside, inside = (each.origin for each in person.asked)
    assert list(inside) == ["source", "folder", "host", "user", "task"]
    assert inside["folder"] == str(tmp_path)
    assert inside["host"] == socket.gethostname()
    assert inside["user"] == getpass.getuser()
    assert inside["task"] == "Nightly cleanup"
    assert outside["task"] is None


def test_a_card_can_be_sent_though_its_details_are_no_valid_unicode(person, run_sql):
    with an.task("Report \udce9"):
        reply("Half a pair \ud83d", query="DELETE")
        run_sql("DELETE")
    sent = msgspec.json.decode(msgspec.json.encode(Card.of(prompt_of(person.asked[0]), "session")))
    assert sent["context"] == "Half a pair \\ud83d"
    assert sent["origin"]["task"] == "Report \\udce9"


def test_a_deleted_folder_does_not_deny_the_call(person, run_sql, tmp_path, monkeypatch):
    (folder := tmp_path / "gone").mkdir()
    monkeypatch.chdir(folder)
    folder.rmdir()
    run_sql("SELECT 1")
    assert person.asked[0].origin["folder"] is None


def test_a_script_is_its_own_source_even_if_a_notebook_started_it(tmp_path, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", "report.ipynb")
    (script := tmp_path / "job.py").write_text(
        "import json, agentnotify_nb as an\n"
        "an.configure(responder=lambda i: i.answer(json.dumps(i.origin)))\n"
        "print(an.ask('Where?'))"
    )
    printed = subprocess.check_output([sys.executable, "job.py"], cwd=tmp_path)
    assert json.loads(printed)["source"] == str(script)


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"default": 30}, "30"),
        ({"default": None}, "None"),
        ({"choices": [7, 30], "default": 30}, "30"),
    ],
)
def test_typing_nothing_takes_the_default_itself(waits, options, shown):
    result = in_thread(an.ask, "How many days?", **options)
    prompt = prompt_of(prompts(1)[0])
    assert Card.of(prompt, "session").default == shown
    assert apply_answer(prompt, ENTER, None, "test").status == "accepted"
    assert result.result() == options["default"]


def test_a_default_that_is_no_choice_is_not_offered(waits):
    result = in_thread(an.ask, "How many days?", choices=[7, 30], default=None)
    prompt = prompt_of(prompts(1)[0])
    assert Card.of(prompt, "session").default is None
    assert apply_answer(prompt, ENTER, None, "test").status == "refused"
    prompt.interrupt.deny()
    assert result.result() is None


def test_a_default_needs_no_truth_value():
    default = numpy.array([1, 2])
    assert an.ask("Which password?", default=default) is default


def test_code_can_still_answer_with_empty_text():
    an.configure(responder=Person("answer", ""))
    assert an.ask("Which prefix?", default="tmp_") == ""


def test_a_secret_default_is_used_but_not_shown(waits, seen):
    result = in_thread(an.ask, "What is the password?", default="hunter2222")
    prompt = prompt_of(prompts(1)[0])
    assert "hunter2222" not in repr(Card.of(prompt, "session"))
    apply_answer(prompt, ENTER, None, "test")
    assert result.result() == "hunter2222"
    assert "hunter2222" not in repr(seen.of())
