import os

import pytest
from playwright.sync_api import Locator, expect, sync_playwright

from ..notebook.conftest import SETUP
from ..support.lab import Server, Tab, chromium_path, launch_with_profile

expect.set_options(timeout=60_000)

WATCH_CLICK = """() => {
    window.wasRefused = false;
    const note = (event) => (window.wasRefused = event.defaultPrevented && event.target.matches("button[aria-disabled]"));
    window.addEventListener("click", note, { once: true });
}"""


@pytest.fixture(autouse=True)
def presses_again(monkeypatch):
    """A card can move between Playwright's look at a button and its click, which then does not count.

    So `click()` tries again, as a person would. To test a press that must not count, use the mouse.
    """
    click_once = Locator.click

    def click(locator, **options):
        for _ in range(5):
            locator.page.evaluate(WATCH_CLICK)
            click_once(locator, **options)
            if options or not locator.page.evaluate("window.wasRefused"):
                return
        pytest.fail(f"Five clicks were refused: {locator}")

    monkeypatch.setattr(Locator, "click", click)


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    with sync_playwright() as playwright:
        if chromium_path(playwright) is None:
            pytest.skip("NO CHROMIUM: nothing was tested in a browser. Put chromium on PATH.")
        profile = tmp_path_factory.mktemp("chromium")
        browser = launch_with_profile(playwright, profile, viewport={"width": 1280, "height": 900})
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def server(chromium, tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("jupyter"))
    yield running
    running.close()


@pytest.fixture(scope="package")
def idle_tabs():
    """The JupyterLab page that the last test left, if any. Loading one takes longer than most tests."""
    return []


@pytest.fixture
def context(chromium, server, idle_tabs):
    blank = chromium.pages[0]  # Chromium would end with its last page.
    yield chromium
    for page in set(chromium.pages) - {blank, *(tab.page for tab in idle_tabs)}:
        page.close()
    devtools = chromium.new_cdp_session(blank)
    stores = "local_storage,indexeddb,cache_storage,service_workers"
    devtools.send("Storage.clearDataForOrigin", {"origin": server.url, "storageTypes": stores})
    devtools.detach()
    server.stop_kernels()


@pytest.fixture
def notebook(context, server, idle_tabs, request):
    """Open a notebook of these cells, after a cell 0 that has been run.

    A test that reloads, closes or alters its JupyterLab page must ask for its `own_page`.
    """
    tabs, shared = [], []

    def open_notebook(*cells, ui="lab", setup="", own_page=False):
        packages = os.environ.get("AGENTNOTIFY_TEST_KERNEL", "")
        check = f"import ipykernel; assert ipykernel.__file__.startswith({packages!r})"
        name = server.write([f"%load_ext agentnotify_nb\n{check}\n{SETUP}\n{setup}", *cells])
        shares = ui == "lab" and not own_page
        if shares and idle_tabs:
            (tab := idle_tabs.pop()).open(name)
        else:
            tab = Tab(context, server, name, ui)
        tabs.append(tab)
        if shares:
            shared.append(tab)
        with tab.waking_kernel():
            assert tab.run(0) == ""
        return tab

    failures = request.session.testsfailed
    yield open_notebook
    assert [error for tab in tabs for error in tab.errors if "blob:" in error] == []
    if shared and request.session.testsfailed == failures:
        shared[0].clear()
        idle_tabs.append(shared[0])
