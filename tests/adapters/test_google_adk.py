import asyncio
import contextlib
import json
from importlib.util import find_spec

import pydantic
import pytest
from google.adk.agents import RunConfig, SequentialAgent
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.models import BaseLlm, LlmResponse
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.tools import LongRunningFunctionTool, ToolContext, google_search
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import Workflow
from google.genai import types

import agentnotify_nb as an

from ..support.agents import GoogleADK
from ..support.recording import Person, in_thread, prompts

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


def test_an_agent_is_gated_in_a_workflow_that_was_built_before_watch(model):
    kit = GoogleADK(model.url)
    inner, kit.agent = kit.agent, Workflow(name="flow", edges=[("START", kit.agent)])
    sibling = inner.clone({"name": "sibling"})
    an.watch(inner, ask="delete_*", responder=(person := Person("deny")))
    model.play([DELETE], [], [DELETE])
    list(kit.runner.run(**kit.asking()))
    assert (kit.ran, [prompt.agent for prompt in person.asked]) == ([], ["tidy"])
    kit.agent = sibling
    kit.run()
    assert len(kit.ran) == 1


def test_an_allow_list_lets_a_transfer_and_structured_output_pass(model):
    class Count(pydantic.BaseModel):
        files: int

    child = GoogleADK(model.url, name="child", output_schema=Count)
    parent = GoogleADK(model.url, [], name="parent", sub_agents=[child.agent])
    an.watch(parent.agent, allow="list_files", otherwise="block")
    model.play(
        [("transfer_to_agent", {"agent_name": "child"})], [("set_model_response", {"files": 2})]
    )
    assert Count.model_validate_json(parent.run()).files == 2


def saying(text, **fields):
    return LlmResponse(content=types.ModelContent(text), **fields)


def texts(kit, last=None, **config):
    async def main():
        said, events = [], kit.runner.run_async(**kit.asking(), run_config=RunConfig(**config))
        async with contextlib.aclosing(events):
            async for event in events:
                said += [event.content.parts[0].text] if event.content else []
                if last and last in said:
                    break
        return said

    return asyncio.run(main())


def test_a_stream_keeps_its_order(model):
    class Twice(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            for text in ("a", "A", "b", "B"):
                yield saying(text, partial=text.islower())

    kit = GoogleADK(model.url)
    kit.agent.model = Twice(model="scripted")
    an.watch(kit.agent)
    assert texts(kit, streaming_mode="sse") == ["a", "A", "b", "B"]


def test_a_live_exchange_is_gated_and_ends(model):
    class Connection(BaseLlmConnection):
        def __init__(self):
            self.replies = asyncio.Queue()

        async def send_history(self, history):
            call = types.Part.from_function_call(name=DELETE[0], args=DELETE[1])
            self.replies.put_nowait(LlmResponse(content=types.ModelContent(call)))

        async def send_content(self, content):
            self.replies.put_nowait(saying("Done."))
            self.replies.put_nowait(LlmResponse(turn_complete=True))

        async def send_realtime(self, blob):
            raise NotImplementedError

        async def receive(self):
            while reply := await self.replies.get():
                yield reply

        async def close(self):
            for _ in range(2):
                self.replies.put_nowait(None)

    class Live(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield saying("Not live.")

        @contextlib.asynccontextmanager
        async def connect(self, llm_request):
            yield Connection()

    kit = GoogleADK(model.url)
    kit.agent.model = Live(model="gemini-2.5-flash")
    an.watch(kit.agent, ask="delete_*", responder=(person := Person("deny")))
    # An older ADK reads on from a closed connection, watched or not.
    last = None if find_spec("google.adk.integrations.openai") else "Done."
    assert texts(kit, last, support_cfc=True)[-1] == "Done."
    assert kit.ran == []
    assert len(person.asked) == 1


def test_a_response_to_a_tool_that_skips_summarization_ends_the_turn(model):
    child, parent = GoogleADK(model.url, name="child"), GoogleADK(model.url)
    parent.add(AgentTool(child.agent, skip_summarization=True))
    an.watch(parent.agent, ask="child", responder=Person("respond", "No need."))
    model.play([("child", {"request": "go"})])
    *_, last = parent.runner.run(**parent.asking())
    assert last.get_function_responses()[0].response == {"result": "No need."}
    assert len(model.requests) == 1


@pytest.mark.parametrize("value", ["", None, {}])
def test_an_empty_response_answers_a_long_running_tool(model, value):
    kit = GoogleADK(model.url, [])
    kit.add(LongRunningFunctionTool(kit._tools()[1]))
    an.watch(kit.agent, ask="*", responder=Person("respond", value))
    model.play([DELETE])
    assert kit.run() == "Done."
    assert json.loads(model.told()[0]) == {"result": value}
    assert kit.ran == []


@pytest.mark.parametrize("beside", [[], [("read_file", {"path": "a"})]], ids=["alone", "mixed"])
@pytest.mark.parametrize(
    ("answer", "told", "child_ran"),
    [
        (("deny",), "person denied", []),
        (("respond", "No need."), "No need.", []),
        (("approve",), "All gone.", [("delete_file", "a.txt")]),
    ],
)
def test_a_sub_agent_in_task_mode_starts_only_after_a_yes(model, beside, answer, told, child_ran):
    child = GoogleADK(model.url, name="child", mode="task")
    parent, person = GoogleADK(model.url, sub_agents=[child.agent]), Person(*answer)
    an.watch(parent.agent, ask="child", responder=person)
    childs_turns = [[DELETE], [("finish_task", {"result": "All gone."})]] if child_ran else []
    model.play([*beside, ("child", {"request": "everything"})], *childs_turns)
    assert parent.run() == "Done."
    assert len(person.asked) == 1
    assert child.ran == child_ran
    assert told in "".join(model.told())


def test_the_task_of_a_sub_agent_in_task_mode_cannot_be_edited(model, waits):
    child = GoogleADK(model.url, name="child", mode="task")
    parent = GoogleADK(model.url, sub_agents=[child.agent])
    an.watch(parent.agent, ask="child")
    model.play([("child", {"request": "everything"})])
    run = in_thread(parent.run)
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="an edit would not change"):
        prompt.approve({"request": "only a.txt"})
    assert prompt.description == "Tidies."
    assert prompt.deny()
    assert run.result() == "Done."
