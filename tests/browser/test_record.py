"""The timeline's opened rows, and the record in a notebook that is saved at any moment."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from ..support.lab import Tab, accessibility_faults

pytestmark = pytest.mark.browser

THREE = "for path in ('first', 'second', 'third'): delete(path)"
MAIL = """
@an.guard
def mail(body, to, copies):
    return "sent"
BODY = "".join(f"Line {n:02} of the report says that the total is unchanged.\\n" for n in range(50))
BODY = BODY.replace("40 of the report", "40 has 1074 sold")[:2_700]
"""
MARKUP = "<img src=x onerror=window.hacked=1></pre></details><b>bold</b> $x$"


def press(tab, name, path):
    card = tab.page.locator(".an-card", has=tab.page.get_by_text(path, exact=True))
    card.get_by_role("button", name=name, exact=True).click()


def wait_at_the_third_prompt(tab):
    press(tab, "Approve", "first")
    press(tab, "Approve", "second")
    expect(tab.page.locator(".an-card").get_by_text("third", exact=True)).to_be_visible()


def wait_for_a_draft_with(tab, text):
    outputs = "jupyterapp.shell.currentWidget.model.toJSON().cells[1].outputs"
    tab.wait(f"JSON.stringify({outputs}).includes({text!r})")


def saved_data(tab):
    (output,) = json.loads(tab.save().read_text())["cells"][1]["outputs"]
    return {kind: "".join(lines) for kind, lines in output["data"].items()}


def open_copy(tab, path, *, trusted):
    """Open a copy of a saved notebook in a JupyterLab page, with no kernel. Returns its record."""
    copy = path.with_stem(f"{path.stem}-{'trusted' if trusted else 'untrusted'}")
    copy.write_text(path.read_text() if trusted else path.read_text().replace("delete(", "del_("))
    options = {"path": copy.name, "kernelPreference": {"shouldStart": False, "canStart": False}}
    tab.command("docmanager:open", **options)
    tab.wait(f"jupyterapp.shell.currentWidget.context.path === {copy.name!r}")
    record = tab.page.locator(f"[id='{tab.js('return nb.id;')}'] .agentnotify-record")
    expect(record).to_be_visible()
    assert tab.js("return nb.model.cells.get(1).trusted;") is trusted
    assert tab.js("return nb.sessionContext.session;") is None
    return record


def assert_reads_well(tab, locator):
    for width, theme in ((420, "dark"), (420, "light")):
        tab.page.set_viewport_size({"width": width, "height": 900})
        tab.set_theme(theme)
        assert accessibility_faults(locator) == []
        overflows = "(it) => [it, ...it.querySelectorAll('[tabindex]')].some((e) => e.scrollWidth > e.clientWidth + 1)"
        assert not locator.evaluate(overflows)
    tab.page.set_viewport_size({"width": 1280, "height": 900})


def assert_shows_the_edit(row):
    expect(row.locator("del")).to_have_text(["1074", "ann"])
    expect(row.locator("ins")).to_have_text(["1047", "bob"])
    expect(row).to_contain_text("… (700 more characters)")
    expect(row.locator("pre", has_text="bob@example.com").last).to_be_visible()
    expect(row.get_by_text("copies", exact=True)).to_be_visible()
    expect(row).to_contain_text("via notebook")
    assert "unchanged.\nLine 01" in row.inner_text()


def test_an_edit_of_a_long_call_reads_in_its_row_and_in_the_reopened_record(notebook):
    tab = notebook("mail(BODY, 'ann@example.com', 3); delete('next')", setup=MAIL, own_page=True)
    tab.command("application:toggle-left-area")
    tab.start(1)
    tab.button("Edit").click()
    body = tab.page.get_by_label("body", exact=True)
    body.fill(body.input_value().replace("1074", "1047"))
    tab.page.get_by_label("to", exact=True).fill("bob@example.com")
    tab.button("Approve edit").click()
    row = tab.cell(1).locator(".an-row", has_text="edited")
    row.locator("summary").click()
    assert_shows_the_edit(row)
    assert_reads_well(tab, tab.cell(1).locator(".an-list"))
    press(tab, "Approve", "next")
    tab.finish(1)
    for trusted in (True, False):
        record = open_copy(
            tab, tab.save() if trusted else tab.server.root / tab.name, trusted=trusted
        )
        record.locator("summary").first.click()
        assert_shows_the_edit(record.locator("details").first)
        assert_reads_well(tab, record)


@pytest.mark.every_kernel
def test_a_save_while_the_third_prompt_waits_reads_with_no_kernel(notebook, server):
    tab = notebook(THREE)
    tab.start(1)
    wait_at_the_third_prompt(tab)
    assert saved_data(tab)["text/plain"].count("Approved by") == 2
    wait_for_a_draft_with(tab, "unanswered")
    assert set(saved_data(tab)) == {"text/html", "text/plain"}
    path = server.root / tab.name
    for trusted in (True, False):
        record = open_copy(tab, path, trusted=trusted)
        expect(record.locator("summary")).to_contain_text(["approved", "approved", "unanswered"])
        expect(record).to_contain_text("Unfinished")
        expect(record.locator("button")).to_have_count(0)
    command = [sys.executable, "-m", "nbconvert", "--to=html", "--stdout", str(path)]
    html = subprocess.run(command, env=server.env, capture_output=True, text=True).stdout
    assert html.count("Approved by") == 2


def test_notebook_7_saves_mid_run_and_keeps_the_decisions_through_a_restart(notebook):
    tab = notebook(THREE, ui="notebook")
    tab.start(1)
    wait_at_the_third_prompt(tab)
    assert saved_data(tab)["text/plain"].count("Approved by") == 2
    wait_for_a_draft_with(tab, "unanswered")
    tab.js("await nb.sessionContext.restartKernel();")
    rows = tab.cell(1).locator(".agentnotify-record summary")
    expect(rows).to_contain_text(["approved", "approved", "unanswered"])
    expect(tab.cell(1)).to_contain_text("Kernel stopped")
    assert saved_data(tab)["text/plain"].count("Approved by") == 2


def test_a_reloaded_tab_and_an_untrusted_one_each_keep_all_decisions(notebook, context, server):
    first = notebook(THREE, "pass", own_page=True)
    first.start(1)
    press(first, "Approve", "first")
    expect(first.cell(1).locator(".an-row")).to_have_count(2)
    first.reload()  # The file is from before the cell ran.
    expect(first.cell(1).locator(".an-row")).to_have_count(2)
    assert saved_data(first)["text/plain"].count("Approved by") == 1
    path = server.root / first.name
    path.write_text(path.read_text().replace('"pass"', '"not signed"'))
    second = Tab(context, server, first.name, busy=True)
    expect(second.cell(1).locator(".agentnotify-record .an-panel")).to_be_visible()
    press(second, "Approve", "second")
    expect(second.page.locator(".an-card").get_by_text("third", exact=True)).to_be_visible()
    assert saved_data(second)["text/plain"].count("Approved by") == 2
    wait_for_a_draft_with(first, "third")
    assert not first.js("return nb.model.dirty;")  # Or it would autosave over the other tab.
    press(second, "Approve", "third")
    for tab in (first, second):
        expect(tab.cell(1).locator(".agentnotify-record:not(.agentnotify-draft)")).to_be_visible()
        expect(tab.cell(1).locator("summary")).to_contain_text(["approved"] * 3)
    assert saved_data(second)["text/plain"].count("Approved by") == 3


def test_drafts_leave_the_live_panel_alone_and_a_moved_cell_keeps_it(notebook, tmp_path):
    go = tmp_path / "go"
    tab = notebook(
        f"""
