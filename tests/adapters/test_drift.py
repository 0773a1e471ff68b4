"""A framework's release that stops calling a patched function lets no tool past the rules."""

import inspect
import re
from importlib import import_module, metadata

import pytest

import agentnotify_nb as an
from agentnotify_nb.adapters import patching
from agentnotify_nb.adapters.base import Adapter

from ..support.agents import is_first_of_its_extra, kits_that

DELETE = ("delete_file", {"path": "a.txt"})

# For each kit or extra: the functions around which the gate goes.
GATES = {
    "strands": ["strands.middleware._registry:MiddlewareRegistry.invoke"],
    "langchain": [f"langgraph.prebuilt:ToolNode._execute_tool_{way}" for way in ("sync", "async")],
    "openai-agents": ["agents.run_internal.tool_execution:_invoke_function_tool_with_metadata"],
    "pydantic-ai": ["pydantic_ai.tool_manager:ToolManager._raw_execute"],
    "google-adk": ["google.adk.tools:FunctionTool.run_async"],
    "dreadnode": ["dreadnode.agents.tools:Tool.handle_tool_call"],
    "ToolCallingAgent": ["smolagents.agents:ToolCallingAgent.execute_tool_call"],
    "CodeAgent": ["smolagents.local_python_executor:LocalPythonExecutor.__call__"],
    "crewai": ["crewai.utilities.agent_utils:convert_tools_to_openai_schema"],
    "agent-framework": ["agentnotify_nb.adapters.agent_framework:_Gate.process"],
    "llama-index": ["llama_index.core.agent.workflow:BaseWorkflowAgent._call_tool"],
    "CrewAIText": ["crewai.tools.structured_tool:CrewStructuredTool.invoke"],
}


@pytest.fixture
def drift(kind, monkeypatch):
    """Have the framework go past the gate's functions, which still look patched."""

    def bypass():
        for place in (
            GATES.get(kind.__name__) or GATES["langchain" if kind.is_langgraph else kind.extra]
        ):
            module, _, path = place.partition(":")
            owner = import_module(module)
            *classes, name = path.split(".")
            owner = getattr(owner, classes[0]) if classes else owner
            patched = getattr(owner, name)
            original = inspect.unwrap(patched) if name != "process" else _skip_middleware
            monkeypatch.setattr(owner, name, _passing_for(patched, original))

    return bypass


async def _skip_middleware(middleware, context, call_next):
    await call_next()


def _passing_for(patched, original):
    async def awaited(*args, **kwargs):
        return await original(*args, **kwargs)

    def plain(*args, **kwargs):
        return original(*args, **kwargs)

    function = awaited if inspect.iscoroutinefunction(original) else plain
    vars(function).update(vars(patched))
    return function


def patches_of(kit):
    return Adapter.of(kit.agent).patches


@kits_that(lambda kind: not kind.is_langgraph and kind.extra != "claude-agent-sdk")
def test_a_tool_called_past_the_gate_ends_a_run_under_rules(kit, model, seen, drift):
    an.watch(kit.agent, block="delete_*")
    kit.run()
    drift()
    model.play([DELETE], [DELETE])
    name = patches_of(kit).distribution
    with pytest.raises(an.AgentNotifyError, match=re.escape(f"{name} {metadata.version(name)}")):
        kit.run()
    assert seen.of(an.AgentEnd)[-1].status == "failed"
    # dreadnode has nothing between the gate and the function, so it is noticed just after.
    assert len(kit.ran) == (kit.extra == "dreadnode")


@kits_that(lambda kind: kind.is_langgraph)
def test_a_langchain_tool_called_past_its_tool_node_is_gated(kit, model, seen, drift):
    an.watch(kit.agent, block="delete_*")
    drift()
    model.play([DELETE])
    assert kit.run() == "Done."
    assert kit.ran == []
    assert "policy blocked" in model.told()[0]


@kits_that(lambda kind: not kind.is_langgraph and kind.extra != "claude-agent-sdk")
def test_with_no_rules_it_runs_and_the_user_is_told(kit, model, drift, capsys):
    an.watch(kit.agent)
    kit.run()
    drift()
    model.play([DELETE])
    kit.run()
    assert kit.ran == [("delete_file", "a.txt")]
    assert "does not pass the gate" in capsys.readouterr().err


