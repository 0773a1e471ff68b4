"""Recovers dead sessions: writes their missing end events, and adopts their unsent events."""

import re
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..core import events
from ..core.events import AgentEvent
from ..core.origin import Origin, source_and_host
from . import liveness, records
from .cursor import Cursor, RecordRange
from .file import JournalFile
from .paths import DAY, SESSION, Home, names_in, take_by_rename
from .records import Record, Routing, event_of, time_of

KeyFilter = Callable[[str], bool]  # Takes a route's key.
_LIVE_FILE = rf"({SESSION})(?:\.({SESSION}))?\.json"  # The session, and the session closing it.
_CURSOR_FILE = rf"([\w-]+)\.({SESSION})\.({SESSION})\.json"  # The route, journal and sender.
_LOST = "The process ended before this did."
KILLED = "The process was killed, or crashed, before this ended."  # Only a watchdog knows that.

# By the type of a start record: the fields that identify its span.
STARTS = {
    "session_started": (),
    "task_started": ("task_id",),
    "generation_started": ("task_id", "generation_id"),
    "tool_started": ("task_id", "tool_call_id"),
    "human_intervention": ("ticket",),
}
# By the type of an end record: the type of its start.
ENDS = {
    "session_ended": "session_started",
    "task_completed": "task_started",
    "task_failed": "task_started",
    "generation_ended": "generation_started",
    "tool_ended": "tool_started",
    "intervention_resolved": "human_intervention",
}


def _span(record: Record, start_type: str) -> Hashable:
    return start_type, *(str(record.get(name)) for name in STARTS[start_type])


def span_of(event: AgentEvent) -> Hashable:
    """A key that a start event and its end event share."""
    start_type = ENDS.get(event.type, event.type)
    return start_type, *(getattr(event, name, None) for name in STARTS.get(start_type, ()))


class OpenSpans:
    """Tracks the start records that have no matching end record yet."""

    def __init__(self) -> None:
        self._starts: dict[Hashable, list[Record]] = {}  # Lists, as models reuse call ids.
        self._last: Record | None = None

    def note_yes(self, ticket: str) -> None:
        """The prompt's call may have run, though no record says so yet."""
        for start in self._starts.get(_span({"ticket": ticket}, "human_intervention"), ()):
            start["_approved"] = True

    def add(self, record: Record) -> None:
        unended, self._last = self._starts, record
        if (kind := record["type"]) in STARTS:
            if not record.get("_repeat"):
                unended.setdefault(_span(record, kind), []).append(record)
            elif same := unended.get(_span(record, kind)):
                same[0].setdefault("_end_routes", []).extend(record.get("_end_routes", ()))
            elif record.get("_end_routes"):  # The run began in another journal.
                unended[_span(record, kind)] = [record]
        elif kind in ENDS and (record.get("_moved") or not record.get("_repeat")):
            unended.get(key := _span(record, ENDS[kind]), [record]).pop()
            if unended.get(key) == []:
                del unended[key]

    def ends(
        self, when: datetime, cause: str = _LOST, origin: Origin | None = None
    ) -> Iterator[tuple[AgentEvent, Routing]]:
        """An end event for each, innermost first. `when` is when the process was last seen."""
        when = max(when, time_of(self._last)) if self._last else when
        starts = [start for same in self._starts.values() for start in same]
        prompts = (start for start in starts if start["type"] == "human_intervention")
        before_call = (p for p in prompts if p.get("name") != "result" and "_approved" not in p)
        waited = {_span(each, "tool_started") for each in before_call}
        where = source_and_host(origin or {})
        for start in reversed(starts):
            is_run = start["type"] == "task_started"
            never_ran = _span(start, "tool_started") in waited
            text = f"{cause} It was {where}." if is_run and where else cause
            end = lost_end(event_of(start), when, text, never_ran=never_ran)
            routes = dict.fromkeys(start.get("_end_routes", ()))
            yield end, Routing(routes, lost=isinstance(end, events.SessionEnd))


def lost_end(
    start: Any, when: datetime, cause: str = _LOST, *, never_ran: bool = False
) -> AgentEvent:
    def copied(*names: str) -> dict[str, Any]:
        fields = {name: getattr(start, name) for name in ("agent", "session_id", "task_id", *names)}
        return {**fields, "timestamp": when}

    call = ("tool_name", "tool_call_id", "arguments")
    if isinstance(start, events.AgentStart):
        return events.AgentEnd(
            **copied("task_name", "task_description", "parent_task_id"),
            status="lost",
            error=cause,
            duration_seconds=(when - start.timestamp).total_seconds(),
        )
    if isinstance(start, events.GenerationStart):
        return events.GenerationEnd(**copied("generation_id", "model"), error=cause)
    if isinstance(start, events.ToolStart) and never_ran:
        return events.ToolEnd(**copied(*call), status="not_run", outcome="cancelled", reason=cause)
    if isinstance(start, events.ToolStart):
        return events.ToolEnd(**copied(*call), status="error", error=f"{cause} It may have run.")
    if isinstance(start, events.HumanIntervention):
        question = None if start.tool_name else start.reason
        return events.InterventionResolved(
            **copied("name", "ticket", *call), outcome="cancelled", reason=cause, question=question
        )
    return events.SessionEnd(**copied(), success=False)


