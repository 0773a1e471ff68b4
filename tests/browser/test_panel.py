"""The list, toasts, hidden tabs, and what is saved."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from ..support.lab import Tab

pytestmark = pytest.mark.browser


def test_a_row_opens_to_its_arguments_and_result_while_the_cell_runs(notebook):
    tab = notebook("an.guard(lambda city: f'sunny in {city}', ask=False)('Oslo'); delete('a')")
    tab.start(1)
    row = tab.cell(1).locator(".an-row").first
    expect(row.locator(".an-time")).to_contain_text("ms")
    row.locator("summary").press("Enter")
    expect(row.locator("pre")).to_have_text(["Oslo", "sunny in Oslo"])


def test_toasts_merge_errors_stay_and_a_click_jumps_to_the_cell(notebook):
    burst = "for n in range(500): an.emit(f'step {n}')\nfor n in range(3): an.emit(an.AgentError(error='disk full'))"
    tab = notebook(f"delete('a')\n{burst}", *["pass"] * 60)
    tab.start(1)
    expect(tab.button("Approve")).to_be_visible()
    tab.scroll_to(60)
    tab.page.locator(".an-dock").get_by_role("button", name="Approve").click()
    passing = tab.page.locator(".an-toast", has_text="step 499")
    error = tab.page.locator(".an-toast", has_text="Error: disk full")
    expect(passing).to_be_in_viewport()
    expect(error).to_contain_text("3 times")
    assert tab.page.locator(".an-toast").count() == 2
    expect(passing).to_have_count(0)
    expect(tab.cell(1)).not_to_be_in_viewport()
    error.get_by_text("disk full").click()
    expect(tab.cell(1).locator(".agentnotify-record")).to_be_in_viewport()
    error.get_by_role("button", name="Dismiss").click()
    expect(error).to_have_count(0)


def test_a_cell_that_ends_at_once_still_gets_its_toast(notebook):
    tab = notebook("an.emit('hello there')")
    tab.run(1)
    expect(tab.page.locator(".an-toast")).to_contain_text("hello there")


# Headless Chromium hides no tab and has no desktop, so both are stood in for.
DESKTOP = """
window.shown = [];
window.Notification = class {
  static permission = "default";
  static async requestPermission() { this.askedOnClick = navigator.userActivation.isActive; this.permission = "granted"; }
  constructor(title, { body }) { shown.push(Object.assign(this, { title, body })); }
  close() { this.closed = true; }
};
window.hide = (hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
};
"""


def test_a_hidden_tab_gets_a_desktop_notification_and_a_mark(notebook, tmp_path):
    go = tmp_path / "go"  # A hidden tab takes no click, so the answer comes from code.
    setup = f"""
import os
def approve_later(prompt):
    while not os.path.exists({str(go)!r}): time.sleep(0.01)
    prompt.approve()
an.configure(responder=lambda it: threading.Thread(target=approve_later, args=[it]).start())
"""
    tab = notebook("with an.task('tidy'): delete('a')", setup=setup, own_page=True)
    tab.js(DESKTOP)
    tab.start(1)
    expect(tab.button("Approve")).to_be_visible()
    assert tab.js("return [Notification.permission, shown];") == ["default", []]
    tab.button("Notify me").click()
    tab.page.get_by_label("Show a desktop notification").check()
    assert tab.js("hide(true); return Notification.askedOnClick;")
    assert tab.page.title().startswith("● ")
    tab.js("document.title = 'renamed';")
    expect(tab.page).to_have_title("● renamed")
    go.touch()
    tab.wait("shown.length === 2")
    assert tab.js("return shown.map((n) => [n.body, !!n.closed]);") == [
        ["Your code wants to run delete", True],
        ["✅ Finished: tidy", False],
    ]
    tab.js("hide(false);")
    assert "●" not in tab.page.title()


def test_a_hundred_thousand_events_leave_the_page_usable_and_the_file_small(notebook, server):
    flood = "for n in range(100_000): an.emit(f'event {n} ' + 'x' * 200)"
    tab = notebook(f"{flood}\nprint(delete('after'))", "")
    tab.start(1)
    expect(tab.cell(1).locator(".an-row").first).to_be_attached()
    tab.cell(2).locator(".cm-content").fill("typed meanwhile")
    tab.button("Approve").hover()
    assert tab.page.locator(".an-root *").count() < 2000
    tab.button("Approve").click()
    assert tab.finish(1) == "deleted after"
    expect(tab.cell(1)).to_contain_text("100,004 events")
    saved = tab.save()
    assert saved.stat().st_size < 200_000
    assert "typed meanwhile" in saved.read_text()
    # Other tests' kernels write to this log too, and may mention IOPub as they are shut down.
    assert [line for line in server.log.read_text().splitlines() if "rate exceeded" in line] == []


@pytest.mark.parametrize("ui", ["lab", "notebook"])
def test_the_saved_notebook_reads_with_no_kernel_and_holds_no_secret(notebook, context, server, ui):
    setup = """
SECRET = "made-up-" + "123"
@an.guard
def fetch(url, headers, max_tokens):
    ran.append(headers == {"Authorization": f"Bearer {SECRET}"})
    return f"sent {SECRET} for $5 and $6"
"""
    call = "fetch('a', {'Authorization': f'Bearer {SECRET}'}, max_tokens=50)\nprint(ran)"
    tab = notebook(call, ui=ui, setup=setup, own_page=True)
    tab.command("@jupyter-widgets/jupyterlab-manager:saveWidgetState")
    tab.start(1)
    tab.button("Edit").click()
    tab.page.get_by_label("url", exact=True).fill("edited-url")
    midway = tab.save().read_text()
    assert "widget-state" in midway
    tab.button("Approve edit").click()
    assert tab.finish(1) == "[True]"
    saved = tab.save()
    command = [sys.executable, "-m", "nbconvert", "--to=html", "--stdout", str(saved)]
    html = subprocess.run(command, env=server.env, capture_output=True, text=True).stdout
    assert 'url="edited-url"' in html
    assert "max_tokens=50" in html
    assert "made-up-123" not in midway + saved.read_text() + html + tab.page.content()

    tab.command("@jupyter-widgets/jupyterlab-manager:saveWidgetState")
    tab.js("await nb.sessionContext.shutdown();")
    tab.page.close()
    again = Tab(context, server, tab.name, ui)
    record = again.cell(1).locator(".jp-RenderedHTML")
    record.locator("summary").click()
    expect(record).to_contain_text("Edited by")
    expect(record.get_by_text("sent [redacted] for $5 and $6")).to_be_visible()
    expect(again.page.locator(".an-toast, .an-card")).to_have_count(0)
    expect(again.page.get_by_text("model not found")).to_have_count(0)
