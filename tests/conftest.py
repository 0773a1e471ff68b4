import os
import threading

import pytest
from hypothesis import HealthCheck, settings

from agentnotify_nb import diagnostics
from agentnotify_nb import session as sessions
from agentnotify_nb.core.redaction import secrets
from agentnotify_nb.core.runs.run import CellContext

from .support import until
from .support.model_server import ModelServer
from .support.receivers import Receiver, Slack
from .support.recording import Recorder
from .support.slack_app import SlackApp

pytest_plugins = ["tests.support.asker", "tests.support.services"]

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The journal's folder, for this process and those that it starts."""
    folder = tmp_path_factory.mktemp("state") / "agentnotify"
    monkeypatch.setenv("AGENTNOTIFY_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def session(monkeypatch, home):
    """Each test begins as a new process would."""
    monkeypatch.setattr(secrets, "config", secrets.MaskingConfig())
    fresh = sessions.Session()
    monkeypatch.setattr(sessions, "_session", fresh)
    monkeypatch.setattr(diagnostics, "_warned", set())
    monkeypatch.setattr("sys.stdin", None)  # Under `pytest -s`, a test must not ask its runner.
    yield fresh
    fresh.close(timeout=0.05)
    for worker in fresh.dispatcher.workers:  # Else retries would go on into the next test.
        worker.thread.close()


@pytest.fixture
def seen(session):
    """A process-wide backend that keeps what it is sent."""
    recorder = Recorder()
    session.configure({"notifications": recorder})
    return recorder


@pytest.fixture
def waits(session):
    """Prompts stay open, for the test to answer through `pending()`."""
    session.configure({"unattended": "wait"})


@pytest.fixture
def steering(session, monkeypatch):
    """All runs come from one cell, whose header's buttons these are."""
    context = CellContext()
    monkeypatch.setattr(session.frontend, "cell_context", lambda: context)
    return context.steering


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def slack():
    with Slack() as server:
        yield server


@pytest.fixture
def slack_app(session, monkeypatch):
    with SlackApp() as server:
        yield server
        # A connection that outlived its server would complain in the middle of another test.
        monkeypatch.setattr("agentnotify_nb.backends.slack_app._LINGER", 0)
        session.cancel_prompts("The test is over.")
        server.drop()  # slack_sdk closes only when its read ends, which else takes 3 s.
        until(lambda: "agentnotify-slack" not in [each.name for each in threading.enumerate()])


@pytest.fixture
def model(monkeypatch, tmp_path_factory):
    # Some clients load every trusted certificate for each request, and this server has no TLS.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp()))
    server = ModelServer()
    yield server
    server.close()
