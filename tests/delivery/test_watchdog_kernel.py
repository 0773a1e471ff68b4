"""Real kernels that are killed or restarted in the middle of a run."""

import os
import signal

import pytest

from ..support import until
from ..support.kernel import Client
from ..support.watchdogs import failures, ready_watchdog, wait_until_gone

pytestmark = pytest.mark.kernel

SETUP = """
import signal, threading, time, agentnotify_nb as an
channels = [an.WebhookNotificationBackend({url!r}, events="task_failed")]
an.configure(watchdog=True, notifications=channels)
"""


@pytest.fixture
def kernel(tmp_path, receiver, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", "/data/train.ipynb")
    client = Client(tmp_path)
    assert client.run(SETUP.format(url=receiver.url)) == ""
    yield client
    client.close()


def start_run(kernel, code):
    """Returns the watchdog's processes, once the cell has printed."""
    cell = kernel.start(code)
    kernel.until(lambda: kernel.text(cell))
    return ready_watchdog(kernel.manager.provisioner.pid)


def test_a_kill_reaches_a_webhook_and_a_mail_server_once(kernel, receiver, mailbox, tmp_path):
    box = mailbox("starttls")
    with_mail = f"""
import os; os.environ["SSL_CERT_FILE"] = {os.environ["SSL_CERT_FILE"]!r}
an.configure(notifications=[*channels, an.EmailNotificationBackend(**{box.settings()!r})])
"""
    kernel.run(with_mail)
    watchdog = start_run(kernel, "with an.task('Train'): print(1, flush=True); time.sleep(600)")
    os.kill(kernel.manager.provisioner.pid, signal.SIGKILL)
    kernel.manager.shutdown_kernel(now=True, restart=True)  # As Jupyter does to a dead kernel.
    wait_until_gone(watchdog)
    (failure,) = failures(receiver)
    (mail,) = box.mail()
    assert (
        "was killed, or crashed, before this ended. It was /data/train.ipynb on "
        in failure["error"]
    )
    assert mail["Subject"] == "[agentnotify] Task Failed: Train"
    assert failure["error"] in mail.get_body(["plain"]).get_content()
    following = Client(tmp_path)
    try:
        assert following.run(SETUP.format(url=receiver.url) + with_mail + "an.flush(60)") == "True"
    finally:
        following.close()
    assert len(failures(receiver)) == 1
    assert len(box.mail()) == 1


def test_a_long_cell_that_is_killed_is_reported(kernel, receiver):
    kernel.run("an.configure(long_cells=0.5)")
    watchdog = start_run(kernel, "# Fit the model\nprint(1, flush=True); time.sleep(600)")
    os.kill(kernel.manager.provisioner.pid, signal.SIGKILL)
    wait_until_gone(watchdog)
    failure = failures(receiver)[-1]
    assert failure["task_name"] == "Cell 3: Fit the model"
    assert failure["status"] == "lost"


BUSY = {
    "waiting for an approval": "with an.task('Train'): print(1, flush=True); an.guard(print)()",
    "deaf to the interrupt": """
signal.signal(signal.SIGINT, signal.SIG_IGN)
with an.task('Train'): print(1, flush=True); time.sleep(600)
""",
    "in C code, with a handler for SIGTERM": """
import itertools, os
signal.signal(signal.SIGTERM, lambda *_: None)
with an.task("Train"):
    print(1, flush=True)
    while not os.path.exists("go"): time.sleep(0.01)
    sum(itertools.chain(map(os.system, ["touch busy"]), range(10**12)))
""",
}


@pytest.mark.parametrize("state", BUSY)
def test_a_restart_raises_no_alarm_in_a_kernel_that_is(kernel, receiver, state, tmp_path):
    watchdog = start_run(kernel, BUSY[state])
    if "approval" in state:
        kernel.wait_for_cards(1)
    if "busy" in BUSY[state]:
        (tmp_path / "go").touch()
        until((tmp_path / "busy").exists)
    kernel.manager.shutdown_kernel(restart=True)
    wait_until_gone(watchdog)
    assert "lost" not in [failure["status"] for failure in failures(receiver)]


def test_a_request_to_shut_down_dismisses_it_though_no_interrupt_came_first(kernel, receiver):
    watchdog = start_run(kernel, "with an.task('Train'): print(1, flush=True); time.sleep(600)")
    kernel.wire.shutdown()
    wait_until_gone(watchdog[:1])
    assert failures(receiver) == []
