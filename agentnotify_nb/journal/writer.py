"""Writes this session's journal. On a disk error, records stay in memory and nothing raises."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..core.errors import cause_of
from ..core.events import AgentEvent
from ..core.util.signals import raise_if_from_signal_handler
from ..core.util.text import count
from ..diagnostics import warn, warn_once
from . import folders, liveness, records, recovery
from .cursor import Cursor, RecordRange
from .file import JournalFile
from .paths import Home, JournalLocation
from .recovery import ENDS, STARTS, KeyFilter

ByteRange = tuple[int, int]
MEMORY_RECORDS = 10_000
# The change in open spans per record type. Prompts are excluded: their end may have no start.
_OPENS = dict.fromkeys(STARTS, 1) | dict.fromkeys(ENDS, -1)
_OPENS.update(human_intervention=0, intervention_resolved=0)


class Journal:
    """One session's journal in one folder. The file is opened on first use."""

    def __init__(self, start: AgentEvent, folder: JournalLocation) -> None:
        self.folder, self._start, self._session = folder, start, str(start.session_id)
        self.file: JournalFile | None = None
        self.unwritten: deque[bytes] = deque(maxlen=MEMORY_RECORDS)
        self.lock = threading.RLock()  # Held until senders have queued a record, to keep order.
        self.fault: str | None = None
        self._home: Home | None = None
        self.is_begun = self._is_closed = False
        self._open_spans = 0
        self._dropped = 0  # Records that a fault left no room for, since the last report.
        self._size_when_deleted: int | None = None
        self._recovery_lock = threading.RLock()

    @property
    def home(self) -> Home:
        if self._home is None:
            self._home = Home(self.folder or None)
        return self._home

    def in_memory(self) -> list[bytes]:
        with self.lock:
            return list(self.unwritten)

    def begin(self) -> None:
        with self.lock:
            if self.is_begun:
                return
            self.is_begun = True
            if self.folder is not False:
                self._open()
            self.write(self._start, records.Routing())

    def _open(self) -> None:
        try:
            self.home.make()
            liveness.announce(liveness.path_of(self.home, self._session))
            file = JournalFile(self.home.journal_of(self._session), create=True)
            if not file.size:
                file.append(records.header(self._session))
            self.file = file
            folders.register(self.home)
        except OSError as error:
            self._note_fault(error)

    def write(self, event: AgentEvent, routing: records.Routing) -> ByteRange | None:
        """Append a redacted event, with `lock` held. Returns its byte range, if written."""
        line = records.line_for(event, routing)
        if not routing.repeat:
            self._open_spans += _OPENS.get(event.type, 0)
        if (file := self.file) is not None and not self.unwritten:
            try:
                return file.append(line), file.size
            except OSError as error:
                self._note_fault(error)
        return self.append(line, partial(records.line_for, event, routing._replace(routes={})))

    def append(self, line: bytes, for_later: Callable[[], bytes] | None = None) -> ByteRange | None:
        with self.lock:
            if not self.is_begun:
                self.begin()
            if self.file is not None:
                try:
                    self._catch_up(self.file)
                    return self.file.append(line), self.file.size
                except OSError as error:
                    self._note_fault(error)
            # Senders get this event from memory, so it is stored without routes, to avoid a resend.
            self._dropped += self.folder is not False and len(self.unwritten) == MEMORY_RECORDS
            self.unwritten.append(for_later() if for_later else line)
            return None

    def _catch_up(self, file: JournalFile) -> None:
        """Write what waits in memory, or raise `OSError`."""
        while self.unwritten:
            line = self.unwritten.popleft()  # First, or a signal handler would write it too.
            try:
                file.append(line)
            except OSError:
                self.unwritten.appendleft(line)
                raise
        self._report_missing(0)

    def _report_missing(self, unwritten: int) -> None:
        missing, self._dropped = self._dropped + unwritten, 0
        if missing:
            warn(f"The history lacks {count(missing, 'record')} of this session ({self.fault}).")

    def has_grown_since_deleted(self) -> bool:
        """If not, the folder may be a temporary one that is no longer in use."""
        if (file := self.file) is None or not file.is_deleted():
            self._size_when_deleted = None
            return False
        self._size_when_deleted = self._size_when_deleted or file.size
        return file.size > self._size_when_deleted

    def restore_if_deleted(self) -> bool:
        if (file := self.file) is None or self._is_closed or not file.is_deleted():
            return False
        with self._recovery_lock, suppress(OSError):
            if file.is_deleted():
                self.home.make()
                liveness.announce(liveness.path_of(self.home, self._session))
                file.restore(self.lock)
                folders.register(self.home)
                warn(f"{file.path} was deleted while in use, and has been written again.")
                return True
        return False

    def _note_fault(self, error: Exception) -> None:
        raise_if_from_signal_handler(error)
        self.fault = cause_of(error)
        where = f" in {self._home.root}" if self._home else ""
        warn_once(
            (self._session, "journal"),
            f"The journal{where} cannot be written ({self.fault}). The agent is not affected, but "
            "events wait in memory and die with this process. Set AGENTNOTIFY_HOME to a folder "
            "with room that you may write to.",
        )

    def cursor(self, key: str) -> Cursor | None:
        """A cursor for a new route, at the current end of the journal."""
        self.begin()
        if self.file is None:
            return None
        path = recovery.cursor_path(self.home, key, self._session, self._session)
        return Cursor(path, key, self.file, self.file.size)

    def adopt(self, wants: KeyFilter, expired: Callable[[int], None]) -> list[RecordRange]:
        if self.file is None or self._is_closed:
            return []
        with self._recovery_lock:
            recovery.close_dead_sessions(self.home, self._session)
            return recovery.adopt(self.home, self._session, wants, expired)

    def maintain(self, *, prune: bool) -> None:
        """Renew the lease, close dead sessions and prune. Too slow for the agent's thread."""
        with self._recovery_lock, suppress(OSError):
            if self.file is not None and not self._is_closed:
                liveness.announce(liveness.path_of(self.home, self._session))
                recovery.close_dead_sessions(self.home, self._session)
                if prune:
                    self.home.prune()

    def close(self, timeout: float) -> None:
        """If a run is still open, the live file stays, so that a later process ends the run."""
        is_acquired = self._recovery_lock.acquire(timeout=max(0.0, timeout))
        self._is_closed = True
        if is_acquired:
            self._recovery_lock.release()
        self._report_losses()
        if self._home is not None and self.is_begun and self._open_spans <= 0:
            with suppress(OSError):
                liveness.path_of(self.home, self._session).unlink()

    def _report_losses(self) -> None:
        with self.lock, suppress(OSError):
            if (file := self.file) is not None:
                self._catch_up(file)
                if file.is_deleted():
                    warn(f"{file.path} was deleted while in use, so the history lacks its records.")
        if self.folder is not False:
            self._report_missing(len(self.unwritten))
