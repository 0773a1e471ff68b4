"""The inbox's routes for prompts, grants and channels."""

import httpx
import pytest

import agentnotify_nb as an

from ..support import until
from ..support.receivers import Receiver

YES = {"action": "approve"}
READS = ("prompts", "runs", "grants", "history", "history/sess_0123456789abcdef")


def test_a_prompt_is_listed_edited_and_answered_once(api, asker):
    path = f"prompts/{asker.ask(5).ticket}"
    (listed,) = api.get("prompts").json()
    assert (listed["tool_name"], listed["arguments"]) == ("refund", {"amount": 5, "note": ""})
    refused = api.post(path, json={**YES, "arguments": {"amount": 13}})
    assert (refused.status_code, "blocked" in refused.json()["message"]) == (422, True)
    assert api.post(path, json={**YES, "arguments": {"amount": 6}}).json()["success"]
    asker.result.result()
    late = api.post(path, json=YES)
    assert (late.status_code, "via inbox" in late.json()["message"], asker.ran) == (409, True, [6])
    assert api.get("prompts").json() == []


def test_nothing_runs_without_a_login_an_xsrf_token_the_right_to_execute_or_a_post(
    server, api, asker
):
    prompt = asker.ask(5)
    page, url = f"{server.url}agentnotify", f"{api.base_url}prompts/{prompt.ticket}"
    with httpx.Client() as browser:
        assert browser.get(page).headers["location"].startswith("/user/someone/login")
        browser.get(f"{server.url}login")
        xsrf = {"X-XSRFToken": browser.cookies["_xsrf"]}
        for path in (*READS, f"prompts/{prompt.ticket}", f"prompts/{prompt.ticket}/record"):
            assert browser.get(f"{api.base_url}{path}").status_code == 403
        for path in (url, f"{url}/choices", f"{api.base_url}webhook/test"):
            assert browser.post(path, json=YES, headers=xsrf).status_code == 403
        assert browser.get(page, params={"token": server.token}).status_code == 200
        assert browser.post(url, json=YES).status_code == 403
        assert browser.post(url, json=YES, headers={**xsrf, "X-Read-Only": "1"}).status_code == 403
        assert browser.get(url, params=YES).json()["ticket"] == prompt.ticket
        assert (prompt.outcome, asker.ran) == (None, [])
        assert browser.post(url, json=YES, headers=xsrf).status_code == 200
    assert asker.result.result() == "refunded"


@pytest.mark.parametrize(
    ("ticket", "body", "code"),
    [
        ("..%2Fopen%2F{}", '{"action": "approve"}', 404),
        ("{}", "yes", 400),
        ("{}", '["approve"]', 400),
        ("{}", "{}", 422),
        ("{}", '{"action": "approve", "argumnets": {"amount": 1}}', 400),
        ("{}", '{"action": "approve", "arguments": "amount=1"}', 422),
        ("{}", '{"action": "approve", "via": "notebook"}', 400),
        ("{}", '{"action": "always", "covers": "rule"}', 422),
        ("{}", '{"action": "always", "covers": "rule", "rule": "refund(amount < 5)"}', 422),
        ("{}", '{"action": "always", "keep": "project"}', 422),
        ("{}", '{"action": "always", "keep": ["run"]}', 422),
        ("{}/choices", '{"action": "approve"}', 400),
        ("{}/choices", '{"rule": "refund(amount < 5)"}', 422),
        ("{}/choices", '{"edits": [["amount", "13"]]}', 422),
        ("{}/choices", '{"edits": 3}', 422),
        ("000000000000/choices", "{}", 404),
    ],
)
def test_a_bad_request_is_refused_and_the_prompt_stays_open(api, asker, ticket, body, code):
    prompt = asker.ask(5)
    reply = api.post(f"prompts/{ticket.format(prompt.ticket)}", content=body)
    assert (reply.status_code, reply.json()["success"], prompt.outcome) == (code, False, None)


