"""One behaviour in every framework: real agents on the scripted model server."""

import asyncio
import contextlib
import threading
import time

import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters.base import Adapter

from ..support import until
from ..support.agents import kits_that
from ..support.model_server import FAIL
from ..support.recording import Person, in_thread, prompts

DELETE = ("delete_file", {"path": "a.txt"})
READ = ("read_file", {"path": "a.txt"})


def refunds(kit, *amounts):
    """Turns that ask for these at once, where the framework has a way to."""
    calls = [("refund", {"amount": amount}) for amount in amounts]
    return [calls] if kit.parallel or kit.extra == "smolagents" else [[call] for call in calls]


def test_a_run_is_reported_in_order_with_exact_totals(kit, model, seen):
    model.play([READ], [DELETE])
    assert an.watch(kit.agent, ask="delete_*", responder=Person()) is kit.agent
    assert kit.run("Tidy up") == "Done."
    assert kit.ran == [("read_file", "a.txt"), ("delete_file", "a.txt")]
    first, second = model.told()
    assert ("contents of a.txt" in first, "deleted a.txt" in second) == (True, True)
    assert {"read_file", "delete_file"} <= set(kit.hooked)
    think = ["generation_started", "generation_ended"]
    assert [kind for kind in seen.types() if kind != "message_added"] == [
        *("agent_initialized", "task_started", *think, "tool_started", "tool_ended", *think),
        *("tool_started", "intervention_resolved", "tool_ended", *think, "task_completed"),
    ]
    end = seen.one(an.AgentEnd)
    assert (end.steps, end.tokens, end.denials) == (3, 360, 0)
    assert end.result.endswith("Done.")
    assert (end.agent, end.task_description) == ("tidy", "Tidy up")
    assert {event.task_id for event in seen.of()[2:]} == {end.task_id}
    roles = [message.role for message in seen.of(an.MessageAdded)]
    assert roles == ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert seen.of(an.ToolEnd)[1].arguments == {"path": "a.txt", "force": False}
    assert seen.of(an.ToolEnd)[1].output == "deleted a.txt"
    first = seen.of(an.GenerationEnd)[0]
    assert first.model.endswith("scripted")
    assert (first.input_tokens, first.output_tokens) == (100, 20)
    if kit.parallel:  # The others ask for tools in their text.
        assert first.tool_calls[0]["arguments"] == {"path": "a.txt"}


def test_a_double_yes_beside_an_ungated_call_runs_each_once(kit, model, seen, waits):
    model.play(*([[READ, DELETE]] if kit.parallel else [[READ], [DELETE]]))
    an.watch(kit.agent, ask="delete_*")
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert until(lambda: kit.ran) == [("read_file", "a.txt")]
    until(lambda: seen.of(an.HumanIntervention))  # A prompt answered sooner is never sent.
    assert [prompt.approve(), prompt.approve()] == [True, False]
    assert run.result() == "Done."
    assert kit.ran == [("read_file", "a.txt"), ("delete_file", "a.txt")]
    assert len(seen.of(an.HumanIntervention)) == len(seen.of(an.InterventionResolved)) == 1


@kits_that(lambda kind: kind.parallel)
def test_parallel_calls_are_answered_out_of_order(kit, model, waits):
    model.play([("refund", {"amount": amount}) for amount in (10, 20, 20)])
    an.watch(kit.agent, ask="refund")
    run = in_thread(kit.run)
    first, second, third = sorted(prompts(3), key=lambda prompt: prompt.arguments["amount"])
    assert third.approve()
    assert first.deny()
    with pytest.raises(ValueError, match=r"amount.*int"):
        second.approve({"amount": "lots"})
    assert second.approve({"amount": 15})
    run.result()
    assert sorted(kit.ran) == [("refund", 15), ("refund", 20)]
    told = "\n".join(model.told())
    assert [told.count(words) for words in ("A person denied", "A person edited")] == [1, 1]
    assert all(words in told for words in ("amount=15", "refunded 15", "refunded 20"))


@kits_that(lambda kind: not kind.parallel)
def test_calls_that_cannot_wait_side_by_side_are_asked_in_turn(kit, model, waits):
    model.play(*refunds(kit, 10, 20))
    an.watch(kit.agent, ask="refund")
    run = in_thread(kit.run)
    (first,) = prompts(1)
    assert (kit.ran, first.approve()) == ([], True)
    (second,) = prompts(1)
    assert (kit.ran, second.deny()) == ([("refund", 10)], True)
    assert (run.result(), kit.ran) == ("Done.", [("refund", 10)])


def test_an_edit_is_checked_and_leaves_the_other_arguments_as_they_were(make, model, seen, waits):
    sent = []

    def send_email(to: str, retries: int, urgent: bool = False) -> str:
        """Send an email."""
        sent.append((to, retries, urgent))
        return "sent"

    kit = make([send_email])
    an.watch(kit.agent, ask="*", block="send_email(to=*@rival.com)")
    model.play([("send_email", {"to": "a@example.com", "retries": 2})])
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert prompt.arguments == {"to": "a@example.com", "retries": 2, "urgent": False}
    for edit, cause in [
        ({"retries": "many"}, "retries"),
        ({"cc": "b"}, "no argument 'cc'"),
        ({"to": "b@rival.com"}, "blocked"),
    ]:
        with pytest.raises(ValueError, match=cause):
            prompt.approve(edit)
    assert prompt.approve({"to": "b@example.com"})
    assert (run.result(), repr(sent)) == ("Done.", "[('b@example.com', 2, False)]")
    assert all(words in model.told()[0] for words in ("A person edited", "b@example.com", "sent"))
    decision = seen.one(an.InterventionResolved)
    assert (decision.arguments["to"], decision.edited_arguments["to"]) == (
        "a@example.com",
        "b@example.com",
    )


def test_rules_judge_the_value_that_the_tool_would_get(kit, model, seen):
    model.play([("delete_file", {"path": "a.txt", "force": "yes"})])
    an.watch(kit.agent, block="delete_file(force=true)", ask="*", responder=Person("deny"))
    kit.run()
    end = seen.one(an.ToolEnd)
    unconverted = "invalid" if type(kit).__name__ == "ToolCallingAgent" else "denied"
    expected = (True, "blocked") if kit.converts else ("yes", unconverted)
    assert (end.arguments["force"], end.outcome, kit.ran) == (*expected, [])


@pytest.mark.parametrize(
    ("options", "words", "outcome"),
    [
        ({"responder": Person("deny", "wrong workspace")}, "person denied", "denied"),
        ({"responder": Person("deny")}, "person denied", "denied"),
        ({"block": "delete_file(force=true)"}, "policy blocked", "blocked"),
        ({"hooks": lambda event: an.Block("")}, "policy blocked", "blocked"),
        ({"ask_timeout": 0.01, "unattended": "wait"}, "timed out", "timed_out"),
        ({}, "unattended", "unattended"),
    ],
)
def test_a_refused_call_does_not_run_and_the_model_reads_why(
    kit, model, seen, options, words, outcome
):
    model.play([("delete_file", {"path": "a.txt", "force": True})])
    an.watch(kit.agent, ask="delete_*", **options)
    assert (kit.run(), kit.ran) == ("Done.", [])
    (told,) = model.told()
    end = seen.one(an.ToolEnd)
    told = told.replace('\\"', '"')  # Some frameworks send it as JSON.
    assert all(part in told for part in (words, end.reason, "Do not retry"))
    assert (end.status, end.outcome, seen.one(an.AgentEnd).denials) == ("not_run", outcome, 1)


def test_stop_voids_the_other_prompt_and_leaves_an_agent_that_can_go_on(kit, model, seen, waits):
    model.play(*refunds(kit, 1, 2))
    an.watch(kit.agent, ask="refund")
    run = in_thread(kit.run)
    first, *others = prompts(2 if kit.parallel else 1)
    assert first.stop("enough")
    assert not any(other.approve() for other in others)
    with pytest.raises(an.RunStopped, match="enough"):
        run.result()
    assert (kit.ran, len(model.requests)) == ([], 1)
    assert seen.one(an.AgentEnd).status == "stopped"
    model.play([READ])
    assert (kit.run("again"), kit.ran) == ("Done.", [("read_file", "a.txt")])
    assert model.unanswered() == []  # Providers refuse a conversation that has one.
    assert ("stopped the run" in "".join(model.told())) == kit.remembers


