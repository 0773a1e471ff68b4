"""`agentnotify respond`, and what `pending` says of a prompt."""

import json
import os

import pytest

import agentnotify_nb as an


@pytest.mark.parametrize(
    ("words", "value"), [(["12"], "12"), ([""], ""), (['{"id": 12}', "--json"], {"id": 12})]
)
def test_respond_gives_the_caller_the_value(command, asker, words, value):
    done = command("respond", asker.ask(5).ticket, *words)
    assert done.code == 0
    assert done.out.startswith("Responded by ")
    assert asker.result.result() == value
    assert asker.ran == []


def test_bad_json_is_refused_and_the_prompt_stays_open(command, asker):
    prompt = asker.ask(5)
    done = command("respond", prompt.ticket, "{id: 12}", "--json")
    assert done.code == 2
    assert "VALUE is not JSON" in done.err
    assert prompt.outcome is None


def test_pending_has_the_description_context_and_origin(command, asker):
    @an.guard
    def archive():
        """Move old orders away."""

    @an.task("Spring cleaning")
    def work():
        an.emit(an.GenerationEnd(content="They look old.", tool_calls=[{"name": "archive"}]))
        archive()

    asker.ask(call=work)
    (listed,) = json.loads(command("pending", "--json").out)
    assert listed["description"] == "Move old orders away."
    assert listed["context"] == "They look old."
    assert listed["origin"]["task"] == "Spring cleaning"
    assert listed["origin"]["folder"] == os.getcwd()
    text = command("pending").out
    assert "  The tool: Move old orders away.\n" in text
    assert "  The model says: They look old.\n" in text
    assert "  From: Spring cleaning" in text


def test_an_empty_answer_takes_the_default(command, asker):
    prompt = asker.ask("How many days?", call=an.ask, default=30)
    assert "The default: 30" in command("pending").out
    assert command("answer", prompt.ticket, "").code == 0
    assert asker.result.result() == 30


def test_the_magic_leaves_out_a_result_since_its_output_is_saved(command, magic, asker):
    asker.ask(call=an.guard(lambda: "the merger is off", ask=False, review=True))
    assert "the merger is off" in command("pending").out
    assert "Read it in the inbox" in magic("pending")
    assert "merger" not in magic("pending") + magic("pending --json")
