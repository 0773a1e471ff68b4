"""What becomes of a prompt when the page, the cell or the kernel goes, under `marimo edit`."""

import psutil
import pytest
from playwright.sync_api import expect

from ...support import until

pytestmark = pytest.mark.browser


def test_a_prompt_outlasts_a_reload_and_an_interrupt_withdraws_it_from_a_thread(visit):
    tab = visit("edit", "threads")
    expect(tab.card("pooled.csv")).to_contain_text("threads.py")
    tab.page.reload()
    expect(tab.card("pooled.csv")).to_be_visible()
    tab.page.get_by_test_id("interrupt-button").dispatch_event("click")
    expect(tab.record("pooled.csv")).to_contain_text("Interrupted")
    expect(tab.page.locator(".an-card")).to_have_count(0)
    assert not tab.log.exists()

    tab.cell("pooled.csv").locator(".cm-content").press("Control+Enter")
    approve = tab.page.locator(".an-panel").get_by_role("button", name="Approve", exact=True)
    tab.page.locator(".an-panel").evaluate("panel => panel.scrollIntoView({ block: 'center' })")
    approve.press("b")  # On a cell, this key adds another below it.
    expect(approve).to_be_focused()
    expect(tab.page.locator(".marimo-cell")).to_have_count(2)
    tab.press("Approve", "pooled.csv")
    assert tab.notes(1) == ["deleted pooled.csv"]


def test_running_or_deleting_a_cell_withdraws_its_prompt_and_its_thread_can_ask_again(visit):
    tab = visit("edit", "background")
    expect(tab.page.locator(".an-card")).to_have_count(2)
    tab.cell("stale.csv").locator(".cm-content").press("Control+Enter")
    assert tab.notes(2)[1].startswith("refused stale.csv")
    expect(tab.card("stale.csv")).to_have_count(0)

    tab.cell("orphan.csv").hover()
    tab.cell("orphan.csv").get_by_test_id("delete-button").click()
    assert tab.notes(3)[2].startswith("refused orphan.csv")
    expect(tab.page.locator(".an-card")).to_have_count(0)

    tab.log.with_suffix(".log.go").touch()
    tab.press("Approve", "late.csv")
    assert tab.notes(4)[3] == "deleted late.csv"
    expect(tab.cell("stale.csv").locator(".agentnotify-record")).to_contain_text("approved")


def test_a_restart_during_a_run_raises_no_alarm(visit, receiver):
    tab = visit("edit", "restart", hook=receiver.url)
    expect(tab.card("never.csv")).to_be_visible()
    kernel = psutil.Process(int(tab.notes(1)[0]))
    watchdogs = until(lambda: [it for it in kernel.children() if "watchdog" in str(it.cmdline())])
    tab.page.get_by_test_id("notebook-menu-dropdown").click()
    tab.page.get_by_role("menuitem", name="Restart kernel").click()
    tab.page.get_by_role("button", name="Confirm Restart").click()
    until(lambda: not any(it.is_running() and it.status() != "zombie" for it in watchdogs))
    assert "task_failed" not in str(receiver.bodies())
