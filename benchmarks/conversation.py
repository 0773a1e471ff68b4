"""Frame times while a conversation is scrolled, in JupyterLab in Chromium."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, quantiles

from .cases import Figures
from .results import Result, in_turn

SHORT, LONG = 50, 5_000  # A page holds all of the short one, so it never asks for rows.
CELL = """
%load_ext agentnotify_nb
import agentnotify_nb as an
texts = [
    "Check row {{}}.",
    "Row {{}} has **two** faults:\\n\\n- `id` is null\\n- the date is late",
    "Here is row {{}}.\\n\\n| id | total |\\n|---|---|\\n| 1 | 20 |\\n| 2 | 35 |",
    "For row {{}}:\\n\\n```sql\\nSELECT *\\nFROM orders\\n```\\n\\n" + "It reads one table. " * 20,
]
for n in range({size}):
    an.emit(an.MessageAdded(role="assistant" if n % 4 else "user", content=texts[n % 4].format(n)))
an.guard(lambda: None)()
"""
# 40 pixels a frame is a brisk wheel. The view turns round at either end.
SCROLL = """async (view) => {
    const frame = () => new Promise(requestAnimationFrame);
    const times = [];
    let [last, step, blank] = [await frame(), -40, 0];
    while (times.length < 300) {
        const before = view.scrollTop;
        view.scrollTop += step;
        if (view.scrollTop === before) step = -step;
        const now = await frame();
        times.push(now - last);
        last = now;
        const [rows, box] = [view.querySelector("[role=list]"), view].map((each) => each.getBoundingClientRect());
        blank += rows.top > box.top + 1 || rows.bottom < box.bottom - 1;
    }
    return { times, blank };
}"""  # noqa: E501


def conversation() -> Iterator[Result]:
    from playwright.sync_api import Locator, sync_playwright

    from tests.support.lab import Server, Tab, launch

    def opened(size: int) -> Locator:
        context = browser.new_context(viewport={"width": 1280, "height": 1400})
        tab = Tab(context, server, server.write([CELL.format(size=size).strip()]))
        tab.start(0)
        tab.button("Approve").wait_for()
        tab.page.get_by_role("tab", name="Conversation").click()
        view = tab.page.get_by_role("tabpanel", name="Conversation")
        view.get_by_text(f"row {size - 1}").wait_for()
        return view

    def scroll(view: Locator) -> Figures:
        view.scroll_into_view_if_needed()
        frames = view.evaluate(SCROLL)
        times = frames["times"]
        filled = 100 - 100 * frames["blank"] / len(times)
        return {"mean": mean(times), "slow": quantiles(times, n=20)[-1], "filled": filled}

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server, browser = Server(Path(folder)), launch(playwright)
        try:
            long, short = opened(LONG), opened(SHORT)
            ours, theirs = in_turn(5, lambda: scroll(long), lambda: scroll(short))
        finally:
            browser.close()
            server.close()
    name, peer = f"scrolling {LONG:,} messages", f"{SHORT} messages"
    yield Result(f"Mean frame, {name}", peer, ours["mean"], theirs["mean"], "ms", most=1.2)
    yield Result(f"95th percentile frame, {name}", peer, ours["slow"], theirs["slow"], "ms", most=2)
    yield Result(
        f"Frames with no gap, {name}", peer, ours["filled"], theirs["filled"], "%", least=0.95
    )
