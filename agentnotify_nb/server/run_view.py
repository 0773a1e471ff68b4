"""One run as its page shows it: the panel's timeline and conversation, built from the journal."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ..conversation.model import Conversation, in_reading_order
from ..conversation.window import MessageQuery, MessageWindow
from ..core import events
from ..core.errors import describe
from ..core.events import AgentEvent
from ..core.outcomes import run_status
from ..core.redaction.secrets import Masker
from ..core.util.text import shorten
from ..journal import records
from ..journal.history.field_types import well_typed
from ..journal.history.lookup import RunRecords
from ..journal.history.run_index import outside_status
from ..journal.history.summary import NOT_WORK
from ..journal.paths import Home
from ..journal.records import Record
from ..timeline.decisions import decisions_of
from ..timeline.model import Timeline
from ..timeline.window import Window, WindowQuery

_READ_SECONDS = 0.5  # For one request. The page shows what there is, and asks again.
_MOST_PAGES = 4
_MOST_WAITING = 20
_LIVE = ("running", "idle")


class PageQuery(msgspec.Struct, frozen=True):
    """What a page wants. It is sent only what it lacks, unless it asks for `everything`."""

    page: str = ""
    everything: bool = False
    timeline: WindowQuery | None = None
    conversation: MessageQuery | None = None


class _Page:
    def __init__(self) -> None:
        self.timeline, self.messages = Window(), MessageWindow()
        self.is_past = False
        self.version = -1  # Of the timeline, when the decisions were last sent.


class RunView:
    """Thread-safe. With no `task_id`, it is of all that the session did in no task."""

    def __init__(self, session: str, task_id: str | None) -> None:
        self._task_id, self._records = task_id, RunRecords(session, task_id)
        self._timeline, self._conversation, self._masker = Timeline(), Conversation(), Masker()
        self._first: AgentEvent | None = None
        self._end: events.AgentEnd | None = None
        self._success: bool | None = None
        self._waiting: dict[str, events.HumanIntervention] = {}
        self._pages: dict[str, _Page] = {}
        self._lock = threading.Lock()

    def view(self, homes: Sequence[Home], query: PageQuery) -> dict[str, Any] | None:
        """`None` if no journal has the run. While `isPartial`, more remains to be read."""
        with self._lock:
            self._records.look_in(homes)
            # Asked first, as a process that ends meanwhile would seem to have lost its run.
            is_alive = any(reader.is_alive() for reader in self._records.readers)
            is_partial = self._read()
            if self._first is None:
                return {"isPartial": True} if is_partial else None
            status = "loading" if is_partial and not self._end else self._status(is_alive)
            page, is_past = self._page(query), status not in (*_LIVE, "loading")
            # The watchdog or a later session has yet to write how a killed process's work ended.
            is_unended = self._end is None if self._task_id else bool(self._timeline.model.calls)
            return {
                "isPartial": is_partial,
                "isLive": status in _LIVE or (status == "lost" and is_unended),
                "run": self._facts(self._first, status),
                "waiting": self._prompts() if status in _LIVE else [],
                "timeline": self._rows(page, query, is_past),
                "conversation": self._messages(page, query, is_past),
                "decisions": self._decisions(page),
            }

    def _read(self) -> bool:
        deadline = time.monotonic() + _READ_SECONDS
        while (found := self._records.read()) is not None:
            for record in found:
                # One record that is not as this release writes it must not hide the others.
                with suppress(AttributeError, LookupError, TypeError, ValueError):
                    self._add(well_typed(record))
            if time.monotonic() > deadline:
                return True
        return False

    def _add(self, record: Record) -> None:
        if record["type"] == "session_ended" and not record.get("_lost"):
            self._success = bool(self._success or record["success"])
        if record["type"] in NOT_WORK:
            return
        event = records.event_of(record)
        self._first = self._first or event
        if isinstance(event, events.AgentEnd) and event.task_id == self._task_id:
            self._end = self._end if self._end and event.status == "lost" else event
        elif isinstance(event, events.HumanIntervention):
            self._waiting[event.ticket] = event
        elif isinstance(event, events.InterventionResolved):
            self._waiting.pop(event.ticket, None)
        self._timeline.add(event, self._masker)
        self._conversation.add(event, self._masker)

    def _status(self, is_alive: bool) -> str:
        if self._task_id is None:
            is_busy = bool(self._timeline.model.calls)
            return outside_status(self._success, is_alive=is_alive, is_busy=is_busy)
        if self._end is None:
            return "running" if is_alive else "lost"
        return run_status(self._end.status, self._end.waiting)

    def _page(self, query: PageQuery) -> _Page:
        known = self._pages.pop(query.page, None)
        page = self._pages[query.page] = _Page() if query.everything or not known else known
        for other in list(self._pages)[:-_MOST_PAGES]:
            del self._pages[other]
        return page

    def _facts(self, first: AgentEvent, status: str) -> dict[str, Any]:
        head, end, mask = self._timeline.head(None), self._end, self._masker.mask
        seconds = time.time() - first.timestamp.timestamp() if status == "running" else head["now"]
        named = first if isinstance(first, events.AgentStart | events.AgentEnd) else None
        has_failed = end is not None and end.status != "completed"
        return {
            "task_name": mask(named.task_name if named else "") if self._task_id else None,
            "task_description": mask(named.task_description if named else ""),
            "origin": self._records.readers[-1].origin,
            "status": status,
            "timestamp": first.timestamp.isoformat(),
            "seconds": max(seconds, head["now"]),
            "totals": [*(head["sweep"] or {}).get("summary", []), *head["totals"]],
            "hasRuns": head["sweep"] is not None,
            "error": mask(describe(end.error)) if end and end.error else None,
            "reason": mask(end.stop_reason) if end and has_failed and end.stop_reason else None,
        }

    def _prompts(self) -> list[dict[str, str]]:
        return [
            {"ticket": ticket, "text": shorten(self._masker.mask(each.format_notification()), 160)}
            for ticket, each in list(self._waiting.items())[:_MOST_WAITING]
        ]

    def _rows(self, page: _Page, query: PageQuery, is_past: bool) -> dict[str, Any]:
        page.timeline.query = query.timeline or WindowQuery()
        window = page.timeline.view(self._timeline)
        for row in window["rows"]:
            if is_past and row["unended"]:
                row.update(status=row["unended"], tone="warning")
        return window

    def _messages(self, page: _Page, query: PageQuery, is_past: bool) -> dict[str, Any] | None:
        if query.conversation is None or is_past != page.is_past:
            page.messages, page.is_past = MessageWindow(), is_past
        if query.conversation is None:
            return None
        if query.conversation != page.messages.query:
            page.messages.query = query.conversation
        entries = in_reading_order(self._conversation.entries())
        dropped = self._conversation.dropped
        return page.messages.changes(entries, dropped, everything=False, is_past=is_past)

    def _decisions(self, page: _Page) -> dict[str, Any] | None:
        before, page.version = page.version, self._timeline.version
        return None if before == page.version else decisions_of(self._timeline)
