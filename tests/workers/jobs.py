"""Work for other processes, which import it by name."""

import ctypes
import os
import pickle
import sys
import threading
import time

import agentnotify_nb as an


@an.guard(ask=False)
def refund(amount: int, password: str = "", rows: tuple = ()) -> tuple:
    return amount, password


def job(amount):
    with an.task(f"Job {amount}"):
        try:
            return refund(amount, "hunter2222")
        except an.ToolDenied as denial:
            return str(denial)


def call_pickled(data):
    return pickle.loads(data)()


@an.task("Many")
def many():
    return [refund(amount) for amount in range(4)]


def die_while_asking():
    with an.task("Doomed"):
        threading.Thread(target=lambda: an.ask("Now?", default=None) and os._exit(1)).start()
        refund(1)


class Checkpoint(an.AgentEvent):
    loss: float

    def format_notification(self):
        return f"Loss is {self.loss}"


def report():
    an.emit(Checkpoint(loss=0.5))
    refund(1, rows=("x" * 9000, *range(300)))
    return an.ask("Which?", choices=[(1,), (2,)])


def emit_two_kinds_that_the_parent_lacks():
    for name in ("Loss", "Accuracy"):
        an.emit(type(an.AgentEvent)(name, (an.AgentEvent,), {"__annotations__": {"n": int}})(n=1))


def refund_after(path, amount):
    """Wait for a file, refund, and write what came of it beside that file."""
    while not os.path.exists(path):
        time.sleep(0.01)
    with open(f"{path}.result", "w") as result:
        result.write(str(job(amount)))


def refund_when_told(go, results):
    """Keep the GIL until `go` has a byte, so that no thread of this process reads a message."""
    an.emit("Ready")
    sys.setswitchinterval(1000)
    an.flush()
    libc, descriptors = ctypes.PyDLL(None), (results.fileno(), go.fileno())
    libc.write(descriptors[0], b"\0\0\0\0", 4)  # An empty message.
    libc.read(descriptors[1], ctypes.create_string_buffer(5), 5)
    results.send(job(1))
