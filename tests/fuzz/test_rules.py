"""A rule's text is refused with a `ConfigError`, or makes a rule that can judge a call."""

import pytest
from hypothesis import event
from hypothesis import strategies as st

import agentnotify_nb as an
from agentnotify_nb.core.conditions.base import Call
from agentnotify_nb.core.policy.rules import RULE_KINDS, Rule
from agentnotify_nb.core.tools.base import Tool

from .running import fuzz
from .strategies import edited, repeats, texts

OPERANDS = {
    "=": ["*.env", "'a and b'", "{a,b}/**/[!c]?", "~/x:*", "null", "SELECT *"],
    " runs ": ["git {diff,log} *", "rm -rf ~/'a b'", "npm run test:*"],
    " under ": ["src", "~/data", '"/tmp/a b"', "../up"],
    " on ": ["*.example.com", "{a.org,b.org}:8080", "[::1]:*", "10.0.0.1", "bücher.de"],
    " >= ": ["50", "1_000.5", "-1e6"],
    " is read-only": [""],
    " is not read-only": [""],
}
CONDITIONS = [f"x{operator}{each}" for operator, some in OPERANDS.items() for each in some]
CLAUDE_CODE = ["Bash(CI=1 make * | tee:*)", "Read(./src/**/*.{py,md})", "WebFetch(domain:a.org)"]
WORDS = [" and ", " and x=1", " or ", " runs ", " is ", " not ", "re", "only", "A=1 ", "[z-a]"]
WORDS += ["*a", "[a", "{a,", "a.", "../", "**/", "a|", " '", "xn--", "0x"]
ARGUMENTS = ["git diff; rm -rf /", "src/../.env", "https://a.example.com/", "SELECT 1", 50, None]

pieces = st.one_of(texts, st.sampled_from(WORDS), repeats(st.sampled_from(WORDS)))
conditions = st.sampled_from(CONDITIONS)
bodies = st.lists(conditions | edited(conditions, pieces), min_size=1, max_size=2).map(" and ".join)
built = st.builds("{}({})".format, st.sampled_from(["t", "t*", "Bash", "Read"]), bodies)
rule_texts = st.one_of(built, edited(built | st.sampled_from([*CLAUDE_CODE, "delete_*"]), pieces))


@fuzz(150, kind=st.sampled_from(RULE_KINDS), text=rule_texts)
def test_a_rule_works_or_is_refused(kind, text):
    try:
        rule = Rule(kind, text)
    except an.ConfigError as error:
        event("refused")
        refusal = str(error)
    else:
        refusal = None
        rule.covers("t")
        rule.in_words()
        list(rule.reading_warnings([Tool("t")]))
        for argument in ARGUMENTS:
            call = Call(Tool("t"), {"x": argument})
            rule.objection(call) if kind == "allow" else rule.match(call)
    assert refusal is None or refusal.startswith(f"{kind}=")
    assert "codec can't" not in (refusal or "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("t(x=1" + " and x=1" * 20_000 + ")", "over 100,000 characters", id="long"),
        pytest.param("t" + "[" * 201, "200 '\\['", id="brackets"),
        pytest.param("t(x on " + "{a,b}" * 9 + ".c" * 200 + ")", "100,000 characters", id="braces"),
        pytest.param("t(x under \ud800)", "there can be no folder", id="surrogate"),
    ],
)
def test_a_rule_that_would_be_slow_or_impossible_says_why(text, cause):
    with pytest.raises(an.ConfigError, match=cause):
        Rule("block", text)
