"""`review=` and `Replace`: a say over a result before the model gets it."""

import json
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

import agentnotify_nb as an
from agentnotify_nb.cli import main
from agentnotify_nb.inbox.client import open_prompts

from ...support import until
from ...support.recording import Person, Recorder, in_thread, prompts

REAL = "the merger is off"


def read(path="notes.txt"):
    if path == "boom":
        raise ValueError(REAL)
    return REAL


def reviewed(function=read, **options):
    return an.guard(function, **{"ask": False, "review": True, **options})


def interrupt(prompt):
    raise KeyboardInterrupt


def journal(home):
    return "".join(path.read_text() for path in home.rglob("*.jsonl"))


def test_the_real_object_is_passed_on():
    rows = [{"id": 1}]
    assert reviewed(lambda: rows, responder=Person())() is rows


def test_only_a_call_that_matches_is_reviewed():
    guarded = reviewed(review="read(path=*.env)", responder=(person := Person()))
    guarded("a.txt")
    guarded("a.env")
    assert [prompt.arguments for prompt in person.asked] == [{"path": "a.env"}]


def test_a_refused_call_has_no_review():
    with pytest.raises(an.ToolDenied, match="did not run"):
        reviewed(ask=True, responder=(person := Person("deny")))()
    assert [prompt.name for prompt in person.asked] == ["approval"]


@pytest.mark.parametrize("path", ["notes.txt", "boom"])
@pytest.mark.parametrize(
    "options",
    [
        {"responder": Person("deny")},
        {"unattended": "wait", "ask_timeout": 0.01},
        {"responder": lambda prompt: 1 / 0},
        {"responder": Person("stop")},
        {"responder": interrupt},
        {},
    ],
    ids=["withheld", "timed out", "a fault", "stopped", "interrupted", "unattended"],
)
def test_anything_but_a_yes_withholds_it_everywhere(options, path, seen, home):
    endings = an.ToolDenied, ZeroDivisionError, an.RunStopped, KeyboardInterrupt
    with pytest.raises(endings) as raised, an.task("Read"):
        reviewed(**options)(path)
    assert REAL not in "".join(traceback.format_exception(raised.value))
    assert REAL not in repr(seen.of())
    assert "withheld" in journal(home)
    assert REAL not in journal(home)


def test_a_guard_can_return_the_withholding_as_text():
    told = reviewed(on_deny="return", responder=Person("deny", "it is private"))()
    assert "did run" in told
    assert "it is private" in told


def test_an_error_that_is_passed_on_is_raised():
    with pytest.raises(ValueError, match=REAL):
        reviewed(responder=Person())("boom")


def test_only_a_replacement_is_journaled(home):
    assert reviewed(responder=Person("respond", "nothing new"))() == "nothing new"
    assert "nothing new" in journal(home)
    assert REAL not in journal(home)


def test_an_edit_keeps_the_masked_parts(waits):
    result = in_thread(reviewed(lambda: {"password": "hunter2222", "note": REAL}))
    (prompt,) = prompts(1)
    assert prompt.result["password"] == "[redacted]"
    prompt.approve({"result": {**prompt.result, "note": "none"}})
    assert result.result() == {"password": "hunter2222", "note": "none"}


def test_the_arguments_can_no_longer_be_edited(waits):
    result = in_thread(reviewed())
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="only its result"):
        prompt.approve({"path": "b"})
    prompt.approve()
    assert result.result() == REAL


def test_a_result_that_changes_during_its_review_is_withheld():
    rows = ["a"]
    with pytest.raises(an.ToolDenied, match="changed"):
        reviewed(lambda: rows, responder=lambda prompt: (rows.append(REAL), prompt.approve()))()


def test_no_grant_answers_for_a_result():
    def answer(prompt):
        asked.append(prompt.name)
        prompt.approve(always=prompt.name == "approval")

    asked = []
    guarded = reviewed(ask=True, responder=answer)
    guarded(), guarded()
    assert asked == ["approval", "result", "result"]


def test_a_generator_is_refused():
    def lines():
        yield REAL

    with pytest.raises(an.ConfigError, match="generator"):
        reviewed(lines)
    guarded = an.guard(lines, ask=False)
    an.configure(review=True, responder=Person())
    with pytest.raises(an.ToolDenied, match="generator"):
        next(guarded())
    with pytest.raises(an.ToolDenied, match="generator"):
        reviewed(lambda: map(str, lines()))()


def in_pool(function):
    with ThreadPoolExecutor() as pool:
        return pool.submit(function).result()


def on_thread(function):
    (thread := threading.Thread(target=function)).start()
    thread.join()


