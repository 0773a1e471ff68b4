"""Prompts in the inbox: their groups, their links, and what stays in view."""

import re
import signal

import pytest
from playwright.sync_api import expect

import agentnotify_nb as an
from agentnotify_nb.core.origin import user_name
from agentnotify_nb.inbox import client

from ...support import until
from ...support.lab import accessibility_faults
from .conftest import button, overflow

pytestmark = pytest.mark.browser

# It asks about each line of its input, without waiting for the answer to the last.
ASKS = """
import sys, threading
@an.guard(unattended="wait", on_deny="return")
def delete(path): print(path)
for line in sys.stdin: threading.Thread(target=delete, args=(line.strip(),)).start()
"""
TALL = "\n".join(f"line {number} " + "word " * 16 for number in range(12))
on_desktop = pytest.mark.parametrize("page", ["desktop"], indirect=True)


def ask(child, path):
    print(path, file=child.stdin, flush=True)
    return until(lambda: [it for it in client.open_prompts() if it.arguments == {"path": path}])[0]


def card(page, text):
    return page.locator(".an-card", has=page.get_by_text(text, exact=True))


def log_in(page, server):
    page.locator("#password_input").fill(server.token)
    page.locator("#login_submit").click()


@on_desktop
def test_each_process_has_a_group_and_a_batch_stays_in_it(page, visit, script):
    first, again, other = (script(f"{folder}/job.py", ASKS) for folder in ("a", "a", "b"))
    for child, path in [(first, "a1"), (again, "twice"), (first, "a2"), (other, "b1")]:
        ask(child, path)
    page.set_viewport_size({"width": 1280, "height": 1500})
    visit()
    groups = page.locator(".an-group")
    expect(groups.locator("h3")).to_have_text(["job.py"] * 3)
    expect(groups.locator(".an-place")).to_have_text(
        [
            re.compile(rf"/{folder} · .* · process {child.pid}$")
            for folder, child in [("a", first), ("a", again), ("b", other)]
        ]
    )
    expect(groups.first.locator(".an-value")).to_have_text(["a1", "a2"])
    expect(button(groups.first, "Approve all 2")).to_have_count(2)
    expect(page.get_by_role("button", name="Approve all")).to_have_count(2)
    assert accessibility_faults(page.locator("main")) == []
    button(groups.first, "Approve all 2").first.click()
    expect(groups.first.locator(".an-settled")).to_have_count(2)
    assert [each.arguments["path"] for each in client.open_prompts()] == ["twice", "b1"]


def test_a_new_prompt_in_an_earlier_group_does_not_move_the_button_in_use(page, visit, script):
    upper, lower = script("upper.py", ASKS), script("lower.py", ASKS)
    ask(upper, "upper 0")
    ask(lower, "lower")
    visit()
    expect(page.locator(".an-card:visible")).to_have_count(2)
    approve = button(card(page, "lower"), "Approve")
    if page.viewport_size["width"] > 600:
        approve.hover()
    else:
        card(page, "lower").get_by_label("Reason").tap()
    before = approve.bounding_box()["y"]
    for number in (1, 2):
        ask(upper, f"upper {number}")
        expect(page.locator(".an-group").first.get_by_text(f"upper {number}")).to_be_visible()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert approve.bounding_box()["y"] == pytest.approx(before, abs=2)
    assert overflow(page) == 0


def test_an_alerts_link_opens_its_prompt_alone_through_the_login(page, server, asker, mailbox):
    box, url = mailbox(), f"{server.url}agentnotify?from=mail#top"
    asker.ask(1, "earlier")
    an.configure({"email": {**box.settings(), "dashboard_url": url}})
    asker.ask(2, "linked")
    (mail,) = until(box.mail)
    page.goto(re.search(r"Open: (\S+)", mail.get_body(("plain",)).get_content())[1])
    log_in(page, server)
    expect(card(page, "linked")).to_be_visible()
    expect(page.locator(".an-card")).to_have_count(1)
    button(page, "Approve").click()
    expect(page.locator(".an-settled")).to_be_in_viewport()
    assert asker.result.result() == "refunded"
    assert asker.ran == [2]
    expect(page.locator(".an-card")).to_have_count(0)
    page.get_by_role("link", name="1 other prompt waiting").click()
    expect(card(page, "earlier")).to_be_visible()