import os
def meanwhile():
    while not os.path.exists({str(go)!r}): time.sleep(0.01)
    an.guard(lambda: None, responder=lambda prompt: prompt.approve())()
for n in range(30): an.emit(f"step {{n}}")
threading.Thread(target=meanwhile).start()
delete("a")
""",
        "pass",
    )
    tab.start(1)
    tab.button("Edit").click()
    rows = tab.cell(1).locator(".an-list")
    rows.evaluate("(list) => { list.scrollTop = 100; }")
    field = tab.page.get_by_label("path", exact=True)
    field.fill("half typed")
    field.evaluate("(field) => field.setSelectionRange(2, 6)")
    tab.save()
    where = field.bounding_box()
    tab.js("""
        window.redrawn = 0;
        const panel = document.querySelector(".an-panel");
        const count = (changes) => changes.forEach(({ removedNodes }) => removedNodes.forEach((node) => (redrawn += node.contains(panel))));
        new MutationObserver(count).observe(nb.node, { childList: true, subtree: true });
    """)
    go.touch()
    wait_for_a_draft_with(tab, "Approved")
    assert tab.js("return redrawn;") == 0
    assert tab.js("return nb.model.dirty;")
    expect(field).to_be_focused()
    assert field.evaluate("(it) => [it.value, it.selectionStart, it.selectionEnd]") == [
        "half typed",
        2,
        6,
    ]
    assert field.bounding_box() == where
    assert rows.evaluate("(list) => list.scrollTop") == 100

    tab.js("nb.content.activeCellIndex = 1;")
    tab.command("notebook:move-cell-down")
    expect(tab.cell(2).locator(".an-panel").get_by_label("path", exact=True)).to_have_value(
        "half typed"
    )
    tab.button("Approve edit").click()
    expect(tab.cell(2).locator(".agentnotify-record")).to_contain_text("Finished")


def test_the_filter_finds_what_a_row_holds_and_hostile_text_stays_text(notebook):
    tab = notebook(
        f"""
