"""A real Jupyter server, and its JupyterLab and Notebook 7 pages in Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

from . import ROOT, TRANSPORT, isolated_jupyter, python_path, until

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# A page lives for seconds, which is too short for V8's optimising compilers to pay off.
_SHORT_LIVED = "--js-flags=--no-opt --no-maglev --min-semi-space-size=64"
# Extensions that do nothing in a notebook, but add to every page load.
_UNUSED = """audio console csvviewer extensionmanager fileeditor help htmlviewer hub imageviewer json
logconsole lsp markdownviewer pdf pluginmanager settingeditor terminal video workspaces""".split()  # noqa: SIM905
_NOTEBOOK = "jupyterapp.shell.currentWidget"
_AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
# JupyterLab's body has no height, so axe would take all text for hidden and check no contrast.
_RUN_AXE = """async (elements) => {
    document.body.style.minHeight = "100vh";
    const { violations } = await axe.run({ include: elements }, { resultTypes: ["violations"] });
    document.body.style.minHeight = "";
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    return serious.flatMap(({ id, nodes }) => nodes.map((n) => `${id}: ${n.html} ${n.failureSummary}`));
}"""


def chromium_path(playwright):
    """Chromium from PATH, else Playwright's own, else None."""
    names = ("chromium", "chromium-browser", "google-chrome")
    own = playwright.chromium.executable_path
    return next(filter(None, map(shutil.which, names)), own if os.path.exists(own) else None)


def _options(playwright):
    flags = ["--disable-gpu", "--disable-quic", _SHORT_LIVED, *_QUIET]
    return {"executable_path": chromium_path(playwright), "args": flags}


def launch(playwright):
    return playwright.chromium.launch(**_options(playwright))


def launch_with_profile(playwright, folder, **options):
    """A browser's one context. Only a profile on disk keeps compiled scripts between pages."""
    return playwright.chromium.launch_persistent_context(folder, **_options(playwright), **options)


def accessibility_faults(locator):
    """The serious and critical faults that axe finds in the locator's elements, as text."""
    locator.first.wait_for()
    if not locator.page.evaluate("'axe' in window"):
        assert _AXE.exists(), "axe is not installed. Run scripts/test-js, which installs it."
        # Not as a script tag, which the inbox's content security policy would refuse.
        locator.page.evaluate(f"() => {{ {_AXE.read_text(encoding='utf-8')} }}")
    return locator.evaluate_all(_RUN_AXE)


LAB_OPTIONS = {
    "ServerApp.allow_root": True,
    "KernelManager.transport": TRANSPORT,
    "LabApp.expose_app_in_browser": True,
    "JupyterNotebookApp.expose_app_in_browser": True,
    # Its search for language servers runs Node.js several times at each start.
    "LanguageServerManager.autodetect": False,
    "LabApp.extension_manager": "readonly",
    "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
}


def as_flags(options):
    return [f"--{name}={value}" for name, value in options.items()]


def lab_environment(folder):
    """For a server whose settings are in `folder`."""
    # With a journal of its own, its inbox lists no other test's prompts.
    env = {**isolated_jupyter(folder), "AGENTNOTIFY_HOME": str(folder / "state")}
    settings = {
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "docmanager-extension/plugin": {"autosave": False},
        "apputils-extension/themes": {"adaptive-theme": True},
    }
    for plugin, values in settings.items():
        _write(env["JUPYTERLAB_SETTINGS_DIR"], f"@jupyterlab/{plugin}.jupyterlab-settings", values)
    _write(env["JUPYTER_CONFIG_DIR"], "labconfig/page_config.json", _page_config())
    # Voila is installed for its own tests, and would load nbconvert into every server.
    no_voila = {"ServerApp": {"jpserver_extensions": {"voila.server_extension": False}}}
    _write(env["JUPYTER_CONFIG_DIR"], "jupyter_server_config.json", no_voila)
    if packages := os.environ.get("AGENTNOTIFY_TEST_KERNEL"):
        env["JUPYTER_PATH"] = str(folder / "matrix")
        _write(env["JUPYTER_PATH"], "kernels/python3/kernel.json", _kernel_spec(packages))
    return env


def _write(folder, name, content):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def _page_config():
    """Else each page load has the server run Node.js, and build every nbconvert exporter."""
    askers = ("export", "update-raw-mimetype")
    off = [f"@jupyterlab/notebook-extension:{name}" for name in askers]
    off += [f"@jupyterlab/{name}-extension" for name in _UNUSED]
    off.append("@voila-dashboards/jupyterlab-preview")
    return {"buildCheck": False, "disabledExtensions": dict.fromkeys(off, True)}


def _kernel_spec(packages):
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    return {"argv": argv, "display_name": "Python 3", "env": {"PYTHONPATH": python_path(packages)}}


def write_notebook(folder, cells, name=None):
    name = name or f"{secrets.token_hex(4)}.ipynb"
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, folder / name)
    return name


