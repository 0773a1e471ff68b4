"""The panel works in a busy marimo cell, in the editor and in an app."""

import pytest
from playwright.sync_api import expect

from ...support import until
from ...support.lab import accessibility_faults

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("mode", ["edit", "run"])]


def test_a_guard_and_an_agent_are_approved_edited_denied_and_stopped(visit, model, mode):
    calls = [[("delete_file", {"path": f"{name}.txt"})] for name in ("a", "b", "c", "d")]
    model.play(*calls[:3], [], calls[3])
    tab = visit(mode, "buttons", model=model.url)
    page = tab.page
    expect(page.locator(".an-panel .an-header")).to_contain_text("Waiting for you")
    expect(page.locator(".output").get_by_text("Working")).to_be_visible()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_attribute("data-theme", scheme)
        assert accessibility_faults(page.locator(".an-panel")) == []

    # marimo keeps these for when it is idle.
    page.get_by_role("button", name="First", exact=True).click()
    tab.press("Approve", "one.csv")
    expect(tab.record("one.csv")).to_contain_text("approved")
    expect(page.locator("strong", has_text="deleted one.csv")).to_be_visible()
    page.get_by_role("button", name="Second", exact=True).click()
    tab.edit("two.csv", "edited.csv")
    expect(page.locator("marimo-json-output")).to_contain_text("as a dict")
    with page.expect_response("**/set_ui_element_value"):
        page.get_by_role("slider").press("End")
    tab.press("Deny", "three.csv")
    expect(tab.record("three.csv")).to_be_visible()
    expect(tab.record("three.csv")).to_contain_text("denied")
    tab.press("Stop", "four.csv")
    expect(tab.record("four.csv")).to_contain_text("Stopped")

    tab.press("Approve", "a.txt")
    tab.edit("b.txt", "edited.txt")
    tab.card("c.txt").get_by_placeholder("Reason").fill("still needed")
    tab.press("Deny", "c.txt")
    expect(tab.card("d.txt")).to_be_visible()
    assert "Reason: still needed" in model.told()[2]
    page.locator(".an-header").get_by_role("button", name="Stop").click()
    expect(tab.record("d.txt")).to_contain_text("Stopped")
    assert tab.notes(7) == [
        "deleted one.csv",
        "moved edited.csv",
        "Done.",
        "[('delete_file', 'a.txt'), ('delete_file', 'edited.txt')]",
        "first",
        "second",
        "slider 9",
    ]
    expect(page.locator(".an-card")).to_have_count(0)


def test_a_failed_cells_thread_and_a_chat_can_ask(visit, mode):
    tab = visit(mode, "callbacks")
    expect(tab.page.locator("marimo-chatbot .cm-content")).to_be_visible()
    expect(tab.page.locator(".an-panel")).to_be_visible()
    tab.press("Approve", "behind.csv")
    expect(tab.record("behind.csv")).to_contain_text("approved")
    tab.press("Approve", "afterwards.csv")

    chat = tab.page.locator("marimo-chatbot")
    for name in ("early.csv", "later.csv"):
        chat.locator(".cm-content").fill(name)
        chat.locator(".cm-content").press("Enter")
        tab.press("Approve", name)
        expect(chat).to_contain_text(f"deleted {name}")
        expect(tab.record(name)).to_be_visible()
    expect(chat).to_contain_text("deleted early.csv")
    expect(tab.record("early.csv")).to_have_count(0)
    assert tab.notes(4) == [
        f"deleted {name}.csv" for name in ("behind", "afterwards", "early", "later")
    ]

    def long_cells():
        ends = (each for each in tab.journal() if each.get("type") == "task_failed")
        return [each for each in ends if "long_cells" in each["task_name"]]

    (failed,) = until(long_cells)
    assert "the cell failed" in str(failed)
