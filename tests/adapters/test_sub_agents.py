"""Whatever works for a watched agent obeys its gate, in every framework."""

import asyncio
import json
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentnotify_nb as an

from ..support.agents import KITS, kits_that
from ..support.agents.kit import MCP_SERVER
from ..support.frameworks import CHOSEN
from ..support.recording import Person, in_thread, prompts

DELETE = ("delete_file", {"path": "a.txt"})
DELEGATE = ("delegate", {})

# Rules for a tool that only a run reveals are warned of as matching none.
pytestmark = pytest.mark.filterwarnings("ignore:.*matches no tool")


def idle() -> str:
    """Do nothing."""
    return ""


def in_pool(work):
    with ThreadPoolExecutor() as pool:
        return pool.submit(work).result()


def on_thread(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()))
    thread.start()
    thread.join()
    return results[0]


def in_task(work):
    async def main():
        return await asyncio.create_task(asyncio.to_thread(work))

    return in_pool(lambda: asyncio.run(main()))  # A sync tool may be on its agent's loop.


def parent_of(make, child, way=in_pool):
    def delegate() -> str:
        """Hand over."""
        return way(child.run)

    return make([delegate], name="parent")


def test_the_frameworks_own_sub_agent_asks_in_its_name_and_counts_in_the_totals(
    make, model, seen, waits
):
    child, parent = make(name="child"), make([idle], name="parent")
    model.play([parent.lead(child)], [DELETE])
    with warnings.catch_warnings():
        # The rule does match: the child's tool, which is found through the parent's function.
        warnings.simplefilter("error" if parent.shows_functions else "ignore", UserWarning)
        an.watch(parent.agent, ask="delete_*")
    run = in_thread(parent.run)
    (prompt,) = prompts(1)
    assert (prompt.agent, child.ran) == ("child", [])
    prompt.approve({"path": "b.txt"})
    assert (run.result(), child.ran) == ("Done.", [("delete_file", "b.txt")])
    inner, outer = seen.of(an.AgentEnd)
    assert [(end.agent, end.tokens) for end in (inner, outer)] == [("child", 240), ("parent", 480)]
    assert inner.parent_task_id == outer.task_id
    model.play([DELETE])
    child.run()  # By itself it is still not watched.
    assert (len(child.ran), len(seen.of(an.AgentEnd))) == (2, 2)


@pytest.mark.parametrize("is_watched", [False, True])
def test_stop_in_a_sub_agent_ends_its_parent(make, model, seen, is_watched):
    child, parent = make(name="child"), make([idle], name="parent")
    model.play([parent.lead(child)], [DELETE])
    an.watch(parent.agent, responder=(person := Person("stop")))
    an.watch(getattr(child, "member", child.agent) if is_watched else parent.agent, ask="delete_*")
    with pytest.raises(an.RunStopped):
        parent.run()
    assert (person.asked[0].agent, child.ran, len(model.requests)) == ("child", [], 2)
    ends = [(end.agent, end.status, end.tokens) for end in seen.of(an.AgentEnd)]
    assert ends == [("child", "stopped", 120), ("parent", "stopped", 240)]


@pytest.mark.parametrize("way", [in_pool, on_thread, in_task])
def test_a_child_that_a_tool_runs_elsewhere_is_gated(make, model, waits, way):
    child = make(name="child")
    parent = parent_of(make, child, way)
    an.watch(parent.agent, ask="delete_*")
    model.play([DELEGATE], [DELETE])
    run = in_thread(parent.run)
    (prompt,) = prompts(1)
    assert (prompt.agent, child.ran, prompt.deny()) == ("child", [], True)
    assert (run.result(), child.ran) == ("Done.", [])


def test_a_child_of_another_framework_is_gated(make, kind, model):
    other = next((k for k in KITS[::-1] if k.extra != kind.extra), KITS[0])
    child = other(model.url, name="child")
    parent = parent_of(make, child)
    an.watch(parent.agent, ask="delete_*", responder=(person := Person("deny")))
    model.play([DELEGATE], [DELETE])
    assert (parent.run(), child.ran, person.asked[0].agent) == ("Done.", [], "child")


