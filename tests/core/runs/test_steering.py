"""Pause, Step, notes and Stop; budgets; alarms; and standing decisions."""

import asyncio

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.gate.model_call import Generation, Reply
from agentnotify_nb.core.policy import prices
from agentnotify_nb.core.runs.run import Run, cancel_halted_prompts
from agentnotify_nb.core.util.spans import call_within

from ...support import until
from ...support.recording import Person, in_thread, prompts


@pytest.fixture
def think(session):
    def call_model(model="gpt-4o", used=(100, 20)):
        reply = Reply("", (), *used)
        call_within(Generation(Run.current(session), lambda _: reply, model=model), int)

    return call_model


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tool(ran):
    def work(n):
        ran.append(n)
        return "worked"

    return an.guard(work, ask=False, on_deny="return")


def test_pause_holds_every_call_and_a_step_lets_one_through_as_a_prompt(steering, tool, ran, waits):
    steering.apply("pause")
    calls = [in_thread(tool, n) for n in range(3)]
    until(lambda: steering.paused_calls == 3)
    steering.apply("note", " mind the gap ")
    steering.apply("step")
    (prompt,) = prompts(1)
    assert (prompt.reason, steering.paused_calls, ran) == ("You stepped to this call.", 2, [])
    prompt.approve(always=True)
    assert calls[prompt.arguments["n"]].result().endswith("this run: mind the gap\n\nworked")
    steering.apply("step")
    prompts(1)[0].deny()
    steering.apply("resume")
    assert (sum("mind the gap" in call.result() for call in calls), len(ran)) == (1, 2)


def test_a_step_never_beats_a_block(steering, tool, ran):
    an.configure(block="work", responder=Person())
    steering.apply("step")
    assert ("policy blocked" in tool(1), ran) == (True, [])


def test_stop_and_cancellation_end_a_pause(steering, session, ran):
    @an.guard(ask=False)
    async def work():
        ran.append(1)

    async def main():
        first, second = asyncio.create_task(work()), asyncio.create_task(work())
        await asyncio.to_thread(until, lambda: steering.paused_calls == 2)
        first.cancel()
        await asyncio.wait([first])
        steering.apply("stop")
        cancel_halted_prompts(session)
        await second

    steering.apply("pause")
    with pytest.raises(an.RunStopped):
        asyncio.run(main())
    assert (ran, steering.paused_calls) == ([], 0)


def test_parallel_calls_share_one_budget_prompt_and_never_exceed_it(tool, ran, waits):
    an.configure(budget=an.Budget(tool_calls=2))

    @an.task("Sweep")
    def sweep():
        return [call.exception() for call in [in_thread(tool, n) for n in range(6)]]

    run = in_thread(sweep)
    (prompt,) = prompts(1)
    until(lambda: len(ran) == 2)
    assert (prompt.name, prompt.reason) == (
        "budget",
        "The budget is spent: 2 of 2 tool calls. Allow another 2 tool calls?",
    )
    with pytest.raises(ValueError, match="more budget"):
        prompt.answer("yes")
    prompt.approve()
    until(lambda: len(ran) == 4)
    prompts(1)[0].deny()
    assert ([type(error) for error in run.result()].count(an.RunStopped), len(ran)) == (2, 4)


@pytest.mark.parametrize("options", [{}, {"unattended": "wait", "ask_timeout": 0.01}])
def test_an_unanswered_budget_stops_the_run_and_the_next_run_begins_afresh(think, seen, options):
    an.configure(budget={"tokens": "200"}, **options)
    for _ in range(2):
        with pytest.raises(an.RunStopped, match="240 of 200 tokens"), an.task("Loop"):
            [think() for _ in range(9)]
    assert [(end.status, end.tokens) for end in seen.of(an.AgentEnd)] == [("stopped", 240)] * 2


