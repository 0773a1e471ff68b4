"""Calls that a framework would reject reach no rule and no person, in every framework."""

import json

import pytest

import agentnotify_nb as an

from ..support.agents import is_first_of_its_extra, kits_that
from ..support.agents.kit import MCP_SERVER
from ..support.frameworks import CHOSEN
from ..support.recording import Person

MALFORMED = {
    "no such tool": ("refunds_api", {"amount": 90}),
    "no text": ("refund", ""),
    "cut off": ("refund", '{"amount": 9'),
    "no arguments": ("refund", {}),
    "misspelt": ("refund", {"amont": 90}),
    "wrong type": ("refund", {"amount": "lots"}),
}


def is_large(call):
    return call.arguments["amount"] > 50


def cases_for(kind):
    """Those that are calls at all, and that the framework would reject."""
    left_out = {
        # Source code that names no function, or unpacks a string, is an error and not a call.
        "CodeAgent": ["no such tool", "no text", "cut off", "wrong type"],
        "CrewAIText": ["cut off"],  # It repairs the JSON, and rules see the result.
        "LlamaIndex": ["cut off", "wrong type"],  # It repairs the JSON too, and checks no types.
        "GoogleADK": ["wrong type"],
        "GoogleADKAsync": ["wrong type"],
    }
    return [name for name in MALFORMED if name not in left_out.get(kind.__name__, ())]


def test_a_malformed_call_is_invalid_and_the_model_may_try_again(kit, kind, model, seen):
    person = Person()
    an.watch(kit.agent, ask=is_large, responder=person)
    for case in cases_for(kind):
        kit.ran.clear()
        person.asked.clear()
        model.play([MALFORMED[case]], [("refund", {"amount": 90})])
        assert kit.run() == "Done.", case
        assert kit.ran == [("refund", 90)], case
        assert [prompt.arguments for prompt in person.asked] == [{"amount": 90}], case
        first, second = seen.of(an.ToolEnd)[-2:]
        assert first.tool_name == MALFORMED[case][0], case
        assert first.status == "not_run", case
        assert first.outcome == "invalid", case
        assert first.reason, case
        assert second.outcome == "approved", case
    assert len(seen.of(an.ToolEnd)) == 2 * len(cases_for(kind))
    assert {end.denials for end in seen.of(an.AgentEnd)} == {0}


def test_the_model_is_told_which_argument_is_missing(kit, model, seen):
    an.watch(kit.agent, ask=is_large)
    model.play([("refund", {})])
    kit.run()
    assert "amount" in model.told()[0]
    assert "Do not retry" not in model.told()[0]
    assert "amount" in seen.one(an.ToolEnd).reason


def test_with_no_rules_a_malformed_call_is_reported_too(kit, model, seen):
    an.watch(kit.agent)
    model.play([("refund", {"amont": 90})])
    kit.run()
    assert seen.one(an.ToolEnd).outcome == "invalid"


@kits_that(lambda kind: kind.parallel)
@pytest.mark.parametrize("case", ["no such tool", "misspelt"])
def test_a_malformed_call_leaves_the_one_beside_it_its_result(kit, model, case):
    an.watch(kit.agent, ask=is_large)
    model.play([MALFORMED[case], ("refund", {"amount": 5})])
    kit.run()
    assert kit.ran == [("refund", 5)]
    assert "refunded 5" in "".join(model.told())


@kits_that(
    lambda kind: (
        "mcp" in CHOSEN
        and kind.knows_mcp_schemas
        and (is_first_of_its_extra(kind) or not kind.has_async_tools)
    )
)
def test_a_call_that_breaks_an_mcp_tools_schema_reaches_no_rule(kit, model, seen, tmp_path):
    (log := tmp_path / "log").touch()
    an.watch(kit.agent, block=lambda call: call.arguments["rows"] > 50)
    model.play([("*purge", {})], [("*purge", {"rows": 3})])
    kit.run_with_mcp([*MCP_SERVER, str(log)])
    assert [json.loads(line) for line in log.read_text().splitlines()] == [{"rows": 3}]
    assert [end.outcome for end in seen.of(an.ToolEnd)] == ["invalid", None]
