import asyncio
import warnings
from datetime import timedelta
from pathlib import Path

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.parsing import seconds

from ...support.recording import Person


def fate(path="a.txt", **options):
    """What becomes of one call: "ran", "asked" or "blocked"."""

    def write_file(path, mode="w"):
        return "ran"

    person = Person()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guarded = an.guard(write_file, responder=person, **{"ask": None, **options})
    try:
        result = guarded(path)
    except an.ToolDenied:
        result = "blocked"
    return "asked" if person.asked else result


@pytest.mark.parametrize(
    ("rule", "path", "expected"),
    [
        ("write_*", "a", "blocked"),
        ("WRITE_FILE", "a", "blocked"),
        ("write", "a", "ran"),
        (" write_file ( path = *.env ) ", "prod.ENV", "blocked"),
        ("write_file(path='*.env')", " prod.env\n", "blocked"),
        ("write_file(path=*.env)", "prod.envy", "ran"),
        ("write_file(path=*.env)", Path("x/prod.env"), "blocked"),
        ("write_file(path=*.env)", b"prod.env", "blocked"),
        ("write_file(path=*.env)", ["a.txt", {"then": "b.env"}], "blocked"),
        ("write_file(path=rm -rf *)", ["rm", "-rf", "/"], "blocked"),
        ("write_file(path=*drop table*)", "select 1;\nDROP\t\u00a0 TABLE t", "blocked"),
        ("write_file(path=count(*))", "COUNT(x)", "blocked"),
        ("write_file(path=true)", True, "blocked"),
        ("write_file(path=100)", 100.0, "blocked"),
        ("write_file(mode=w)", "a", "blocked"),
        ("*(path=a)", "a", "blocked"),
    ],
)
def test_globs(rule, path, expected):
    assert fate(path, block=rule) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "ran"),
        ({"otherwise": "ask"}, "asked"),
        ({"otherwise": "block"}, "blocked"),
        ({"allow": "write_*", "otherwise": "block"}, "ran"),
        ({"ask": "*", "allow": "write_*"}, "asked"),
        ({"ask": "*", "block": "*"}, "blocked"),
        ({"ask": "*", "otherwise": "block"}, "asked"),
        ({"hooks": lambda e: an.Allow(), "otherwise": "block"}, "ran"),
        ({"hooks": lambda e: an.Allow(), "ask": "*"}, "asked"),
        ({"hooks": [lambda e: an.RequireApproval(), lambda e: an.Block()]}, "blocked"),
        ({"ask": lambda e: e.arguments["path"]}, "asked"),
        ({"ask": lambda e: []}, "ran"),
        ({"allow": lambda e: asyncio.sleep(0, False), "otherwise": "block"}, "blocked"),
    ],
)
def test_the_strictest_verdict_wins(options, expected):
    assert fate(**options) == expected


def test_process_wide_rules_join_the_functions_own():
    an.configure(otherwise="ask")
    assert fate(allow="write_*") == "ran"
    assert fate(otherwise="allow") == "asked"
    an.configure(block="write_*")
    assert fate(allow="write_*") == "blocked"
    an.configure(block=None)
    assert fate() == "asked"


def test_a_predicate_that_raises_denies_and_is_named(seen):
    def is_large(event):
        return event.arguments["size"] > 1

    with pytest.raises(KeyError):
        fate(allow=is_large)
    end = seen.one(an.ToolEnd)
    assert (end.status, end.outcome) == ("not_run", "blocked")
    assert "allow=is_large" in end.reason


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"allow": "write_file(path=*.txt)"}, "cannot be safe"),
        ({"block": "write_file(pth=*)"}, "no argument 'pth'. Did you mean 'path'"),
        ({"block": "write_*(pth=*)"}, "no argument 'pth'"),
        ({"block": "a, b"}, "give several as a list"),
        ({"block": "write_file(path=a, mode=w)"}, "more than one argument"),
        ({"block": "write_file(path=a"}, "not a rule"),
        ({"block": ""}, "not a rule"),
        ({"block": 3}, "not int"),
        ({"block": {"write_file": True}}, "not dict"),
        ({"blok": "a"}, "Did you mean 'block'"),
        ({"otherwise": "deny"}, "'allow', 'ask', 'block'"),
        ({"unattended": "allow"}, "'deny', 'wait'"),
        ({"ask_timeout": "soon"}, "'90s' or '5m'"),
        ({"notifications": "slack"}, "NotificationBackend, not str"),
        ({"notifications": an.LogNotificationBackend}, "with brackets"),
        ({"notification_events": "tool_start"}, "Did you mean 'tool_started'"),
        ({"on_deny": "ignore"}, "'raise' or 'return'"),
    ],
)
def test_a_bad_option_names_its_cause_and_mend(options, words):
    with pytest.raises(an.ConfigError, match=words):
        fate(**options)


def test_a_bad_configure_changes_nothing():
    an.configure(block="write_*")
    with pytest.raises(an.ConfigError):
        an.configure(block=None, otherwise="perhaps")
    assert fate() == "blocked"


def test_a_later_rule_with_a_wrong_argument_denies_at_the_call():
    ran = []
    guarded = an.guard(lambda path: ran.append(path), ask=False)
    an.configure(block="<lambda>(pth=*)")
    with pytest.raises(an.ConfigError, match="no argument 'pth'"):
        guarded("a")
    assert ran == []


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (2, 2),
        ("90", 90),
        ("5m", 300),
        (" 1H 30min ", 5400),
        ("250ms", 0.25),
        ("1.5 hours", 5400),
        (timedelta(minutes=1), 60),
    ],
)
def test_durations(given, expected):
    assert seconds("t", given) == expected


@pytest.mark.parametrize("given", [0, -1, True, "", "1h30", "5 moons", "1,5m", float("nan")])
def test_what_is_no_duration_is_refused(given):
    with pytest.raises(an.ConfigError):
        seconds("t", given)
