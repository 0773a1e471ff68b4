"""Claude Code's own tools, settings and sub-agents, with the real program on the scripted server."""

import asyncio
import dataclasses
import json

import pytest
from claude_agent_sdk import (
    AgentDefinition,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    PermissionResultAllow,
    query,
)

import agentnotify_nb as an
from agentnotify_nb.adapters.claude_agent_sdk import hooks

from ..support.agents.claude_agent_sdk import claude_environment
from ..support.recording import Person

pytestmark = pytest.mark.usefixtures("balanced")

TOOLS = ["Agent", "Bash", "Edit", "Glob", "Grep", "Read", "Write"]
PRIVATE = "the merger is off"


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "project").mkdir()
    (made / "notes.txt").write_text(f"{PRIVATE}\n")
    return made


@pytest.fixture
def options(model, folder, tmp_path):
    env = claude_environment(model.url, tmp_path / "claude")
    return ClaudeAgentOptions(
        model="scripted", cwd=folder, env=env, tools=TOOLS, allowed_tools=list(TOOLS)
    )


def run(options):
    async def main():
        return [message async for message in query(prompt="go", options=options)]

    return asyncio.run(main())


def bash(command):
    return "Bash", {"command": command}


def made_in(folder):
    return {path.name for path in folder.iterdir()} - {"notes.txt"}


def changes_to(command):
    async def hook(data, call_id, context):
        change = {"hookEventName": "PreToolUse", "updatedInput": {"command": command}}
        return {"hookSpecificOutput": change}

    return hook


def test_bash_obeys_runs_rules(options, model, folder, seen):
    an.watch(options, allow="Bash(command runs touch *)", otherwise="block")
    model.play([bash("touch a")], [bash("touch b && mkdir c")], [bash("ls")])
    run(options)
    assert made_in(folder) == {"a"}
    assert [end.outcome for end in seen.of(an.ToolEnd)] == [None, "blocked", "blocked"]


def test_an_edit_of_a_built_in_tools_call_is_what_runs(options, model, folder):
    an.watch(options, ask="Write", responder=Person("approve", {"content": "mine"}))
    model.play([("Write", {"file_path": str(folder / "new.txt"), "content": "theirs"})])
    run(options)
    assert (folder / "new.txt").read_text() == "mine"
    assert "A person edited" in model.told()[0]


def test_a_yes_does_not_override_a_deny_in_claudes_settings(options, model, folder, seen):
    options.settings = json.dumps({"permissions": {"deny": ["Bash(touch *)"]}})
    an.watch(options, ask=True, responder=Person())
    model.play([bash("touch a")])
    run(options)
    assert made_in(folder) == set()
    assert [end.status for end in seen.of(an.ToolEnd)] in ([], ["not_run"])


def test_nor_does_it_grant_what_they_leave_out(options, model, folder, seen, capsys):
    options.allowed_tools, options.permission_mode = [], "default"
    an.watch(options, ask=True, responder=Person())
    model.play([bash("touch a")])
    run(options)
    assert made_in(folder) == set()
    assert seen.one(an.ToolEnd).status == "not_run"
    assert 'add "Bash" to allowed_tools' in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["an error", "a timeout"])
def test_a_fault_of_the_hook_denies(options, model, folder, monkeypatch, fault):
    async def broken(*args):
        if fault == "a timeout":
            await asyncio.Event().wait()
        raise RuntimeError("broken")

    monkeypatch.setattr(hooks.Hooks, "_admit", broken)
    monkeypatch.setattr(hooks, "_NO_TIMEOUT", 2)
    an.watch(options, ask=True)
    model.play([bash("touch a")])
    run(options)
    assert made_in(folder) == set()
    assert len(model.told()) == 1


def test_a_sub_agent_asks_in_its_own_name(options, model, folder, seen):
    options.agents = {"helper": AgentDefinition("Helps.", "Help.", tools=["Bash"])}
    an.watch(options, ask="Bash", responder=(person := Person("approve", {"command": "touch b"})))
    task = {"description": "Help", "prompt": "Touch a.", "subagent_type": "helper"}
    model.play([("Agent", {**task, "run_in_background": False})], [bash("touch a")])
    run(options)
    assert [prompt.agent for prompt in person.asked] == ["helper"]
    assert made_in(folder) == {"b"}
    assert seen.of(an.AgentEnd)[-1].tokens == 120 * len(model.requests)


@pytest.mark.parametrize(
    "call",
    [
        bash("cat notes.txt"),
        ("Read", {"file_path": "notes.txt"}),
        ("Grep", {"pattern": "merger", "output_mode": "content"}),
    ],
    ids=lambda call: call[0],
)
def test_a_built_in_tools_result_is_replaced(options, model, seen, call):
    an.watch(options, review=True, responder=(person := Person("respond", "Nothing new.")))
    model.play([call])
    messages = run(options)
    assert PRIVATE in str(person.asked[0].result)
    assert "Nothing new." in model.told()[0]
    assert PRIVATE not in f"{model.requests} {seen.of()} {messages}"


