"""The client's link to each worker, from its first batch until it is gone."""

import itertools
import queue
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ..core.prompts.prompt import Answer
from ..diagnostics import warn
from ..session import Session
from ..workers import messages
from ..workers.parent import ChildLink, ContextOf
from ..workers.transport import Transport, messages_in
from . import plugin
from .batches import Receipts

_UNSENT = "Its open runs end as lost, and events that it had not yet sent are missing here."


class WorkerLinks:
    """Dask's callbacks only queue jobs, which one thread then does with `work`."""

    def __init__(self, session: Session, client: Any, topic: str, context_of: ContextOf) -> None:
        self.receipts = Receipts(client, topic)
        self._client, self._topic = client, topic
        self._session, self._context_of = session, context_of
        self._links: dict[str, tuple[str, ChildLink]] = {}  # Each with its id, by address.
        self._closing: set[str] = set()  # The workers that were closed on purpose.
        self._tickets: set[str] = set()  # Of the workers' prompts.
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    @property
    def all(self) -> list[ChildLink]:
        return [child for _, child in list(self._links.values())]

    def subscribe(self) -> None:
        self._client.subscribe_topic(self._topic, lambda event: self._on_batch(*event[1]))

    def catch_up(self) -> None:
        """Make up for what the scheduler dropped while the client was not connected."""
        self.receipts.ask_for_unconfirmed()
        for address, (link_id, _) in list(self._links.items()):
            self._follow(address, link_id)

    def work(self, timeout: float) -> bool:
        """Do the next job. False if none came in that time."""
        try:
            job = self._jobs.get(timeout=timeout)
        except queue.Empty:
            return False
        job()
        return True

    def withdraw_prompts(self, reason: str) -> None:
        for prompt in list(self._session.prompts):
            if prompt.ticket in self._tickets:
                prompt.settle(Answer("unattended", reason))

    def close(self) -> None:
        self.receipts.thread.close()
        for _ in range(self._jobs.qsize()):  # The workers have receipts for these.
            self.work(0)
        for address in list(self._links):
            self._disconnect(address)

    def _on_batch(self, address: str, link_id: str, number: int, data: bytes) -> None:
        if self.receipts.accept(link_id, number):
            self._jobs.put(partial(self._receive, address, link_id, data))

    def _receive(self, address: str, link_id: str, data: bytes) -> None:
        if not self._has(address, link_id):
            self._disconnect(address)  # The worker gave up an earlier link, if there is one.
            self._add(address, link_id)
        for message in messages_in(data):
            if isinstance(message, messages.Ask):
                self._tickets.add(message.card.ticket)
            elif isinstance(message, messages.Settled):
                self._tickets.discard(message.ticket)
            self._links[address][1].receive(message)

    def _has(self, address: str, link_id: str) -> bool:
        return self._links.get(address, (None,))[0] == link_id

    def _add(self, address: str, link_id: str) -> None:
        numbers = itertools.count(1)

        def write(data: bytes) -> None:
            batch = link_id, next(numbers), data
            # Retry, since a lost answer would leave its call waiting for ever.
            while self._has(address, link_id):
                with suppress(Exception):
                    self._client.run(plugin.receive, *batch, workers=[address])
                    return
                self._check_alive(address, link_id)
                time.sleep(1)

        child = self._session.links.children.add(Transport(write).send, self._context_of)
        self._links[address] = link_id, child
        self._follow(address, link_id)

    def _follow(self, address: str, link_id: str) -> None:
        def on_worker_event(event: Any) -> None:
            details = event[1] if isinstance(event[1], dict) else {}
            if details.get("action") == "closing-worker" or details.get("expected"):
                self._closing.add(address)
            if details.get("action") == "remove-worker":
                self._jobs.put(partial(self._on_gone, address, link_id))

        with suppress(Exception):  # The scheduler logs a worker's events under its address.
            self._client.subscribe_topic(address, on_worker_event)
        self._check_alive(address, link_id)  # The worker may have died before the subscription.

    def _check_alive(self, address: str, link_id: str) -> None:
        with suppress(Exception):  # Only the scheduler can tell, and it may be out of reach.
            if address not in self._client.nthreads([address]):
                self._jobs.put(partial(self._on_gone, address, link_id))

    def _on_gone(self, address: str, link_id: str) -> None:
        if self._has(address, link_id):
            if address not in self._closing:
                warn(f"The scheduler lost the Dask worker at {address}. {_UNSENT}")
            self._disconnect(address)

    def _disconnect(self, address: str) -> None:
        self._closing.discard(address)
        if link := self._links.pop(address, None):
            self.receipts.forget(link[0])
            link[1].disconnect()
