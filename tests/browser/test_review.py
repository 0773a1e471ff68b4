"""A result on a card."""

import pytest
from playwright.sync_api import expect

from ..support import ROOT, until
from ..support.lab import accessibility_faults
from .test_elsewhere import open_inbox

pytestmark = pytest.mark.browser

# The notebook's source is saved too, so it does not spell the result out.
TOOLS = """
@an.guard(ask=False, review=True, on_deny="return")
def read_file(path):
    "Read a text file."
    return "The " + "regrem"[::-1] + " is off.\\n" + "".join(f"Line {n}\\n" for n in range(200)) + "The end."
"""


def test_a_result_is_passed_on_edited_replaced_and_withheld_and_only_that_is_saved(notebook):
    tab = notebook(
        "got = [read_file(name) for name in 'abcd']\nprint(got[0][-8:], *got[1:])", setup=TOOLS
    )
    card = tab.page.locator(".an-card:visible")
    tab.start(1)
    expect(card).to_contain_text("waits for the result of read_file")
    expect(card).to_contain_text("The merger is off.")
    expect(tab.button("Always allow")).to_have_count(0)
    assert accessibility_faults(card) == []
    for scheme in ("dark", "light"):
        tab.set_theme(scheme)
        card.screenshot(path=ROOT / ".cache" / "cards" / f"result-{scheme}.png")
    assert "merger" not in tab.save().read_text()
    tab.button("Pass on").click()
    expect(card).to_contain_text('path="b"')
    tab.button("Edit").click()
    card.get_by_label("result", exact=True).fill("Edited.")
    tab.button("Pass on edit").click()
    expect(card).to_contain_text('path="c"')
    tab.button("Replace").click()
    card.get_by_role("group", name="Replace").get_by_role("textbox").fill("Replaced.")
    tab.button("Send replacement").click()
    expect(card).to_contain_text('path="d"')
    tab.button("Withhold").click()
    assert tab.finish(1).startswith("The end. Edited. Replaced. This call to read_file did run")


def test_a_withheld_result_is_not_in_the_saved_notebook(notebook):
    tab = notebook("read_file('a'), read_file('b')", setup=TOOLS)
    tab.start(1)
    tab.button("Withhold").click()
    expect(tab.page.locator(".an-card:visible")).to_contain_text('path="b"')
    tab.button("Replace").click()
    tab.page.get_by_role("group", name="Replace").get_by_role("textbox").fill("Replaced.")
    tab.button("Send replacement").click()
    tab.finish(1)
    saved = until(lambda: "result replaced" in (text := tab.save().read_text()) and text)
    assert "result withheld" in saved
    assert "merger" not in saved


def test_the_inbox_shows_a_result_and_passes_it_on(notebook, context, server):
    tab = notebook("print(read_file('a')[:18])", setup=TOOLS)
    tab.start(1)
    card = open_inbox(context, server).locator(".an-card:visible")
    expect(card).to_contain_text("The merger is off.")
    card.get_by_role("button", name="Pass on", exact=True).click()
    assert tab.finish(1) == "The merger is off."