@kits_that(is_first_of_its_extra)
def test_a_newer_major_version_is_warned_of_once(make, monkeypatch, recwarn):
    patches = patches_of(kit := _watched(make()))
    assert int(metadata.version(patches.distribution).split(".")[0]) <= patches._tested
    monkeypatch.setattr(patching, "_version", lambda _: "99.1")
    monkeypatch.setattr(patches, "_is_version_checked", False)
    an.watch(kit.agent)
    an.watch(make().agent)
    warned = [str(each.message) for each in recwarn if "99.1" in str(each.message)]
    assert len(warned) == 1
    assert patches.distribution in warned[0]


def _watched(kit):
    an.watch(kit.agent)
    return kit


def _answer_in_the_tools_place(kit):
    """Add a hook or middleware of the user's, which gives a result or refuses, and runs nothing."""
    if kit.extra == "strands":
        from strands.hooks import BeforeToolCallEvent

        kit.agent.add_hook(lambda e: setattr(e, "cancel_tool", "kept"), BeforeToolCallEvent)
    elif kit.is_langgraph:
        from langchain_core.messages import ToolMessage

        def answer(request, handler):
            return ToolMessage("kept", tool_call_id=request.tool_call["id"])

        kit.agent.nodes["tools"].bound._wrap_tool_call = answer
    elif kit.extra == "openai-agents":
        from agents import ToolGuardrailFunctionOutput, tool_input_guardrail

        guardrail = tool_input_guardrail(
            lambda _: ToolGuardrailFunctionOutput.reject_content("kept")
        )
        kit.agent.tools[1].tool_input_guardrails = [guardrail]
    elif kit.extra == "pydantic-ai":
        from pydantic_ai.exceptions import SkipToolExecution

        async def skip(*args, **kwargs):
            raise SkipToolExecution("kept")

        type(kit.options["capabilities"][0]).before_tool_execute = skip
    elif kit.extra == "google-adk":
        kit.agent.before_tool_callback = lambda tool, args, tool_context: {"result": "kept"}
    elif kit.extra == "dreadnode":
        from dreadnode.agents.events import ToolStart
        from dreadnode.agents.reactions import RetryWithFeedback
        from dreadnode.core.hook import hook

        async def refuse(event):
            return RetryWithFeedback("kept", tool_call_id=event.tool_call.id)

        kit.agent.hooks.append(hook(ToolStart)(refuse))
    elif kit.extra == "agent-framework":
        from agent_framework import function_middleware

        async def answer(context, call_next):
            context.result = "kept"

        kit.middleware.append(function_middleware(answer))
    elif kit.extra == "claude-agent-sdk":

        async def deny(*_):
            decision = {"permissionDecision": "deny", "permissionDecisionReason": "kept"}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

        kit.agent.hooks["PreToolUse"][0].hooks.append(deny)
    else:
        from crewai.hooks import register_before_tool_call_hook

        register_before_tool_call_hook(lambda context: False)


@kits_that(
    lambda kind: kind.extra not in ("smolagents", "llama-index")
)  # They have no hook before a tool.
def test_a_result_from_the_users_own_hook_ends_no_run(kit, model):
    _answer_in_the_tools_place(kit)
    an.watch(kit.agent, otherwise="block")
    model.play([DELETE])
    assert kit.run() == "Done."
    assert kit.ran == []
    assert re.search("kept|blocked by hook", model.told()[0])


@kits_that(lambda kind: kind.extra in ("smolagents", "crewai"))
def test_a_tool_that_the_users_callback_calls_as_a_function_ends_no_run(kit, model):
    if kit.extra == "crewai":
        kit.agent.tasks[0].callback = lambda output: kit.member.tools[0].run(path="log")
    else:
        from smolagents import ActionStep

        read = kit.agent.tools["read_file"]
        kit.agent.step_callbacks.register(ActionStep, lambda step: read(path="log"))
    an.watch(kit.agent, block="delete_*")
    model.play([("read_file", {"path": "a"})])
    assert kit.run() == "Done."
    assert ("read_file", "log") in kit.ran
