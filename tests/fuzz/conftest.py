import pytest

from .answering import WaitingCall
from .running import SCALE


def pytest_itemcollected(item):
    if SCALE > 1:
        item.add_marker(pytest.mark.timeout(0))  # Each example has a limit of its own.


@pytest.fixture
def call(session, waits, monkeypatch):
    monkeypatch.setattr("agentnotify_nb.inbox.owner._POLL", 0.002)
    return WaitingCall(session)
