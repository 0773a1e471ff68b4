"""What the watchdog costs while it waits, and how soon it reports a kill."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import psutil

from tests.support import until
from tests.support.receivers import Receiver
from tests.support.watchdogs import failures, ready_watchdog, wait_until_gone

from .cases import Figures
from .results import Result, in_turn

SCRIPT = """
import sys, time, agentnotify_nb as an
an.configure(watchdog={is_on}, notifications=an.WebhookNotificationBackend({url!r}))
an.flush()
began = time.perf_counter()
with an.task("Train"):
    print(time.perf_counter() - began, flush=True)
    sys.stdin.read()
"""


def _megabytes(*processes: psutil.Process) -> float:
    """Proportional set size, in which a shared page is split between its users."""
    return sum(each.memory_full_info().pss for each in processes) / 1e6


def _killed(*, is_on: bool) -> Figures:
    with Receiver() as receiver, tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-c", SCRIPT.format(is_on=is_on, url=receiver.url)]
        env, pipe = {**os.environ, "AGENTNOTIFY_HOME": home}, subprocess.PIPE
        with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe) as script:
            figures = {"start": float(script.stdout.readline()) * 1000}
            if is_on:
                processes = ready_watchdog(script.pid)
                figures["memory"] = _megabytes(*processes)
                figures["script"] = _megabytes(psutil.Process(script.pid))
                began = time.perf_counter()
                script.kill()
                until(lambda: failures(receiver))
                figures["report"] = (time.perf_counter() - began) * 1000
                wait_until_gone(processes)
    return figures


def watchdog() -> Iterator[Result]:
    on, off = in_turn(7, lambda: _killed(is_on=True), lambda: _killed(is_on=False))
    yield Result("From a kill to its webhook", "30 seconds", on["report"], 30_000, "ms", most=1)
    name = "Memory of a waiting watchdog"
    yield Result(name, "the script that it watches", on["memory"], on["script"], "MB", most=0.25)
    name = "Starting the first run, with the watchdog"
    yield Result(name, "without", on["start"], off["start"], "ms", most=10)
