"""A channel's worker: it sends from the journal, tries again, and takes over dead sessions."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..backends.base import message_to, view_for
from ..backends.channel import Channel, Letter, PeopleChannel, Undelivered, is_routed
from ..backends.digest import FLOOD, MOST_SUMMED, Pace, digest_of
from ..core.errors import describe
from ..core.events import AgentEnd, AgentEvent, HumanIntervention, InterventionResolved
from ..core.prompts.prompt import Prompt
from ..core.util.text import count
from ..diagnostics import say, say_once
from ..journal.cursor import Bookmark
from ..journal.paths import DAY
from ..journal.records import failure_line
from ..journal.writer import Journal
from . import worker
from .queue import Backlog, Parcel, Posting, Schedule

_MOST_REPORTS = 10


class Courier(worker.Worker):
    """`key` names the route in the journal. `wants` says which dead routes it stands in for."""

    backend: Channel

    def __init__(
        self, channel: Channel, key: str, journal: Journal, wants: Callable[[str], bool]
    ) -> None:
        super().__init__(channel, channel._label)
        self.key, self._wants = key, wants
        self._backlog, self._schedule = Backlog(self._note_loss), Schedule()
        self._ends = Pace(channel._digest)
        self.elders: list[Courier] = []  # For its destination, with events that are to go first.
        self._followed: set[str] = set()
        self._later: dict[str, tuple[float, Posting]] = {}  # By ticket, soonest first.
        self._causes: set[str] = set()
        self._bookmarks: list[Bookmark] = []
        self._is_troubled = self._is_busy = self._is_asleep = self._should_adopt = False
        self.use(journal)

    def use(self, journal: Journal) -> None:
        self._journal, self._bookmark = journal, journal.bookmark(self.key)
        if self._bookmark is not None:
            self._bookmark.save()
            self._bookmarks.append(self._bookmark)

    @property
    def waiting(self) -> int:
        with self._changed:
            return self._backlog.count + len(self._schedule)

    @property
    def is_behind(self) -> bool:
        """Takes no lock, as another courier asks."""
        return self._backlog.count > 0 or bool(self._schedule.line)

    def _is_done(self) -> bool:
        return not (self.waiting or self._is_busy or self._should_adopt)

    def put(self, event: AgentEvent, message: str | None, place: tuple[int, int] | None) -> None:
        """`place` is where the journal has the event."""
        if self.backend._digest and isinstance(event, AgentEnd) and self._ends.note():
            self._hold_for_digest()
        if place is not None and (bookmark := self._bookmark) is not None:
            if not bookmark.is_saved:  # An exit handler that runs after ours is emitting.
                bookmark.save()
            self._backlog.add_written(bookmark, place[0], place[1])
        elif self._backlog.add_unwritten(Posting(event, message), worker.BACKLOG_LIMIT):
            self._note_drop()
        if self.backend._edits_messages and isinstance(event, InterventionResolved):
            with self._changed:
                self._schedule.owes_outcome = True
                self._wake()
        # No lock is needed to read these: the worker clears each before it looks at the backlog.
        if not (self._is_asleep or self._is_busy):
            with self._changed:
                self._wake()

    def _hold_for_digest(self) -> None:
        with self._changed:
            due = time.monotonic() + self.backend._digest
            self._schedule.digest_at = self._schedule.digest_at or due

    def put_prompt(
        self, event: HumanIntervention, message: str | None, prompt: Prompt | None
    ) -> None:
        posting, ticket = Posting(event, message, prompt=prompt), event.ticket
        with self._changed:
            if self.backend._after and posting.prompt is not None:
                self._later[ticket] = time.monotonic() + self.backend._after, posting
            elif not self.backend._after:
                self._line_up(posting, ticket)
            self._wake()

    def _line_up(self, posting: Posting, ticket: str) -> None:
        if self.backend._digest and not self.backend._has_buttons and len(self._followed) >= FLOOD:
            self._hold_for_digest()
            self._backlog.add_unwritten(posting, worker.BACKLOG_LIMIT)
            return
        ahead, prompts = self._backlog.count + self._schedule.in_line, self._schedule.prompts
        prompts[posting.event.id if ticket in prompts else ticket] = Parcel([posting], ahead=ahead)
        if isinstance(self.backend, PeopleChannel):
            self._followed.add(ticket)

    def _escalate(self) -> float:
        """Line up the prompts that have waited for `after`. Returns when the next will have."""
        for ticket, (due, posting) in list(self._later.items()):
            if due > time.monotonic():
                return due
            del self._later[ticket]
            if posting.prompt is not None and posting.prompt.answer is None:
                self._line_up(posting, ticket)
        return math.inf

    def settle(self, ticket: str) -> bool:
        """A prompt has closed. True if this channel's readers are owed the outcome."""
        with self._changed:
            self._later.pop(ticket, None)
            if ticket not in self._followed:
                return False
            self._followed.remove(ticket)
            if parcel := self._schedule.prompts.get(ticket):
                parcel.is_closed = True
            return True

    def look_for_orphans(self) -> None:
        with self._changed:
            self._should_adopt = True
            self._wake()

    def _step(self, deadline: float | None) -> bool:
        with self._changed:
            self._is_busy = False
            job = self._next_job(deadline)
            if job is None:
                self._working = False
                return False
            self._is_busy = True
        try:
            job()
        except Exception as error:
            say_once((self.key, type(error)), f"{self.label} hit a fault ({describe(error)}).")
            time.sleep(1)
        if deadline is not None:
            self._is_busy = False
        return True

    def _next_job(self, deadline: float | None) -> Callable[[], None] | None:
        retires = time.monotonic() + worker.IDLE_EXIT
        while not self._should_adopt:
            escalation = self._escalate()
            self.elders = [elder for elder in self.elders if elder.is_behind]
            if self.elders and self._backlog.count:
                escalation = min(escalation, time.monotonic() + 0.1)
            parcel, due = self._schedule.choose(self._backlog.count > 0 and not self.elders)
            now = time.monotonic()
            if due <= now:
                return lambda: self._send(parcel or self._pack(), deadline)
            if due == math.inf:
                self._changed.notify_all()  # For `flush`.
            due = min(due, escalation)
            limit = deadline or (retires if due == math.inf else math.inf)
            if now >= limit:
                return None
            # Behind a parcel that is backing off, a new event changes nothing.
            self._is_asleep = bool(self._schedule.line) and deadline is None
            self._changed.wait(min(due, limit) - now)
            self._is_asleep = False
        self._should_adopt = False
        return self._adopt

    def _adopt(self) -> None:
        def expired(number: int) -> None:
            self._note_loss(number, "a dead session left them more than a day ago")

        if stretches := self._journal.adopt(self._wants, expired):
            with self._changed:
                self._schedule.shift(added := self._backlog.add_adopted(stretches))
                if self.backend._digest and self.backend._events is None and added > FLOOD:
                    self._schedule.digest_at = time.monotonic()

    def _pack(self) -> Parcel | None:
        channel = self.backend
        with self._changed:
            is_plain = type(channel).send is Channel.send
            may_batch = is_plain and self._backlog.count >= channel._batch_from
            is_flood, self._schedule.digest_at = self._schedule.digest_at is not None, None
            room = self._schedule.room(channel._batch_size if may_batch else 1)
            room = MOST_SUMMED if is_flood else room
            self._schedule.owes_outcome &= self._backlog.count > room
        postings = self._backlog.take(room)
        owed = [p.bookmark.aside.get(p.start) if p.bookmark else None for p in postings]
        parcels = [Parcel([p], only) for p, only in zip(postings, owed, strict=True)]
        if postings and not any(owed):
            is_many = len(postings) > 1 or postings[0].prompt is not None
            parcels = [Parcel(postings, is_digest=is_flood and is_many)]
        with self._changed:
            self._schedule.line += parcels
        return parcels[0] if parcels else None

    def _send(self, parcel: Parcel | None, deadline: float | None) -> None:
        if parcel is None:
            return None
        if parcel.is_closed and self._is_troubled:  # Nobody should be asked it now.
            return self._finish(parcel)
        parcel.tries += 1
        fault = self._try(parcel, deadline)
        parcel.tried = now = time.monotonic()
        wished = fault.retry_after or 0.0 if fault else 0.0
        self._schedule.not_before = now + max(wished, self.backend._spacing)
        self._is_troubled = fault is not None and fault.passing and fault.remaining is None
        if fault is None:
            self.sent += len(parcel.postings)
            return self._finish(parcel)
        self.last_cause = fault.cause
        if fault.passing and now - parcel.made < DAY:
            return self._retry(parcel, fault)
        is_batch = len(parcel.postings) > 1 and not parcel.is_digest
        if is_batch and not fault.passing and parcel in self._schedule.line:
            with self._changed:
                return self._schedule.split(parcel)
        self._record(parcel, fault)
        return self._finish(parcel)

    def _try(self, parcel: Parcel, deadline: float | None) -> Undelivered | None:
        channel, letters = self.backend, []
        for posting in parcel.postings:
            event = view_for(channel, posting.event)
            message = (
                message_to(channel, event, None) if posting.message is None else posting.message
            )
            letters.append(Letter(event, message, parcel.only, posting.prompt))
        if parcel.is_digest:
            asked = [letter.prompt for letter in letters if letter.prompt is not None]
            digest = digest_of([letter.event for letter in letters], asked)
            amending = (letter for letter in letters if channel._amends(letter.event))
            letters = [Letter(digest, digest.text, parcel.only), *amending]
        if type(channel).send is Channel.send:
            left = math.inf if deadline is None else max(0.01, deadline - time.monotonic())
            return channel._try(letters, parcel.tries, left)
        is_routed.set(True)
        error = self._run(lambda: channel.send(letters[0].event, letters[0].message), deadline)
        is_routed.set(False)
        return error if isinstance(error, Undelivered | None) else Undelivered(describe(error))

    def _retry(self, parcel: Parcel, fault: Undelivered) -> None:
        if fault.refusal is not None:
            self._record(parcel, fault.refusal)
        if parcel.tries > self.backend._retry_count:
            self._report(fault, "Its events are kept, and it will be tried again.")
        parcel.due = parcel.tried + self.backend._pause_after(parcel.tries)
        parcel.only = fault.remaining or parcel.only
        with self._changed:
            is_aside = parcel.only is not None and self._schedule.set_aside(parcel)
        if is_aside:
            self._mark(parcel, parcel.only)

    def _finish(self, parcel: Parcel) -> None:
        self._mark(parcel, None)
        with self._changed:
            self._schedule.remove(parcel)

    def _mark(self, parcel: Parcel, still_owed: tuple[str, ...] | None) -> None:
        moved: dict[Bookmark, None] = {}
        for _, _, bookmark, start, end, _ in parcel.postings:
            if bookmark is not None:
                moved[bookmark], bookmark.offset = None, max(bookmark.offset, end)
                bookmark.aside.pop(start, None)
                bookmark.aside.update({start: still_owed} if still_owed else {})
        for bookmark in moved:
            bookmark.save()

    def _record(self, parcel: Parcel, fault: Undelivered) -> None:
        self.failed += len(parcel.postings)
        for posting in parcel.postings:
            self._journal.append(failure_line(posting.event, self.label, fault.cause))
        self._report(fault, "That message is given up; the history has it as delivery_failed.")

    def _report(self, fault: Undelivered, consequence: str) -> None:
        kind = f"{fault.passing} {fault.cause.partition(' (')[0]}"
        if kind not in self._causes and len(self._causes) < _MOST_REPORTS:
            self._causes.add(kind)
            say(f"{self.label}: {fault} {consequence} The agent is not affected.")

    def _note_loss(self, number: int, cause: str) -> None:
        self.dropped += number
        self.last_cause = cause
        say(f"{count(number, 'event')} will not reach {self.label}: {cause}.")

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """While someone waits for delivery, back-off is cut short."""
        with self._changed:
            self._schedule.hurried += 1
        try:
            self.look_for_orphans()
            yield
        finally:
            with self._changed:
                self._schedule.hurried -= 1

    def close(self, deadline: float) -> None:
        if self._drain(deadline):
            self._release(deadline)
            for bookmark in self._bookmarks:
                bookmark.remove()
        with self._changed:
            schedule = self._schedule
            parcels = (*schedule.line, *schedule.aside, *schedule.prompts.values())
            fleeting = sum(p.bookmark is None for parcel in parcels for p in parcel.postings)
            fleeting += self._backlog.in_memory
            kept = self.waiting - fleeting
        cause = f" ({self.last_cause})" if self.last_cause else ""
        if kept:
            say(
                f"{count(kept, 'event')} left for {self.label}{cause}. The next process with this "
                "channel sends them, within a day."
            )
        if lost := fleeting + self.dropped + self.failed:
            say(f"{count(lost, 'event')} never reached {self.label}{cause}.")
