import os

import pytest
from playwright.sync_api import expect, sync_playwright

from ..notebook.conftest import SETUP
from ..support.lab import Server, Tab, chromium_path, launch_with_profile

expect.set_options(timeout=60_000)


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


@pytest.fixture
def context(chromium, server):
    """Of all that a test leaves in the browser, the next finds only the cached scripts."""
    (blank,) = chromium.pages  # Chromium would end with its last page.
    yield chromium
    for page in chromium.pages:
        if page is not blank:
            page.close()
    devtools = chromium.new_cdp_session(blank)
    stores = "cookies,local_storage,indexeddb,cache_storage,service_workers"
    devtools.send("Storage.clearDataForOrigin", {"origin": server.url, "storageTypes": stores})
    devtools.detach()
    server.stop_kernels()


@pytest.fixture
def notebook(context, server):
    """Open a notebook of these cells, after a cell 0 that has been run."""
    tabs = []

    def open_notebook(*cells, ui="lab", setup=""):
        packages = os.environ.get("AGENTNOTIFY_TEST_KERNEL", "")
        check = f"import ipykernel; assert ipykernel.__file__.startswith({packages!r})"
        name = server.write([f"%load_ext agentnotify_nb\n{check}\n{SETUP}\n{setup}", *cells])
        tabs.append(tab := Tab(context, server, name, ui))
        assert tab.run(0) == ""
        return tab

    yield open_notebook
    assert [error for tab in tabs for error in tab.errors if "blob:" in error] == []
