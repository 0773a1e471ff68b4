import asyncio

import pytest

import agentnotify_nb as an

from ..support.agents import CrewAI
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})
GO = {"prompt": "go"}

pytestmark = pytest.mark.usefixtures("balanced")

WAYS = {
    "for each": lambda kit: kit.agent.kickoff_for_each([GO]),
    "async": lambda kit: asyncio.run(kit.agent.kickoff_async(GO)),
    "for each, async": lambda kit: asyncio.run(kit.agent.kickoff_for_each_async([GO])),
    "async task": lambda kit: setattr(kit.agent.tasks[0], "async_execution", True) or kit.run(),
}


@pytest.mark.parametrize("watched", ["agent", "member"])
@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_every_way_to_start_a_crew_is_gated(model, seen, way, watched):
    kit = CrewAI(model.url)
    an.watch(getattr(kit, watched), block="delete_*")
    model.play([DELETE])
    way(kit)
    assert (kit.ran, seen.one(an.AgentEnd).denials, seen.one(an.AgentEnd).tokens) == ([], 1, 240)


def test_an_agent_with_no_crew_is_gated(model, seen):
    kit = CrewAI(model.url)
    an.watch(kit.member, ask="delete_*", responder=Person("approve", {"path": "b"}))
    model.play([DELETE])
    kit.member.kickoff("go")
    assert (kit.ran, seen.one(an.AgentEnd).tokens) == ([("delete_file", "b")], 240)


def test_a_refusal_is_neither_cached_nor_taken_as_the_answer(model):
    kit = CrewAI(model.url, cache=True)
    kit.member.tools[1].result_as_answer = True
    an.watch(kit.agent, ask="delete_*", responder=Person("deny"))
    model.play([DELETE])
    assert kit.run() == "Done."
    an.watch(kit.agent, responder=Person())
    model.play([DELETE])
    assert (kit.run(), len(kit.ran)) == ("deleted a.txt", 1)
