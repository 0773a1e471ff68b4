"""Toasts beside cards and panels."""

import pytest
from playwright.sync_api import expect

from ..support import until

pytestmark = pytest.mark.browser

COVERED = """
const boxes = (selector) => [...document.querySelectorAll(selector)].map((each) => each.getBoundingClientRect());
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
return boxes(".an-toast").some((toast) => boxes(".an-panel, .an-card").some((other) => overlap(toast, other)));
"""
RECORD_LINES = """
window.toasted = new Set();
new MutationObserver(() => {
    for (const line of document.querySelectorAll(".an-toast-line")) toasted.add(line.textContent);
}).observe(document.body, { childList: true, subtree: true });
"""


def test_a_toast_repeats_no_card_and_covers_neither_a_card_nor_the_panel(notebook):
    calls = """
def chat():
    while not an.history(task="toasts", type="human_intervention"): time.sleep(0.05)
    an.emit("meanwhile")
with an.task("toasts"):
    an.emit(an.AgentError(error="disk full"))
    threading.Thread(target=chat).start()
    delete("a", body="line\\n" * 12, more="line\\n" * 12, most="line\\n" * 12)"""
    tab = notebook(calls, *["pass"] * 40, own_page=True)
    tab.js(f"nb.content.widgets[0].inputHidden = true; {RECORD_LINES}")
    tab.start(1)
    error = tab.page.locator(".an-toast", has_text="disk full")
    expect(tab.button("Approve")).to_be_enabled()
    tab.wait("[...toasted].some((line) => line.includes('meanwhile'))")
    assert [line for line in tab.js("return [...toasted];") if "Approval needed" in line] == []
    expect(tab.page.locator(".an-toast", has_text="Starting tool")).to_have_count(0)

    for width, cell in ((1280, 1), (420, 1), (420, 41), (1280, 41)):
        tab.page.set_viewport_size({"width": width, "height": 700})
        tab.scroll_to(cell)
        expect(tab.page.locator(".an-dock .an-card")).to_have_count(int(cell > 1))
        until(lambda: not tab.js(COVERED))
        expect(error).to_be_in_viewport(ratio=1)
    expect(tab.button("Approve")).to_be_in_viewport(ratio=1)
    expect(tab.page.locator(".an-why")).to_be_in_viewport(ratio=1)
    expect(tab.page.locator(".an-scroll-note")).to_contain_text("more lines")
    error.get_by_role("button", name="Dismiss").click()
    expect(error).to_have_count(0)
