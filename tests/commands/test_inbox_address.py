"""A real server gives the inbox's address to its log, to `pending` and to `doctor`."""

import httpx
import pytest
from jupyter_server.serverapp import ServerApp

from agentnotify_nb.inbox import addresses
from agentnotify_nb.server.address import address_of

from ..support import until
from ..support.lab import Server
from ..support.recording import running

HUB = {"JUPYTERHUB_SERVICE_PREFIX": "/lab-1/"}
PUBLISHES = """
import time
from agentnotify_nb.inbox import addresses
addresses.publish("0" * 16, "/user/user-a/agentnotify")
time.sleep(600)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = {"ServerApp.base_url": "/lab-1/", "ServerApp.allow_unauthenticated_access": False}
    started = Server(tmp_path_factory.mktemp("address"), **options)
    yield started
    started.close()


@pytest.fixture
def address(server, home, monkeypatch):
    monkeypatch.setenv("AGENTNOTIFY_HOME", server.env["AGENTNOTIFY_HOME"])
    until(addresses.running)
    return f"{server.url}agentnotify"


def test_the_log_gives_an_address_that_opens_the_inbox(server, address):
    assert f"The agent inbox is at {address}\n" in server.log.read_text()
    page = httpx.get(address, headers={"Authorization": f"token {server.token}"}, timeout=60)
    assert "Agent inbox" in page.text


@pytest.mark.parametrize("name", ["pending", "doctor"])
def test_the_command_and_the_magic_give_it(command, magic, address, name):
    assert f"The inbox is at {address}\n" in command(name).out
    assert f"The inbox is at {address}\n" in magic(name)


def test_json_stays_json(command, address):
    assert command("pending", "--json").out == "[]\n"


def test_a_server_that_wants_a_login_everywhere_warns_of_no_route_of_ours(server, address):
    assert "registered for /lab-1/agentnotify" not in server.log.read_text()
    assert httpx.get(f"{address}/static/panel/card.js", timeout=60).status_code == 200
    assert httpx.get(f"{address}/api/v1/prompts", timeout=60).status_code == 403


def test_a_killed_server_is_not_named_and_the_next_one_removes_its_files(command, asker, home):
    asker.ask(5)
    with running(PUBLISHES):
        until(addresses.running)
        assert "/user/user-a/agentnotify on the host of your" in command("pending").out
    assert "No Jupyter server is known to show your inbox. Install" in command("pending").out
    assert "note    inbox: No Jupyter server" in command("doctor").out
    addresses.publish("1" * 16, "/agentnotify")
    addresses.withdraw("1" * 16)
    assert list((home / "servers").iterdir()) == []


@pytest.mark.parametrize(
    ("options", "variables", "start"),
    [
        ({"ip": "::1"}, {}, "http://[::1]:8000"),
        ({"custom_display_url": "https://a:b@example.com/lab?token=c"}, {}, "https://example.com"),
        ({"sock": "jupyter.sock"}, {}, ""),
        ({}, HUB, ""),
        ({}, {**HUB, "JUPYTERHUB_PUBLIC_URL": "https://example.com/lab-1/"}, "https://example.com"),
        ({}, {**HUB, "JUPYTERHUB_HOST": "https://example.com"}, "https://example.com"),
        ({}, {"JUPYTERHUB_SERVICE_PREFIX": "/user/user-a/"}, "http://127.0.0.1:8000"),
    ],
)
def test_it_is_where_a_browser_reaches_the_server(options, variables, start, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    app = ServerApp(**{"ip": "127.0.0.1", "port": 8000, "base_url": "/lab-1/", **options})
    assert address_of(app) == f"{start}/lab-1/agentnotify"
