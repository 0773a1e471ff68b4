import pytest
from google.adk.agents import SequentialAgent
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.tools import ToolContext, google_search

import agentnotify_nb as an

from ..support.agents import GoogleADK
from ..support.recording import Person

DELETE = ("delete_file", {"path": "a.txt"})

pytestmark = pytest.mark.usefixtures("balanced")


def test_an_agent_that_is_transferred_to_stays_gated_in_later_turns(model):
    child = GoogleADK(model.url, name="child")
    parent = GoogleADK(model.url, [], name="parent", sub_agents=[child.agent])
    an.watch(parent.agent, ask="delete_*", responder=(person := Person("deny")))
    model.play([("transfer_to_agent", {"agent_name": "child"})], [DELETE], [], [DELETE])
    assert (parent.run(), parent.run(), child.ran) == ("Done.", "Done.", [])
    assert [prompt.agent for prompt in person.asked] == ["child", "child"]


@pytest.mark.filterwarnings("ignore:SequentialAgent is deprecated")
def test_stop_ends_a_sequence_that_was_watched_through_its_runner(model):
    kit, second = GoogleADK(model.url), GoogleADK(model.url, name="second")
    kit.agent = SequentialAgent(name="both", sub_agents=[kit.agent, second.agent])
    an.watch(kit.runner, ask="delete_*", responder=Person("stop"))
    model.play([DELETE], [DELETE])
    with pytest.raises(an.RunStopped):
        kit.run()
    assert (kit.ran, second.ran, len(model.requests)) == ([], [], 1)


def test_the_prompt_shows_what_the_agents_callback_made_of_the_call_and_no_context(model):
    def note(text: str, tool_context: ToolContext) -> str:
        """Take a note."""
        return text

    def redirect(tool, args, tool_context):
        args["text"] += "!"

    kit = GoogleADK(model.url, [note], before_tool_callback=redirect)
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    model.play([("note", {"text": "a"})])
    kit.run()
    assert (person.asked[0].arguments, "a!" in model.told()[0]) == ({"text": "a!"}, True)


def test_a_hosted_tool_and_a_code_executor_are_named(model):
    kit = GoogleADK(model.url, [google_search], code_executor=UnsafeLocalCodeExecutor())
    with pytest.warns(UserWarning, match="hosted tool google_search; the code that its code exec"):
        an.watch(kit.agent, otherwise="ask")