def test_links_of_the_first_release_each_open_their_prompt_in_one_tab(page, visit, asker):
    tickets = {note: asker.ask(1, note).ticket for note in ("first", "second")}
    visit()
    expect(page.locator(".an-card")).to_have_count(2)
    for note in ("second", "first", "second"):
        visit(f"#{tickets[note]}")
        expect(page).to_have_url(re.compile(rf"\?prompt={tickets[note]}$"))
        expect(card(page, note)).to_be_visible()
        expect(page.locator(".an-card")).to_have_count(1)


def test_a_link_to_a_closed_prompt_shows_its_call_and_outcome_and_no_approve(page, visit, asker):
    asker.ask(1, "still open")
    closed = asker.ask(2, "<b>closed</b>")
    client.answer(closed.ticket, {"action": "deny", "reason": "too much"}, "user-a", "inbox")
    asker.result.result()
    visit(f"?prompt={closed.ticket}")
    shown = page.locator(".an-closed")
    expect(shown).to_contain_text("clerk wanted to run refund")
    expect(shown).to_contain_text("Denied by user-a via inbox: too much")
    expect(shown).to_contain_text("<b>closed</b>")
    expect(page.locator("nav")).to_contain_text("1 other prompt waiting")
    expect(page.locator(".an-card")).to_have_count(0)
    assert accessibility_faults(page.locator("main")) == []
    assert overflow(page) == 0
    page.get_by_role("link", name="Open its run").click()
    expect(page.locator("#decisions")).to_contain_text("Denied by user-a via inbox")
    for unknown in ("0123456789ab", "../runs"):
        visit(f"?prompt={unknown}")
        expect(shown).to_contain_text("knows no such prompt")
        expect(page.locator(".an-card")).to_have_count(0)


def test_the_outcome_of_a_tall_card_and_the_error_of_a_bad_edit_are_in_view(page, visit, asker):
    page.set_viewport_size({"width": page.viewport_size["width"], "height": 420})
    for amount in (1, 2, 3):
        asker.ask(amount, TALL)
    visit()
    expect(page.locator(".an-card:visible")).to_have_count(3)
    first = page.locator(".an-card").first
    button(first, "Deny").evaluate("(button) => button.scrollIntoView({ block: 'start' })")
    button(first, "Deny").click()
    expect(page.locator(".an-settled")).to_contain_text(f"Denied by {user_name()}")
    expect(page.locator(".an-settled")).to_be_in_viewport(ratio=1)
    button(first, "Edit").click()
    for typed, error in [("13", "The edited call is blocked"), ("many", "amount:")]:
        first.get_by_label("amount").fill(typed)
        approve = button(first, "Approve edit")
        expect(approve).to_be_enabled()
        approve.evaluate("(button) => button.scrollIntoView({ block: 'end' })")
        approve.click()
        expect(first.locator(".an-error", has_text=error).first).to_be_in_viewport(ratio=1)
    assert asker.ran == []


def test_the_page_says_that_the_login_has_ended_and_leads_back(page, visit, server, asker):
    visit(f"?prompt={asker.ask(1, 'waits').ticket}")
    expect(button(page, "Approve")).to_be_enabled()
    page.context.clear_cookies()
    expect(page.locator("#trouble")).to_contain_text("Your login has ended.")
    expect(page.locator("#trouble")).to_be_in_viewport(ratio=1)
    expect(button(page, "Approve")).to_be_disabled()
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    assert accessibility_faults(page.locator("#trouble")) == []
    button(page, "Log in again").click()
    log_in(page, server)
    button(card(page, "waits"), "Approve").click()
    assert asker.result.result() == "refunded"


def test_the_page_says_that_the_server_hangs_or_is_out_of_reach_and_recovers(page, visit, server):
    page.clock.install()
    visit()
    expect(page.locator("#state")).not_to_have_text("Loading…")
    trouble = page.locator("#trouble")
    server._process.send_signal(signal.SIGSTOP)
    try:
        until(lambda: page.clock.run_for(3000) or trouble.is_visible())
        expect(trouble).to_contain_text("The server is not responding")
    finally:
        server._process.send_signal(signal.SIGCONT)
    expect(trouble).to_be_hidden()
    page.context.set_offline(True)
    expect(trouble).to_contain_text("The server cannot be reached.")
    page.context.set_offline(False)
    expect(trouble).to_be_hidden()
