"""A person or a hook has a say over a result before the model gets it, in every framework."""

import asyncio
import contextlib

import pytest

import agentnotify_nb as an

from ..support import until
from ..support.agents import kits_that
from ..support.agents.kit import MCP_SERVER
from ..support.frameworks import CHOSEN
from ..support.recording import Person, in_thread, prompts

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no tool")

READ = ("read_file", {"path": "a.txt"})
REAL = "contents of a.txt"


class Filter(an.AgentHook):
    def post_tool_call(self, event):
        return an.Replace("Filtered.")


@pytest.fixture
def everywhere(model, seen, home):
    """All that has been sent to the model, sent to a backend or written to the journal."""

    def text():
        events = repr(seen.of())
        files = "".join(path.read_text() for path in home.rglob("*.jsonl"))
        assert "tool_ended" in files
        return f"{model.requests} {events} {files}"

    return text


def test_the_result_waits_and_is_then_passed_on(kit, model, seen, waits):
    model.play([READ])
    an.watch(kit.agent, review="read_*")
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert prompt.name == "result"
    assert prompt.result == REAL
    assert prompt.arguments == {"path": "a.txt"}
    assert kit.ran == [("read_file", "a.txt")]
    assert len(model.requests) == 1
    assert seen.of(an.ToolEnd) == []
    assert prompt.approve()
    assert run.result() == "Done."
    assert REAL in model.told()[0]
    assert seen.one(an.ToolEnd).output == REAL


@pytest.mark.parametrize(
    ("how", "options", "words"),
    [
        ("run", {"review": True, "responder": Person("deny", "it is private")}, "it is private"),
        ("stream", {"review": True, "responder": Person("respond", "Replaced.")}, "Replaced."),
        ("run", {"review": True}, "did run"),
        ("run", {"hooks": Filter()}, "Filtered."),
    ],
    ids=["withheld", "replaced", "unattended", "by a hook"],
)
def test_a_result_that_is_held_back_is_nowhere(kit, model, seen, everywhere, how, options, words):
    model.play([READ])
    an.watch(kit.agent, **options)
    getattr(kit, how)()
    assert kit.ran == [("read_file", "a.txt")]
    assert words in model.told()[0]
    assert words in seen.one(an.ToolEnd).output
    assert REAL not in everywhere()


def test_an_error_is_reviewed_too(kit, model, everywhere):
    person = Person("deny")
    model.play([("delete_file", {"path": "boom"})])
    an.watch(kit.agent, review=True, responder=person)
    if kit.replaces_errors:
        assert kit.run() == "Done."
        assert "did run" in model.told()[0]
    else:
        with pytest.raises(an.AgentNotifyError, match="no way to replace an error"):
            kit.run()
    assert "disk on fire" in person.asked[0].result
    assert "disk on fire" not in everywhere()


def test_an_edit_of_the_call_is_told_with_a_replaced_result(kit, model):
    def answer(prompt):
        prompt.respond("Replaced.") if prompt.name == "result" else prompt.approve({"path": "b"})

    model.play([READ])
    an.watch(kit.agent, ask=True, review=True, responder=answer)
    kit.run()
    assert model.told()[0].count("A person edited") == 1
    assert "Replaced." in model.told()[0]


def test_after_stop_the_next_turn_does_not_have_the_result(kit, model, everywhere):
    model.play([READ])
    an.watch(kit.agent, review=True, responder=Person("stop"))
    with pytest.raises(an.RunStopped):
        kit.run()
    assert kit.run("again") == "Done."
    assert model.unanswered() == []
    assert REAL not in everywhere()


@kits_that(lambda kind: hasattr(kind, "arun"))
def test_nor_does_it_after_a_cancelled_review(kit, model, seen, everywhere, waits):
    async def main():
        run = asyncio.create_task(kit.arun())
        (prompt,) = await asyncio.to_thread(prompts, 1)
        run.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await run
        assert not prompt.approve()
        await asyncio.to_thread(until, lambda: seen.of(an.ToolEnd))
        await kit.arun("again")

    model.play([READ])
    an.watch(kit.agent, review=True)
    asyncio.run(main())
    assert REAL not in everywhere()


def test_a_sub_agents_withheld_reply_is_not_recorded(make, model, seen, home):
    child, parent = make(name="child"), make(name="parent")
    call = parent.lead(child)
    model.play([call], ["The merger is off."])
    an.watch(parent.agent, review=call[0], responder=(person := Person("deny")))
    parent.run()
    assert "The merger is off." in str(person.asked[0].result)
    assert "merger" not in str(model.requests[-1])
    assert "merger" not in repr(seen.of())


@kits_that(lambda kind: "mcp" in CHOSEN)
def test_the_result_of_a_tool_served_over_mcp_is_withheld(kit, model, tmp_path, everywhere):
    an.watch(kit.agent, review="*purge", responder=(person := Person("deny")))
    model.play([("*purge", {"rows": 3})])
    kit.run_with_mcp([*MCP_SERVER, str(tmp_path / "log")])
    assert "purged 3" in str(person.asked[0].result)
    assert "did run" in model.told()[0]
    assert "purged 3" not in everywhere()
