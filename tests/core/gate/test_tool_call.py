import asyncio
import contextlib
import uuid
from types import SimpleNamespace

import numpy as np
import pytest

import agentnotify_nb as an

from ...support import until
from ...support.recording import Person, in_thread, prompts


@pytest.fixture
def ran():
    return []


@pytest.fixture
def refund(ran):
    @an.guard
    def refund(amount):
        ran.append(amount)
        return "refunded"

    return refund


def test_a_yes_runs_the_tool_once_and_a_second_answer_counts_for_nothing(refund, ran, seen, waits):
    call = in_thread(refund, 10)
    (prompt,) = prompts(1)
    assert (prompt.name, prompt.tool_name, prompt.outcome) == ("approval", "refund", None)
    assert (prompt.arguments, ran) == ({"amount": 10}, [])
    assert [prompt.approve(), prompt.approve(), prompt.deny(), prompt.stop()] == [True] + [
        False
    ] * 3
    assert (call.result(), ran, an.pending()) == ("refunded", [10], [])
    assert seen.types() == [
        "tool_started",
        "human_intervention",
        "intervention_resolved",
        "tool_ended",
    ]
    name = uuid.uuid5(uuid.NAMESPACE_OID, "approval")
    assert prompt.id == f"v1:before_tool_call:{seen.one(an.ToolStart).tool_call_id}:{name}"


def test_nobody_is_alerted_when_the_responder_answers(refund, seen):
    an.configure(responder=Person())
    refund(1)
    assert seen.of(an.HumanIntervention) == []
    assert seen.one(an.InterventionResolved).via == "responder"


def test_people_are_asked_if_the_responder_leaves_the_prompt_open(refund, seen, waits):
    an.configure(responder=lambda interrupt: None)
    call = in_thread(refund, 1)
    until(lambda: seen.of(an.HumanIntervention))
    prompts(1)[0].approve(by="me", via="pager")
    assert call.result() == "refunded"
    decision = seen.one(an.InterventionResolved)
    assert (decision.by, decision.via) == ("me", "pager")


def test_a_responder_that_fails_denies_even_after_its_yes(refund, ran):
    an.configure(responder=lambda interrupt: interrupt.approve() / 0)
    with pytest.raises(ZeroDivisionError):
        refund(1)
    assert (ran, an.pending()) == ([], [])


