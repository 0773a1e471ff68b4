import asyncio

import pytest

import agentnotify_nb as an

from ...support.recording import Person, in_thread, prompts


def test_a_task_groups_its_events_and_sums_those_of_tasks_inside(seen):
    with an.task("outer", "about"):
        an.emit(an.GenerationEnd(input_tokens=100, output_tokens=20))
        with an.task("inner"):
            an.emit(an.GenerationEnd(input_tokens=1, output_tokens=2))
            an.guard(print, block="*", on_deny="return")()
    an.emit("outside")
    inner, outer = seen.of(an.AgentEnd)
    assert (outer.task_description, inner.parent_task_id) == ("about", outer.task_id)
    assert (inner.steps, inner.tokens, inner.denials) == (1, 3, 1)
    assert (outer.steps, outer.tokens, outer.denials) == (2, 123, 1)
    assert seen.one(an.ToolEnd).task_id == inner.task_id
    assert seen.one(an.Notice).task_id is None


def test_one_unknown_count_makes_the_total_unknown(seen):
    with an.task("t"):
        an.emit(an.GenerationEnd(input_tokens=100, output_tokens=20))
        an.emit(an.GenerationEnd())
    assert seen.one(an.AgentEnd).tokens is None


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ValueError("x"), "failed"),
        (SystemExit(0), "completed"),
        (KeyboardInterrupt(), "interrupted"),
        (asyncio.CancelledError(), "interrupted"),
        (an.RunStopped("x"), "stopped"),
    ],
)
def test_every_start_gets_one_end_and_the_error_passes_through(error, status, seen):
    def work():
        with an.task("outer"), an.task("inner"):
            an.emit(an.GenerationStart())
            raise error

    with pytest.raises(type(error)):
        work()
    assert [end.status for end in seen.of(an.AgentEnd)] == [status, status]
    assert len(seen.of(an.GenerationEnd)) == 1
    assert len(seen.of(an.AgentError)) == (status == "failed")


def test_one_task_object_serves_concurrent_coroutines_and_decorates(seen):
    shared = an.task("shared")

    async def entered(text):
        async with shared:
            await asyncio.sleep(0)
            an.emit(text)

    @shared
    async def decorated(text):
        await asyncio.sleep(0)
        an.emit(text)
        return text

    async def main():
        return await asyncio.gather(entered("a"), entered("b"), decorated("c"), decorated("d"))

    assert asyncio.run(main()) == [None, None, "c", "d"]
    ids = [notice.task_id for notice in seen.of(an.Notice)]
    assert len(set(ids)) == 4
    assert sorted(ids) == sorted(end.task_id for end in seen.of(an.AgentEnd))


def test_a_decorated_generators_task_does_not_leak_to_its_consumer(seen):
    @an.task("t")
    def numbers():
        an.emit("inside")
        yield 1

    for _ in numbers():
        an.emit("outside")
    assert [notice.task_id is None for notice in seen.of(an.Notice)] == [False, True]


def test_task_without_a_name_says_so():
    with pytest.raises(TypeError, match="takes a name"):
        an.task(print)


def test_ask_returns_text_or_the_choice_itself(waits):
    call = in_thread(an.ask, "How many?", choices=[1, 20])
    (prompt,) = prompts(1)
    assert (prompt.name, prompt.reason, prompt.choices) == ("question", "How many?", [1, 20])
    with pytest.raises(ValueError, match="one of: 1, 20"):
        prompt.answer(3)
    with pytest.raises(ValueError, match="answer"):
        prompt.approve()
    assert prompt.answer("20")
    assert (call.result(), prompt.outcome, prompt.response) == (20, "answered", 20)
    an.configure(responder=Person("answer", "blue"))
    assert asyncio.run(an.ask_async("Colour?")) == "blue"


def test_an_unanswered_question_gives_its_default_or_raises():
    assert an.ask("Anyone?", default=None) is None
    with pytest.raises(an.Unanswered, match="unattended"):
        an.ask("Anyone?")
    an.configure(unattended="wait", ask_timeout=0.01)
    with pytest.raises(an.Unanswered, match="timed out"):
        an.ask("Anyone?")
    an.configure(ask_timeout=None)
    assert asyncio.run(an.ask_async("Anyone?", default=7, timeout="10ms")) == 7
    an.configure(responder=Person("stop"))
    with pytest.raises(an.RunStopped):
        an.ask("Anyone?", default="a default does not hide a Stop")


def test_answer_cannot_approve_a_call():
    with pytest.raises(ValueError, match="approve"):
        an.guard(print, responder=Person("answer", "yes"))()


def test_the_answer_to_a_question_for_a_secret_is_not_sent_on(seen):
    an.configure(responder=Person("answer", "hunter22"))
    with an.task("t"):
        an.emit(f"using {an.ask('What is the password for staging?')}")
    assert "hunter22" not in repr(seen.of())


@pytest.mark.parametrize("choices", ["yes/no", []])
def test_choices_that_cannot_be_offered_are_refused(choices):
    with pytest.raises((TypeError, ValueError), match="choices"):
        an.ask("?", choices=choices)
