"""Making a parent's changes hold for a child's next job, while the parent waits for no child.

After a change, such as new rules, the parent sends a number and stores it in a shared counter. A
child that finds the counter ahead of its messages reads on before it starts anything.
"""

import threading
from collections.abc import Callable

from ..core.util.threads import Condition
from .messages import Changed
from .shared_counter import SharedCounter

_WAIT_SECONDS = 10.0
_Send = Callable[[Changed], None]


class SentChanges:
    """The parent's side."""

    def __init__(self) -> None:
        self._counter: SharedCounter | None = None
        self._children: dict[_Send, None] = {}
        self._lock = threading.RLock()

    def open(self) -> None:
        """Call before a child starts. Raises `OSError` if no memory can be shared."""
        self._counter = self._counter or SharedCounter.create()

    def add(self, send: _Send) -> None:
        assert self._counter is not None
        with self._lock:
            self._children[send] = None
            send(Changed(self._counter.name, self._counter.value))

    def remove(self, send: _Send) -> None:
        self._children.pop(send, None)

    def mark(self) -> None:
        """All that has been sent so far is to hold for whatever a child starts from now on."""
        if (counter := self._counter) is None:
            return
        with self._lock:
            number = counter.value + 1
            for send in list(self._children):
                send(Changed(counter.name, number))
            counter.value = max(number, counter.value)


class ReceivedChanges:
    """The child's side."""

    def __init__(self) -> None:
        self._counter: SharedCounter | None = None
        self._received = self._given_up_on = 0
        self._reader: int | None = None
        self._is_closed = False
        self._changed = Condition()

    def receive(self, message: Changed) -> None:
        with self._changed:
            self._reader, self._received = threading.get_ident(), message.number
            self._counter = self._counter or SharedCounter(message.counter)
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def catch_up(self) -> bool:
        """Wait for the changes that are on their way. False if some have not come."""
        if self._counter is None or (due := self._counter.value) <= self._received:
            return True
        with self._changed:
            # Unpickling the rules can run code that asks for them, on the thread that reads them.
            if due > self._given_up_on and threading.get_ident() != self._reader:
                wait_for = self._changed.wait_for
                wait_for(lambda: due <= self._received or self._is_closed, _WAIT_SECONDS)
                self._given_up_on = due
            return due <= self._received
