"""A sound or a desktop notification for a prompt that is out of view."""

import pytest
from playwright.sync_api import expect

from ..test_panel import DESKTOP

pytestmark = pytest.mark.browser

# The browser's own audio runs. This only counts the notes, of which a sound has two.
COUNT_NOTES = """
window.notes = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) { notes += 1; start.call(this, when); this.addEventListener("ended", () => (window.ended = notes)); };
"""
NO_STORAGE = "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('', 'SecurityError'); } });"
FAR_BELOW = "print('line\\n' * 80); delete('far')"


def test_only_a_prompt_that_was_never_seen_is_made_known_and_only_once_turned_on(open_host):
    host = open_host("vscode", before=f"{COUNT_NOTES}{DESKTOP}Notification.permission = 'granted';")
    cell = host.start("print('line\\n' * 80); delete('a'); delete('b')")
    frame, card = host.frame(cell), host.outputs(cell).locator(".an-card")
    expect(card).to_contain_text("wants to run")
    host.scroll_to(card, below=200)
    host.button(cell, "Notify me").click()
    sound, desktop = map(frame.get_by_label, ("Play a sound", "Show a desktop notification"))
    expect(desktop).not_to_be_checked()
    assert frame.evaluate("notes") == 0
    desktop.check()
    sound.check()
    frame.wait_for_function("() => window.ended === 2")  # A sample.
    host.press(cell, "Approve")
    expect(card.locator(".an-value")).to_have_text("b")
    host.press(cell, "Approve")
    host.finish(cell)
    assert frame.evaluate("shown") == []

    host.start(FAR_BELOW)
    frame.wait_for_function("() => window.ended > 2")
    assert frame.evaluate("notes") == 4
    assert frame.evaluate("shown.map((each) => each.body)") == ["Your code wants to run delete"]


def test_a_frame_of_another_origin_says_what_it_forbids_and_the_next_one_remembers(open_host):
    host = open_host("colab", before=COUNT_NOTES)
    cell = host.start("delete('a')")
    host.button(cell, "Notify me").click()
    strip = host.outputs(cell).locator(".an-notify")
    expect(strip).to_contain_text("not allowed to show desktop notifications")
    expect(strip.get_by_label("Show a desktop notification")).to_be_disabled()
    strip.get_by_label("Play a sound").check()
    host.press(cell, "Approve")
    host.finish(cell)
    host.frame(host.start(FAR_BELOW)).wait_for_function("() => notes === 2", polling=50)


def test_without_storage_the_choice_holds_and_says_for_how_long(open_host):
    host = open_host("vscode", before=NO_STORAGE)
    cell = host.start("delete('a')")
    host.button(cell, "Notify me").click()
    strip = host.outputs(cell).locator(".an-notify")
    strip.get_by_label("Play a sound").check()
    expect(strip).to_contain_text("lasts only until the page is closed")
    expect(strip.get_by_label("Play a sound")).to_be_checked()
