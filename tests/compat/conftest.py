import contextlib
import io
import socket

import pytest

import agentnotify_nb as an
from agentnotify_nb.cli import main

from ..support import until
from ..support.recording import in_thread


@pytest.fixture
def hosts(monkeypatch):
    """The port on loopback that each host name leads to. No other name is looked up."""
    ports, real = {}, socket.getaddrinfo

    def resolve(host, port, *args, **kwargs):
        return real("127.0.0.1", port if host == "127.0.0.1" else ports[host], *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "*")
    return ports


@pytest.fixture
def opened(home):
    """Starts a call that asks. Gives its prompt, once other processes can see it, and its future."""
    an.configure(unattended="wait")
    futures = []

    def start(function, *args, **kwargs):
        futures.append(in_thread(function, *args, **kwargs))
        (prompt,) = until(an.pending)
        until(lambda: prompt.ticket in _printed(main, ["pending"]))
        return prompt, futures[-1]

    yield start
    for prompt in an.pending():
        prompt.deny()
    for future in futures:
        future.exception(60)
    until(lambda: _printed(main, ["pending", "--json"]).strip() == "[]")


def _printed(function, *args):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        function(*args)
    return out.getvalue()
