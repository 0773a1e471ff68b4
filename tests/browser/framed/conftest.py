import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ...notebook.conftest import SETUP
from .host import Host


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving_the_page():
    handler = partial(Files, directory=Path(__file__).parent / "page")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{files.server_port}"
        files.shutdown()


@pytest.fixture
def open_host(context, server):
    """Open a "vscode" or a "colab" page on a new kernel, and run the usual setup as its cell 0.

    Each test has origins of its own, and so no other test's storage.
    """
    hosts = []

    def open_page(kind, setup="", *, size=(1280, 900), before="", **options):
        kernel = server.api("kernels", "POST")["id"]
        stack.callback(server.api, f"kernels/{kernel}", "DELETE")
        url = (
            f"{server.url.replace('http', 'ws')}api/kernels/{kernel}/channels?token={server.token}"
        )
        page = stack.enter_context(context.new_page())
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.add_init_script(before)
        hosts.append(host := Host(page, kind, origins, url, **options))
        assert host.run(f"%load_ext agentnotify_nb\n{SETUP}\n{setup}") == ""
        return host

    with ExitStack() as stack:
        origins = [stack.enter_context(serving_the_page()) for _ in range(2)]
        yield open_page
    assert [error for host in hosts for error in host.errors] == []
