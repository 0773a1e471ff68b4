"""Toasts, cards and the input box where nothing can float."""

import pytest
from playwright.sync_api import expect

from ...support import until

pytestmark = pytest.mark.browser

# Toasts that were drawn over a card or a control, at any moment since the page was loaded.
WATCH_COVERING = """
window.covered = new Set();
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const look = () => {
    for (const toast of document.querySelectorAll(".an-toast")) {
        if (!toast.checkVisibility({ visibilityProperty: true })) continue;
        for (const other of document.querySelectorAll(".an-card, .an-steering"))
            if (overlap(toast.getBoundingClientRect(), other.getBoundingClientRect())) covered.add(toast.textContent);
    }
};
// The newest resize observer is the last code to run before a frame is painted.
const beforePaint = () => {
    new ResizeObserver((_, observer) => (observer.disconnect(), look())).observe(document.documentElement);
    requestAnimationFrame(beforePaint);
};
addEventListener("load", beforePaint);
"""


def holds(outer, inner):
    sides = (("x", "width"), ("y", "height"))
    return all(
        outer[at] <= inner[at] <= outer[at] + outer[size] - inner[size] for at, size in sides
    )


def stray_toasts(host, cell):
    """Those that are shown, but not wholly in the view and in their own output."""
    outputs = host.outputs(cell)
    boxes = [
        each.bounding_box() for each in host.frame(cell).query_selector_all(".an-toast:visible")
    ]
    rooms = (host.view, outputs.bounding_box())
    return [box for box in boxes if box and not all(holds(room, box) for room in rooms)]


@pytest.mark.parametrize(("kind", "width"), [("vscode", 1280), ("colab", 420)])
def test_each_toast_is_in_view_and_neither_covers_nor_moves_a_card(
    open_host, tmp_path, kind, width
):
    go = tmp_path / "go"
    host = open_host(kind, size=(width, 700), before=WATCH_COVERING)
    cell = host.start(f"""
import os
def chat():
    while not os.path.exists({str(go)!r}): time.sleep(0.02)
    an.emit(an.AgentError(error="disk full")); an.emit("meanwhile")
with an.task("tidy"):
    for n in range(8): an.emit(f"step {{n}}")
    threading.Thread(target=chat).start()
    delete("a"); delete("b", body="line\\n" * 40, more="line\\n" * 40)
""")
    outputs, approve = host.outputs(cell), host.button(cell, "Approve")
    error = outputs.locator(".an-toast", has_text="disk full")
    expect(approve).to_be_enabled()
    place = approve.bounding_box()
    go.touch()
    expect(outputs.locator(".an-toast", has_text="meanwhile")).to_be_visible()
    expect(error).to_be_visible()
    assert stray_toasts(host, cell) == []
    assert approve.bounding_box() == place

    host.scroll_to(approve)  # The panel's head is above the view.
    until(lambda: stray_toasts(host, cell) == [])
    expect(error).to_be_visible()
    host.scroll_by(2000)
    expect(error).to_be_hidden()
    expect(host.frame(cell).locator(".an-dock .an-card")).to_have_count(0)
    host.scroll_to(approve, below=400)
    expect(error).to_be_visible()

    host.press(cell, "Approve")
    expect(outputs.locator(".an-card")).to_contain_text("body")
    host.scroll_to(approve, below=400)
    host.press(cell, "Approve")
    assert host.finish(cell) == ""
    host.scroll_to(outputs)
    expect(outputs.locator(".agentnotify-record .an-toast", has_text="disk full")).to_be_visible()
    until(lambda: stray_toasts(host, cell) == [])
    assert host.frame(cell).evaluate("[...covered]") == []
    error.get_by_role("button", name="Dismiss").click()
    expect(error).to_have_count(0)


def test_a_toast_waits_for_its_output_to_come_into_view(open_host):
    host = open_host("vscode")
    host.scroll_by(1000)
    earlier = host.start("an.emit('earlier'); print('line\\n' * 80)")
    waiting = host.outputs(earlier).locator(".an-toast")
    expect(waiting).to_be_attached()
    later = host.outputs(host.start("an.emit('later')")).locator(".an-toast")
    expect(later).to_be_attached()
    expect(later).to_have_count(0)  # So the earlier one's time is up too.
    expect(waiting).to_be_hidden()
    host.scroll_by(-1000)
    expect(waiting).to_be_visible()
    assert stray_toasts(host, earlier) == []


def test_approve_all_takes_only_the_cards_in_view(open_host):
    host = open_host("vscode", size=(1280, 640))
    cell = host.start("with ThreadPoolExecutor(6) as pool: list(pool.map(delete, 'abcdef'))")
    cards = host.outputs(cell).locator(".an-card:visible")
    expect(cards).to_have_count(6)
    host.scroll_to(cards.nth(2), below=4)
    host.page.set_viewport_size(
        {"width": 1280, "height": 64 + int(2.2 * cards.first.bounding_box()["height"])}
    )
    expect(cards.nth(2).get_by_role("button", name="Approve all 2")).to_be_enabled()
    expect(cards.nth(1).locator(".an-batch")).to_be_empty()
    host.press(cell, "Approve all 2")
    expect(cards).to_have_count(4)


def test_without_the_widgets_script_the_box_at_the_top_names_the_call(open_host):
    quick = "import agentnotify_nb.notebook.frontend as s; s.ACK_SECONDS = 0.1"
    host = open_host("vscode", quick, script="missing")
    cell = host.start("print(delete('a.txt'))")
    box = host.page.get_by_label('Your code wants to run delete(path="a.txt") Approve?')
    box.fill("y")
    expect(host.outputs(cell)).to_contain_text("path: a.txt")
    box.press("Enter")
    assert host.finish(cell).endswith("deleted a.txt")


def test_jupyterlab_in_an_ordinary_frame_still_floats(context, server):
    cell = "%load_ext agentnotify_nb\nimport agentnotify_nb as an\nan.emit(an.AgentError(error='disk full')); an.guard(print)('a')"
    lab = f"{server.url}lab/workspaces/framed/tree/{server.write([cell, *['pass'] * 30])}"
    page = context.new_page()
    page.set_default_timeout(60_000)
    outer = f'<iframe src="{lab}?token={server.token}" width="1200" height="800"></iframe>'
    page.route("**/outer", lambda route: route.fulfill(content_type="text/html", body=outer))
    page.goto(f"{server.url}outer")
    frame = page.query_selector("iframe").content_frame()
    notebook = "window.jupyterapp?.shell.currentWidget"
    frame.wait_for_function(f"() => {notebook}?.sessionContext?.session?.kernel?.status === 'idle'")
    frame.evaluate("() => void jupyterapp.commands.execute('notebook:run-cell')")
    expect(frame.locator(".an-panel .an-card")).to_be_visible()
    expect(frame.locator(".an-overlay .an-toast", has_text="disk full")).to_be_in_viewport()
    frame.locator(".jp-WindowedPanel-outer").evaluate("(it) => it.scrollBy(0, 900)")
    expect(frame.locator(".an-dock .an-card")).to_be_in_viewport()
