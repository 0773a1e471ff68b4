"""Each shortcut on a call's path gives what the long way gives."""

import inspect
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.core.conditions import globs
from agentnotify_nb.core.conditions.base import Call
from agentnotify_nb.core.policy.evaluate import allowing_rule, evaluate
from agentnotify_nb.core.policy.options import Options
from agentnotify_nb.core.policy.scopes import AgentScope, Scope
from agentnotify_nb.core.redaction.copies import redact
from agentnotify_nb.core.redaction.secrets import Masker
from agentnotify_nb.core.tools.function import FunctionTool
from agentnotify_nb.core.util import hashing
from agentnotify_nb.core.util.steps import run_sync
from agentnotify_nb.journal import records

TEXTS = st.sampled_from(["", "a", "é", "\ud800", ',"state":{}'])
SCALARS = st.sampled_from([None, True, False, 0, 1, -5, 0.0, -0.0, 1.0, 2**70]) | TEXTS
DATA = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(SCALARS, inner, max_size=3),
    max_leaves=5,
)


@given(DATA)
def test_the_hash_of_json_data_is_that_of_the_general_way(data):
    with mock.patch.object(hashing, "_hash", hashing._hash_any):
        expected = hashing.content_hash(data)
    assert hashing.content_hash(data) == expected


@settings(max_examples=400)
@given(DATA, DATA)
def test_fingerprints_are_equal_only_for_the_same_types_and_content(one, other):
    is_same = hashing.fingerprint([one]) == hashing.fingerprint([other])
    assert is_same == (repr(one) == repr(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [([1], [True]), ([0.0], [-0.0]), ({"a": "b"}, {"b": "a"}), ({"a": 1}, ["a", 1]), ([[]], [{}])],
)
def test_values_that_python_may_call_equal_have_different_fingerprints(one, other):
    assert hashing.fingerprint(one) != hashing.fingerprint(other)


def three(a, b, c=3): ...


@given(st.integers(0, 4), st.sets(st.sampled_from("abcd")))
def test_a_call_is_read_as_python_binds_it(positional, keywords):
    args, kwargs = tuple(range(positional)), dict.fromkeys(sorted(keywords, reverse=True), "k")
    try:
        (bound := inspect.signature(three).bind(*args, **kwargs)).apply_defaults()
    except TypeError:
        with pytest.raises(TypeError):
            FunctionTool(three).read_call(args, kwargs)
    else:
        arguments, _ = FunctionTool(three).read_call(args, kwargs)
        assert list(arguments.items()) == list(bound.arguments.items())


RULES = st.lists(st.sampled_from(["three", "other", "three(a > 5)", "*(a=7)"]), max_size=2)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(("block", "ask", "allow"), RULES),
        "otherwise": st.sampled_from(["allow", "ask", "block"]),
    },
)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from([Scope, AgentScope]), OPTIONS), max_size=3),
    st.integers(4, 7),
)
def test_a_call_is_allowed_at_once_exactly_if_the_whole_evaluation_allows_it(chain, a):
    scopes = [kind(options=Options().updated(options)) for kind, options in chain]
    tool, start = FunctionTool(three), an.ToolStart(tool_name="three", arguments={"a": a})
    verdict = run_sync(evaluate(start, tool, scopes, Masker()))
    expected = None if verdict.block or verdict.asks else verdict.rule
    assert allowing_rule(start, Call(tool, start.arguments), scopes, Masker()) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"hooks": an.AgentHook()},
        {"review": "three"},
        {"budget": an.Budget(tool_calls=1)},
        {"responder": print},
        *({kind: lambda call: False} for kind in ("block", "ask", "allow")),
    ],
)
def test_nothing_is_allowed_at_once_if_more_than_texts_has_a_say(options):
    scopes, start = [Scope(options=Options().updated(options))], an.ToolStart(tool_name="three")
    assert allowing_rule(start, Call(FunctionTool(three), {}), scopes, Masker()) is None


@settings(max_examples=300)
@given(st.text("aB_1-./", max_size=7))
def test_a_plain_path_has_the_readings_that_any_text_would(text):
    assert globs._readings(text) == globs._readings({"": text}.values())


@given(TEXTS, DATA, st.sampled_from([{}, {"webhook-1": None}]))
def test_a_frequent_event_has_the_line_that_any_event_would(text, data, routes):
    event = an.ToolEnd(agent=text, tool_name=text, arguments={"a": 1, "state": {}}, output=data)
    event, routing = redact(event, Masker()), records.Routing(routes)
    with mock.patch.object(records, "_STARTS", {}):
        expected = records.line_for(event, routing)
    assert records.line_for(event, routing) == expected
    assert "state" not in json.loads(expected)