def test_a_grant_is_chosen_listed_and_revoked(api, asker):
    path = f"prompts/{asker.ask(5).ticket}"
    choices = api.post(f"{path}/choices", json={}).json()
    assert [each["covers"] for each in choices["covers"]] == ["exact", "tool"]
    answer = {"action": "always", "covers": "rule", "rule": "refund(amount < 9)", "keep": "session"}
    assert api.post(path, json=answer).status_code == 200
    asker.result.result()
    assert api.post(f"{path}/choices", json={}).status_code == 409
    assert asker.refund(8) == "refunded"
    (grant,) = api.get("grants").json()
    assert grant["text"].startswith("refund(amount < 9) of clerk")
    assert api.delete(f"grants/{grant['id']}").status_code == 200
    assert api.delete(f"grants/{grant['id']}").status_code == 404
    assert api.get("grants").json() == []
    assert asker.ask(8).outcome is None


def test_a_revoke_needs_a_login_an_xsrf_token_and_the_right_to_execute(server, api, asker):
    api.post(f"prompts/{asker.ask(5).ticket}", json={"action": "always"})
    asker.result.result()
    (grant,) = api.get("grants").json()
    url = f"{api.base_url}grants/{grant['id']}"
    with httpx.Client() as browser:
        browser.get(f"{server.url}login")
        xsrf = {"X-XSRFToken": browser.cookies["_xsrf"]}
        assert browser.delete(url, headers=xsrf).status_code == 403
        browser.get(f"{server.url}agentnotify", params={"token": server.token})
        assert browser.delete(url).status_code == 403
        assert browser.delete(url, headers={**xsrf, "X-Read-Only": "1"}).status_code == 403
        assert api.get("grants").json() == [grant]
        assert browser.delete(url, headers=xsrf).status_code == 200


def test_recent_runs_are_the_outermost_and_the_latest_comes_first(api):
    with an.task("Earlier"), an.task("Inner"):
        pass
    with an.task("Later"):
        runs = [(run["task_name"], run["status"]) for run in api.get("runs").json()]
    assert runs[:2] == [("Later", "running"), ("Earlier", "completed")]


def test_a_channel_is_tested_from_its_section_and_no_secret_comes_back(
    api, server, receiver, slack, mailbox
):
    box = mailbox()
    sections = {"webhook": {"url": receiver.url}, "slack": {"webhook_url": slack.url}}
    for kind, section in {**sections, "email": {**box.settings(), "enabled": False}}.items():
        assert api.post(f"{kind}/test", json=section).json()["success"]
    assert (len(receiver.accepted), len(slack.accepted), len(box.mail())) == (1, 1, 1)
    with Receiver(is_up=False) as down:
        said = api.post("webhook/test", json={"url": down.url}).json()
    assert (said["success"], said["message"].startswith("connection refused")) == (False, True)
    for section, cause in [
        ({"ulr": "x"}, "Did you mean 'url'"),
        ({"url": "${HOME}"}, "AGENTNOTIFY_"),
    ]:
        reply = api.post("webhook/test", json=section)
        assert (reply.status_code, cause in reply.json()["message"]) == (400, True)
    assert Receiver.path not in f"{said}{server.log.read_text()}"


def test_a_prompt_says_where_it_is_from_and_takes_a_response(api, asker):
    path = f"prompts/{asker.ask(5, call=an.task('Refunds')(asker.refund)).ticket}"
    assert api.get(path).json()["origin"]["task"] == "Refunds"
    assert api.post(path, json={"action": "respond"}).status_code == 422
    assert api.post(path, json={"action": "respond", "value": {"id": 7}}).json()["success"]
    assert asker.result.result() == {"id": 7}
    assert asker.ran == []


def test_views_preview_an_edit_and_settle_nothing(api, asker):
    an.configure(preview=lambda event: f"{event.arguments['amount'] * 100} cents")
    prompt = asker.ask(5)
    path = f"prompts/{prompt.ticket}/views"
    until(lambda: "500 cents" in api.post(path, json={}).text)
    until(lambda: "700 cents" in api.post(path, json={"edits": [["amount", "7"]]}).text)
    assert api.post(path, json={"edits": [["amount", "many"]]}).status_code == 422
    assert api.post(path, json={"action": "approve"}).status_code == 400
    assert api.post(path, json={}, headers={"X-Read-Only": "1"}).status_code == 403
    assert prompt.outcome is None
    prompt.deny()
    assert api.post(path, json={}).status_code == 409


@pytest.mark.parametrize("path", [*READS, "prompts/0123456789ab/record"])
def test_nothing_is_shown_without_the_right_to_read(api, path):
    reply = api.get(path, headers={"X-No-Rights": "1"})
    assert reply.status_code == 403
    assert reply.json()["reason"] == "Not authorized"
