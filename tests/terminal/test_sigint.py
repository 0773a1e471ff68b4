"""The listener that brings Ctrl-C to worker threads."""

import signal
import threading

from agentnotify_nb.core.runs.run import Run
from agentnotify_nb.terminal.sigint import CtrlC

from ..support.recording import in_thread


def test_every_session_shares_one_listening_thread(session):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A runner may ignore it.
    try:
        for ctrl_c in (CtrlC(), CtrlC()):
            in_thread(ctrl_c.cover, "key", Run(session, "task")).result(60)
            ctrl_c.release("key")
    finally:
        signal.signal(signal.SIGINT, before)
    assert [thread.name for thread in threading.enumerate()].count("agentnotify-ctrl-c") == 1
