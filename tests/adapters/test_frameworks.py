"""One behaviour in every framework: real agents on the scripted model server."""

import asyncio
import contextlib
import threading
import uuid
import warnings
from collections import Counter

import pydantic
import pytest

import agentnotify_nb as an

from ..support import until
from ..support.agents import KITS, LangChainAsync, LangGraphAsync, StrandsAsync
from ..support.model_server import FAIL
from ..support.recording import Person, in_thread, prompts

DELETE = ("delete_file", {"path": "a.txt"})
READ = ("read_file", {"path": "a.txt"})


@pytest.fixture(params=KITS, ids=lambda kind: kind.__name__)
def make(request, model, seen):
    yield lambda *args, **kwargs: request.param(model.url, *args, **kwargs)
    counts = Counter(type(event) for event in seen.of())
    assert counts[an.AgentStart] == counts[an.AgentEnd]
    assert counts[an.GenerationStart] == counts[an.GenerationEnd]
    assert counts[an.ToolStart] == counts[an.ToolEnd]
    assert an.pending() == []


@pytest.fixture
def kit(make):
    return make()


def by_amount(found):
    return sorted(found, key=lambda prompt: prompt.arguments["amount"])


def test_a_run_is_reported_in_order_with_exact_totals(kit, model, seen):
    model.play([READ], [DELETE])
    assert an.watch(kit.agent, ask="delete_*", responder=Person()) is kit.agent
    assert kit.run("Tidy up") == "Done."
    assert kit.ran == [("read_file", "a.txt"), ("delete_file", "a.txt")]
    assert model.told() == ["contents of a.txt", "deleted a.txt"]
    think = ["generation_started", "generation_ended"]
    assert [kind for kind in seen.types() if kind != "message_added"] == [
        *("agent_initialized", "task_started", *think, "tool_started", "tool_ended", *think),
        *("tool_started", "intervention_resolved", "tool_ended", *think, "task_completed"),
    ]
    end = seen.one(an.AgentEnd)
    assert (end.steps, end.tokens, end.denials, end.result) == (3, 360, 0, "Done.")
    assert (end.agent, end.task_description) == ("tidy", "Tidy up")
    assert {event.task_id for event in seen.of()[2:]} == {end.task_id}
    roles = [message.role for message in seen.of(an.MessageAdded)]
    assert roles == ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert seen.of(an.ToolEnd)[1].arguments == {"path": "a.txt", "force": False}
    assert seen.of(an.ToolEnd)[1].output == "deleted a.txt"
    first = seen.of(an.GenerationEnd)[0]
    assert (first.model, first.tool_calls[0]["arguments"]) == ("scripted", {"path": "a.txt"})


def test_a_double_yes_beside_an_ungated_call_runs_each_once(kit, model, seen, waits):
    model.play([READ, DELETE])
    an.watch(kit.agent, ask="delete_*")
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    assert until(lambda: kit.ran) == [("read_file", "a.txt")]
    assert [prompt.approve(), prompt.approve()] == [True, False]
    assert run.result() == "Done."
    assert kit.ran == [("read_file", "a.txt"), ("delete_file", "a.txt")]
    assert len(seen.of(an.HumanIntervention)) == len(seen.of(an.InterventionResolved)) == 1


def test_parallel_calls_are_answered_out_of_order(kit, model, waits):
    model.play([("refund", {"amount": amount}) for amount in (10, 20, 20)])
    an.watch(kit.agent, ask="refund")
    run = in_thread(kit.run)
    first, second, third = by_amount(prompts(3))
    assert third.approve()
    assert first.deny()
    with pytest.raises(ValueError, match="amount: Input should be a valid integer"):
        second.approve({"amount": "lots"})
    assert second.approve({"amount": 15})
    run.result()
    assert sorted(kit.ran) == [("refund", 15), ("refund", 20)]
    denied, *others = model.told()
    assert "A person denied" in denied
    (edited,) = [text for text in others if "A person edited" in text]
    assert "amount=15" in edited
    assert edited.endswith("refunded 15")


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
    model.play([("delete_file", {"path": "a.txt", "force": "yes"})])
    an.watch(kit.agent, ask="delete_*", **options)
    assert (kit.run(), kit.ran) == ("Done.", [])
    (told,) = model.told()
    end = seen.one(an.ToolEnd)
    assert all(part in told for part in (words, end.reason, "Do not retry"))
    assert (end.status, end.outcome, seen.one(an.AgentEnd).denials) == ("not_run", outcome, 1)


