"""Budgets, Pause and notes in every framework."""

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.recording import Person, in_thread, prompts

READS = [[("read_file", {"path": str(number)})] for number in range(9)]


def test_a_budget_asks_before_the_fourth_call_goes_on_after_a_yes_and_stops_after_a_no(
    kit, model, seen, waits
):
    model.play(*READS)
    an.watch(kit.agent, budget=an.Budget(tokens=300))
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert (prompt.name, "360 of 300 tokens" in prompt.reason, len(model.requests)) == (
        "budget",
        True,
        3,
    )
    prompt.approve()
    (prompt,) = prompts(1)
    assert (len(model.requests), prompt.deny()) == (6, True)
    with pytest.raises(an.RunStopped, match="budget is spent"):
        run.result()
    assert (len(model.requests), len(kit.ran), seen.one(an.AgentEnd).status) == (6, 6, "stopped")


def test_a_sub_agent_spends_its_parents_budget(make, model, seen):
    child, parent = make(name="child"), make(name="parent")
    model.play([parent.lead(child)], *READS)
    an.watch(parent.agent, budget=an.Budget(tokens=300), responder=(person := Person("stop")))
    with pytest.raises(an.RunStopped):
        parent.run()
    assert (len(model.requests), len(child.ran), person.asked[0].agent) == (3, 2, "parent")


def test_a_run_is_paused_stepped_given_a_note_and_stopped(kit, model, steering, waits):
    model.play(*READS)
    an.watch(kit.agent)
    steering.apply("pause")
    run = in_thread(kit.run)
    until(lambda: steering.paused_calls)
    assert model.requests == []
    steering.apply("note", "try the other folder")
    steering.apply("step")
    prompts(1)[0].approve()
    until(lambda: kit.ran and steering.paused_calls)
    assert (len(model.requests), len(kit.ran)) == (1, 1)
    steering.apply("step")
    prompts(1)[0].deny()
    assert all(words in model.told()[0] for words in ("try the other folder", "contents of 0"))
    until(lambda: steering.paused_calls)
    steering.apply("stop")
    with pytest.raises(an.RunStopped):
        run.result()
    assert (len(model.requests), len(kit.ran)) == (2, 1)
