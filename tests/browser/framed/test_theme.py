"""The card, the panel and the record in each theme of a host that frames its outputs."""

import pytest
from playwright.sync_api import expect

from ..test_conversation import REPORT, SAY
from ..test_views import PATIENT
from .contrast import colour_at, contrasts
from .host import THEMES

pytestmark = pytest.mark.browser

TOOLS = f"""{PATIENT}
{SAY}
import pandas as pd
old = "".join(f"line {{n}}\\n" for n in range(30))
previews = [pd.DataFrame({{"id": [1, 2]}}), an.Diff(old, old + "more\\u200b", "a.txt")]

@an.guard(preview=lambda event: previews, ask_timeout=900)
def run(path, code, old_text, new_text, password):
    "Run the code."
"""
CELL = rf"""
with an.task("tidy"):
    say("Tidy up", "user"); say({REPORT!r} + "\n\n> Quoted")
    with an.task("check"): an.emit(an.AgentError(error="disk full"))
    run("a.txt", "def f():\n    return len('a\u202e') + 1  # Why", "a 1 b\nc", "a 2 b\nc", "hunter2")
"""
OPEN_ALL = "(root) => root.querySelectorAll('details').forEach((each) => (each.open = true))"


def check_every_theme(host, locator, *expected):
    """The theme changes while the element is shown. `expected` are texts that must be measured."""
    for theme in THEMES[host.kind]:
        host.set_theme(theme)
        found = contrasts(locator)
        assert {(theme, text): ratio for text, ratio in found.items() if ratio < 4.5} == {}
        assert [text for text in expected if text not in found] == []


@pytest.mark.parametrize("kind", ["vscode", "colab"])
def test_every_text_has_a_contrast_of_4_5_in_every_theme(open_host, kind):
    host = open_host(kind, TOOLS, size=(900, 1900))
    cell = host.start(CELL)
    panel = host.outputs(cell).locator(".an-panel")
    expect(panel.locator("td")).to_have_count(2)
    host.button(cell, "Notify me").click()
    panel.get_by_role("tab", name="Conversation").click()
    expect(panel.locator(".an-chat blockquote")).to_be_attached()
    expect(host.button(cell, "Approve")).to_be_enabled()
    on_card = ["a.txt", "run", "def", "# Why", "U+202E", "id", "Approve", "Stop", "Reveal"]
    check_every_theme(host, panel, *on_card, "Waiting for you", "Play a sound", "rm a.csv")

    panel.get_by_role("tab", name="Timeline").click()
    host.button(cell, "Edit").click()
    panel.get_by_label("path", exact=True).fill("b.txt")
    panel.locator(".an-row summary").last.click()
    expect(panel.locator(".an-sections").last).to_contain_text("a.txt")
    expect(panel).to_contain_text("Your change")
    expect(host.button(cell, "Approve edit")).to_be_enabled()
    check_every_theme(host, panel, "b.txt", "Approve edit", "waiting", "Arguments")

    host.press(cell, "Approve edit")
    assert host.finish(cell) == ""
    saved = host.outputs(cell).locator(".agentnotify-record")
    # A file is opened with no kernel, so the copy has no widget over it.
    html = "(it) => { it = it.cloneNode(true); it.querySelectorAll('.an-root').forEach((each) => each.remove()); return it.outerHTML; }"
    copy = host.start(
        f"import IPython; IPython.display.display_html({saved.evaluate(html)!r}, raw=True)"
    )
    record = host.outputs(copy).locator(".agentnotify-record")
    record.evaluate(OPEN_ALL)
    host.scroll_to(record)
    check_every_theme(host, record, "tidy", "tool", "Decision", "rm a.csv", "Quoted")


def test_the_record_shows_though_the_host_drops_the_update(open_host):
    host = open_host("vscode", updates="dropped")
    cell = host.start("delete('<b>a')")
    host.press(cell, "Approve")
    record = host.outputs(cell).locator(".agentnotify-record")
    expect(record).to_be_visible()
    expect(record).to_contain_text('path="<b>a"')
    expect(host.outputs(cell).locator(".an-panel")).to_have_count(0)
    assert colour_at(record, 4, 12) == THEMES["vscode"]["dark"]


def test_the_panel_takes_the_ground_and_leaves_other_widgets_white(open_host):
    host = open_host("vscode")
    cell = host.start("import ipywidgets; display(ipywidgets.Label('other')); delete('a.txt')")
    other, ours = (host.outputs(cell).locator(".output").nth(at) for at in (0, 1))
    expect(host.button(cell, "Approve")).to_be_enabled()
    for theme, ground in THEMES["vscode"].items():
        host.set_theme(theme)
        assert colour_at(ours.locator(".an-panel"), 4, 20) == ground
        assert colour_at(ours, 1200, 20) == ground
        assert colour_at(other, 1200, 4) == "#ffffff"
        scheme = "light" if "light" in theme else "dark"
        expect(ours.locator(".an-panel")).to_have_css("color-scheme", scheme)
    expect(ours.locator("code.an-value")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
