"""A real Voila, whose page can ask from a widget's callback but not while its cells first run."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from agentnotify_nb.inbox import client

from ..support import TRANSPORT, manual, until
from ..support.lab import accessibility_faults, as_flags, lab_environment, write_notebook
from ..support.recording import agentnotify
from ..support.services import free_port

pytestmark = pytest.mark.browser

# The manual's own app, whose button deletes old.csv.
(_, APP), *_ = manual.snippets("docs/hosts/voila.md")
BARE_BUTTON = """
bare = widgets.Button(description="With no Output")
bare.on_click(lambda _: setattr(bare, "description", delete_file("bare.csv")))
bare
"""
GUARD = "import agentnotify_nb as an\ndelete = an.guard(lambda path: f'Deleted {path}')"
NOTEBOOKS = {
    "app.ipynb": [APP, BARE_BUTTON],
    "first.ipynb": [GUARD, "delete('a')"],
    "waits.ipynb": [GUARD, "an.configure(unattended='wait')\nprint(delete('a'))"],
}
FIX = "Voila runs the notebook's cells before its page can ask. Make the call from a widget's"


class Voila:
    def __init__(self, folder, options):
        self.root, self.log = folder / "notebooks", folder / "voila.log"
        self.root.mkdir()
        for name, cells in NOTEBOOKS.items():
            write_notebook(self.root, cells, name)
        self.env = lab_environment(folder)
        place = {"Voila.ip": "127.0.0.1", "port": free_port(), "KernelManager.transport": TRANSPORT}
        command = [sys.executable, "-m", "voila", "--no-browser", *as_flags({**place, **options})]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, self.root], env=self.env, stdout=log, stderr=log
            )

    def url(self):
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r"running at:\s+(http\S+)\s", self.log.read_text())
        return found and found[1]


@contextmanager
def started(tmp_path_factory, **options):
    voila = Voila(tmp_path_factory.mktemp("voila"), options)
    try:
        until(voila.url, 120)
        yield voila
    finally:
        voila.process.terminate()
        voila.process.wait(60)


@pytest.fixture(scope="module")
def voila(chromium, tmp_path_factory):
    with started(tmp_path_factory) as running:
        yield running


@pytest.fixture
def visit(chromium):
    with chromium.new_page() as page:
        page.set_default_timeout(90_000)
        # Voila's icons are on a CDN. A `route` would hold the page up whenever the test polls.
        devtools = chromium.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.setBlockedURLs", {"urls": ["https://*"]})

        def visit(voila, name):
            page.goto(f"{voila.url()}voila/render/{name}", wait_until="commit")
            return page

        yield visit


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_buttons_callback_asks_in_the_page(voila, visit):
    page = visit(voila, "app.ipynb")
    press(page, "Tidy up")
    assert accessibility_faults(page.locator(".an-card")) == []
    press(page, "Deny")
    expect(page.locator("body")).to_contain_text("Nothing was deleted.")
    expect(page.locator("body")).not_to_contain_text("Deleted old.csv")

    press(page, "Tidy up")
    press(page, "Approve")
    expect(page.locator("body")).to_contain_text("Deleted old.csv")
    expect(page.locator("body")).not_to_contain_text("Nothing was deleted.")
    panel = page.locator(".widget-output .an-root")
    expect(panel).to_contain_text("Finished")

    press(page, "With no Output")
    press(page, "Approve")
    expect(page.get_by_role("button", name="Deleted bare.csv")).to_be_visible()
    expect(panel).to_contain_text("old.csv")
    expect(page.locator("body")).not_to_contain_text("model not found")


def test_the_first_execution_is_denied_with_the_cause_and_the_fix(voila, visit):
    page = visit(voila, "first.ipynb")
    expect(page.locator(".agentnotify-record")).to_contain_text(FIX)
    assert FIX in voila.log.read_text()


def test_the_first_execution_can_wait_for_an_answer_from_elsewhere(voila, visit, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", voila.env["AGENTNOTIFY_HOME"])
    page = visit(voila, "waits.ipynb")
    (prompt,) = until(client.open_prompts)
    expect(page.locator("body")).to_contain_text("Executing")
    assert agentnotify("approve", prompt.ticket).returncode == 0
    expect(page.get_by_text("Deleted a", exact=True).last).to_be_visible()