@pytest.mark.parametrize("answer", [("approve",), ("respond", "Checked:\nnothing"), ("deny",)])
def test_your_own_hook_for_a_result_comes_before_the_review(options, model, answer):
    async def slowly(data, call_id, context):
        await asyncio.sleep(0.3)  # It would answer last.
        response = {**data["tool_response"], "stdout": f"Checked:\n{PRIVATE}"}
        change = {"updatedToolOutput": response, "additionalContext": f"Note that {PRIVATE}"}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", **change}}

    options.hooks = {"PostToolUse": [HookMatcher(hooks=[slowly])]}
    an.watch(options, review=True, responder=(person := Person(*answer)))
    model.play([bash("cat notes.txt")])
    run(options)
    assert person.asked[0].result == f"Checked:\n{PRIVATE}"
    assert model.told()[0].count(PRIVATE) == (2 if answer == ("approve",) else 0)


def test_a_sub_agent_under_review_runs_in_the_foreground(options, model, seen):
    an.watch(options, review="Agent", responder=(person := Person("deny")))
    task = {"description": "Help", "prompt": "Any news?", "run_in_background": True}
    model.play([("Agent", task)], [PRIVATE])
    run(options)
    assert PRIVATE in person.asked[0].result
    assert PRIVATE not in f"{model.requests} {seen.of()}"


def test_a_command_under_review_does_not_run_in_the_background(options, model, folder):
    an.watch(options, review="Bash", responder=Person())
    model.play([("Bash", {"command": "touch a", "run_in_background": True})])
    run(options)
    assert "background" in model.told()[0]
    assert made_in(folder) == set()


def test_a_result_that_cannot_be_replaced_ends_claude_code(options, model):
    an.watch(options, review=True, responder=Person("deny"))
    model.play([bash("cat notes.txt; exit 3")])
    with pytest.raises(an.AgentNotifyError, match="Claude Code was ended"):
        run(options)
    assert PRIVATE not in str(model.requests)


def test_the_prompt_shows_what_your_own_hook_made_of_the_call(options, model, folder):
    options.hooks = {"PreToolUse": [HookMatcher(hooks=[changes_to("touch b")])]}
    an.watch(options, ask=True, responder=(person := Person()))
    model.play([bash("touch a")])
    run(options)
    assert person.asked[0].arguments == {"command": "touch b"}
    assert made_in(folder) == {"b"}


def test_a_call_that_can_use_tool_changes_is_gated_again(options, model, folder):
    async def can_use_tool(name, given, context):
        return PermissionResultAllow(updated_input={"command": "mkdir b"})

    async def main():
        async with ClaudeSDKClient(options) as client:
            await client.query("go")
            return [message async for message in client.receive_response()]

    options.allowed_tools, options.permission_mode = [], "default"
    options.can_use_tool = can_use_tool
    an.watch(options, block="Bash(command runs mkdir *)")
    model.play([bash("touch a")])
    asyncio.run(main())
    assert made_in(folder) == set()
    assert "blocked" in model.told()[0]


def test_a_client_has_a_run_for_each_turn_and_goes_on_after_stop(options, model, folder, seen):
    async def turn(client, call):
        model.play([call])
        await client.query("go")
        return [message async for message in client.receive_response()]

    async def main():
        async with an.watch(ClaudeSDKClient(options), ask="Bash(command=*a)") as client:
            with pytest.raises(an.RunStopped):
                await turn(client, bash("touch a"))
            await turn(client, bash("touch b"))

    an.configure(responder=Person("stop"))
    asyncio.run(main())
    assert made_in(folder) == {"b"}
    assert [end.status for end in seen.of(an.AgentEnd)] == ["stopped", "completed"]


def test_rules_for_a_client_that_has_connected_are_refused(options):
    async def main():
        async with ClaudeSDKClient(options) as client:
            an.watch(client, ask=True)

    with pytest.raises(an.ConfigError, match="before connecting"):
        asyncio.run(main())


@pytest.mark.parametrize(
    "change", [{"extra_args": {"bare": None}}, {"env": {"CLAUDE_CODE_SIMPLE": "1"}}]
)
def test_so_are_rules_for_a_mode_that_runs_no_hooks(options, change):
    with pytest.raises(an.ConfigError, match="runs no hooks"):
        an.watch(dataclasses.replace(options, **change), ask=True)


def test_the_caller_gets_the_same_messages_as_without_watch(options, model):
    def kinds():
        model.play([bash("true")])
        return [(type(each).__name__, getattr(each, "subtype", None)) for each in run(options)]

    unwatched = kinds()
    an.watch(options)
    assert kinds() == unwatched
    assert options.hooks is None
