"""Inputs that once ended in one of Python's own errors."""

import json

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.prompts import buttons

from ..server import conftest
from .answering import published
from .strategies import Nested, dumps
from .test_answers import ANSWERS
from .test_inbox_files import reply_to

api, home, server = conftest.api, conftest.home, conftest.server


@pytest.mark.parametrize(
    "options",
    [
        {"redact": "a{99999999999}"},
        {"redact": "(" * 3000},
        {"loop_alarm": "9" * 5000},
        {"budget": {"cost": 10**400}},
        {"budget": {"prices": {"m": [10**400, 1]}}},
    ],
    ids=range(5),
)
def test_a_huge_option_is_refused(options):
    with pytest.raises(an.ConfigError):
        an.configure(**options)


def test_the_refusal_of_a_long_rule_is_short():
    with pytest.raises(an.ConfigError, match=r"^.{0,500}$"):
        an.configure(block="t" * 200_000)


@pytest.mark.parametrize(
    "change",
    [
        {"by": {"a": 1}},
        {"tool_name": []},
        {"arguments": False},
        {"superseded": "false"},
        {"arguments": {"a": Nested(400)}},
        {"version": "1"},
    ],
)
def test_an_answer_with_a_value_of_the_wrong_type_is_refused(tmp_path, change):
    (path := tmp_path / "answers.jsonl").write_text(dumps({**ANSWERS[0], **change}))
    with pytest.raises(an.ConfigError, match="not a recorded answer"):
        an.replay(path)


@pytest.mark.parametrize("more", [{"user": []}, {"user": "U1", "by": {"a": 1}}])
def test_a_malformed_press_is_refused(call, session, more):
    ticket, folder, key = published(call, session)
    yes = buttons.issue_buttons(
        call.prompt(), "slack", is_whole=True, most=3, approvers=frozenset({"U1"})
    )[0]
    body = json.dumps({"ticket": ticket, "token": yes.token, "via": "slack", **more})
    assert reply_to(body, folder, key)["status"] == "refused"


def test_a_deep_view_is_refused(api, session):
    view = f'{{"other": {Nested(5000).text()}}}'
    assert api.get(f"history/{session.id}", params={"view": view}).status_code == 400
