"""Searches and follows journals, with the filters that `history` takes."""

import heapq
import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import chain, count
from typing import NamedTuple

from msgspec import Struct

from ...core import parsing
from ...core.errors import ConfigError, suggest
from ...core.events import AgentEvent, type_names
from .. import records
from ..paths import Home
from ..records import Record
from ..writer import Journal
from .entries import Entry, entries_in
from .latest import Latest, LatestSearch
from .reader import CLOCK_SKEW, JournalReader, Stored, journals_in
from .unended import with_lost_ends

Moment = datetime | date | timedelta | float | str


class Query(Struct, frozen=True):
    task: str | None = None
    tool: str | None = None
    types: frozenset[str] | None = None
    since: float | None = None
    until: float | None = None
    session: str | None = None
    adds_lost_ends: bool = False  # Also the ends that a killed process's journal has yet to get.

    @classmethod
    def of(
        cls,
        task: str | None = None,
        tool: str | None = None,
        type: object = None,
        since: Moment | None = None,
        until: Moment | None = None,
        session: str | None = None,
    ) -> "Query":
        texts = {"task": task, "tool": tool, "session": session}
        task, tool, session = (parsing.optional(key, value) for key, value in texts.items())
        types = None if type is None else frozenset(_types(type))
        return cls(task, tool, types, _moment("since", since), _moment("until", until), session)

    def select(self, found: Iterable[Entry], tasks: set[str]) -> Iterator[Entry]:
        """Filter records. Adds the ids of matching tasks and their subtasks to `tasks`."""
        begun: set[str] = set()  # A session that changed folders has a start in each journal.
        for when, record in found:
            if record["type"] == "session_started":
                if (key := str(record.get("id"))) in begun:
                    continue
                begun.add(key)
            if self._is_in_task(record, tasks) and self.matches(when, record):
                yield when, records.fields_in(record)

    def matches(self, when: float, record: Record) -> bool:
        """By all filters but `task`, which depends on the records before this one."""
        return (
            not record.get("_repeat")
            and (self.types is None or record["type"] in self.types)
            and (self.tool is None or _matches(record.get("tool_name"), self.tool))
            and (self.since or when) <= when <= (self.until or when)
        )

    def _is_in_task(self, record: Record, tasks: set[str]) -> bool:
        if self.task is None:
            return True
        task_id = str(record.get("task_id"))
        if (record["type"] == "task_started" and not record.get("_repeat")) and (
            str(record.get("parent_task_id")) in tasks
            or record.get("task_id") == self.task
            or _matches(record.get("task_name"), self.task)
        ):
            tasks.add(task_id)
        return task_id in tasks


def _matches(name: object, glob: str) -> bool:
    return isinstance(name, str) and (name == glob or fnmatchcase(name.casefold(), glob.casefold()))


def _types(value: object) -> Iterator[str]:
    known = {*type_names(), "delivery_failed"}
    for item in (name for each in parsing.as_list(value) for name in parsing.names(each)):
        if isinstance(item, type) and issubclass(item, AgentEvent):
            is_named = isinstance(item.type, str)
            yield from [item.type] if is_named else ["task_completed", "task_failed"]
            continue
        # Other processes may define their own types, so only a likely typo is rejected.
        if not isinstance(item, str) or (item not in known and get_close_matches(item, known)):
            raise ConfigError(f"type: {item!r} is not an event type.{suggest(str(item), known)}")
        yield item


def _moment(key: str, value: Moment | None) -> float | None:
    """Parse a time, or a duration before now. A bare date as `until` includes that whole day."""
    if isinstance(value, str) and re.match(r"\s*\d{4}-", value):
        text = re.sub(r"[Zz]$", "+00:00", value.strip())
        with suppress(ValueError):
            value = date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text)
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, (datetime.max if key == "until" else datetime.min).time())
    if value is None or isinstance(value, datetime):
        return None if value is None else value.timestamp()
    try:
        return time.time() - parsing.seconds(key, value)
    except ConfigError:
        raise ConfigError(
            f"{key}={value!r} is not a time. Give one such as '2026-03-01 14:00', or a duration "
            "such as '2h' for that long ago."
        ) from None


class Sources(NamedTuple):
    """What a search reads: the journals in some folders, and the lines that are only in memory."""

    homes: Sequence[Home]
    unwritten: Sequence[bytes] = ()

    @classmethod
    def of(cls, journals: Sequence[Journal]) -> "Sources":
        homes = [each.home for each in journals if each.folder is not False]
        return cls(homes, [line for each in journals for line in each.in_memory()])

    def matching(self, query: Query, tasks: set[str] | None = None) -> Iterator[Entry]:
        """Every record that matches, in the order of the files and not that of time."""
        stored = (_entries(each, query) for each in self._journals(query))
        every = chain(chain.from_iterable(stored), entries_in(self.unwritten))
        return query.select(every, set() if tasks is None else tasks)

    def latest(self, query: Query, limit: int | None, tasks: set[str] | None = None) -> Latest:
        """The last `limit` records that match. No more than those are held."""
        # These two depend on a run's start, which may be anywhere before its other records.
        if limit is not None and query.task is None and not query.adds_lost_ends:
            search = LatestSearch(query.matches, limit, query.since)
            found, total = search.find(self._journals(query), self.unwritten)
            return Latest(list(map(records.fields_in, found)), total)
        numbers = count()
        numbered = ((when, next(numbers), record) for when, record in self.matching(query, tasks))
        kept = numbered if limit is None else heapq.nlargest(limit, numbered)
        return Latest([record for _, _, record in sorted(kept)], next(numbers))

    def _journals(self, query: Query) -> list[Stored]:
        oldest = -math.inf if query.since is None else query.since - CLOCK_SKEW
        recent = (each for each in journals_in(self.homes) if each.size and each.changed >= oldest)
        return [each for each in recent if query.session in (None, each.session)]


def follow(home: Home, query: Query, limit: int) -> Iterator[Record]:
    """The last `limit` records that match, then each new one, for ever."""
    tasks: set[str] = set()
    offsets = {session: size for _, size, session in home.sizes()}
    yield from (earlier := Sources([home]).latest(query, limit, tasks).records)
    shown = {str(record["id"]) for record in earlier if "id" in record}
    for _, record in query.select(entries_in(_new_lines(home, offsets)), tasks):
        if str(record.get("id")) not in shown:
            yield record


def _entries(journal: Stored, query: Query) -> Iterator[Entry]:
    home, session = journal.home, journal.session
    reader = JournalReader(home, session)
    found = entries_in(reader.lines())
    yield from with_lost_ends(home, session, found) if query.adds_lost_ends else found
    reader.warn_of_fault()


def _new_lines(home: Home, offsets: dict[str, int]) -> Iterator[bytes]:
    """Poll for ever for whole lines beyond `offsets`, which are keyed by session."""
    while True:
        for _, size, session in sorted(home.sizes()):
            if size > (start := offsets.get(session, 0)):
                reader = JournalReader(home, session)
                while start < size and (block := reader.after(start)):
                    start = offsets[session] = start + len(block)
                    yield from block.split(b"\n")
        time.sleep(0.2)
