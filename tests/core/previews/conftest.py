import threading

import pytest

from agentnotify_nb.core.previews import call


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, an ordinary view must not be given up as slow."""
    monkeypatch.setattr(call, "SLOW", 200)


@pytest.fixture
def release():
    """An event for a preview to hang on. It is set when the test ends."""
    event = threading.Event()
    yield event
    event.set()