def test_a_persons_time_is_not_counted_but_the_runs_own_is(think, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(
        "agentnotify_nb.core.runs.usage.time", type("Clock", (), {"monotonic": lambda: now[0]})
    )

    def slowly(prompt):
        now[0] += 3600
        prompt.answer("x") if prompt.name == "question" else prompt.deny()

    an.configure(budget=an.Budget(seconds="1m"), responder=slowly)

    def work():
        an.ask("Well?")
        now[0] += 59
        think()
        now[0] += 2
        think()

    with pytest.raises(an.RunStopped, match="1 min 1 s of 1 min 0 s"):
        an.task("Slow")(work)()


@pytest.mark.py311
@pytest.mark.parametrize(
    ("model", "own", "cost"),
    [
        ("gpt-4o-2024-08-06", None, 0.45),
        ("openai/gpt-4o-2024-08-06", None, 0.45),
        ("gpt-4o", {"GPT-*": (10, 0)}, 1.0),
    ],
)
def test_cost_comes_from_the_users_prices_or_else_the_library(think, seen, model, own, cost):
    an.configure(budget=an.Budget(cost=0.4, prices=own), responder=(person := Person()))
    with an.task("Costly"):
        think(model, (100_000, 20_000))
        think(model, (100_000, 20_000))
    assert person.asked[0].reason.endswith(f"${cost:.2f} of $0.40. Allow another $0.40?")
    assert seen.one(an.AgentEnd).cost == pytest.approx(2 * cost)


@pytest.mark.parametrize(
    ("budget", "call", "has_library", "cause"),
    [
        ({"tokens": 1}, {"used": (None, None)}, True, "did not report its tokens"),
        pytest.param(
            {"cost": 1e-9},
            {"model": "home-made"},
            True,
            "price is not known",
            marks=pytest.mark.py311,
        ),
        ({"cost": 1e-9}, {}, False, "Install genai-prices"),
    ],
)
def test_a_budget_that_cannot_be_measured_says_so_once(
    think, seen, capsys, monkeypatch, budget, call, has_library, cause
):
    monkeypatch.setattr(prices, "has_library", lambda: has_library)
    an.configure(budget=budget)
    with an.task("Blind"):
        [think(**call) for _ in range(3)]
    assert (cause in seen.one(an.Notice).text, seen.one(an.AgentEnd).cost) == (True, None)
    assert capsys.readouterr().err.count("cannot be measured") == 1


def test_a_budget_with_no_run_says_so(tool, ran, seen):
    an.configure(budget=an.Budget(tool_calls=1))
    [tool(n) for n in range(3)]
    assert ("with task" in seen.one(an.Notice).text, ran) == (True, [0, 1, 2])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": {}}, "at least one"),
        ({"budget": 300}, "takes a Budget"),
        ({"budget": {"token": 1}}, "Did you mean 'tokens'"),
        ({"budget": {"tokens": 1.5}}, "whole number"),
        ({"budget": {"cost": 0}}, "above zero"),
        ({"budget": {"cost": "1,50"}}, "an amount such as 0.50"),
        ({"budget": {"cost": 1, "prices": {"m": 3}}}, "million input and output"),
        ({"loop_alarm": 1}, "above 1"),
        ({"stall_alarm": True}, "not a duration"),
    ],
)
def test_a_bad_option_names_its_mend(options, cause):
    with pytest.raises(an.ConfigError, match=cause):
        an.configure(**options)


def test_the_same_call_running_sounds_the_alarm_and_a_hook_may_stop_on_it(tool, ran, seen):
    with an.task("Varied"):
        [tool({"n": n}) for n in (1, 1, 1, 1, 1.0, 1, 1, 1, 1)]
        [tool(object) for _ in range(9)]
    assert seen.of(an.AgentStalled) == []

    class Halt(an.AgentHook):
        def on_event(self, event):
            if isinstance(event, an.AgentStalled):
                raise an.RunStopped(event.reason)

    an.configure(loop_alarm=3, hooks=Halt())
    ran.clear()
    with pytest.raises(an.RunStopped, match="work was called 3 times running"), an.task("Loop"):
        [tool([1]) for _ in range(9)]
    assert ran == [[1], [1]]


def test_silence_sounds_the_alarm_once_but_waiting_for_a_person_does_not(seen, waits):
    def alarms_in(name):
        (start,) = (each for each in seen.of(an.AgentStart) if each.task_name == name)
        return [each.reason for each in seen.of(an.AgentStalled) if each.task_id == start.task_id]

    an.configure(stall_alarm=2)
    patient = in_thread(an.task("Patient")(an.ask), "Well?")
    (prompt,) = prompts(1)
    with an.task("Silent"):
        until(lambda: alarms_in("Silent"))
    assert (alarms_in("Silent"), alarms_in("Patient")) == (["nothing has happened for 2.0 s"], [])
    assert (prompt.answer("yes"), patient.result()) == (True, "yes")


def test_a_call_just_denied_is_denied_again_until_another_runs_or_it_is_lifted(session, tool, seen):
    an.configure(ask="work(n=1)", responder=(person := Person("deny", "back it up first")))
    with an.task("Stubborn"):
        tool(1)
        assert "nobody was asked again. The reason given was: back it up first" in tool(1)
        assert (len(person.asked), seen.of(an.ToolEnd)[1].outcome) == (1, "denied")
        Run.current(session).repeats.clear_denials(lambda denial: True)
        tool(1), tool(1)
        assert len(person.asked) == 2
        tool(2), tool(1)
        assert len(person.asked) == 3
    with an.task("Another"):
        tool(1)
    assert len(person.asked) == 4


def test_a_grant_is_listed_and_can_be_revoked(session, tool):
    an.configure(ask="work", responder=(person := Person(always=True)))
    tool(1), tool(2)
    assert ([str(grant) for grant in session.grants.all()], len(person.asked)) == (
        ['work (Matches ask="work")'],
        1,
    )
    session.grants.revoke(lambda grant: grant.tool == "work")
    tool(3)
    assert len(person.asked) == 2