def test_a_yes_after_the_timeout_runs_nothing(kit, model, seen):
    model.play([DELETE])
    an.watch(kit.agent, ask="*", ask_timeout=1, unattended="wait", responder=(asked := []).append)
    kit.run()
    assert (asked[0].approve(), asked[0].outcome, kit.ran) == (False, "timed_out", [])


def test_streaming_is_gated_and_counted(kit, model, seen):
    model.play([READ], [DELETE])
    an.watch(kit.agent, ask="delete_*", responder=Person("deny"))
    assert kit.stream()
    end = seen.one(an.AgentEnd)
    assert (kit.ran, end.status) == ([("read_file", "a.txt")], "completed")
    assert (end.steps, end.denials) == (3, 1)
    assert end.tokens == (360 if kit.asks_for_usage else None)


@pytest.mark.parametrize("when", ["pre_tool_call", "on_task_start"])
def test_stop_reaches_the_reader_of_a_stream(kit, model, seen, when):
    def stop(self, event):
        raise an.RunStopped("enough")

    model.play([DELETE])
    an.watch(kit.agent, hooks=type("Stopping", (an.AgentHook,), {when: stop})())
    with pytest.raises(an.RunStopped, match="enough"):
        kit.stream()
    assert (kit.ran, seen.one(an.AgentEnd).status) == ([], "stopped")


@pytest.mark.parametrize(
    "method", ["on_task_start", "pre_llm_call", "post_llm_call", "pre_tool_call"]
)
def test_a_hook_that_raises_ends_the_run_with_its_error(kit, model, seen, method):
    def broken(self, event):
        raise KeyError("oops")

    model.play([DELETE])
    an.watch(kit.agent, hooks=type("Broken", (an.AgentHook,), {method: broken})())
    with pytest.raises(KeyError, match="oops"):
        kit.run()
    assert (kit.ran, seen.one(an.AgentEnd).status) == ([], "failed")
    assert len(model.requests) == (method in ("post_llm_call", "pre_tool_call"))


def test_a_tool_that_raises_is_reported(kit, model, seen):
    model.play([("delete_file", {"path": "boom"})])
    an.watch(kit.agent)
    with contextlib.suppress(ValueError):  # Some frameworks let it end the run.
        kit.run()
    ends = seen.of(an.ToolEnd)  # If the framework tries again, each try passes the gate.
    assert [end.status for end in ends] == ["error"] * max(1, len(kit.ran))
    assert "disk on fire" in ends[0].error


def test_a_model_error_fails_the_run(kit, model, seen):
    model.play([READ], FAIL)
    an.watch(kit.agent)
    with pytest.raises(Exception, match="on strike"):
        kit.run()
    end = seen.one(an.AgentEnd)
    assert (end.type, end.tokens) == ("task_failed", 120)
    assert "on strike" in end.error
    assert "on strike" in seen.of(an.GenerationEnd)[1].error


@kits_that(lambda kind: kind.extra != "claude-agent-sdk")  # Its API always gives them.
def test_unknown_tokens_are_not_zero(kit, model, seen):
    model.reports_usage = False
    an.watch(kit.agent)
    needs_usage = kit.extra == "smolagents" or not kit.asks_for_usage  # Unless it streams.
    (kit.stream if needs_usage else kit.run)()
    assert seen.one(an.AgentEnd).tokens is None


def test_watch_never_stacks_or_drops_a_rule_and_unwatch_undoes_it(kit, model, seen):
    person = Person("deny")
    an.watch(kit.agent, ask="delete_*", responder=person)
    an.watch(kit.agent, name="renamed")
    model.play([DELETE])
    kit.run()
    assert (len(person.asked), kit.ran, seen.one(an.AgentEnd).agent) == (1, [], "renamed")
    an.unwatch(an.unwatch(kit.agent))
    before = len(seen.of())
    model.play([DELETE])
    kit.run()
    assert (len(kit.ran), len(seen.of())) == (1, before)
    assert not [name for name in vars(kit.agent) if "agentnotify" in name]
    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    kit.run()
    assert (len(kit.ran), len(seen.of(an.ToolEnd))) == (1, 2)


