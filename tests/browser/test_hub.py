"""Two users of a real JupyterHub, with a notebook each. To Unix, both are `jovyan`."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from ..notebook.conftest import SETUP
from ..support import until
from ..support.hub import ADMIN, GUEST, Hub
from ..support.lab import Tab, write_notebook
from ..support.receivers import Slack

pytestmark = pytest.mark.browser

USERS = A, B = "user-a", "user-b@example.com"
YES = {"action": "approve"}


class User:
    """Someone who is logged in, with a notebook open."""

    def __init__(self, hub, name, context):
        self.context, self.server = context, hub.server_of(name)
        self.inbox = f"{self.server.url}agentnotify"
        page = context.new_page()
        page.goto(f"{hub.url}hub/login?next=/hub/home")
        hub.log_in(page, name)
        page.close()
        notebook = write_notebook(hub.home, [f"%load_ext agentnotify_nb\n{SETUP}", ""])
        self.tab = Tab(context, self.server, notebook)
        with self.tab.waking_kernel():
            assert self.tab.run(0) == ""

    def start(self, code):
        self.tab.js(f"nb.model.cells.get(1).sharedModel.setSource({code!r});")
        self.tab.start(1)

    def run(self, code):
        self.start(code)
        return self.tab.finish(1)

    def ask(self, path):
        """Leave a prompt open in the running cell, and return its ticket."""
        self.start(f"print(delete({path!r}))")
        expect(self.tab.page.locator(".an-card .an-value")).to_have_text(path)
        return until(lambda: self.api("prompts").json())[0]["ticket"]

    def api(self, path, body=None, *, token=None):
        headers = {"Authorization": f"token {token or self.server.token}"}
        method, url = "POST" if body else "GET", f"{self.inbox}/api/v1/{path}"
        return httpx.request(method, url, json=body, headers=headers, timeout=60)

    def last_decision(self):
        last = 'an.history(type="intervention_resolved")[-1]'
        return self.run(f'print("{{outcome}} by {{by}} via {{via}}".format_map({last}))')


@pytest.fixture(scope="module")
def hub(chromium, tmp_path_factory):
    running = Hub(tmp_path_factory.mktemp("hub"), USERS)
    try:
        running.start()
        yield running
    finally:
        running.close()


@pytest.fixture(scope="module")
def new_context(chromium):
    """Each has cookies of its own."""
    opened = []

    def new_context():
        opened.append(chromium.browser.new_context(viewport={"width": 1280, "height": 900}))
        opened[-1].set_default_timeout(60_000)
        return opened[-1]

    yield new_context
    for context in opened:
        context.close()


@pytest.fixture(scope="module")
def users(hub, new_context):
    return [User(hub, name, new_context()) for name in USERS]


@pytest.fixture(scope="module")
def slack():
    """It outlasts its test, or the kernel would complain of it in the next one's cell."""
    with Slack() as server:
        yield server


@pytest.fixture
def a(users):
    yield users[0]
    for user in users:  # After a failure, so that the next test's cells can run.
        for prompt in user.api("prompts").json():
            user.api(f"prompts/{prompt['ticket']}", {"action": "stop"})


@pytest.fixture
def b(users, a):
    return users[1]


def approve(page):
    page.get_by_role("button", name="Approve", exact=True).click()


def test_the_card_the_inbox_and_the_command_record_the_hubs_name(b):
    assert b.run("import getpass; print(getpass.getuser())") == "jovyan"
    b.ask("by-card")
    b.tab.button("Approve").click()
    assert b.tab.finish(1) == "deleted by-card"
    assert b.last_decision() == f"approved by {B} via notebook"

    b.ask("by-inbox")
    with b.context.new_page() as inbox:
        inbox.goto(b.inbox)
        approve(inbox)
        assert b.tab.finish(1) == "deleted by-inbox"
    assert b.last_decision() == f"approved by {B} via inbox"

    b.run("""
call = ThreadPoolExecutor().submit(delete, "by-command")
while "by-command" not in (listed := get_ipython().getoutput("agentnotify pending").n): pass
!agentnotify approve {listed.split()[0]}
call.result()
""")
    assert b.last_decision() == f"approved by {B} via command line"


