"""A real marimo server, under `edit` or `run`, and its pages in Chromium."""

import os
import signal
import socket
import subprocess
import sys
import textwrap
import urllib.request
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from . import ROOT, python_path, until

_CONFIG = """
[runtime]
auto_instantiate = true
[display]
theme = "system"
[save]
autosave = "off"
[completion]
copilot = false
[language_servers.pylsp]
enabled = false
"""


def environment(folder):
    """marimo reads and writes nothing of the user's. `AGENTNOTIFY_TEST_MARIMO` selects another."""
    names = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "AGENTNOTIFY_HOME")
    env = {**os.environ, **{name: str(folder / name.lower()) for name in names}}
    config = folder / "xdg_config_home" / "marimo" / "marimo.toml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(_CONFIG)
    packages = python_path(os.environ.get("AGENTNOTIFY_TEST_MARIMO"), ROOT)
    return {**env, "PYTHONPATH": packages}


def write_notebook(path, cells):
    """marimo works out for itself what each cell reads and defines."""
    bodies = (textwrap.indent(textwrap.dedent(cell).strip(), "    ") for cell in cells)
    defined = (
        f"@app.cell\n{'async ' * ('await ' in it)}def _():\n{it}\n    return" for it in bodies
    )
    main = 'if __name__ == "__main__":\n    app.run()\n'
    path.write_text("\n\n\n".join(["import marimo\n\napp = marimo.App()", *defined, main]))
    return path


class Server:
    def __init__(self, folder, mode, notebooks, *flags):
        self.root, self.log, self.env = folder / "notebooks", folder / "log", environment(folder)
        self.root.mkdir()
        for name, cells in notebooks.items():  # `run` serves only those that it starts with.
            write_notebook(self.root / f"{name}.py", cells)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        options = ["--headless", "--no-token", "--host", "127.0.0.1", "--port", str(port), *flags]
        options += ["--skip-update-check"] if mode == "edit" else []
        command = [sys.executable, "-m", "marimo", "-y", mode, str(self.root), *options]
        with self.log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = subprocess.Popen(
                command, env=self.env, cwd=self.root, start_new_session=True, **streams
            )
        until(self._is_up, 120)

    def _is_up(self):
        assert self._process.poll() is None, self.log.read_text()
        try:
            with urllib.request.urlopen(f"{self.url}/health", timeout=10):
                return True
        except OSError:
            return False

    def open(self, context, name, **query):
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        page.goto(f"{self.url}/?{urlencode({'file': f'{name}.py', **query})}")
        return page

    def close(self):
        self._process.terminate()
        self._process.wait(60)
        with suppress(ProcessLookupError):  # marimo leaves a notebook's pool running.
            os.killpg(self._process.pid, signal.SIGKILL)