@kits_that(lambda kind: hasattr(kind, "arun"))
def test_an_async_run_keeps_its_loop_free_and_can_be_cancelled(kit, model, seen, waits):
    threads = set()

    class Where(an.AgentHook):
        async def pre_tool_call(self, event):
            threads.add(threading.current_thread())

    async def main():
        run = asyncio.create_task(kit.arun())
        asked = await asyncio.to_thread(prompts, 2)
        run.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await run
        return asked

    model.play([DELETE, ("refund", {"amount": 1})])
    an.watch(kit.agent, ask="*", hooks=Where())
    assert [prompt.approve() for prompt in asyncio.run(main())] == [False, False]
    assert (kit.ran, seen.one(an.AgentEnd).status) == ([], "interrupted")
    assert (
        threads == {threading.current_thread()} or kit.extra == "crewai"
    )  # Its tools get threads.
    until(lambda: len(seen.of(an.ToolEnd)) == 2)


@kits_that(lambda kind: kind.has_timeouts)
@pytest.mark.parametrize("asker", ["agent", "guard"])
def test_a_persons_wait_counts_against_no_tool_timeout(make, kind, model, seen, asker):
    def take_time(interrupt):
        threading.Timer(3, interrupt.approve).start()

    confirm = an.guard(lambda: "worked", ask=asker == "guard")

    def work() -> str:
        """Work."""
        return confirm()

    async def await_work() -> str:
        """Work."""
        return await asyncio.to_thread(confirm)

    await_work.__name__ = "work"
    kit = make([work if kind.extra == "smolagents" else await_work], timeout=2.5)
    an.watch(kit.agent, ask=asker == "agent" and "work", responder=take_time, unattended="wait")
    model.play([("work", {})])
    kit.run()
    assert (model.told(), seen.one(an.InterventionResolved).outcome) == (["worked"], "approved")
    assert seen.of(an.ToolEnd)[-1].elapsed_ms < 2500


@kits_that(lambda kind: kind.has_timeouts)
def test_a_slow_tool_still_times_out(make, kind, model):
    def work() -> str:
        """Work."""
        time.sleep(0.2)
        return "worked"

    async def await_work() -> str:
        """Work."""
        return await asyncio.Event().wait()

    await_work.__name__ = "work"
    kit = make([work if kind.extra == "smolagents" else await_work], timeout=0.1)
    an.watch(kit.agent)
    model.play([("work", {})])
    assert kit.run() == "Done."
    assert "0.1 seconds" in str(model.requests[-1])


def given_name(agent):
    return Adapter.of(agent).scope.given_name


@kits_that(lambda kind: not kind.needs_name)
def test_an_agent_with_no_name_gets_no_project_grant(make, model, waits):
    an.configure(project_grants=True)
    kit = make(name=None)
    agent = an.watch(kit.agent, ask="delete_*")
    model.play([DELETE])
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="name"):
        prompt.approve(grant="delete_file", keep="project")
    assert prompt.deny()
    run.result()
    assert given_name(agent) is None
    assert given_name(an.watch(an.unwatch(agent))) is None
    assert given_name(an.watch(agent, name="tidy")) == "tidy"


@kits_that(lambda kind: kind.needs_name)
def test_a_framework_with_no_default_name_requires_one(kit):
    fields = {"dreadnode": {"model": "openai/scripted"}}.get(kit.extra, {})
    with pytest.raises((TypeError, ValueError), match=r"'name'|name\s+Field required"):
        type(kit.agent)(**fields)


def test_a_given_name_counts_even_if_it_is_that_of_the_class(make, kit):
    name = type(kit.agent).__name__
    assert given_name(an.watch(make(name=name).agent)) == name


def test_a_project_grant_holds_for_a_rebuilt_agent_of_that_name(make, model, tmp_path, monkeypatch):
    def delete(name, person):
        kit = make(name=name)
        assert given_name(an.watch(kit.agent, ask="delete_*", responder=person)) == name
        model.play([DELETE])
        kit.run()
        an.unwatch(kit.agent)
        return kit.ran

    monkeypatch.chdir(tmp_path)
    an.configure(project_grants=True)
    assert delete("tidy", Person(grant="delete_file", keep="project")) == [("delete_file", "a.txt")]
    assert delete("tidy", Person("deny")) == [("delete_file", "a.txt")]
    assert delete("other", Person("deny")) == []
