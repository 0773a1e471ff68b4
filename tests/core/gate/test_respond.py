"""A person answers in a tool's place."""

import asyncio

import pytest

import agentnotify_nb as an

from ...support.recording import Person, in_thread, prompts


@pytest.fixture
def ran():
    return []


@pytest.fixture
def lookup(ran):
    def lookup(city):
        ran.append(city)
        return "rain"

    return lookup


@pytest.mark.parametrize("on_deny", ["raise", "return"])
@pytest.mark.parametrize("value", ["sun", "", None, {"degrees": 21}])
def test_a_guard_returns_the_value_and_its_function_does_not_run(lookup, ran, value, on_deny):
    guarded = an.guard(lookup, responder=Person("respond", value), on_deny=on_deny)
    assert guarded("Oslo") == value
    assert ran == []


def test_a_coroutine_returns_it_and_a_generator_yields_it():
    an.configure(responder=Person("respond", "sun"))

    @an.guard
    async def fetch():
        raise AssertionError

    @an.guard
    def lines():
        raise AssertionError
        yield

    assert asyncio.run(fetch()) == "sun"
    assert list(lines()) == ["sun"]


def test_the_events_say_so_and_it_is_no_denial(lookup, seen):
    with an.task("forecast"):
        an.guard(lookup, responder=Person("respond", "sun", by="reviewer"))("Oslo")
    end, resolved = seen.one(an.ToolEnd), seen.one(an.InterventionResolved)
    assert end.status == "not_run"
    assert end.outcome == "responded"
    assert end.output == "sun"
    assert resolved.response == "sun"
    assert resolved.by == "reviewer"
    assert seen.one(an.AgentEnd).denials == 0


def test_the_same_call_asks_again(lookup):
    guarded = an.guard(lookup, responder=(person := Person("respond", "sun")))
    with an.task("forecast"):
        guarded("Oslo"), guarded("Oslo")
    assert len(person.asked) == 2


def test_only_the_first_answer_counts(lookup, ran, waits):
    result = in_thread(an.guard(lookup), "Oslo")
    (prompt,) = prompts(1)
    assert prompt.respond("sun")
    assert not prompt.approve()
    assert not prompt.respond("snow")
    assert result.result() == "sun"
    assert prompt.response == "sun"
    assert ran == []


def test_an_inner_guards_response_is_not_the_outer_ones(lookup):
    inner = an.guard(lookup, responder=Person("respond", "sun"))
    assert an.guard(lambda: f"It says {inner('Oslo')}.", ask=False)() == "It says sun."


def test_a_question_takes_no_response(waits):
    result = in_thread(an.ask, "Which city?")
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="settle it with answer"):
        prompt.respond("Oslo")
    prompt.answer("Bergen")
    assert result.result() == "Bergen"


def test_a_secret_in_it_reaches_the_caller_but_no_backend(lookup, seen):
    value = {"password": "hunter2222"}
    assert an.guard(lookup, responder=Person("respond", value))("Oslo") == value
    assert "hunter2222" not in repr(seen.of())


def test_a_channel_without_arguments_gets_no_response(lookup, receiver):
    kinds = ["intervention_resolved", "tool_ended"]
    hook = an.WebhookNotificationBackend(receiver.url, events=kinds, include_arguments=False)
    an.configure(notifications=hook)
    an.guard(lookup, responder=Person("respond", "sunshine"))("Oslo")
    assert an.flush()
    sent = repr(receiver.bodies())
    assert "responded" in sent
    assert "sunshine" not in sent
