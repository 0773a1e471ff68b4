import sys
from collections import Counter

import pytest

import agentnotify_nb as an

from ..notebook.conftest import start_kernel as start_kernel
from ..support.agents import EVERY_KIT, KITS
from ..support.frameworks import CHOSEN

_OWN_TESTS = {kit.extra: f"test_{kit.extra.replace('-', '_')}.py" for kit in EVERY_KIT}
_OWN_TESTS.update(langchain="test_langgraph.py", fastmcp="test_fastmcp.py")
collect_ignore = [name for extra, name in _OWN_TESTS.items() if extra not in CHOSEN]
if "langchain" not in CHOSEN:
    collect_ignore.append("test_langgraph_by_hand.py")
if "fastmcp" not in CHOSEN:
    collect_ignore.append("test_mcp.py")
if not {"openai", "anthropic"} & set(CHOSEN):
    collect_ignore.append("test_clients.py")

_strays = []


def _keep_to_loopback(event, args):
    if _strays and event in ("socket.getaddrinfo", "socket.connect"):
        place = args[0] if event == "socket.getaddrinfo" else args[1]
        host = place[0] if isinstance(place, tuple) else place
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", "::1", None):
            _strays[-1].append(host)
            raise OSError(f"These tests stay on loopback, and {host} is not.")


sys.addaudithook(_keep_to_loopback)


@pytest.fixture(autouse=True)
def offline():
    """No framework gets to call home."""
    _strays.append([])
    yield
    assert _strays.pop() == []


@pytest.fixture
def balanced(seen):
    """Whatever a test does, each start gets its one end and no prompt stays open."""
    yield
    pairs = [
        (an.AgentStart, an.AgentEnd, "task_id"),
        (an.GenerationStart, an.GenerationEnd, "generation_id"),
        (an.ToolStart, an.ToolEnd, "tool_call_id"),
    ]
    for start, end, key in pairs:
        began, ended = (Counter(getattr(e, key) for e in seen.of(kind)) for kind in (start, end))
        assert began == ended
    assert an.pending() == []


@pytest.fixture
def streamed(session, monkeypatch):
    """The pieces of text that reach the front end, each after the id of its model call."""
    pieces = []
    monkeypatch.setattr(session.frontend, "show_text", lambda *given: pieces.append(given[:2]))
    return pieces


@pytest.fixture(params=KITS, ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


@pytest.fixture
def make(kind, model, balanced):
    return lambda *args, **kwargs: kind(model.url, *args, **kwargs)


@pytest.fixture
def kit(make):
    return make()
