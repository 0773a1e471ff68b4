"""Take the README's pictures: the quickstart in real JupyterLab, waiting for a click.

Run from the checkout, after scripts/test: .venv/bin/python -m scripts.screenshot
"""

import shutil
import tempfile
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, expect, sync_playwright

from tests.support import ROOT
from tests.support.lab import Server, Tab, launch

QUICKSTART = ROOT / "notebooks" / "quickstart.ipynb"


def take(browser: Browser, server: Server, scheme: str) -> None:
    cells = nbformat.read(QUICKSTART, 4).cells
    index = next(n for n, cell in enumerate(cells) if "an.watch(" in cell.source)
    context = browser.new_context(
        viewport={"width": 1000, "height": 770}, color_scheme=scheme, device_scale_factor=1.5
    )
    tab = Tab(context, server, QUICKSTART.name)
    tab.command("application:toggle-left-area")
    tab.command("notebook:run-all-cells")
    # That line has the paths and the name of the machine that takes the picture.
    tab.page.add_style_tag(content=".an-machine { display: none; }")
    expect(tab.button("Approve")).to_be_visible(timeout=60_000)
    tab.js(
        f"nb.content.activeCellIndex = {index}; await nb.content.scrollToItem({index}, 'start');"
    )
    tab.cell(index).evaluate("cell => cell.scrollIntoView({block: 'start'})")
    expect(tab.cell(index).locator(".an-card")).to_be_in_viewport(ratio=1)
    expect(tab.page.locator(".an-toast")).to_have_count(0, timeout=60_000)
    expect(tab.button("Approve")).to_be_enabled()
    tab.page.screenshot(path=ROOT / "docs" / f"approve-{scheme}.png", animations="disabled")
    context.close()
    server.stop_kernels()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder))
        try:
            shutil.copy(QUICKSTART, server.root)
            browser = launch(playwright)
            for scheme in ("light", "dark"):
                take(browser, server, scheme)
        finally:
            server.close()


if __name__ == "__main__":
    main()
