"""A condition that a kernel interrupt cannot leave locked."""

import threading
from _thread import RLock


class Condition(RLock):  # type: ignore[misc]
    """`threading.Condition` enters and leaves its lock in Python code, where `KeyboardInterrupt`
    can strike and keep it held for ever. Here `with` is the lock's own, which is not Python.
    """

    def __init__(self) -> None:
        inner = threading.Condition(self)
        self.wait, self.wait_for = inner.wait, inner.wait_for
        self.notify, self.notify_all = inner.notify, inner.notify_all
