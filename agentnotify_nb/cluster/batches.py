"""Numbered batches from a worker to the client, so that none is lost, repeated or out of order.

The scheduler drops what it has for a client whose connection breaks, though the client may connect
again. So a worker keeps each batch until it finds a receipt in the scheduler's metadata, where the
client also counts its requests to have the unconfirmed ones sent again.
"""

import time
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from ..core.events import new_id
from ..core.util.threads import BackgroundLoop
from ..workers import messages
from ..workers.transport import messages_in

_RECEIPT_SECONDS = 0.25
_OVERDUE_SECONDS = 5.0


class _Batch(NamedTuple):
    number: int
    data: bytes
    sent_at: float


class SentBatches:
    """The worker's side. Use it only on the worker's event loop."""

    def __init__(self, worker: Any, topic: str) -> None:
        self.link_id = new_id("link")
        self._worker, self._topic = worker, topic
        self._unconfirmed: deque[_Batch] = deque()
        self._sent = self._resends = 0
        self._is_closed = False

    @property
    def is_overdue(self) -> bool:
        waiting = self._unconfirmed
        return bool(waiting) and time.monotonic() - waiting[0].sent_at > _OVERDUE_SECONDS

    def send(self, data: bytes) -> None:
        if not self._is_closed:
            self._sent += 1
            self._unconfirmed.append(batch := _Batch(self._sent, data, time.monotonic()))
            self._log(batch)

    def _log(self, batch: _Batch) -> None:
        sender = self._worker.address, self.link_id
        self._worker.log_event(self._topic, [*sender, batch.number, batch.data])

    async def check_receipts(self) -> None:
        if not self._unconfirmed:
            return
        read = self._worker.scheduler.get_metadata
        received = await read(keys=[self._topic, "received", self.link_id], default=0)
        while self._unconfirmed and self._unconfirmed[0].number <= received:
            self._unconfirmed.popleft()
        if not self._unconfirmed:
            return
        if (resends := await read(keys=[self._topic, "resends"], default=0)) != self._resends:
            self._resends = resends
            for batch in self._unconfirmed:
                self._log(batch)

    def unconfirmed_events(self) -> int:
        sent = (message for batch in self._unconfirmed for message in messages_in(batch.data))
        return sum(isinstance(message, messages.Event) for message in sent)

    def close(self) -> None:
        self._is_closed = True
        self._unconfirmed.clear()


class Receipts:
    """The client's side. Receipts go from a thread of their own, as the network may be down."""

    def __init__(self, client: Any, topic: str) -> None:
        self._client, self._topic = client, topic
        self._received: dict[str, int] = {}  # By a link's id.
        self._resends = 0
        self._has_news = self._has_gap = False
        self.thread = BackgroundLoop("dask-receipts", self._send, lambda: self._has_news, linger=5)

    def accept(self, link_id: str, number: int) -> bool:
        """Whether this is the link's next batch. One that comes after a gap will come again."""
        due = self._received.get(link_id, 0) + 1
        if number == due:
            self._received[link_id] = number
        self._note(has_gap=number > due)
        return number == due

    def ask_for_unconfirmed(self) -> None:
        self._note(has_gap=True)

    def forget(self, link_id: str) -> None:
        self._received.pop(link_id, None)

    def _note(self, *, has_gap: bool) -> None:
        with self.thread.changed:
            self._has_news = True
            self._has_gap |= has_gap
            self.thread.wake()

    def _send(self) -> None:
        with self.thread.changed:
            self._resends += self._has_gap
            self._has_news = self._has_gap = False
            receipts = {"received": dict(self._received), "resends": self._resends}
        try:
            self._client.set_metadata(self._topic, receipts)
        except Exception:
            self._has_news = True
        self.thread.sleep(_RECEIPT_SECONDS)

    def remove(self) -> None:
        """Clear the scheduler's copy, once no worker needs it."""
        self.thread.close()
        with suppress(Exception):
            self._client.set_metadata(self._topic, {})
