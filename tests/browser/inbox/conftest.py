import subprocess
import sys
import textwrap
from contextlib import ExitStack

import pytest

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {
        "viewport": {"width": 390, "height": 700},
        "has_touch": True,
        "is_mobile": True,
        "color_scheme": "dark",
    },
}


@pytest.fixture
def home(server, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", server.env["AGENTNOTIFY_HOME"])


@pytest.fixture(params=SCREENS)
def page(request, chromium):
    """A page of a browser that has not logged in. No script may fail or break the page's policy."""
    context = chromium.browser.new_context(**SCREENS[request.param])
    context.set_default_timeout(60_000)
    made, faults = context.new_page(), []
    made.on("pageerror", lambda error: faults.append(error.stack))
    made.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    yield made
    context.close()
    assert faults == []


@pytest.fixture
def visit(page, server):
    """Log in, and open the inbox at this query or fragment."""
    page.context.request.get(f"{server.url}agentnotify?token={server.token}")
    return lambda rest="": page.goto(f"{server.url}agentnotify{rest}")


@pytest.fixture
def script(tmp_path, home):
    """Start a script at a path under the test's folder. It is killed at the end."""
    with ExitStack() as stack:

        def start(name, source):
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            if not path.exists():
                path.write_text(f"import agentnotify_nb as an\n{textwrap.dedent(source)}")
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = [sys.executable, "-u", path]
            child = stack.enter_context(
                subprocess.Popen(command, cwd=path.parent, text=True, **pipes)
            )
            stack.callback(child.kill)
            return child

        yield start


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def overflow(page):
    """How much wider the page is than its screen."""
    return page.evaluate("document.documentElement.scrollWidth") - page.viewport_size["width"]
