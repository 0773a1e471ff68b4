"""A busy cell's prompts, answered from everywhere else."""

import json

import pytest
from playwright.sync_api import expect

from agentnotify_nb.core.origin import user_name

from ..support import until
from ..support.recording import HOSTILE, agentnotify

pytestmark = pytest.mark.browser


@pytest.fixture
def home(server, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", server.env["AGENTNOTIFY_HOME"])


def open_inbox(context, server, fragment=""):
    page = context.new_page()
    page.goto(f"{server.url}agentnotify?token={server.token}{fragment}")
    return page


def test_each_surface_answers_in_turn_and_the_card_says_who(
    notebook, context, server, ntfy, slack_app
):
    phone = ntfy("--visitor-request-limit-exempt-hosts", "127.0.0.1")
    config = {
        "ntfy": {"server": phone.url, "topic": phone.topic, "buttons": True},
        "slack": slack_app.settings(),
    }
    tab = notebook(f"an.configure({config!r})", "for name in 'abcde': delete(name)\nprint(ran)")
    tab.run(1)
    inbox = open_inbox(context, server)
    tab.start(2)

    def waiting(name):
        expect(tab.page.locator(".an-card .an-value")).to_have_text(name)
        return until(lambda: json.loads(agentnotify("pending", "--json").stdout))[0]["ticket"]

    def shows(words):
        expect(tab.cell(2).locator(".an-settled", has_text=words)).to_be_visible()

    assert agentnotify("approve", waiting("a")).returncode == 0
    shows(f"Approved by {user_name()} via command line")
    waiting("b")
    card = inbox.locator(".an-card", has=inbox.get_by_text("b", exact=True))
    card.get_by_role("button", name="Approve", exact=True).click()
    shows(f"Approved by {user_name()} via inbox")
    ticket = waiting("c")
    phone.tap(
        until(lambda: [m for m in phone.messages() if m["sequence_id"] == ticket])[0]["actions"][0]
    )
    shows("Approved via ntfy")
    waiting("d")
    (number,) = until(
        lambda: [n for n, text in enumerate(slack_app.texts(), 1) if 'path: "d"' in text]
    )
    slack_app.click(slack_app.buttons(number)["Approve"])
    shows("Approved by approver (U0APPROVER) via slack")
    waiting("e")
    expect(inbox.get_by_text("e", exact=True)).to_be_visible()
    tab.button("Approve").click()
    expect(inbox.locator(".an-settled", has_text="via notebook")).to_be_visible()
    assert tab.finish(2) == str(list("abcde"))
    expect(tab.cell(2).locator(".agentnotify-record")).to_contain_text("approved via ntfy")


def test_the_inbox_fits_a_phone_keeps_text_as_text_and_takes_an_edit(context, server, asker):
    prompt = asker.ask(5, HOSTILE + "w" * 300)
    page = open_inbox(context, server, f"#{prompt.ticket}")
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator(".an-linked")).to_contain_text("<img src=x>")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page).to_have_title("(1) Agent inbox")
    expect(page.locator("img")).to_have_count(0)
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("amount").fill("13")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".an-card")).to_contain_text("The edited call is blocked")
    page.get_by_label("amount").fill("6")
    page.get_by_role("button", name="Approve").click()
    asker.result.result()
    page.reload()
    expect(page.locator("main")).to_contain_text("already settled: Edited by")
    assert asker.ran == [6]