def test_neither_user_can_see_or_answer_the_others_prompts(a, b):
    tickets = {a: a.ask("only-for-a"), b: b.ask("only-for-b")}
    for me, other, mine, theirs in [(a, b, "for-a", "for-b"), (b, a, "for-b", "for-a")]:
        route = f"prompts/{tickets[other]}"
        assert [each["ticket"] for each in me.api("prompts").json()] == [tickets[me]]
        assert me.api(route).status_code == 404
        assert me.api(route, YES).status_code == 404
        for path in ("prompts", route, "grants", "runs", "history"):
            assert other.api(path, token=me.server.token).status_code == 403
        assert other.api(route, YES, token=me.server.token).status_code == 403
        with me.context.new_page() as page:
            page.goto(me.inbox)
            expect(page.locator(".an-card")).to_contain_text(mine)
            assert theirs not in page.content()
            assert page.goto(f"{other.inbox}?prompt={tickets[other]}").status == 403
            assert theirs not in page.content()
        listed = me.context.request.get(f"{other.inbox}/api/v1/prompts")
        assert listed.status == 403
        answered = me.context.request.post(f"{other.inbox}/api/v1/{route}", data=YES)
        assert answered.status == 403
    for user in (a, b):
        assert user.api(f"prompts/{tickets[user]}", {"action": "deny"}).status_code == 200
        assert user.tab.finish(1).startswith("ToolDenied")
    assert "for-b" not in a.run("!agentnotify history")
    assert "for-b" in b.run("!agentnotify history")


def test_an_alerts_link_opens_its_own_prompt_through_the_login(hub, a, new_context, slack):
    config = {"slack": {"webhook_url": slack.url, "dashboard_url": a.inbox}}
    assert "events go to slack" in a.run(f"an.configure({config!r})")
    assert a.run('older = ThreadPoolExecutor().submit(delete, "older")') == ""
    until(lambda: a.api("prompts").json())
    a.start('print(delete("linked"))')
    (alert,) = until(lambda: [str(each) for each in slack.bodies() if '"linked"' in str(each)])
    page = new_context().new_page()
    page.goto(re.search(rf"{re.escape(a.inbox)}[\w?=#]+", alert)[0])
    assert "/hub/login" in page.url
    hub.log_in(page, A)
    expect(page.locator(".an-card .an-value")).to_have_text("linked")
    approve(page)
    assert a.tab.finish(1) == "deleted linked"
    assert a.run('print("older" in ran)') == "False"
    a.run("an.configure({})")


def test_an_admin_or_a_guest_is_recorded_by_their_own_name(hub, a, new_context):
    ticket, page = a.ask("by-admin"), new_context().new_page()
    page.goto(f"{a.inbox}?prompt={ticket}")
    hub.log_in(page, ADMIN)
    page.get_by_role("button", name="Authorize").click()
    approve(page)
    assert a.tab.finish(1) == "deleted by-admin"
    assert a.last_decision() == f"approved by {ADMIN} via inbox"

    route, token = f"prompts/{a.ask('by-guest')}", hub.token_of(GUEST)
    hub.api("POST", f"shares/{A}/", user=GUEST)
    assert a.api(route, YES, token=token).status_code == 200
    assert a.tab.finish(1) == "deleted by-guest"
    assert a.last_decision() == f"approved by {GUEST} via inbox"


def test_each_user_is_given_their_own_address_at_the_proxy(hub, a, b):
    for user in (a, b):
        assert f"The agent inbox is at {user.inbox}\n" in hub.log.read_text()
        assert re.findall(r"is at (.*)", user.run("%agentnotify pending")) == [user.inbox]
        assert "other hub users have the same state folder" in user.run("%agentnotify doctor")
