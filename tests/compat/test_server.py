"""Every route of release 0.1.0, with its keys and status codes, on a real Jupyter server."""

import re
import signal
from urllib.parse import urljoin

import httpx
import pytest

import agentnotify_nb as an

from ..support import until
from ..support.lab import Server
from ..support.recording import running
from .calls import refund
from .names import PROMPT_KEYS
from .stored import restore

RUN_KEYS = {
    *("task_id", "task_name", "task_description", "agent", "status", "timestamp", "error"),
    *("duration_seconds", "steps", "tokens", "cost", "denials", "edits", "session_id"),
}
YES = {"action": "approve"}
# The extension is named as an earlier install's config file names it.
# While the file `hurry` exists, time races on worker threads, so no test waits 10 s for a 504.
CONFIG = """
import itertools, os, threading, time
c.ServerApp.jpserver_extensions = {{"agentnotify_nb.server": True}}
for slow in ("jupyter_lsp", "jupyter_server_terminals", "notebook", "notebook_shim"):
    c.ServerApp.jpserver_extensions[slow] = False
def monotonic(real=time.monotonic, jumps=itertools.count(0, 5)):
    races = threading.current_thread() is not threading.main_thread() and os.path.exists({hurry!r})
    return real() + (next(jumps) if races else 0)
time.monotonic = monotonic
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inbox")
    (config := folder / "config.py").write_text(CONFIG.format(hurry=str(folder / "hurry")))
    started = Server(folder, config=config)
    yield started
    started.close()


@pytest.fixture
def home(server, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", server.env["AGENTNOTIFY_HOME"])
    return server.root.parent / "state"


@pytest.fixture(scope="module")
def api(server):
    headers = {"Authorization": f"token {server.token}"}
    url = f"{server.url}agentnotify/api/v1/"
    with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
        yield client


def check(reply, code, status=None):
    assert reply.status_code == code
    assert reply.json()["success"] is (code == 200)
    assert reply.json()["message"] != ""
    if status:
        assert reply.json()["status"] == status


def test_the_page_and_all_that_it_loads_are_served(server, api):
    root = f"{server.url}agentnotify"
    assert api.get(f"{root}/").status_code == 200
    linked = re.findall(r'(?:href|src)="([^"]+)"', api.get(root).raise_for_status().text)
    todo, served = {urljoin(root, path) for path in linked}, set()
    while todo:
        served.add(url := todo.pop())
        imports = re.findall(r'from "(\.[^"]+)"', api.get(url).raise_for_status().text)
        todo |= {urljoin(url, path) for path in imports} - served
    assert f"{root}/static/inbox/inbox.js" in served
    assert api.get(f"{root}/static/panel/panel.css").headers["content-type"].startswith("text/css")
    assert api.get(f"{root}/static/panel/card.js").headers["content-type"] == "text/javascript"


def test_a_stranger_is_refused(api):
    with httpx.Client(base_url=api.base_url) as stranger:
        for path in ("prompts", "prompts/0123456789ab", "runs"):
            assert stranger.get(path).status_code == 403
        for path in ("prompts/0123456789ab", "webhook/test"):
            assert stranger.post(path, json=YES).status_code == 403


def test_a_prompt_is_listed_refused_edited_and_then_settled(api, opened):
    prompt, result = opened(an.guard(refund), 5)
    path = f"prompts/{prompt.ticket}"
    (listed,) = api.get("prompts").json()
    assert listed.keys() >= {*PROMPT_KEYS, "fields"}
    assert listed["arguments"] == {"amount": 5, "note": ""}
    assert api.get("prompts/").json() == [listed]
    assert api.get(path).json() == listed
    assert api.get("prompts", params={"known": prompt.ticket}).json() == [{"ticket": prompt.ticket}]
    check(api.post(path, content="yes"), 400)
    check(api.post(path, json={**YES, "argumnets": {}}), 400)
    check(api.post(path, json={**YES, "arguments": {"amount": "many"}}), 422, "refused")
    check(api.post(path, json={**YES, "arguments": {"amount": 6}}), 200, "accepted")
    assert result.result(60) == "refunded 6"
    check(api.post(path, json=YES), 409, "settled")
    check(api.get(path), 409, "settled")


@pytest.mark.parametrize(
    ("body", "outcome", "response"),
    [
        ({"action": "deny", "reason": "not today"}, "denied", "not today"),
        ({"action": "stop", "reason": "enough"}, "stopped", "enough"),
        ({**YES, "edits": [["amount", "6"]]}, "edited", {"amount": 6}),
    ],
)
def test_a_call_is_settled(api, opened, body, outcome, response):
    prompt, _ = opened(an.guard(refund), 5)
    check(api.post(f"prompts/{prompt.ticket}", json=body), 200)
    assert prompt.outcome == outcome
    assert prompt.response == response


def test_always_allows_the_next_call_too(api, opened):
    prompt, result = opened(guarded := an.guard(refund), 5)
    check(api.post(f"prompts/{prompt.ticket}", json={"action": "always"}), 200)
    result.result(60)
    an.configure(unattended="deny")
    assert guarded(6) == "refunded 6"


def test_a_question_is_answered(api, opened):
    prompt, result = opened(an.ask, "Which folder?")
    check(api.post(f"prompts/{prompt.ticket}", json={"action": "answer", "value": "exports"}), 200)
    assert result.result(60) == "exports"


def test_an_unknown_ticket(api):
    check(api.get("prompts/0123456789ab"), 404, "unknown")
    check(api.post("prompts/0123456789ab", json=YES), 404, "unknown")


def test_a_process_that_is_suspended_and_then_killed(api, home):
    with running("an.guard(abs, unattended='wait')(-1)") as child:
        (listed,) = until(lambda: api.get("prompts").json())
        path = f"prompts/{listed['ticket']}"
        child.send_signal(signal.SIGSTOP)
        (hurry := home.parent / "hurry").touch()
        try:
            check(api.post(path, json=YES), 504, "silent")
        finally:
            hurry.unlink()
    check(api.post(path, json=YES), 410, "dead")
    check(api.get(path), 410, "dead")


def test_runs_of_an_old_journal_are_listed(api, home):
    restore("past", home, recent=True)
    runs = {run["task_name"]: run for run in api.get("runs").json()}
    assert runs["Tidy exports"].keys() >= RUN_KEYS
    assert runs["Tidy exports"]["tokens"] == 120
    assert runs["Upload"]["error"] == "ValueError: disk on fire"
    assert runs["Migrate"]["status"] == "lost"
    assert api.get("runs/").status_code == 200


@pytest.mark.parametrize("kind", ["webhook", "slack", "ntfy", "apprise"])
def test_a_channel_is_tested(api, receiver, kind):
    section = {
        "webhook": {"url": receiver.url},
        "slack": {"webhook_url": receiver.url},
        "ntfy": {"topic": "made-up-topic", "server": receiver.url},
        "apprise": {"urls": receiver.url.replace("http", "json")},
    }[kind]
    check(api.post(f"{kind}/test", json=section), 200)
    assert len(receiver.accepted) == 1


def test_mail_is_tested(api, mailbox):
    box = mailbox()
    check(api.post("email/test", json=box.settings()), 200)
    assert len(box.mail()) == 1


def test_a_channels_test_fails(api, receiver):
    receiver.fail(404)
    reply = api.post("webhook/test", json={"url": receiver.url})
    assert reply.status_code == 200
    assert reply.json()["success"] is False
    assert "404" in reply.json()["message"]
    check(api.post("webhook/test", json={}), 400)
    check(api.post("webhook/test", content=" " * 1_000_001), 413)
