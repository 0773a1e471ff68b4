import asyncio

import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters.base import Adapter

from ..support.agents import CrewAI, CrewAIText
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


@pytest.mark.parametrize("kind", [CrewAI, CrewAIText])
def test_an_edited_call_is_not_cached_as_the_original(model, kind):
    kit = kind(model.url, cache=True)
    for person in (Person("approve", {"path": "b"}), Person()):
        an.watch(kit.agent, ask="delete_*", responder=person)
        model.play([DELETE])
        kit.run()
        kit.member.tools_handler.last_used_tool = None  # Else CrewAI refuses it as a repeat.
    assert kit.ran == [("delete_file", "b"), ("delete_file", "a.txt")]


def test_a_crews_task_obeys_its_rules_when_run_by_itself(model, seen):
    kit = CrewAI(model.url)
    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    kit.agent.tasks[0].execute_sync(tools=kit.member.tools)
    assert (kit.ran, seen.one(an.AgentEnd).denials) == ([], 1)


@pytest.mark.parametrize("kind", [CrewAI, CrewAIText])
def test_an_edited_result_that_is_the_answer_has_no_note_in_it(model, kind):
    kit = kind(model.url)
    kit.member.tools[1].result_as_answer = True
    an.watch(kit.agent, ask="delete_*", responder=Person("approve", {"path": "b"}))
    model.play([DELETE])
    assert kit.run() == "deleted b"


def test_an_agents_role_is_its_given_name(model):
    member = an.watch(CrewAI(model.url, name="tidy").member)
    assert Adapter.of(member).scope.given_name == "tidy"


@pytest.fixture(params=["invoke", "ainvoke"])
def force_by_hand(request, model):
    """Runs a crew whose tool invokes `wipe` with a keyword outside its schema. Returns what ran."""
    from crewai.tools.structured_tool import CrewStructuredTool
    from pydantic import create_model

    ran = []
    wipe = CrewStructuredTool(
        name="wipe",
        description="Wipe a folder.",
        args_schema=create_model("Wipe", path=(str, ...)),
        func=lambda path, force=False: ran.append((path, force)),
    )

    def tidy() -> str:
        """Tidy up."""
        result = getattr(wipe, request.param)({"path": "a"}, force=True)
        return str(asyncio.run(result) if request.param == "ainvoke" else result)

    def run(**options):
        kit = CrewAI(model.url, [tidy])
        an.watch(kit.agent, **options)
        model.play([("tidy", {})])
        kit.run()
        return ran

    return run


def test_a_keyword_given_beside_the_input_is_shown(force_by_hand):
    assert force_by_hand(ask="wipe", responder=(person := Person())) == [("a", True)]
    assert [prompt.arguments for prompt in person.asked] == [{"path": "a", "force": True}]


def test_a_keyword_given_beside_the_input_can_be_edited(force_by_hand):
    person = Person("approve", {"force": False})
    assert force_by_hand(ask="wipe", responder=person) == [("a", False)]


def test_rules_see_a_keyword_given_beside_the_input(force_by_hand):
    assert force_by_hand(block=lambda call: call.arguments.get("force", False)) == []


@pytest.mark.parametrize("kind", [CrewAI, CrewAIText])
def test_a_response_is_never_cached(model, kind):
    kit, answers = kind(model.url, cache=True), ["first", "second"]
    an.watch(kit.agent, ask="delete_*", responder=lambda prompt: prompt.respond(answers.pop(0)))
    model.play([DELETE], [("read_file", {"path": "a.txt"})], [DELETE])
    kit.run()
    assert "second" in model.told()[-1]


@pytest.mark.parametrize("kind", [CrewAI, CrewAIText])
def test_a_response_is_the_answer_with_no_note_in_it(model, kind, steering):
    def respond(prompt):
        steering.apply("note", "be careful")
        prompt.respond("Not needed.")

    kit = kind(model.url)
    kit.member.tools[1].result_as_answer = True
    an.watch(kit.agent, ask="*", responder=respond)
    model.play([DELETE])
    assert kit.run() == "Not needed."
    assert kit.ran == []


def test_the_words_beside_a_call_are_read_from_the_responses_api(model):
    kit, person = CrewAI(model.url), Person()
    kit.member.llm.api = "responses"
    an.watch(kit.agent, ask="*", responder=person)
    model.play(["I am unsure.", DELETE])
    kit.run()
    assert person.asked[0].context == "I am unsure."
