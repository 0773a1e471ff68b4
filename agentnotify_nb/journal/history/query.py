"""Searches and follows journals, with the filters that `history` takes."""

import heapq
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from ...core import parsing
from ...core.errors import ConfigError, cause_of, suggest
from ...core.events import AgentEvent, type_names
from ...diagnostics import warn
from .. import records
from ..paths import Home
from ..records import Record
from .unended import with_lost_ends

Moment = datetime | date | timedelta | float | str
_PART_BYTES = 4_000_000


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

    def select(self, found: Iterable[Record], tasks: set[str]) -> Iterator[tuple[float, Record]]:
        """Filter records. Adds the ids of matching tasks and their subtasks to `tasks`."""
        begun: set[str] = set()  # A session that changed folders has a start in each journal.
        for record in found:
            if record["type"] == "session_started":
                if record["id"] in begun:
                    continue
                begun.add(record["id"])
            if record.get("_repeat") or not self._is_in_task(record, tasks):
                continue
            if self.types is not None and record["type"] not in self.types:
                continue
            if self.tool is not None and not _matches(record.get("tool_name"), self.tool):
                continue
            when = records.time_of(record).timestamp()
            if (self.since or when) <= when <= (self.until or when):
                yield when, records.fields_in(record)

    def _is_in_task(self, record: Record, tasks: set[str]) -> bool:
        if self.task is None:
            return True
        if record["type"] == "task_started" and (
            record.get("parent_task_id") in tasks
            or record["task_id"] == self.task
            or _matches(record.get("task_name"), self.task)
        ):
            tasks.add(record["task_id"])
        return record.get("task_id") in tasks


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


def search_journals(
    homes: Iterable[Home],
    unwritten: Iterable[bytes],
    query: Query,
    limit: int | None = None,
    tasks: set[str] | None = None,
) -> list[Record]:
    """The last `limit` records that match, from these folders and from memory."""
    stored = ((home, session) for home in homes for session in home.sessions())
    paths = {home.journal_of(s): (home, s) for home, s in stored if query.session in (None, s)}
    read = {place: _lines(path, query.since) for path, place in paths.items()}
    if query.adds_lost_ends:
        read = {place: with_lost_ends(*place, lines) for place, lines in read.items()}
    sources = [*read.values(), unwritten]
    every = records.events_in(line for lines in sources for line in lines)
    found = query.select(every, set() if tasks is None else tasks)
    numbered = ((when, number, record) for number, (when, record) in enumerate(found))
    kept = numbered if limit is None else heapq.nlargest(limit, numbered)
    return [record for _, _, record in sorted(kept)]


def follow(home: Home, query: Query, limit: int) -> Iterator[Record]:
    """The last `limit` records that match, then each new one, for ever."""
    tasks: set[str] = set()
    offsets = {session: size for _, size, session in home.sizes()}
    yield from (earlier := search_journals([home], (), query, limit, tasks))
    shown = {record["id"] for record in earlier}
    for _, record in query.select(records.events_in(_new_lines(home, offsets)), tasks):
        if record["id"] not in shown:
            yield record


def _lines(path: Path, since: float | None) -> Iterator[bytes]:
    try:
        if since is not None and path.stat().st_mtime < since - 60:  # Clocks differ over NFS.
            return
        with path.open("rb") as file:
            if records.is_supported_header(file.readline()):
                yield from file
            else:
                warn(f"{path} is left out: a newer release wrote it. Upgrade agentnotify-nb.")
    except FileNotFoundError:
        return  # Pruned just now.
    except OSError as error:
        warn(f"{path} is left out: it cannot be read ({cause_of(error)}).")


def _new_lines(home: Home, offsets: dict[str, int]) -> Iterator[bytes]:
    """Poll for ever for whole lines beyond `offsets`, which are keyed by session."""
    while True:
        for _, size, session in sorted(home.sizes()):
            if size > (start := offsets.get(session, 0)):
                whole, newline, _ = _part(home.journal_of(session), start).rpartition(b"\n")
                offsets[session] = start + len(whole) + len(newline)
                yield from whole.split(b"\n")
        time.sleep(0.2)


def _part(path: Path, start: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        if records.is_supported_header(file.readline()):
            file.seek(start)
            return file.read(_PART_BYTES)
    return b""
