"""Finding a process's watchdog, and waiting for it to end."""

import os
from contextlib import suppress

import psutil

from . import until


def watchdogs_of(pid=None):
    """The waiting process, and the fork of it that stays in the watched process's group."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if "waiter.py" in " ".join(child.cmdline()) else []
    return found


def ready_watchdog(pid=None):
    """Wait until it has left the group, and return both of its processes."""

    def ready():
        found = watchdogs_of(pid)
        return len(found) == 2 and os.getpgid(found[0].pid) == found[0].pid and found

    return until(ready)


def wait_until_gone(processes):
    """An orphan stays a zombie in a container whose first process collects none."""

    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(is_gone, processes)))


def failures(receiver):
    return [body["data"] for body in receiver.bodies() if body["event"] == "task_failed"]
