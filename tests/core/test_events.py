import json
import random
from datetime import timedelta

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.events import fields_of

EXAMPLES = [
    (an.SessionStart(), "session_started", "Session started"),
    (an.SessionEnd(success=False), "session_ended", "Session ended with an error"),
    (
        an.AgentInitialized(agent="tidy", tools=["a", "b"], ungated=["web"]),
        "agent_initialized",
        "Watching tidy (tools: a, b); cannot gate: web",
    ),
    (an.AgentStart(task_name="Tidy"), "task_started", "Started: Tidy"),
    (
        an.AgentEnd(stop_reason="end_turn", steps=3, tokens=360),
        "task_completed",
        "✅ Finished: end_turn (steps: 3, tokens: 360)",
    ),
    (an.AgentEnd(task_name="Tidy"), "task_completed", "✅ Finished: Tidy"),
    (
        an.AgentEnd(status="failed", error=KeyError("k"), steps=1),
        "task_failed",
        "❌ Failed: KeyError: 'k' (steps: 1, tokens: unknown)",
    ),
    (an.AgentEnd(status="stopped"), "task_failed", "❌ Failed: stopped"),
    (an.GenerationStart(model="m"), "generation_started", "Calling model: m"),
    (
        an.GenerationEnd(input_tokens=100, output_tokens=20),
        "generation_ended",
        "Generation complete (120 tokens)",
    ),
    (an.GenerationEnd(), "generation_ended", "Generation complete (tokens unknown)"),
    (an.MessageAdded(role="tool"), "message_added", "Message added: tool"),
    (an.ToolStart(tool_name="add"), "tool_started", "Starting tool: add"),
    (an.ToolEnd(tool_name="add"), "tool_ended", "Finished tool: add"),
    (an.ToolEnd(tool_name="add", stop=True), "tool_ended", "Finished tool: add (requesting stop)"),
    (
        an.ToolEnd(tool_name="add", status="not_run", outcome="stopped", stop=True),
        "tool_ended",
        "Finished tool: add (not run: stopped)",
    ),
    (
        an.ToolEnd(tool_name="add", status="not_run", outcome="timed_out"),
        "tool_ended",
        "Finished tool: add (not run: timed out)",
    ),
    (an.AgentError(error=ValueError("text")), "agent_error", "Error: ValueError: text"),
    (an.AgentStalled(reason="looping"), "agent_stalled", "Agent stalled: looping"),
    (
        an.HumanIntervention(tool_name="rm", arguments={"path": "a", "force": True}),
        "human_intervention",
        'Approval needed: rm(path="a", force=true)',
    ),
    (
        an.HumanIntervention(reason="Which?", choices=["a", "b"]),
        "human_intervention",
        "Question: Which? (a / b)",
    ),
    (
        an.InterventionResolved(outcome="denied", tool_name="rm", reason="no"),
        "intervention_resolved",
        "Denied: rm (no)",
    ),
    (an.Notice(text="hello"), "notice", "hello"),
]


@pytest.mark.parametrize(("event", "kind", "text"), EXAMPLES, ids=[text for *_, text in EXAMPLES])
def test_an_event_and_its_delivered_copy_read_the_same(event, kind, text, seen):
    assert (event.type, event.format_notification()) == (kind, text)
    an.emit(event)
    copy = seen.of()[-1]
    assert seen.sent[-1][1] == text
    assert json.loads(json.dumps(fields_of(copy), allow_nan=False))["type"] == kind
    assert copy.id == event.id
    assert copy.session_id.startswith("sess_")
    assert copy.timestamp.utcoffset() == timedelta(0)


def test_events_are_frozen_and_keyword_only():
    with pytest.raises(AttributeError):
        an.Notice(text="a").text = "b"
    with pytest.raises(TypeError):
        an.Notice("a")


def test_a_users_event_gets_a_type_and_is_masked_like_ours(seen):
    class ModelDeployed(an.AgentEvent):
        url: str
        api_key: str = "made-up"
        status: object = None

    an.configure(notification_events="model_deployed")
    an.emit("filtered out")
    an.emit(ModelDeployed(url="https://me:hunter22@example.com", status=object()))
    event = seen.one(ModelDeployed)
    assert seen.messages() == ["Model deployed"]
    assert event.url == "https://me:[redacted]@example.com"
    assert (event.api_key, event.status) == ("[redacted]", "<object>")


def test_ids_neither_follow_nor_disturb_the_users_seed():
    random.seed(1)
    state, first = random.getstate(), an.Notice(text="").id
    assert random.getstate() == state
    random.seed(1)
    assert an.Notice(text="").id != first


def test_bad_input_to_emit_is_named():
    with pytest.raises(TypeError, match="text or an AgentEvent, not dict"):
        an.emit({})
    with pytest.raises(ValueError, match="Did you mean 'warning'"):
        an.Notice(text="", level="warn")