def test_stop_voids_the_other_prompt_and_leaves_an_agent_that_can_go_on(kit, model, seen, waits):
    model.play([("refund", {"amount": 1}), ("refund", {"amount": 2})], [READ])
    an.watch(kit.agent, ask="refund")
    run = in_thread(kit.run)
    first, second = prompts(2)
    assert (first.stop("enough"), second.approve()) == (True, False)
    with pytest.raises(an.RunStopped, match="enough"):
        run.result()
    assert (kit.ran, len(model.requests)) == ([], 1)
    assert seen.one(an.AgentEnd).status == "stopped"
    assert (kit.run("again"), kit.ran) == ("Done.", [("read_file", "a.txt")])
    assert len(model.told()) == 3  # Providers refuse a conversation with an unanswered call.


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
    with contextlib.suppress(ValueError):  # `create_agent` lets it end the run.
        kit.run()
    assert seen.one(an.ToolEnd).status == "error"
    assert "disk on fire" in seen.one(an.ToolEnd).error


def test_a_model_error_fails_the_run(kit, model, seen):
    model.play([READ], FAIL)
    an.watch(kit.agent)
    with pytest.raises(Exception, match="on strike"):
        kit.run()
    end = seen.one(an.AgentEnd)
    assert (end.type, end.tokens) == ("task_failed", 120)
    assert "on strike" in end.error
    assert "on strike" in seen.of(an.GenerationEnd)[1].error


def test_unknown_tokens_are_not_zero(kit, model, seen):
    model.reports_usage = False
    an.watch(kit.agent)
    kit.run()
    assert seen.one(an.AgentEnd).tokens is None


def test_watch_never_stacks_or_drops_a_rule_and_unwatch_undoes_it(kit, model, seen):
    person, attributes = Person("deny"), set(vars(kit.agent))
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
    assert not {"stream", "stream_async"} & (set(vars(kit.agent)) - attributes)
    an.watch(kit.agent, block="delete_*")
    model.play([DELETE])
    kit.run()
    assert (len(kit.ran), len(seen.of(an.ToolEnd))) == (1, 2)


@pytest.mark.parametrize(
    ("process", "own", "fate", "warning"),
    [
        ({}, {"allow": "read_*", "otherwise": "ask"}, "ran", None),
        ({}, {"ask": "*", "allow": "read_*"}, "asked", 'allow="read_*" can never apply'),
        ({"otherwise": "ask"}, {"allow": "read_*"}, "ran", None),
        ({}, {"hooks": [lambda e: an.RequireApproval(), lambda e: an.Block()]}, "blocked", None),
        ({}, {"ask": "raed_file"}, "ran", "matches no tool. Did you mean 'read_file'?"),
    ],
)
def test_rules_combine_and_watch_warns_of_idle_ones(kit, model, process, own, fate, warning):
    an.configure(responder=(person := Person()), **process)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        an.watch(kit.agent, **own)
    said = [str(w.message) for w in caught if w.filename == __file__]
    assert [warning in text for text in said] == ([True] if warning else [])
    model.play([READ])
    kit.run()
    assert ("asked" if person.asked else "ran" if kit.ran else "blocked") == fate


def test_a_rule_with_a_wrong_argument_is_refused_and_the_old_rules_stay(kit, model):
    an.watch(kit.agent, block="delete_*")
    with pytest.raises(an.ConfigError, match="Did you mean 'path'"):
        an.watch(kit.agent, block="delete_file(pth=*)")
    model.play([DELETE])
    kit.run()
    assert kit.ran == []


def test_always_allow_is_for_that_agent_and_tool(make, model):
    first, second = make(), make()
    an.configure(ask="*", responder=(person := Person(always=True)))
    for kit, turns in [
        (first, [[DELETE], [DELETE], [READ]]),
        (first, [[DELETE]]),
        (second, [[DELETE]]),
    ]:
        an.watch(kit.agent)
        model.play(*turns)
        kit.run()
    assert [prompt.tool_name for prompt in person.asked] == [
        "delete_file",
        "read_file",
        "delete_file",
    ]
    assert (len(first.ran), len(second.ran)) == (4, 1)


