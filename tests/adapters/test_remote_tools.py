"""Tools that run elsewhere, as over MCP. A relative path is sure only for one that runs here."""

import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters.versions import installed_version
from agentnotify_nb.core.conditions.base import Call

from ..support.agents import is_first_of_its_extra, kits_that
from ..support.agents.kit import MCP_SERVER
from ..support.frameworks import CHOSEN
from ..support.mcp_sides import MCP_TOOLS
from ..support.recording import Person


@pytest.fixture
def tested(monkeypatch):
    """The tools that rules are tried on."""
    tools, start = [], Call.__init__

    def record(self, tool, *args, **kwargs):
        tools.append(tool)
        start(self, tool, *args, **kwargs)

    monkeypatch.setattr(Call, "__init__", record)
    return tools


def test_a_function_is_local(kit, model, seen):
    an.watch(kit.agent, allow="delete_file(path under src)", otherwise="block")
    model.play([("delete_file", {"path": "src/a"})], [("delete_file", {"path": "src2/a"})])
    kit.run()
    assert [end.outcome for end in seen.of(an.ToolEnd)] == [None, "blocked"]


@kits_that(lambda kind: "mcp" in CHOSEN)
def test_a_tool_served_over_mcp_is_remote(kit, model, tmp_path, tested):
    an.watch(kit.agent, block="*purge(rows > 5)")
    model.play([("*purge", {"rows": 3})])
    kit.run_with_mcp([*MCP_SERVER, str(tmp_path / "log")])
    assert {tool.is_remote for tool in tested} == {True}


@kits_that(lambda kind: kind.__name__ == "LangChain")
def test_a_tool_object_may_have_a_root_dir(kit, model, seen):
    from langchain_core.tools import BaseTool

    class Write(BaseTool):
        name: str = "write"
        description: str = "Write a file."
        root_dir: str = "/srv"

        def _run(self, path: str) -> str:
            return "written"

    kit.add(Write())
    an.watch(kit.agent, allow="write(path under src)", otherwise="block")
    model.play([("write", {"path": "src/a"})])
    kit.run()
    assert seen.one(an.ToolEnd).outcome == "blocked"


def has_watchable_mcp(kind):
    """The oldest CrewAI requires an `mcp` that `watch` refuses."""
    return kind.extra != "crewai" or not (installed_version("mcp") or "").startswith("1.28.")


@kits_that(lambda kind: is_first_of_its_extra(kind) and "mcp" in CHOSEN and has_watchable_mcp(kind))
def test_a_call_that_a_watched_agent_has_gated_asks_once(kit, model, tmp_path, monkeypatch):
    import mcp

    def watch_each(session, *args, **kwargs):
        begin(session, *args, **kwargs)
        an.watch(session, ask="purge")

    begin = mcp.ClientSession.__init__
    monkeypatch.setattr(mcp.ClientSession, "__init__", watch_each)
    an.configure(responder=(person := Person()))
    an.watch(kit.agent, otherwise="ask")
    model.play([("*purge", {"table": "logs", "rows": 3})])
    kit.run_with_mcp([*MCP_TOOLS, str(tmp_path / "log")])
    assert (tmp_path / "log").read_text() == "logs 3\n"
    assert len(person.asked) == 1
