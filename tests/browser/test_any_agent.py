"""The Claude Agent SDK and an MCP server, each in its own process, answered in JupyterLab."""

import pytest
from playwright.sync_api import expect

from ..support import ROOT
from ..support.agents.claude_agent_sdk import claude_environment
from ..support.mcp_sides import MCP_TOOLS

pytestmark = pytest.mark.browser

CLAUDE = """
from claude_agent_sdk import ClaudeAgentOptions, query
tools = ["Bash", "Edit", "Read"]
options = ClaudeAgentOptions(model="scripted", cwd={folder!r}, env={env!r}, tools=tools, allowed_tools=tools)
an.watch(options, allow=["Read", "Bash(command runs touch *)"], block="Bash(command runs rm *)", otherwise="ask")
async for message in query(prompt="Correct the report.", options=options):
    pass
print(message.result)
"""
MCP = """
import sys; sys.path.insert(0, {root!r})
from tests.support.mcp_sides import session_on_stdio
async with session_on_stdio({command!r}) as session:
    an.watch(session, otherwise="ask")
    result = await session.call_tool("purge", {{"table": "logs", "rows": 500}})
print(result.content[-1].text)
"""


def picture(card, name):
    card.screenshot(path=ROOT / ".cache" / "cards" / f"{name}.png")


def test_claudes_edit_is_a_diff_and_its_bash_obeys_runs_rules(notebook, model, tmp_path):
    (folder := tmp_path / "project").mkdir()
    (report := folder / "report.md").write_text("North sold 1074 units.\n")
    change = {"old_string": "North sold 1074 units.", "new_string": "North sold 1047 units."}
    commands = ["touch allowed", "touch first && rm report.md", "touch asked; mkdir sub"]
    model.play(
        [("Read", {"file_path": str(report)})],
        ["Two digits are swapped.", ("Edit", {"file_path": str(report), **change})],
        *([("Bash", {"command": command})] for command in commands),
    )
    env = claude_environment(model.url, tmp_path / "claude")
    tab = notebook(CLAUDE.format(folder=str(folder), env=env))
    tab.start(1)
    card = tab.page.locator(".an-card:visible")
    expect(card.locator("del")).to_have_text("1074")
    expect(card.locator("ins")).to_have_text("1047")
    expect(card).to_contain_text("Two digits are swapped.")
    picture(card, "claude-edit")
    tab.button("Approve").click()
    expect(card).to_contain_text("mkdir sub")
    tab.button("Deny").click()
    assert tab.finish(1) == "Done."
    assert report.read_text() == "North sold 1047 units.\n"
    assert {path.name for path in folder.iterdir()} == {"report.md", "allowed"}


def test_a_call_to_an_mcp_server_is_edited_and_approved(notebook, tmp_path):
    tab = notebook(MCP.format(root=str(ROOT), command=[*MCP_TOOLS, str(tmp_path / "log")]))
    tab.start(1)
    card = tab.page.locator(".an-card:visible")
    expect(card).to_contain_text("Purge rows from a table.")
    expect(card.locator(".an-hints")).to_have_text("read-only")
    picture(card, "mcp")
    tab.button("Edit").click()
    card.get_by_label("rows", exact=True).fill("5")
    tab.button("Approve edit").click()
    assert tab.finish(1) == "purged 5 from logs"
    assert (tmp_path / "log").read_text() == "logs 5\n"