class Server:
    def __init__(self, folder, **more):
        self.root = folder / "notebooks"
        self.root.mkdir()
        self.token = secrets.token_hex(16)
        self.env = lab_environment(folder)
        self.log = folder / "server.log"
        options = {
            **LAB_OPTIONS,
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": 0,
            "ServerApp.root_dir": self.root,
            "IdentityProvider.token": self.token,
            **more,
        }
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "jupyterlab", "--no-browser", *as_flags(options)]
            self._process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        self.url = until(self._find_url, 120)

    def _find_url(self):
        assert self._process.poll() is None, self.log.read_text()
        for path in Path(self.env["JUPYTER_RUNTIME_DIR"]).glob("jpserver-*.json"):
            try:
                self.url = json.loads(path.read_text())["url"]
                return self.api("status") and self.url
            except (OSError, ValueError):
                return None
        return None

    def api(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}api/{path}", method=method, headers=headers)
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.loads(response.read() or "null")

    def write(self, cells, name=None):
        return write_notebook(self.root, cells, name)

    def stop_kernels(self):
        for session in self.api("sessions"):
            self.api(f"sessions/{session['id']}", "DELETE")

    def close(self):
        self._process.terminate()
        self._process.wait(60)


class Tab:
    """One browser tab with one notebook. `ui` is "lab" or "notebook"."""

    def __init__(self, context, server, name, ui="lab", *, busy=False):
        self.server, self.name = server, name
        self.page = context.new_page()
        self.page.set_default_timeout(60_000)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        where = f"lab/workspaces/{secrets.token_hex(4)}/tree" if ui == "lab" else "notebooks"
        self.page.goto(f"{server.url}{where}/{name}?token={server.token}")
        self.ready(busy=busy)

    def open(self, name):
        """Show another notebook in a JupyterLab page that `clear` has emptied."""
        self.name = name
        self.js(f"await jupyterapp.commands.execute('docmanager:open', {{ path: {name!r} }});")
        self.wait(f"{_NOTEBOOK}?.context?.path === {name!r}")
        self.ready()

    def clear(self):
        """Close all documents and dialogs, and remove what the panels of a page share."""
        self.js("""
            for (const widget of [...jupyterapp.shell.widgets("main")]) widget.dispose();
            document.querySelector(".jp-Dialog .jp-mod-accept")?.click();
            document.querySelector(".an-overlay")?.remove();
            for (const key of Object.getOwnPropertySymbols(window))
                if (key.description?.startsWith("agentnotify.page.")) delete window[key];
        """)
        self.page.mouse.move(0, 0)
        self.errors.clear()

    def ready(self, *, busy=False):
        kernel = f"window.{_NOTEBOOK}?.sessionContext?.session?.kernel".replace(".shell", "?.shell")
        self.wait(f"{kernel}?.connectionStatus === 'connected'")
        if not busy:
            with self.waking_kernel():
                self.wait(f"{kernel}.status === 'idle'")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    @contextmanager
    def waking_kernel(self):
        """Until our extension loads, ipykernel 7 before 7.4 can stop reading a page's requests.

        Only a new connection wakes it: https://github.com/ipython/ipykernel/pull/1529
        """
        timer = self.js("""return setInterval(() => {
            const other = nb.sessionContext.session.kernel.clone({ handleComms: false });
            setTimeout(() => other.dispose(), 4000);
        }, 10_000);""")
        yield
        self.js(f"clearInterval({timer});")

    def js(self, body):
        """Run statements, with `nb` as the notebook's panel."""
        return self.page.evaluate(f"async () => {{ const nb = {_NOTEBOOK}; {body} }}")

    def wait(self, expression):
        self.page.wait_for_function(f"() => {expression}", polling=50)

    def command(self, name, **arguments):
        # Not awaited: a command that runs cells resolves only when they end.
        self.js(f"jupyterapp.commands.execute({name!r}, {json.dumps(arguments)});")

    def scroll_to(self, index):
        """JupyterLab drops a scroll to a cell that it takes over 10 s to add.

        It adds cells when the page is idle. On a busy machine that is never, and it then adds only
        a few every 3 s, so that wait is cut short.
        """
        self.js("""
            window.usualIdle = window.requestIdleCallback;
            window.requestIdleCallback = (work) => window.usualIdle(work, { timeout: 1 });
        """)
        self.wait(f"{_NOTEBOOK}.content.widgets[{index}].node.isConnected")
        self.js("window.requestIdleCallback = window.usualIdle;")
        self.js(f"await nb.content.scrollToItem({index});")

    def start(self, index):
        self.js(
            f"nb.content.deselectAll(); nb.content.activeCellIndex = {index};"
            f"nb.model.cells.get({index}).executionCount = null;"
        )
        self.command("notebook:run-cell")

    def finish(self, index):
        """Wait for a cell to end, and return what it printed or raised."""
        cell = f"{_NOTEBOOK}.model.cells.get({index})"
        self.wait(f"{cell}.executionCount !== null && {cell}.executionState !== 'running'")
        return "".join(
            f"{output['ename']}: {output['evalue']}"
            if "ename" in output
            else output.get("text", "")
            for output in self.outputs(index)
        ).strip()

    def run(self, index):
        self.start(index)
        return self.finish(index)

    def outputs(self, index):
        return self.js(f"return nb.model.cells.get({index}).outputs.toJSON();")

    def cell(self, index):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).and_(
            self.page.locator(".an-root button")
        )

    def set_theme(self, scheme):
        """Switch to "dark" or "light". A test that shares its page must end in "light"."""
        self.page.emulate_media(color_scheme=scheme)
        self.wait(f"document.body.dataset.jpThemeLight === '{str(scheme == 'light').lower()}'")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def save(self):
        self.js("await nb.context.save();")
        return self.server.root / self.name

    def reload(self):
        self.page.reload()
        self.ready(busy=True)


if __name__ == "__main__":  # scripts/test asks whether there is a Chromium.
    with sync_playwright() as playwright:
        found = chromium_path(playwright)
    sys.exit(found is None)
