"""A channel's worker: sends from the journal, retries, and adopts dead sessions' events."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ..backends import channel as channels
from ..backends.base import message_to, view_for
from ..backends.channel import Channel, DeliveryError, Message, PeopleChannel, amends, attempt
from ..backends.digest import FLOOD, MAX_DIGEST_EVENTS, FloodDetector, digest_of
from ..core.errors import describe
from ..core.events import AgentEnd, AgentEvent, HumanIntervention, InterventionResolved
from ..core.prompts.prompt import Prompt
from ..core.util.text import count
from ..diagnostics import warn, warn_once
from ..journal.cursor import Cursor
from ..journal.paths import DAY
from ..journal.records import failure_line
from ..journal.recovery import KeyFilter
from ..journal.writer import Journal
from . import worker
from .queue import Backlog, Batch, Entry, Schedule

_MAX_REPORTS = 10


class Sender(worker.Worker):
    """`key` is the channel's route in the journal. `wants` picks the dead routes to adopt."""

    backend: Channel

    def __init__(self, channel: Channel, key: str, journal: Journal, wants: KeyFilter) -> None:
        self.spec = channels.spec_of(channel)
        super().__init__(channel, self.spec.label)
        self.key, self._wants = key, wants
        self._backlog, self._schedule = Backlog(self._report_lost), Schedule()
        self._ends = FloodDetector(self.spec.digest)
        self.predecessors: list[Sender] = []  # Same destination; their events go first.
        self._open_tickets: set[str] = set()
        self._delayed: dict[str, tuple[float, Entry]] = {}  # By ticket, soonest first.
        self._causes: set[tuple[str, bool]] = set()
        self._cursors: list[Cursor] = []
        self._is_failing = self._is_busy = self._is_asleep = self._should_adopt = False
        self.use(journal)

    def use(self, journal: Journal) -> None:
        self._journal, self._cursor = journal, journal.cursor(self.key)
        if self._cursor is not None:
            self._cursor.save()
            self._cursors.append(self._cursor)

    def save_cursors(self) -> None:
        for cursor in self._cursors:
            cursor.save()

    @property
    def waiting(self) -> int:
        with self._changed:
            return self._backlog.count + len(self._schedule)

    @property
    def is_behind(self) -> bool:
        """Takes no lock, because other senders call this while they hold their own."""
        return self._backlog.count > 0 or bool(self._schedule.queue)

    def is_unused(self) -> bool:
        return not self._open_tickets and super().is_unused()

    def _has_work(self) -> bool:
        return bool(self._delayed) or not self._is_done()

    def _is_done(self) -> bool:
        return not (self.waiting or self._is_busy or self._should_adopt)

    def put(self, event: AgentEvent, message: str | None, offsets: tuple[int, int] | None) -> None:
        """Queue an event. `offsets` is its start and end in the journal, if it was written."""
        if self.spec.digest and isinstance(event, AgentEnd) and self._ends.note():
            self._schedule_digest()
        if offsets is not None and (cursor := self._cursor) is not None:
            if not cursor.is_saved:  # An exit handler is emitting after this sender was closed.
                cursor.save()
            self._backlog.add_written(cursor, offsets[0], offsets[1])
        elif self._backlog.add_unwritten(Entry(event, message), worker.BACKLOG_LIMIT):
            self._note_drop()
        if self.spec.edits_messages and isinstance(event, InterventionResolved):
            with self._changed:
                self._schedule.has_outcome = True
                self.thread.wake()
        # These flags need no lock: the worker clears each before it checks the backlog.
        if not (self._is_asleep or self._is_busy):
            self.thread.wake()

    def _schedule_digest(self) -> None:
        with self._changed:
            due = time.monotonic() + self.spec.digest
            self._schedule.digest_at = self._schedule.digest_at or due

    def put_prompt(
        self, event: HumanIntervention, message: str | None, prompt: Prompt | None
    ) -> None:
        entry, ticket = Entry(event, message, prompt=prompt), event.ticket
        with self._changed:
            if self.spec.after and entry.prompt is not None:
                self._delayed[ticket] = time.monotonic() + self.spec.after, entry
            elif not self.spec.after:
                self._queue_prompt(entry, ticket)
            self.thread.wake()

    def _queue_prompt(self, entry: Entry, ticket: str) -> None:
        if self.spec.digest and not self.spec.has_buttons and len(self._open_tickets) >= FLOOD:
            self._schedule_digest()
            if self._backlog.add_unwritten(entry, worker.BACKLOG_LIMIT):
                self._note_drop()
            return
        ahead, prompts = self._backlog.count + self._schedule.queued, self._schedule.prompts
        prompts[entry.event.id if ticket in prompts else ticket] = Batch([entry], ahead=ahead)
        if isinstance(self.backend, PeopleChannel):
            self._open_tickets.add(ticket)

    def _escalate(self) -> float:
        """Queue the prompts whose `after` delay is over. Returns when the next delay ends."""
        for ticket, (due, entry) in list(self._delayed.items()):
            if due > time.monotonic():
                return due
            del self._delayed[ticket]
            if entry.prompt is not None and entry.prompt.answer is None:
                self._queue_prompt(entry, ticket)
        return math.inf

    def settle(self, ticket: str) -> bool:
        """Record that a prompt was settled. Returns whether this channel needs the outcome."""
        with self._changed:
            self._delayed.pop(ticket, None)
            if ticket not in self._open_tickets:
                return False
            self._open_tickets.remove(ticket)
            if batch := self._schedule.prompts.get(ticket):
                batch.is_closed = True
            return True

    def look_for_dead_sessions(self) -> None:
        self._should_adopt = True
        self.thread.wake()

    def _step(self, deadline: float | None = None) -> None:
        with self._changed:
            if (job := self._next_job(deadline)) is None:
                return
            self._is_busy = True
        try:
            job()
        except Exception as error:
            warn_once((self.key, type(error)), f"{self.label} hit a fault ({describe(error)}).")
            time.sleep(1)
        with self._changed:
            self._is_busy = False
            if self._is_done():
                self._changed.notify_all()  # For `flush`.

    def _next_job(self, deadline: float | None) -> Callable[[], None] | None:
        """The job that is due. If there is none, waits until one may be, and returns `None`."""
        if self._should_adopt:
            self._should_adopt = False
            return self._adopt
        escalation = self._escalate()
        self.predecessors = [each for each in self.predecessors if each.is_behind]
        if self.predecessors and self._backlog.count:
            escalation = min(escalation, time.monotonic() + 0.1)
        batch, due = self._schedule.choose(self._backlog.count > 0 and not self.predecessors)
        if due <= (now := time.monotonic()):
            return lambda: self._send(batch or self._next_batch(), deadline)
        if (due := min(due, escalation, deadline or math.inf)) < math.inf:
            # While the first batch is backing off, a new event need not wake this thread.
            self._is_asleep = bool(self._schedule.queue) and deadline is None
            self._changed.wait(min(due - now, DAY))
            self._is_asleep = False
        return None

    def _adopt(self) -> None:
        expired = partial(self._report_lost, cause="a dead session left them more than a day ago")
        if ranges := self._journal.adopt(self._wants, expired):
            with self._changed:
                self._schedule.shift(added := self._backlog.add_adopted(ranges))
                if self.spec.digest and not self.spec.has_own_events and added > FLOOD:
                    self._schedule.digest_at = time.monotonic()

    def _next_batch(self) -> Batch | None:
        with self._changed:
            is_plain = type(self.backend).send is Channel.send
            may_batch = is_plain and self._backlog.count >= self.spec.batch_from
            is_flood, self._schedule.digest_at = self._schedule.digest_at is not None, None
            room = self._schedule.room(self.spec.batch_size if may_batch else 1)
            room = MAX_DIGEST_EVENTS if is_flood else room
            self._schedule.has_outcome &= self._backlog.count > room
        entries = self._backlog.take(room)
        remaining = [e.cursor.deferred.get(e.start) if e.cursor else None for e in entries]
        batches = [Batch([e], only) for e, only in zip(entries, remaining, strict=True)]
        if entries and not any(remaining):
            is_many = len(entries) > 1 or entries[0].prompt is not None
            batches = [Batch(entries, is_digest=is_flood and is_many)]
        with self._changed:
            self._schedule.queue += batches
        return batches[0] if batches else None

    def _send(self, batch: Batch | None, deadline: float | None) -> None:
        if batch is None:
            return None
        if batch.is_closed and self._is_failing:  # Do not retry a settled prompt.
            return self._finish(batch)
        batch.tries += 1
        fault = self._try(batch, deadline)
        batch.tried = now = time.monotonic()
        retry_after = fault.retry_after or 0.0 if fault else 0.0
        self._schedule.not_before = now + max(retry_after, self.spec.spacing)
        self._is_failing = fault is not None and fault.is_transient and fault.remaining is None
        if fault is None:
            self.sent += len(batch.entries)
            return self._finish(batch)
        self.last_cause = fault.cause
        if fault.is_transient and now - batch.made < DAY:
            return self._retry(batch, fault)
        is_batch = len(batch.entries) > 1 and not batch.is_digest
        if is_batch and not fault.is_transient and batch in self._schedule.queue:
            with self._changed:
                return self._schedule.split(batch)
        self._record(batch, fault)
        return self._finish(batch)

    def _try(self, batch: Batch, deadline: float | None) -> DeliveryError | None:
        channel, messages = self.backend, []
        for entry in batch.entries:
            event = view_for(channel, entry.event)
            text = message_to(channel, event, None) if entry.message is None else entry.message
            messages.append(Message(event, text, batch.only, entry.prompt))
        if batch.is_digest:
            asked = [message.prompt for message in messages if message.prompt is not None]
            digest = digest_of([message.event for message in messages], asked)
            amending = (message for message in messages if amends(channel, message.event))
            messages = [Message(digest, digest.text, batch.only), *amending]
        if type(channel).send is Channel.send:
            left = math.inf if deadline is None else max(0.01, deadline - time.monotonic())
            return attempt(channel, messages, batch.tries, left)
        channels.called_by_sender.set(True)
        error = self._run(lambda: channel.send(messages[0].event, messages[0].text), deadline)
        channels.called_by_sender.set(False)
        return error if isinstance(error, DeliveryError | None) else DeliveryError.of(error)

    def _retry(self, batch: Batch, fault: DeliveryError) -> None:
        if fault.refusal is not None:
            self._record(batch, fault.refusal)
        if batch.tries > self.spec.retry_count:
            self._report(fault, "Its events are kept, and it will be tried again.")
        batch.due = batch.tried + self.spec.pause_after(batch.tries)
        batch.only = fault.remaining or batch.only
        with self._changed:
            is_deferred = batch.only is not None and self._schedule.defer(batch)
        if is_deferred:
            self._mark(batch, batch.only)

    def _finish(self, batch: Batch) -> None:
        self._mark(batch, None)
        with self._changed:
            self._schedule.remove(batch)

    def _mark(self, batch: Batch, remaining: tuple[str, ...] | None) -> None:
        moved: dict[Cursor, None] = {}
        for _, _, cursor, start, end, _ in batch.entries:
            if cursor is not None:
                moved[cursor], cursor.offset = None, max(cursor.offset, end)
                cursor.deferred.pop(start, None)
                cursor.deferred.update({start: remaining} if remaining else {})
        for cursor in moved:
            cursor.save()

    def _record(self, batch: Batch, fault: DeliveryError) -> None:
        self.failed += len(batch.entries)
        for entry in batch.entries:
            self._journal.append(failure_line(entry.event, self.label, fault.cause))
        self._report(fault, "That message is given up; the history has it as delivery_failed.")

    def _report(self, fault: DeliveryError, consequence: str) -> None:
        kind = fault.kind, fault.is_transient
        is_new = kind not in self._causes and len(self._causes) < _MAX_REPORTS
        if is_new and not self.thread.is_closed:
            self._causes.add(kind)
            warn(f"{self.label}: {fault} {consequence} The agent is not affected.")

    def _report_lost(self, number: int, cause: str) -> None:
        self.dropped += number
        self.last_cause = cause
        warn(f"{count(number, 'event')} will not reach {self.label}: {cause}.")

    @contextmanager
    def flushing(self) -> Iterator[None]:
        """Shorten retry backoff while a caller waits for delivery."""
        with self._changed:
            self._schedule.flushing += 1
        try:
            self.look_for_dead_sessions()
            yield
        finally:
            with self._changed:
                self._schedule.flushing -= 1

    def close(self, deadline: float) -> None:
        if self.flush(deadline):
            self._close_backend(deadline)
            for cursor in self._cursors:
                cursor.remove()
        with self._changed:
            schedule = self._schedule
            batches = (*schedule.queue, *schedule.deferred, *schedule.prompts.values())
            in_memory = sum(e.cursor is None for batch in batches for e in batch.entries)
            in_memory += self._backlog.in_memory
            kept = self.waiting - in_memory
        cause = f" ({self.last_cause})" if self.last_cause else ""
        if kept:
            warn(
                f"{count(kept, 'event')} left for {self.label}{cause}. The next process with this "
                "channel sends them, within a day."
            )
        if lost := in_memory + self.dropped + self.failed:
            warn(f"{count(lost, 'event')} never reached {self.label}{cause}.")
