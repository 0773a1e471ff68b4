"""Writes each event to the journal, and gives its position to the senders of its channels."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ..backends.channel import Channel, spec_of
from ..core.errors import describe
from ..core.events import AgentEvent, HumanIntervention, InterventionResolved, SessionStart
from ..core.prompts.prompt import Prompt
from ..core.util.threads import BackgroundLoop
from ..diagnostics import warn_once
from ..journal.paths import JournalLocation
from ..journal.records import Routing
from ..journal.recovery import ENDS, span_of
from ..journal.writer import Journal
from .routing import OpenSpan, Recipients
from .sender import Sender

if TYPE_CHECKING:
    from .watchdog.supervisor import Watchdog

_Targets = Iterable[tuple[Sender, str | None]]  # Each with its message, if not the default.

_HEARTBEAT_SECONDS = 20.0
_HEARTBEATS_BETWEEN_PRUNINGS = 180


class Outbox:
    def __init__(self, start: SessionStart, folder: JournalLocation) -> None:
        self.journal = Journal(start, folder)
        self.journals = [self.journal]  # One for each folder used, the current one last.
        self.senders: dict[int, Sender] = {}  # Keyed by `id(channel)`.
        self.open_spans: dict[Hashable, OpenSpan] = {}
        self.wants_watchdog = False
        self._watchdog: Watchdog | None = None
        self._start = start
        self._numbers: Counter[str] = Counter()
        self._heartbeat = BackgroundLoop("heartbeat", self._beat, lambda: True)
        self._beats = 0
        self._is_writing = False

    def move(self, folder: JournalLocation) -> None:
        """Switch to a journal in `folder`. Unsent events are still sent from the old journal."""
        if folder == self.journal.folder:
            return
        with self.journal.lock:
            used = next((each for each in self.journals if each.folder == folder), None)
            journal = used or Journal(self._start, folder)
            self.journals = [*(each for each in self.journals if each is not journal), journal]
            self.journal = journal
            for sender in list(self.senders.values()):
                sender.use(self.journal)

    def use_watchdog(self, is_wanted: bool) -> None:
        """It applies to the runs that are open too."""
        if not is_wanted:
            return self.stop_watchdog()
        with self.journal.lock:
            self.wants_watchdog = True
            for key, span in list(self.open_spans.items()):
                self._open_span(key, span)
        return None

    def stop_watchdog(self) -> None:
        """From now on, this process's death raises no alarm."""
        self.wants_watchdog, watchdog, self._watchdog = False, self._watchdog, None
        if watchdog is not None:
            watchdog.stop()

    def _open_span(self, key: Hashable, span: OpenSpan) -> None:
        self.open_spans[key] = span
        if self.wants_watchdog and self._watchdog is None:
            from .watchdog.supervisor import Watchdog

            self._watchdog = Watchdog(str(self._start.session_id), self.senders)
        if self.wants_watchdog and (watchdog := self._watchdog) is not None:
            watchdog.begin(key, span)

    def _close_span(self, key: Hashable) -> bool:
        was_open = self.open_spans.pop(key, None) is not None
        if was_open and (watchdog := self._watchdog) is not None:
            watchdog.end(key)
        return was_open

    def _end_in_other_journals(self, end: AgentEvent, written_to: Journal) -> None:
        """Else recovery would find a start with no end there, and report the run as lost."""
        for journal in self.journals:
            if journal is not written_to and journal.file is not None:
                with journal.lock:
                    journal.write(end, Routing(repeat=True, moved=True))

    def add_crash_recipients(self, start: AgentEvent, channels: Sequence[Channel]) -> None:
        """For channels that were given after a run began. A destination is told only once."""
        if not channels:
            return
        with self.journal.lock:
            span = self.open_spans.get(key := span_of(start))
            routes = span.routes if span else ()
            told = {route.rpartition("-")[0] for route in routes}
            new = (each for each in channels if spec_of(each).destination not in told)
            if added := tuple(self.sender(each).key for each in new):
                offsets = self.journal.write(start, Routing({}, added, repeat=True))
                journal = self.journal if offsets else None
                self._open_span(key, OpenSpan(start, routes + added, journal))

    def open(self, channels: Iterable[Channel]) -> None:
        """Give each channel a sender. All get their route keys before any adopts dead routes."""
        with self.journal.lock:
            new = [self._add_sender(each) for each in channels if id(each) not in self.senders]
        for sender in new:
            sender.look_for_dead_sessions()

    def _add_sender(self, channel: Channel) -> Sender:
        destination = spec_of(channel).destination
        self._numbers[destination] += 1
        key = f"{destination}-{self._numbers[destination]}"

        def wants(other: str) -> bool:
            ours = {each.key for each in list(self.senders.values())}
            return other == key or (other.rpartition("-")[0] == destination and other not in ours)

        if self.journal.folder is False:
            text = "The journal is off, so unsent events wait in memory and die with this process."
            warn_once((self._start.session_id, "journal"), text)
        # Re-running a cell can leave an earlier sender to this destination with unsent events.
        behind = [each for each in list(self.senders.values()) if each.is_behind]
        sender = self.senders[id(channel)] = Sender(channel, key, self.journal, wants)
        sender.predecessors = [each for each in behind if each.spec.destination == destination]
        return sender

    def settle_prompt(self, event: AgentEvent) -> list[Channel]:
        """If the event is a prompt's outcome, tell the senders. Returns the channels to notify."""
        if not isinstance(event, InterventionResolved):
            return []
        return [each.backend for each in list(self.senders.values()) if each.settle(event.ticket)]

    def post(
        self,
        event: AgentEvent,
        messages: Sequence[tuple[Channel, str | None]] = (),
        crash_recipients: Sequence[Channel] = (),
        *,
        repeat: bool = False,
        prompt: Prompt | None = None,
    ) -> None:
        """Write the event to the journal before returning, and queue it for its channels."""
        targets = {self.sender(channel): message for channel, message in messages}
        end_routes = tuple(self.sender(each).key for each in crash_recipients)
        if isinstance(event, HumanIntervention):  # Queued in memory, as it dies with the process.
            self.write(event, Routing({}, end_routes, repeat), ())
            for sender, message in targets.items():
                sender.put_prompt(event, message, prompt)
        else:
            routes = {each.key: text for each, text in targets.items()}
            self.write(event, Routing(routes, end_routes, repeat), targets.items())

    def routes_for(self, recipients: Recipients) -> tuple[Routing, _Targets]:
        """The arguments of `write` for every event with the default text, other than a prompt."""
        targets = dict.fromkeys(map(self.sender, recipients.channels))
        crash_recipients = tuple(self.sender(each).key for each in recipients.crash_recipients)
        routing = Routing({each.key: None for each in targets}, crash_recipients)
        return routing, list(targets.items())

    def write(self, event: AgentEvent, routing: Routing, targets: _Targets) -> None:
        """The journal's lock does not keep a signal handler out.

        Senders get a handler's event from memory, as their ranges must be in the journal's order.
        """
        with (journal := self.journal).lock:
            if is_current := journal is self.journal:
                if is_nested := self._is_writing:
                    routing = routing._replace(routes={})
                try:
                    self._is_writing = True
                    offsets = journal.write(event, routing)
                    for sender, message in targets:
                        sender.put(event, message, None if is_nested else offsets)
                finally:
                    self._is_writing = is_nested
                has_ended = (routing.end_routes or self.open_spans) and self._note_span(
                    event, routing, journal if offsets else None
                )
        if not is_current:
            return self.write(event, routing, targets)
        if has_ended:  # With no lock held, as `move` takes two journals' locks in the other order.
            self._end_in_other_journals(event, journal)
        if not self._heartbeat.is_running and journal.file is not None:
            self._heartbeat.wake()
        return None

    def _note_span(self, event: AgentEvent, routing: Routing, written_to: Journal | None) -> bool:
        """True if the event ends an open span."""
        if routing.repeat:
            return False
        if routing.end_routes:
            self._open_span(span_of(event), OpenSpan(event, routing.end_routes, written_to))
            return False
        return event.type in ENDS and self._close_span(span_of(event))

    def sender(self, channel: Channel) -> Sender:
        if id(channel) not in self.senders:
            self.open([channel])
        return self.senders[id(channel)]

    def _beat(self) -> None:
        self._maintain()  # Apart, so that no local variable holds a sender during the sleep.
        self._beats += 1
        self._heartbeat.wake()  # For `flushing`.
        self._heartbeat.sleep(_HEARTBEAT_SECONDS)

    def _maintain(self) -> None:
        """Mark this session as alive, and recover dead sessions."""
        try:
            if self.journal.has_grown_since_deleted():
                self.restore_deleted()
            for journal in self.journals:
                journal.maintain(prune=self._beats % _HEARTBEATS_BETWEEN_PRUNINGS == 0)
            for sender in list(self.senders.values()):
                sender.look_for_dead_sessions()
        except Exception as error:
            warn_once((Outbox, type(error)), f"Tidying the journal failed ({describe(error)}).")

    def restore_deleted(self) -> None:
        if self.journal.restore_if_deleted():
            for sender in list(self.senders.values()):
                sender.save_cursors()

    @contextmanager
    def flushing(self, deadline: float) -> Iterator[None]:
        with ExitStack() as stack:
            for sender in list(self.senders.values()):
                stack.enter_context(sender.flushing())
            heartbeat = self._heartbeat
            heartbeat.wait_until(lambda: self._beats or not heartbeat.is_running, deadline)
            yield

    def close(self, deadline: float) -> None:
        self._heartbeat.close()
        for journal in self.journals:
            journal.close(deadline - time.monotonic())
