import functools
import json
import subprocess
import sys

import pytest

from ...support import until
from ...support.marimo import Server
from .notebooks import NOTEBOOKS


class Viewer:
    """One tab, and the log that its notebook writes."""

    def __init__(self, server, context, name, log, **query):
        self.server, self.log = server, log
        self.page = server.open(context, name, log=log, **query)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))

    def card(self, text):
        return self.page.locator(".an-card", has_text=text)

    def press(self, name, text):
        self.card(text).get_by_role("button", name=name, exact=True).click()

    def edit(self, text, new):
        self.press("Edit", text)
        self.page.get_by_label("path", exact=True).fill(new)
        self.page.get_by_role("button", name="Approve edit").click()

    def record(self, text):
        return self.page.locator(".agentnotify-record:not(.agentnotify-draft)", has_text=text)

    def cell(self, code):
        return self.page.locator(
            ".marimo-cell", has=self.page.locator(".cm-content", has_text=code)
        )

    def notes(self, count):
        """The log's lines, once it has that many."""

        def read():
            if not self.page.is_closed():
                self.page.evaluate("0")  # Playwright serves a page's routes only during a call.
            lines = self.log.read_text().splitlines() if self.log.exists() else []
            return len(lines) >= count and lines

        return until(read)

    def command(self, *arguments):
        command = [sys.executable, "-c", "from agentnotify_nb.cli import main; main()", *arguments]
        done = subprocess.run(command, env=self.server.env, capture_output=True, text=True)
        return done.stdout

    def journal(self):
        files = self.server.root.parent.glob("agentnotify_home/journal/*.jsonl")
        lines = (line for path in files for line in path.read_text().splitlines(keepends=True))
        return [json.loads(line) for line in lines if line.endswith("\n")]


@pytest.fixture(scope="package")
def marimo_server(chromium, tmp_path_factory):
    started = []

    @functools.cache
    def start(mode, purpose):
        flags = ["--session-ttl", "1"] if mode == "run" else []
        started.append(
            Server(tmp_path_factory.mktemp(f"{mode}-{purpose}"), mode, NOTEBOOKS, *flags)
        )
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def visit(chromium, marimo_server, tmp_path):
    viewers = []

    def open_notebook(mode, name, **query):
        log = tmp_path / f"{len(viewers)}.log"
        # An app's process that has our package loaded taps a new kernel before its first cell runs.
        purpose = name if (mode, name) == ("run", "no_tap") else "shared"
        viewers.append(Viewer(marimo_server(mode, purpose), chromium, name, log, **query))
        return viewers[-1]

    yield open_notebook
    for viewer in viewers:
        viewer.page.close()
    assert [error for viewer in viewers for error in viewer.errors if "blob:" in error] == []
    assert [viewer for viewer in viewers if "not followed" in viewer.server.log.read_text()] == []