@pytest.mark.parametrize("agent_asks", ["*", None])
def test_a_guarded_tool_asks_once_and_its_own_blocks_still_hold(make, model, seen, agent_asks):
    ran, hooked = [], []

    class Place(pydantic.BaseModel):
        city: str

    @an.guard(block="ship(place=atlantis)", hooks=hooked.append)
    def ship(place: Place, boxes: int = 1) -> str:
        """Ship boxes."""
        ran.append(boxes)
        return "shipped"

    kit = make([ship])
    an.watch(kit.agent, ask=agent_asks, responder=(person := Person("approve", {"boxes": 3})))
    model.play(
        *([("ship", {"place": {"city": city}, "boxes": "2"})] for city in ("Oslo", "Atlantis"))
    )
    kit.run()
    assert (ran, len(person.asked), len(seen.of(an.ToolStart))) == ([3], 1, 2)
    assert [event.arguments["boxes"] for event in hooked] == [2, 3]
    assert "blocked" in model.told()[1]


@pytest.mark.parametrize("answer", ["deny", "stop"])
def test_a_yes_for_a_tool_is_no_yes_for_a_guarded_function_inside_it(make, model, answer):
    ran = []
    inner = an.guard(lambda path: ran.append(path), responder=Person(answer))

    def tidy(path: str) -> str:
        """Tidy."""
        return inner(path)

    kit = make([tidy])
    an.watch(kit.agent, ask="tidy", responder=Person())
    model.play([("tidy", {"path": "a"})])
    if answer == "stop":
        with pytest.raises(an.RunStopped):
            kit.run()
    assert (kit.run(), ran) == ("Done.", [])
    assert {"deny": "person denied", "stop": "was stopped"}[answer] in model.told()[0]


def test_a_guard_that_returns_its_refusal_works_in_an_unwatched_agent(make, model):
    @an.guard(on_deny="return", responder=Person("deny", "wrong workspace"))
    def create_page(title: str) -> str:
        """Create a page."""
        raise AssertionError

    model.play([("create_page", {"title": "Q3"})])
    assert make([create_page]).run() == "Done."
    assert "wrong workspace" in model.told()[0]


def test_a_watched_child_asks_in_its_own_name_and_stop_ends_its_parent(make, model, seen):
    child = make(name="child")

    def delegate() -> str:
        """Hand over."""
        return child.run()

    parent = make([delegate], name="parent")
    an.watch(child.agent, ask="delete_*")
    an.watch(parent.agent, responder=(person := Person("stop")))
    model.play([("delegate", {})], [DELETE])
    with pytest.raises(an.RunStopped):
        parent.run()
    assert (person.asked[0].agent, child.ran, len(model.requests)) == ("child", [], 2)
    ends = [(end.agent, end.status, end.tokens) for end in seen.of(an.AgentEnd)]
    assert ends == [("child", "stopped", 120), ("parent", "stopped", 240)]


def test_a_default_that_differs_each_time_runs_as_it_was_shown(make, model):
    ran = []

    def tag(label: str = pydantic.Field(default_factory=lambda: uuid.uuid4().hex)) -> str:
        """Tag."""
        ran.append(label)
        return "tagged"

    kit = make([tag])
    an.watch(kit.agent, ask="*", responder=(person := Person()))
    model.play([("tag", {})])
    kit.run()
    assert ran == [person.asked[0].arguments["label"]]


def test_a_secret_reaches_the_tool_and_no_backend(make, model, seen):
    got = []

    def fetch(url: str, headers: dict, max_tokens: int) -> str:
        """Fetch."""
        got.append(headers)
        return f"sent {headers['Authorization'].split()[1]}"

    kit = make([fetch])
    an.watch(kit.agent, ask="*", responder=Person("approve", {"url": "b"}))
    headers = {"Authorization": "Bearer made-up-123"}
    model.play([("fetch", {"url": "a", "headers": headers, "max_tokens": 50})])
    kit.run()
    assert got == [headers]
    assert "made-up-123" not in repr(seen.of())
    assert seen.one(an.ToolEnd).arguments["max_tokens"] == 50


@pytest.mark.parametrize("kind", [StrandsAsync, LangChainAsync, LangGraphAsync])
def test_an_async_run_keeps_its_loop_free_and_can_be_cancelled(kind, model, seen, waits):
    kit, threads = kind(model.url), set()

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
    assert threads == {threading.current_thread()}
