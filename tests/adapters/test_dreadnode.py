import pytest

import agentnotify_nb as an

from ..support.agents import Dreadnode
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})

pytestmark = pytest.mark.usefixtures("balanced")


def test_its_stall_event_is_reported(model, seen):
    kit = Dreadnode(model.url, stop_conditions=[lambda steps: False])
    an.watch(kit.agent)
    theirs = kit.stream()[-1]
    assert seen.one(an.AgentStalled).reason
    assert seen.one(an.AgentEnd).stop_reason == theirs.stop_reason


def test_a_model_call_has_ended_before_its_tool_asks(model, seen):
    kit = Dreadnode(model.url)
    an.watch(
        kit.agent,
        ask="*",
        responder=lambda prompt: prompt.deny(str(len(seen.of(an.GenerationEnd)))),
    )
    model.play([DELETE])
    kit.run()
    assert seen.one(an.ToolEnd).reason == "1"


def test_two_parallel_denials_keep_their_reasons_and_the_third_call_its_result(model):
    kit = Dreadnode(model.url)
    an.watch(kit.agent, ask="delete_*", responder=lambda p: p.deny(f"not {p.arguments['path']}"))
    model.play([*(("delete_file", {"path": path}) for path in "ab"), ("read_file", {"path": "c"})])
    kit.run()
    assert all(words in "".join(model.told()) for words in ("not a", "not b", "contents of c"))


def test_an_edit_leaves_the_models_own_words_in_the_history(model):
    kit = Dreadnode(model.url)
    an.watch(kit.agent, ask="*", responder=Person("approve", {"path": "b"}))
    model.play([DELETE])
    kit.run()
    (asked,) = (m["tool_calls"] for m in model.requests[-1]["messages"] if m.get("tool_calls"))
    assert ("a.txt" in asked[0]["function"]["arguments"], kit.ran) == (True, [("delete_file", "b")])
