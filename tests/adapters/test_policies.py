"""Rules, guards and secrets, the same in every framework."""

import uuid
import warnings

import pydantic
import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters.base import watchers
from agentnotify_nb.adapters.registry import adapter_class

from ..support.agents import kits_that
from ..support.recording import Person, in_thread, prompts

DELETE = ("delete_file", {"path": "a.txt"})
READ = ("read_file", {"path": "a.txt"})


class Query(pydantic.BaseModel):
    table: str = "any"
    row_limit: int | None = pydantic.Field(None, alias="rowLimit")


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
        (first, [[DELETE], [("delete_file", {"path": "b"})], [READ]]),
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


@kits_that(lambda kind: kind.shows_functions)
@pytest.mark.parametrize("agent_asks", ["*", None])
def test_a_guarded_tool_asks_once_and_its_own_blocks_still_hold(make, model, seen, agent_asks):
    ran, hooked = [], []

    @an.guard(block="ship(place=atlantis)", hooks=hooked.append)
    def ship(place: dict, boxes: int = 1) -> str:
        """Ship boxes."""
        ran.append(boxes)
        return "shipped"

    kit = make([ship])
    an.watch(kit.agent, ask=agent_asks, responder=(person := Person("approve", {"boxes": 3})))
    model.play(
        *([("ship", {"place": {"city": city}, "boxes": 2})] for city in ("Oslo", "Atlantis"))
    )
    kit.run()
    assert (ran, len(person.asked), len(seen.of(an.ToolStart))) == ([3], 1, 2)
    assert [event.arguments["boxes"] for event in hooked] == [2, 3]
    assert "blocked" in model.told()[1]


@pytest.mark.parametrize("answer", ["deny", "stop"])
def test_a_yes_for_a_tool_is_no_yes_for_a_guarded_function_inside_it(make, model, answer):
    ran = []
    inner = an.guard(lambda path: ran.append(path), responder=Person(answer))

    def sweep(path: str) -> str:
        """Sweep."""
        return inner(path)

    kit = make([sweep])
    an.watch(kit.agent, ask="sweep", responder=Person())
    model.play([("sweep", {"path": "a"})])
    if answer == "stop":
        with pytest.raises(an.RunStopped):
            kit.run()
    assert (kit.run(), ran) == ("Done.", [])
    if answer == "deny" or kit.remembers:
        assert {"deny": "person denied", "stop": "was stopped"}[answer] in model.told()[0]


def test_a_guard_that_returns_its_refusal_works_in_an_unwatched_agent(make, model):
    @an.guard(on_deny="return", responder=Person("deny", "wrong workspace"))
    def create_page(title: str) -> str:
        """Create a page."""
        raise AssertionError

    model.play([("create_page", {"title": "Q3"})])
    assert make([create_page]).run() == "Done."
    assert "wrong workspace" in model.told()[0]


@kits_that(lambda kind: kind.converts and kind.extra not in ("crewai", "agent-framework"))
def test_a_default_that_differs_each_time_runs_as_it_was_shown(make, model):
    """The other frameworks take no `Field` as a default."""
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


@kits_that(lambda kind: kind.shows_functions)
def test_a_guard_keeps_its_rules_under_another_name(make, model):
    ran = []

    @an.guard(block="delete_file(path=/etc/*)", ask="delete_file(path=*.env)")
    def delete_file(path: str) -> str:
        """Delete a file."""
        ran.append(path)
        return "deleted"

    delete_file.__name__ = delete_file.__wrapped__.__name__ = "remove"
    kit = make([delete_file])
    an.watch(kit.agent, responder=(person := Person()))
    model.play(*([("remove", {"path": path})] for path in ("/etc/hosts", "a.env", "a.txt")))
    kit.run()
    assert (ran, [prompt.arguments["path"] for prompt in person.asked]) == (
        ["a.env", "a.txt"],
        ["a.env"],
    )
    an.watch(kit.agent, ask="remove")
    model.play(*([("remove", {"path": path})] for path in ("/etc/hosts", "b.env")))
    kit.run()
    assert (ran[2:], len(person.asked)) == (["b.env"], 3)  # One prompt for each, and no more.


@kits_that(lambda kind: kind.extra not in ("smolagents", "llama-index", "claude-agent-sdk"))
def test_an_edit_inside_a_model_keeps_its_other_fields(make, model, waits):
    """The other frameworks give their tools no models."""
    ran = []

    def export(query: Query) -> str:
        """Export."""
        ran.append(dict(query))
        return "exported"

    kit = make([export])
    an.watch(kit.agent, ask="*")
    given = {"table": "prod", "rowLimit": 10}
    model.play([("export", given if kit.extra == "pydantic-ai" else {"query": given})])
    run = in_thread(kit.run)
    (prompt,) = prompts(1)
    with pytest.raises(ValueError, match="query"):
        prompt.approve({"query": {"tabel": "staging", "row_limit": 10}})
    prompt.approve({"query": {"table": "staging", "row_limit": 10}})
    assert (run.result(), ran) == ("Done.", [{"table": "staging", "row_limit": 10}])


@kits_that(lambda kind: kind.shows_functions)
def test_a_tool_given_as_a_rule_is_refused_and_never_called(make, model):
    ran = []

    def wipe(path: str) -> str:
        """Wipe."""
        ran.append(path)
        return "wiped"

    an.configure(allow=wipe, otherwise="ask")
    kit = make([wipe])
    for option in ("ask", "allow", "hooks"):
        with pytest.raises(an.ConfigError, match=r'the tool wipe itself.*="wipe"'):
            an.watch(kit.agent, **{option: [wipe]})
    an.watch(kit.agent)
    model.play([("wipe", {"path": "a"})])
    with pytest.raises(an.ConfigError, match="wipe itself"):
        kit.run()
    assert ran == []


def test_a_version_that_lacks_a_place_for_the_gate_is_refused(kit, monkeypatch):
    patches = adapter_class(kit.agent).patches
    owner, name = patches._find(*patches._places[-1][:2])
    for holder in getattr(owner, "__mro__", [owner]):
        if name in vars(holder):
            monkeypatch.delattr(holder, name)
    with pytest.raises(an.AgentNotifyError, match=rf"{name}, so its tools cannot be gated"):
        an.watch(kit.agent, ask="*")
    assert watchers(kit.agent) == []


def test_a_suggested_rule_is_granted_for_the_run(kit, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asked = []

    def grant_first(prompt):
        asked.append(prompt.arguments["path"])
        prompt.approve(grant=prompt.suggestions[0], keep="run")

    an.watch(kit.agent, otherwise="ask", responder=grant_first)
    for paths in (["old/a", "./old/b", "old/../new/c"], ["old/d"]):
        model.play(*([("delete_file", {"path": path})] for path in paths))
        kit.run()
    assert asked == ["old/a", "old/../new/c", "old/d"]