def test_a_surface_that_fails_denies(refund, ran, session, monkeypatch):
    monkeypatch.setattr(session.frontend, "offer", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        refund(1)
    assert (ran, an.pending()) == ([], [])


@pytest.mark.parametrize("reason", ["wrong workspace", "", "  "])
def test_a_denial_says_who_why_and_not_to_retry(refund, ran, reason):
    an.configure(responder=Person("deny", reason))
    with pytest.raises(an.ToolDenied, match=f"A person denied .*{reason.strip()}.*Do not retry"):
        refund(1)
    assert ran == []


def test_a_timeout_is_not_a_denial_and_a_late_yes_runs_nothing(refund, ran, seen, waits):
    asked = []
    an.configure(ask_timeout="1s", responder=asked.append)
    with pytest.raises(an.ToolDenied, match="timed out") as refusal:
        refund(1)
    assert (asked[0].approve(), asked[0].outcome, ran) == (False, "timed_out", [])
    assert seen.one(an.ToolEnd).outcome == seen.one(an.InterventionResolved).outcome == "timed_out"
    assert "denied" not in f"{refusal.value} {seen.messages()}".lower()


def test_a_yes_past_the_deadline_is_refused_though_the_waiter_has_not_woken(refund, ran):
    def dawdle(interrupt):
        until(lambda: interrupt._prompt.remaining == 0)
        assert interrupt.approve() is False

    an.configure(ask_timeout=1, responder=dawdle)
    with pytest.raises(an.ToolDenied, match="timed out"):
        refund(1)
    assert ran == []


def test_unattended_denies_and_alerts_nobody(refund, ran, seen):
    with pytest.raises(an.ToolDenied, match="responder="):
        refund(1)
    assert (ran, seen.one(an.ToolEnd).outcome) == ([], "unattended")
    assert seen.of(an.HumanIntervention) == []


def test_stop_withdraws_the_runs_other_prompts_and_starts_no_more_tools(refund, ran, seen, waits):
    with an.task("other run"):
        other = in_thread(refund, 99)
        (unrelated,) = prompts(1)
    with an.task("run"):
        calls = [in_thread(refund, amount) for amount in (1, 2)]
        _, first, second = prompts(3)
        assert first.stop("enough")
        assert (second.approve(), second.outcome) == (False, "cancelled")
        assert all(isinstance(call.exception(), an.RunStopped) for call in calls)
        with pytest.raises(an.RunStopped, match="enough"):
            an.guard(ran.append, ask=False)(3)
    assert seen.of(an.AgentEnd)[-1].status == "stopped"
    assert unrelated.approve()
    assert (other.result(), ran) == ("refunded", [99])


def test_a_yes_that_crosses_a_stop_runs_nothing(refund, ran, waits):
    def yes_then_stop(interrupt):
        if interrupt.arguments == {"amount": 2}:
            assert interrupt.approve()
            an.pending()[0].stop()

    an.configure(responder=yes_then_stop)
    with an.task("run"):
        in_thread(refund, 1)
        prompts(1)
        with pytest.raises(an.RunStopped):
            refund(2)
    assert ran == []


def test_cancelling_a_task_withdraws_its_prompt(ran, seen, waits):
    @an.guard
    async def refund():
        ran.append(1)

    async def main():
        call = asyncio.create_task(refund())
        (prompt,) = await asyncio.to_thread(prompts, 1)
        call.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await call
        return prompt

    prompt = asyncio.run(main())
    assert (prompt.approve(), prompt.outcome, ran) == (False, "cancelled", [])
    assert seen.one(an.ToolEnd).outcome == "cancelled"


def changing_values():
    class Opaque:
        target = "a"

        def __repr__(self):
            return "always the same"

    yield {"paths": ["a"]}, lambda value: value["paths"].append("/")
    yield [1], lambda value: value.__setitem__(0, True)
    yield {"password": "before"}, lambda value: value.update(password="after")
    yield np.zeros(10_000), lambda value: value.__setitem__(5_000, 1)
    yield Opaque(), lambda value: setattr(value, "target", "b")
    yield SimpleNamespace(path="a"), lambda value: setattr(value, "path", "b")


@pytest.mark.parametrize(("value", "change"), list(changing_values()))
def test_arguments_that_change_behind_the_prompt_are_denied(refund, ran, value, change):
    an.configure(responder=Person())
    refund(value)
    an.configure(responder=lambda interrupt: (change(value), interrupt.approve()))
    with pytest.raises(an.ToolDenied, match="changed while the prompt was open"):
        refund(value)
    assert len(ran) == 1


def test_values_that_resist_comparison_can_still_be_approved(refund, ran):
    loop = []
    loop.append(loop)
    an.configure(responder=Person())
    for value in (float("nan"), loop, (n for n in ()), lambda: None, 10**5000, {1: 1, "1": 2}):
        refund(value)
        assert ran[-1] is value


def test_what_a_hook_does_to_its_event_does_not_change_what_is_shown(refund, ran):
    person = Person()
    an.configure(hooks=lambda event: event.arguments.update(amount=1), responder=person)
    refund(1000)
    assert (person.asked[0].arguments, ran) == ({"amount": 1000}, [1000])


def test_long_arguments_are_shown_whole_up_to_the_limit(refund, ran):
    person = Person()
    an.configure(responder=person)
    refund("x" * 9_000_000 + "; rm -rf /")
    assert person.asked[0].arguments["amount"] == ran[0]
    deep = []
    for _ in range(5000):
        deep = [deep]
    for value in ("x" * 10_000_001, "é" * 6_000_000, b"x" * 10_000_001, [[0] * 10**6] * 10**6):
        with pytest.raises(an.ToolDenied, match="larger than 10 MB"):
            refund(value)
    with pytest.raises(an.ToolDenied, match="nested"):
        refund(deep)
    assert len(person.asked) == len(ran) == 1


def test_always_allow_covers_the_rule_that_asked_and_never_beats_a_block(ran):
    person = Person(always=True)
    rules = ["pay(to=x*)", lambda event: event.arguments["amount"] > 100]

    def pay(to, amount=1):
        ran.append(to)

    guarded = an.guard(pay, ask=rules, block="pay(to=xx)", responder=person)
    guarded("x1")
    guarded("x2")
    assert len(person.asked) == 1
    guarded("x3", 500)
    assert len(person.asked) == 2
    with pytest.raises(an.ToolDenied):
        guarded("xx")
    an.guard(pay, ask=rules, responder=person)("x4")
    assert (len(person.asked), ran) == (3, ["x1", "x2", "x3", "x4"])


def test_a_persons_time_is_not_the_tools(seen, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("time.perf_counter", lambda: clock.now)

    def slow_person(interrupt):
        clock.now += 60
        interrupt.approve() if interrupt.tool_name else interrupt.answer("fine")

    @an.guard(responder=slow_person)
    def work():
        clock.now += 2
        an.ask("And this?")

    work()
    assert seen.one(an.ToolEnd).elapsed_ms == 2000