@pytest.mark.parametrize("strict", ["parent", "child"])
def test_one_agents_allow_does_not_lift_anothers_otherwise(make, model, strict):
    child = make(name="child")
    parent = parent_of(make, child)
    for name, kit in {"parent": parent, "child": child}.items():
        tight = {"allow": "delegate", "otherwise": "block"}
        an.watch(kit.agent, **(tight if name == strict else {"allow": "*"}))
    model.play([DELEGATE], [DELETE])
    assert (parent.run(), child.ran, len(model.requests)) == ("Done.", [], 4)


def test_always_allow_for_a_child_does_not_cover_its_parent(make, model):
    child, parent = make(name="child"), make(name="parent")
    model.play([parent.lead(child)], [DELETE], [("delete_file", {"path": "b"})], [], [DELETE])
    an.watch(parent.agent, ask="delete_*", responder=(person := Person(always=True)))
    parent.run()
    assert ([prompt.agent for prompt in person.asked], len(child.ran)) == (["child", "parent"], 2)


def test_an_agent_that_a_hook_consults_is_no_sub_agent(make, model, seen):
    judge, kit = make(name="judge"), make()
    an.watch(kit.agent, hooks=lambda event: an.Block(in_pool(judge.run)))
    model.play([DELETE], [("read_file", {"path": "rules"})])
    kit.run()
    assert (judge.ran, kit.ran) == ([("read_file", "rules")], [])
    assert seen.one(an.ToolEnd).reason == "Done."


def test_an_unrelated_agent_is_left_alone_while_a_watched_one_waits(make, model, seen, waits):
    kit, other = make(), make(name="other")
    an.watch(kit.agent, ask="delete_*")
    model.play([DELETE], [DELETE])
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert (other.run(), len(other.ran), prompt.deny()) == ("Done.", 1, True)
    assert (run.result(), kit.ran, seen.one(an.AgentEnd).agent) == ("Done.", [], "tidy")


def test_a_copy_obeys_the_gate_until_its_original_is_unwatched(kit, model, seen):
    original = an.watch(kit.agent, block="delete_*")
    kit.agent = kit.copy()
    an.unwatch(kit.agent)  # It undoes no other watch than its own.
    model.play([DELETE])
    assert (kit.run(), kit.ran, seen.one(an.AgentEnd).denials) == ("Done.", [], 1)
    an.unwatch(original)
    model.play([DELETE])
    assert (kit.run(), len(kit.ran)) == ("Done.", 1)


def test_a_tool_added_later_is_gated(kit, model, seen):
    def shred(path: str) -> str:
        """Shred."""
        kit.ran.append(path)
        return "shredded"

    an.watch(kit.agent, otherwise="block")
    kit.add(shred)
    model.play([("shred", {"path": "a"})])
    assert (kit.run(), kit.ran, seen.one(an.ToolEnd).outcome) == ("Done.", [], "blocked")


@kits_that(lambda kind: "mcp" in CHOSEN)
def test_a_tool_served_over_mcp_is_gated_and_its_edits_are_checked(kit, model, tmp_path, waits):
    (log := tmp_path / "log").touch()
    an.watch(kit.agent, ask="*purge")
    model.play([("*purge", {"rows": 1})], [("*purge", {"rows": 2})])
    run = in_thread(kit.run_with_mcp, [*MCP_SERVER, str(log)])
    prompts(1)[0].deny()
    (prompt,) = prompts(1)
    if kit.knows_mcp_schemas:
        with pytest.raises(ValueError, match="rows"):
            prompt.approve({"rows": "all"})
    prompt.approve({"rows": 3})
    run.result()
    assert [json.loads(line) for line in log.read_text().splitlines()] == [{"rows": 3}]
    denied, edited = model.told()
    assert "A person denied" in denied
    assert all(words in edited for words in ("A person edited", "purged 3"))