def cursor_path(home: Home, key: str, journal: str, sender: str) -> Path:
    return home.outbox / f"{key}.{journal}.{sender}.json"


def close_dead_sessions(home: Home, me: str) -> None:
    """Write dead sessions' missing end events."""
    for match in names_in(home.live, _LIVE_FILE):
        session, closer = match[1], match[2]
        if session == me or (closer != me and liveness.is_alive(home, closer or session)):
            continue
        _close(home, me, match, _LOST, None)


def close_killed_session(home: Home, me: str, killed: str) -> bool:
    """The same for a session that was just seen to die. False until its ends are written."""
    for match in names_in(home.live, _LIVE_FILE):
        closer = match[2]
        if match[1] == killed and (closer in (None, me) or not liveness.is_alive(home, closer)):
            _close(home, me, match, KILLED, time.time())
    return all(match[1] != killed for match in names_in(home.live, _LIVE_FILE))


def _close(home: Home, me: str, live_file: re.Match[str], cause: str, when: float | None) -> None:
    """The rename makes this process the only writer."""
    session = live_file[1]
    mine = home.live / f"{session}.{me}.json"
    if take_by_rename(home.live / live_file[0], mine):
        with suppress(OSError):  # On a full disk, the renamed file stays for a retry.
            _write_ends(home.journal_of(session), when or mine.stat().st_mtime, cause)
            mine.unlink()


def _write_ends(path: Path, last_seen: float, cause: str) -> None:
    file = _open_journal(path)
    if file is not None:
        spans = OpenSpans()
        for record in records.events_in(line for _, line in file.lines(0, file.size)):
            spans.add(record)
        when = datetime.fromtimestamp(last_seen, timezone.utc)
        for end, routing in spans.ends(when, cause, records.origin_in(_header_of(file))):
            file.append(records.line_for(end, routing))


def _open_journal(path: Path) -> JournalFile | None:
    try:
        file = JournalFile(path)
    except FileNotFoundError:
        return None
    return file if records.is_supported_header(_header_of(file)) else None


def _header_of(file: JournalFile) -> bytes:
    return next(file.lines(0, file.size), (0, b""))[1]


def adopt(
    home: Home, me: str, wants: KeyFilter, expired: Callable[[int], None], only: str | None = None
) -> list[RecordRange]:
    """Take over dead sessions' unsent events on the routes that `wants` accepts, oldest first.

    `only` limits that to one session.
    """
    found: list[tuple[float, list[RecordRange]]] = []
    for match in names_in(home.outbox, _CURSOR_FILE):
        key, journal, sender = match.groups()
        if sender == me or not wants(key) or only not in (None, journal):
            continue
        if liveness.is_alive(home, sender) or _may_grow(home, me, journal):
            continue
        theirs, mine = home.outbox / match[0], cursor_path(home, key, journal, me)
        with suppress(OSError):
            if not home.journal_of(journal).exists():
                theirs.unlink()
                continue
            file = _open_journal(home.journal_of(journal))
            if file and not mine.exists() and take_by_rename(theirs, mine):
                cursor = Cursor.load(mine, key, file)
                found.append(_unsent(cursor, expired))
                cursor.save()
    return [unread for _, each in sorted(found, key=lambda pair: pair[0]) for unread in each]


def _may_grow(home: Home, me: str, session: str) -> bool:
    """Whether a journal may yet get ends. In this order, a rename between the checks is seen."""
    if liveness.path_of(home, session).exists():
        return True
    return any(m[1] == session and m[2] != me for m in names_in(home.live, _LIVE_FILE))


def count_unsent(home: Home) -> Counter[str]:
    """Count dead sessions' unsent events, by kind of channel. Changes no file."""
    found: Counter[str] = Counter()
    for match in names_in(home.outbox, _CURSOR_FILE):
        key, journal, sender = match.groups()
        with suppress(OSError):
            is_dead = not liveness.is_alive(home, sender)
            if is_dead and (file := _open_journal(home.journal_of(journal))):
                _, ranges = _unsent(Cursor.load(home.outbox / match[0], key, file), int)
                found[key.partition("-")[0]] += sum(unread.count for unread in ranges)
    return +found


def _unsent(cursor: Cursor, expired: Callable[[int], object]) -> tuple[float, list[RecordRange]]:
    """The time of the cursor's first unsent record, and the ranges of all its unsent records."""
    ranges: list[RecordRange] = []
    began, too_old = 0.0, 0
    cursor.last = cursor.offset
    for start, end, record in _candidates(cursor):
        cursor.last = max(cursor.last, end)
        written = records.time_of(record).timestamp()
        if not ranges and written < time.time() - DAY:
            too_old += 1
            cursor.offset = cursor.last
            cursor.deferred.pop(start, None)
        elif ranges and ranges[-1].start >= cursor.offset:
            ranges[-1].end, ranges[-1].count = end, ranges[-1].count + 1
        else:
            began = began or written
            ranges.append(RecordRange(cursor, start, end, 1))
    if too_old:
        expired(too_old)
    return began, ranges


def _candidates(cursor: Cursor) -> Iterator[tuple[int, int, records.Record]]:
    size, offset = cursor.file.size, cursor.offset
    for position in sorted(cursor.deferred):
        if position < offset and (first := next(cursor.records(position, size), None)):
            yield first
    yield from cursor.records(offset, size)
