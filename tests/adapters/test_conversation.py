"""What each framework reports of its conversation: messages, streamed text and a call's context."""

import threading
from datetime import datetime, timezone

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.agents import kits_that
from ..support.recording import Person, in_thread, prompts

READ = ("read_file", {"path": "a.txt"})
DELETE = ("delete_file", {"path": "a.txt"})
either_way = pytest.mark.parametrize("how", ["run", "stream"])


def test_each_piece_is_shown_once_in_order_under_its_model_call(kit, model, seen, streamed):
    said = ["Let me ", "look ", "look "]
    model.play([*said, READ], ["It is ", "empty."])
    an.watch(kit.agent)
    kit.stream()
    first, second = seen.of(an.GenerationEnd)
    assert [piece for _, piece in streamed if piece in said] == said
    for end in (first, second):
        assert "".join(piece for id, piece in streamed if id == end.generation_id) == end.content
    assert "It is empty." in second.content


def test_a_piece_is_shown_before_the_reply_has_ended(kit, model, seen, streamed):
    hold = threading.Event()
    model.play(["It is ", hold, "empty."])
    an.watch(kit.agent)
    run = in_thread(kit.stream)
    until(lambda: "It is " in [piece for _, piece in streamed])
    assert seen.of(an.GenerationEnd) == []
    hold.set()
    run.result()


def test_watching_turns_no_streaming_on(make, model, streamed):
    make().run()
    watched = make()
    an.watch(watched.agent)
    watched.run()
    plain, ours = (bool(request.get("stream")) for request in model.requests)
    assert ours == plain
    assert bool(streamed) == plain


def test_watching_leaves_a_stream_as_it_was(make, model):
    def kinds_in_stream(kit):
        model.play(["Let me ", "look.", READ], ["It is ", "empty."])
        return [type(item).__name__ for item in kit.stream()]

    watched = make()
    an.watch(watched.agent)
    assert kinds_in_stream(watched) == kinds_in_stream(make())


@either_way
def test_messages_come_once_and_in_order(kit, model, seen, how):
    model.play(["Let me look.", READ], ["It is empty."])
    an.watch(kit.agent)
    getattr(kit, how)()
    messages = seen.of(an.MessageAdded)
    assert [message.role for message in messages] == ["user", "assistant", "tool", "assistant"]
    assert messages[0].content == "go"
    assert "Let me look." in messages[1].content
    assert messages[2].content == "contents of a.txt"
    assert "It is empty." in messages[3].content
    assert seen.types().index("generation_ended") < seen.types().index("tool_started")


@either_way
def test_a_prompt_has_the_words_of_the_reply_that_made_its_call(kit, model, how):
    person = Person()
    model.play(["I will look.", READ], ["I am not ", "sure of this.", DELETE], [READ])
    an.watch(kit.agent, ask="*", responder=person)
    getattr(kit, how)()
    first, second, third = (prompt.context for prompt in person.asked)
    if kit.parallel:
        assert [first, second, third] == ["I will look.", "I am not sure of this.", ""]
    else:  # The call is part of the text.
        assert "I will look." in first
        assert "I am not sure of this." in second
        assert "sure" not in third


@kits_that(lambda kind: hasattr(kind, "ask_model"))
def test_a_model_that_a_tool_consults_does_not_speak_for_the_agent(make, model):
    def research() -> str:
        """Ask a model, and then save."""
        kit.ask_model()
        return an.guard(lambda: "saved", responder=person)()

    person, kit = Person(), make([research])
    model.play(["I will find out.", ("research", {})], ["Delete it all."])
    an.watch(kit.agent)
    kit.run()
    assert "I will find out." in person.asked[0].context


def test_a_prompt_has_the_description_that_the_model_is_told(kit, model):
    person = Person()
    model.play([DELETE])
    an.watch(kit.agent, ask="*", responder=person)
    kit.run()
    own = "Do it." if kit.extra == "smolagents" else "Delete a file."
    signature = "delete_file(path: str, force: bool = False) -> str\n"
    assert person.asked[0].description == (signature if kit.extra == "llama-index" else "") + own
    assert own in str(model.requests[0])


def test_a_sub_agent_has_its_own_words_and_description(make, model, seen):
    child, parent, person = make(name="child"), make(name="parent"), Person()
    model.play(["I hand over.", parent.lead(child)], ["I delete.", DELETE])
    an.watch(parent.agent, ask="*", responder=person)
    parent.run()
    handing_over, deleting = person.asked
    assert "I hand over." in handing_over.context
    assert handing_over.description
    assert "I delete." in deleting.context
    assert [message.role for message in seen.of(an.MessageAdded)].count("user") == 2


def test_a_second_turn_reports_only_its_own_message(kit, seen):
    an.watch(kit.agent)
    kit.run("first")
    kit.run("second")
    said = [message.content for message in seen.of(an.MessageAdded) if message.role == "user"]
    assert said == ["first", "second"]


@pytest.mark.parametrize("wait", ["budget", "pause"])
def test_a_model_call_starts_after_the_wait_before_it(kit, model, seen, steering, waits, wait):
    model.play([READ])
    an.watch(kit.agent, budget=an.Budget(tokens=100) if wait == "budget" else None)
    if wait == "pause":
        steering.apply("pause")
    run = in_thread(kit.run)
    until(lambda: an.pending() or steering.paused_calls)
    calls_before, waited_until = len(model.requests), datetime.now(timezone.utc)
    prompts(1)[0].approve() if wait == "budget" else steering.apply("resume")
    run.result()
    assert seen.of(an.GenerationStart)[calls_before].timestamp >= waited_until
