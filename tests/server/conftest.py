"""A real Jupyter server, under a base URL as a hub gives."""

import httpx
import pytest

from ..support.lab import Server

AUTHORIZER = """
from jupyter_server.auth import Authorizer
class ByHeader(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        headers = handler.request.headers
        return "X-No-Rights" not in headers and (action == "read" or "X-Read-Only" not in headers)
c.ServerApp.authorizer_class = ByHeader
"""


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inbox")
    (config := folder / "config.py").write_text(AUTHORIZER)
    running = Server(folder, **{"ServerApp.base_url": "/user/someone/", "config": config})
    yield running
    running.close()


@pytest.fixture
def home(server, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", server.env["AGENTNOTIFY_HOME"])


@pytest.fixture
def api(server):
    headers = {"Authorization": f"token {server.token}"}
    with httpx.Client(
        base_url=f"{server.url}agentnotify/api/v1/", headers=headers, timeout=60
    ) as client:
        yield client
