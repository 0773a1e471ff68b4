"""After a kill, the watchdog's process recovers that session, as the next one would."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from pathlib import Path

from ...backends.channel import Channel
from ...backends.copies import ChannelCopy, rebuild
from ...core.events import SessionEnd, SessionStart, new_id
from ...journal import liveness, recovery
from ...journal.cursor import RecordRange
from ...journal.paths import JournalLocation
from ...journal.records import Routing
from ...journal.recovery import KeyFilter, OpenSpans
from ...journal.writer import Journal
from ..sender import Sender
from . import handover

_ROUND_SECONDS = 1.0


class Takeover(Journal):
    """Adopts from one killed session alone. It gets a file only if a delivery is given up."""

    def __init__(self, me: SessionStart, folder: JournalLocation, killed: str) -> None:
        super().__init__(me, folder)
        self._killed = killed

    def cursor(self, key: str) -> None:
        return None

    def end_runs(self) -> bool:
        """Write the missing ends, and renew the lease. False while they are not yet written."""
        if self.folder is False:
            return True
        with self._recovery_lock, suppress(OSError):
            liveness.announce(liveness.path_of(self.home, self._session))
        return recovery.close_killed_session(self.home, self._session, self._killed)

    def adopt(self, wants: KeyFilter, expired: Callable[[int], None]) -> list[RecordRange]:
        if self.folder is False:
            return []
        with self._recovery_lock:
            return recovery.adopt(self.home, self._session, wants, expired, only=self._killed)

    def leave(self) -> None:
        """What is still unsent is from now on the next session's to adopt."""
        if self.is_begun:
            with self.lock:
                self.write(SessionEnd(session_id=self._session), Routing())
        if self.folder is not False:
            with suppress(OSError):
                liveness.path_of(self.home, self._session).unlink()


def report(entries: Mapping[str, bytes]) -> None:
    ((_, watched),) = handover.values(entries, handover.SESSION, handover.Watched)
    me = SessionStart(session_id=new_id("sess"))
    folders = [
        Path(os.fsdecode(name)) for _, name in handover.values(entries, handover.FOLDER, bytes)
    ]
    journals = [Takeover(me, folder, watched.session) for folder in folders]
    for journal in journals:  # First, as the channels' libraries take time to load.
        journal.end_runs()
    channels = dict(_channels(entries))
    senders = [_sender(key, channels[key], journal) for journal in journals for key in channels]
    senders += _send_from_memory(entries, watched, channels, Takeover(me, False, watched.session))
    _deliver(senders, journals, watched.retry_seconds)
    for journal in journals:
        journal.leave()


def _channels(entries: Mapping[str, bytes]) -> Iterator[tuple[str, Channel]]:
    for key, copy in handover.values(entries, handover.CHANNEL, ChannelCopy):
        with suppress(Exception):  # As for an Apprise plugin that the killed process defined.
            yield key, rebuild(copy)


def _sender(key: str, channel: Channel, journal: Journal) -> Sender:
    return Sender(channel, key, journal, lambda other: other == key)


def _send_from_memory(
    entries: Mapping[str, bytes],
    watched: handover.Watched,
    channels: Mapping[str, Channel],
    journal: Journal,
) -> list[Sender]:
    """Queue the ends of the starts that no journal has."""
    spans = OpenSpans()
    for _, record in handover.values(entries, handover.START, dict):
        spans.add(record)
    senders = {key: _sender(key, channel, journal) for key, channel in channels.items()}
    for end, routing in spans.ends(datetime.now(timezone.utc), recovery.KILLED, watched.origin):
        for key in routing.routes.keys() & senders.keys():
            senders[key].put(end, None, None)
    return list(senders.values())


def _deliver(senders: Sequence[Sender], journals: Sequence[Takeover], retry_seconds: float) -> None:
    """Go on until all is sent, or nothing has been for `retry_seconds`."""
    sent, deadline = 0, time.monotonic() + retry_seconds
    while time.monotonic() < deadline:
        are_ended = [journal.end_runs() for journal in journals]
        until = time.monotonic() + _ROUND_SECONDS
        with ExitStack() as stack:
            for sender in senders:
                stack.enter_context(sender.flushing())
            are_sent = [sender.flush(until) for sender in senders]
        if all(are_ended) and all(are_sent):
            return
        time.sleep(max(0.0, until - time.monotonic()))
        if (total := sum(sender.sent for sender in senders)) > sent:
            sent, deadline = total, time.monotonic() + retry_seconds
