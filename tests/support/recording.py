"""Stand-ins for a person and for a channel."""

import contextlib
import contextvars
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import Future
from pathlib import Path

import agentnotify_nb as an

from . import MEASURES_COVERAGE, until

HOSTILE = "search({'q': 1}) {0} { <red> %s <img src=x> \x1b[2J"


class Recorder(an.NotificationBackend):
    def __init__(self):
        self.sent = []

    async def send(self, event, message):
        self.sent.append((event, message))

    def of(self, kind=an.AgentEvent):
        assert an.flush()
        return [event for event, _ in self.sent if isinstance(event, kind)]

    def one(self, kind):
        (event,) = self.of(kind)
        return event

    def types(self):
        return [event.type for event in self.of() if event.type != "session_started"]

    def messages(self):
        assert an.flush()
        return [message for event, message in self.sent if event.type != "session_started"]


class Person:
    """A responder that gives the same answer to all, and remembers what it was asked."""

    def __init__(self, action="approve", *args, **kwargs):
        self.asked = []
        self._answer = lambda interrupt: getattr(interrupt, action)(*args, **kwargs)

    def __call__(self, interrupt):
        self.asked.append(interrupt)
        self._answer(interrupt)


def in_thread(function, *args, **kwargs):
    """Start a call on a daemon thread, in this context, and return its future."""
    future = Future()

    def work():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future


def prompts(number):
    """Wait until exactly that many prompts are open."""
    return until(lambda: len(found := an.pending()) == number and found)


def agentnotify(*words, env=None):
    """Run the installed command."""
    command = [Path(sys.executable).with_name("agentnotify"), *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)


@contextlib.contextmanager
def running(source):
    """A script in a new process, which is killed at the end if it has not ended."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [
        sys.executable,
        "-u",
        "-c",
        f"import agentnotify_nb as an\n{textwrap.dedent(source)}",
    ]
    with subprocess.Popen(command, text=True, **pipes) as child:
        try:
            yield child
        finally:
            if MEASURES_COVERAGE:
                child.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(10)
            child.kill()


# For a script that has much to send as it exits: a busy machine may need more than the usual limit.
PATIENT_EXIT = "import agentnotify_nb.session as s; s._EXIT_FLUSH = 60\n"


def run_script(source, *flags):
    """Run Python source in a new process with no terminal."""
    command = [sys.executable, *flags, "-c", textwrap.dedent(source)]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )
