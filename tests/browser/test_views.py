"""Highlighting, diffs, tables, images and previews on a card."""

import nbformat
import pytest
from playwright.sync_api import expect

from ..support.lab import accessibility_faults
from ..support.views import OTHER_TOKEN, TOKEN
from .test_elsewhere import open_inbox

pytestmark = pytest.mark.browser

# On a busy machine, an ordinary view must not be given up as slow.
PATIENT = "import agentnotify_nb.core.previews.call as views; views.SLOW = 200"
TOOLS = f"""
{PATIENT}
import pathlib, tempfile, os
os.chdir(tempfile.mkdtemp())

@an.guard
def edit_file(path, old_text, new_text):
    ran.append(new_text)

@an.guard
def write_file(path, content):
    pathlib.Path(path).write_text(content)
"""
MARKUP = "<img src=x onerror=alert(1)><b>$x$"


def card_of(page, tool):
    return page.locator(".an-card:visible").filter(has_text=f"wants to run {tool}")


def approve(card):
    card.get_by_role("button", name="Approve", exact=True).click()


def test_a_changed_digit_and_a_change_on_line_40_are_marked(notebook):
    cell = """
edit_file("report.md", "North sold 1074 units in May.", "North sold 1047 units in May.")
report = "".join(f"Line {n} of the report\\n" for n in range(1, 61))
pathlib.Path("report.md").write_text(report)
write_file("report.md", report.replace("Line 40 of the", "Line 40 of our"))
print(pathlib.Path("report.md").read_text().splitlines()[39])
"""
    tab = notebook(cell, setup=TOOLS)
    tab.start(1)
    card = card_of(tab.page, "edit_file")
    expect(card.locator("del")).to_have_text("1074")
    expect(card.locator("ins")).to_have_text("1047")
    expect(card.locator(".an-diff-sign")).to_have_text(["-", "+"])
    approve(card)

    card = card_of(tab.page, "write_file")
    expect(card).to_contain_text("If this replaces report.md")
    expect(card.locator(".an-diff-number")).to_have_text(["38", "39", "40", "40", "41", "42"])
    expect(card.locator("ins")).to_have_text("our")
    expect(card.locator(".an-fold")).to_have_text(["37 unchanged lines", "18 unchanged lines"])
    card.get_by_role("button", name="37 unchanged lines").click()
    expect(card.locator(".an-diff-row")).to_have_count(43)
    expect(card.locator(".an-diff")).to_be_focused()
    card.get_by_role("button", name="Show less").click()
    expect(card.locator(".an-diff-row")).to_have_count(6)
    approve(card)
    assert tab.finish(1) == "Line 40 of our report"


def test_hostile_text_stays_text_and_secrets_are_masked(notebook):
    setup = f"""{TOOLS}
import pandas as pd
markup, token, other = {MARKUP!r}, {TOKEN!r}, {OTHER_TOKEN!r}
name = markup + "\\u202e " + token
pathlib.Path(name).write_text(f"from the file {{markup}}\\nkey = {{token}}\\n")
table = pd.DataFrame({{markup: [markup + "\\u200b"], "password": ["hunter2"], "note": [token]}})
an.configure(preview=lambda event: [table, an.Diff("a", markup, name)])
"""
    tab = notebook('write_file(name, f"new {markup}\\u2066\\nkey = {other}\\n")', setup=setup)
    tab.start(1)
    card = card_of(tab.page, "write_file")
    title = f"{MARKUP}U+202E [redacted]"
    expect(card.locator(".an-view-title")).to_have_text(
        [f"If this replaces {title}", "1 row × 3 columns", title]  # noqa: RUF001
    )
    expect(card.locator(".an-diff").first.locator(".an-diff-text")).to_have_text(
        [f"from the file {MARKUP}", "key = [redacted]", f"new {MARKUP}U+2066", "key = [redacted]"]
    )
    expect(card).to_contain_text("A masked part changes.")
    expect(card.locator("th")).to_have_text([MARKUP, "password", "note"])
    expect(card.locator("td")).to_have_text([f"{MARKUP}U+200B", "[redacted]", "[redacted]"])
    assert card.locator(".an-view :is(img, b, mjx-container)").count() == 0
    assert "ghp_" not in card.inner_html()
    assert "from the file" not in str(nbformat.read(tab.save(), 4).cells[1].outputs)


def test_every_kind_of_view_is_legible_in_both_themes_and_the_inbox(notebook, context, server):
    setup = """
import pandas as pd
from matplotlib.figure import Figure
figure = Figure()
figure.subplots().plot([1, 2])
table = pd.DataFrame({"id": range(99)}, index=[f"r{n}" for n in range(99)])
old = "".join(f"line {n}\\n" for n in range(30))

@an.guard(preview=lambda event: [table, figure, an.Diff(old, old + "a\\u200b", "a.txt"), 3])
def run(code, old_text, new_text):
    pass
"""
    cell = (
        r"""run("def f():\n    return len('a\u202e') + 1  # Why", "a 1 b\nc", "a 2\u200b b \nc")"""
    )
    tab = notebook(cell, setup=PATIENT + setup, own_page=True)
    tab.start(1)
    inbox = open_inbox(context, server)
    for page in (tab.page, inbox):
        card = card_of(page, "run")
        page.bring_to_front()
        expect(card.locator(".an-code-keyword").first).to_have_text("def")
        expect(card.get_by_role("img", name="Figure")).to_have_js_property("naturalWidth", 960)
        page.set_viewport_size({"width": 1280, "height": 1600})
        for scheme in ("light", "dark"):
            tab.set_theme(scheme) if page is tab.page else page.emulate_media(color_scheme=scheme)
            assert accessibility_faults(card.locator(".an-view")) == []


def test_a_megabyte_is_folded_and_opens_in_steps_while_a_preview_hangs(notebook):
    cell = """
an.configure(preview=lambda event: threading.Event().wait())
edit_file("a.txt", *("".join(f"{word} {n}\\n" for n in range(90_000)) for word in ("old", "new")))
print(len(ran))
"""
    tab = notebook(cell, setup=TOOLS)
    tab.start(1)
    card = card_of(tab.page, "edit_file")
    expect(card).to_contain_text("The preview is still running.")
    fold = card.locator(".an-diff > .an-fold")
    expect(fold).to_have_text("179,986 lines not shown: 89,997 added, 89,989 removed")
    expect(card.locator(".an-diff-text").last).to_have_text("new 89999")
    assert card.bounding_box()["height"] < 600
    fold.click()
    expect(fold).to_have_text("179,686 lines not shown: 89,997 added, 89,689 removed")
    assert card.bounding_box()["height"] < 750
    approve(card)
    assert tab.finish(1) == "1"