@pytest.mark.parametrize("way", [lambda function: function(), in_pool, on_thread])
def test_what_an_inner_guard_returned_is_not_recorded_either(home, way):
    inner = an.guard(read, ask=False)
    reviewed(lambda: way(inner), on_deny="return", responder=Person("deny"))()
    assert REAL not in journal(home)


@pytest.mark.parametrize("kind", [an.GenerationEnd, partial(an.MessageAdded, role="assistant")])
def test_a_reply_that_an_inner_model_gave_as_a_call_is_not_recorded(home, kind):
    call = {"id": "1", "name": "final_answer", "arguments": {"answer": REAL}}
    reviewed(lambda: an.emit(kind(tool_calls=[call])), on_deny="return", responder=Person("deny"))()
    assert "final_answer" in journal(home)
    assert REAL not in journal(home)


def test_a_channel_hears_of_the_prompt_but_not_of_the_result(receiver, waits):
    an.configure(notifications=an.WebhookNotificationBackend(receiver.url, events="all"))
    result = in_thread(reviewed(on_deny="return"))
    prompts(1)[0].deny()
    result.result()
    assert an.flush()
    assert "Result to review" in repr(receiver.bodies())
    assert REAL not in repr(receiver.bodies())


def test_the_command_shows_it_and_can_replace_it(capsys, waits):
    result = in_thread(reviewed())
    (prompt,) = prompts(1)
    until(open_prompts)
    assert main(["pending", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["result"] == REAL
    assert main(["respond", prompt.ticket, "nothing new"]) == 0
    assert result.result() == "nothing new"


def test_its_file_in_the_inbox_goes_with_the_prompt(home, waits):
    def is_on_disk():
        with suppress(FileNotFoundError):
            return any(REAL.encode() in it.read_bytes() for it in home.rglob("*") if it.is_file())

    result = in_thread(reviewed(on_deny="return"))
    until(is_on_disk)
    prompts(1)[0].deny()
    result.result()
    assert until(lambda: is_on_disk() is False)


def test_the_history_does_not_say_that_the_call_was_denied():
    reviewed(on_deny="return", responder=Person("deny"))()
    text = str(an.history().transcript())
    assert "Result withheld" in text
    assert "Denied" not in text


def test_a_replay_passes_on_only_the_same_result(tmp_path):
    results = iter(["a", "a", "b"])
    guarded = reviewed(lambda: next(results), name="reader", on_deny="return")
    an.configure(responder=Person())
    guarded()
    assert main(["history", "--answers", "-o", str(tmp_path / "answers.jsonl")]) == 0
    an.configure(responder=an.replay(tmp_path / "answers.jsonl"))
    assert guarded() == "a"
    an.configure(responder=an.replay(tmp_path / "answers.jsonl"))
    assert "withheld" in guarded()


def test_a_config_can_ask_for_reviews():
    an.configure({"agentnotify": {"review": ["read"]}})
    with pytest.raises(an.ToolDenied, match="withheld"):
        an.guard(read, ask=False)()


class Shouts(an.AgentHook):
    def post_tool_call(self, event):
        return an.Replace(str(event.output or "no error").upper())


class TestReplace:
    def test_the_caller_and_the_journal_get_only_the_new_value(self, home):
        assert an.guard(read, ask=False, hooks=Shouts())() == REAL.upper()
        assert REAL not in journal(home)

    def test_it_replaces_an_error(self, seen):
        assert an.guard(read, ask=False, hooks=Shouts())("boom") == "NO ERROR"
        assert seen.one(an.ToolEnd).status == "ok"

    def test_a_review_shows_what_the_hooks_made(self):
        reviewed(hooks=Shouts(), responder=(person := Person()))()
        assert person.asked[0].result == REAL.upper()

    def test_a_notify_item_sends_only_the_new_value(self, seen):
        item = an.notify(
            an.ToolEnd, lambda event: f"Got {event.output}", backend=(got := Recorder())
        )
        an.guard(read, ask=False, hooks=[Shouts(), item])()
        assert got.messages() == [f"Got {REAL.upper()}"]

    def test_it_does_not_turn_a_refusal_into_a_result(self):
        with pytest.raises(an.ToolDenied, match="did not run"):
            an.guard(read, hooks=Shouts(), responder=Person("deny"))()

    def test_a_filter_that_fails_lets_nothing_through(self, home):
        class Broken(an.AgentHook):
            def post_tool_call(self, event):
                return an.Replace(event.output.no_such_method())

        with pytest.raises(AttributeError):
            an.guard(read, ask=False, hooks=Broken())()
        assert REAL not in journal(home)

    def test_any_other_return_value_gets_a_warning(self, capsys):
        class Forgets(an.AgentHook):
            def post_tool_call(self, event):
                return "filtered"

        assert an.guard(read, ask=False, hooks=Forgets())() == REAL
        assert "return Replace(value)" in capsys.readouterr().err
