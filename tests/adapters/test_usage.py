"""Counts that are easy to get wrong, from replies in the form that each provider documents."""

import pytest

import agentnotify_nb as an

from ..support import model_wire
from ..support.agents import is_first_of_its_extra, kits_that
from ..support.frameworks import CHOSEN

ASKED = [{"role": "user", "content": "go"}]


@pytest.fixture
def reply_with(monkeypatch):
    """Change fields of an endpoint's whole reply, and of the usage that ends its stream."""

    def change(endpoint, like=None, **fields):
        usual = model_wire.FORMATS[like or endpoint]

        def wire(*args):
            whole, events = usual(*args)
            for event in events:
                if isinstance(event, dict) and event.get("type") == "message_delta":
                    event["usage"] = fields["usage"]
            return {**whole, **fields}, events

        monkeypatch.setitem(model_wire.FORMATS, endpoint, wire)

    return change


if "openai" in CHOSEN:

    class TestOpenAI:
        @pytest.fixture
        def client(self, model):
            from openai import OpenAI

            return an.watch(OpenAI(base_url=model.url, api_key="none"))

        def test_cached_tokens_cost_their_own_price(self, client, reply_with, seen):
            details = {"prompt_tokens_details": {"cached_tokens": 900}}
            reply_with(
                "completions", usage={"prompt_tokens": 1000, "completion_tokens": 0, **details}
            )
            an.configure(budget=an.Budget(cost=1, prices={"*": (10, 50, 1, 12)}))
            with an.task("Loop"):
                client.chat.completions.create(model="scripted", messages=ASKED)
            assert seen.one(an.GenerationEnd).cached_tokens == {"read": 900}
            assert seen.one(an.AgentEnd).cost == pytest.approx((100 * 10 + 900 * 1) / 1e6)

        def test_a_compaction_counts_and_says_nothing(self, client, model, reply_with, seen):
            reply_with("compact", like="responses", object="response.compaction")
            client.responses.compact(model="scripted", input="go")
            assert seen.one(an.GenerationEnd).input_tokens == 100
            assert seen.one(an.GenerationEnd).content == ""

        def test_a_custom_call_in_a_response_is_a_call(self, client, model, seen):
            model.play([(":custom_tool_call", {"name": "sql", "input": "SELECT 1"})])
            client.responses.create(model="scripted", input="go")
            (call,) = seen.one(an.GenerationEnd).tool_calls
            assert (call["name"], call["arguments"]) == ("sql", {"input": "SELECT 1"})

        def test_so_is_one_in_a_chat_completion(self, client, reply_with, seen):
            asked = {"id": "1", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
            message = {"role": "assistant", "tool_calls": [asked]}
            reply_with("completions", choices=[{"index": 0, "message": message}])
            client.chat.completions.create(model="scripted", messages=ASKED)
            (call,) = seen.one(an.GenerationEnd).tool_calls
            assert (call["name"], call["arguments"]) == ("sql", {"input": "SELECT 1"})


if "anthropic" in CHOSEN:

    @pytest.mark.parametrize("streams", [False, True])
    def test_anthropics_compaction_counts(model, reply_with, seen, streams):
        from anthropic import Anthropic

        reply = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 20}
        compaction = {"type": "compaction", "input_tokens": 180_000, "output_tokens": 3_500}
        reply_with(
            "messages", usage={**reply, "iterations": [compaction, {"type": "message", **reply}]}
        )
        client = an.watch(Anthropic(base_url=model.url.removesuffix("/v1"), api_key="none"))
        list(
            client.beta.messages.create(
                model="scripted", messages=ASKED, max_tokens=9, stream=streams
            )
        )
        end = seen.one(an.GenerationEnd)
        assert end.input_tokens == 180_100
        assert end.output_tokens == 3_520
        assert end.cached_tokens == {"read": 30}


@kits_that(is_first_of_its_extra)
def test_every_framework_reports_cached_tokens(kit, model, seen):
    an.watch(kit.agent)
    kit.run()
    assert seen.one(an.GenerationEnd).input_tokens == 100
    assert seen.one(an.GenerationEnd).cached_tokens == {"read": 30}