@an.guard(ask=False)
def query(sql, table): raise ValueError("no such column")
with an.task("tidy"):
    an.emit(an.GenerationEnd(model="m", content="First I look.\\n\\n" + {MARKUP!r} + " then" * 99 + " conclude"))
    for n in range(9): an.guard(lambda n: f"result{{n}}", ask=False)(n)
    try: query("select " * 99, "customers")
    except ValueError: pass
    refuse = lambda prompt: prompt.deny("too risky " + {MARKUP!r})
    an.guard(lambda **more: 1, responder=refuse, on_deny="return")(**{{{MARKUP!r}: {MARKUP!r}}})
    an.guard(lambda: 1, responder=lambda prompt: prompt.respond("cached " + {MARKUP!r}))()
    delete("a")
"""
    )
    tab.start(1)
    rows = tab.cell(1).locator(".an-row")
    expect(rows.nth(1)).to_contain_text("First I look. <img")
    found = {
        "such column": "query",
        "result7": "n=7",
        "customers": 'table="customers"',
        "risky": "denied",
        "conclude": "First I look.",
        "cached": "responded",
    }
    for typed, shown in found.items():
        tab.cell(1).get_by_label("Filter the timeline").fill(typed)
        expect(rows).to_contain_text([shown])
        expect(rows).to_have_count(1)
    rows.locator("summary").click()
    expect(rows.locator("pre", has_text="cached")).to_have_text(f"cached {MARKUP}")
    tab.button("Approve").click()
    tab.finish(1)
    record = tab.cell(1).locator(".agentnotify-record")
    for text in (
        f"too risky {MARKUP}",
        f"{MARKUP}: {MARKUP}",
        f"cached {MARKUP}",
        f"{MARKUP} then",
    ):
        expect(record.locator("pre", has_text=text).first).to_be_attached()
    expect(record.locator("img, mjx-container")).to_have_count(0)
    assert tab.js("return window.hacked;") is None
