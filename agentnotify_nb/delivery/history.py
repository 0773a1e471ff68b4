"""Reading journals back: filters, a table, and exports."""

import csv
import fnmatch
import heapq
import io
import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import ConfigError, suggest
from ..core.events import AgentEvent, type_names
from ..core.options import as_list, seconds
from ..core.text import count, one_line, shorten
from . import arguments
from .journal import records
from .journal.following import Follower
from .journal.home import Home, cause_of
from .journal.records import Record
from .reports import say
from .styles import message_for

Moment = datetime | date | timedelta | float | str
SHOWN_ROWS = 50
_COLUMNS = ("time", "agent", "type", "message")
_FIRST = ("timestamp", "type", "agent", "task_name", "tool_name", "status", "outcome")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


class History(list[Record]):
    """Journal records, oldest first: a plain list of dicts that shows as a table."""

    def to_jsonl(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write JSON Lines to `path`, or return them."""
        return _put("".join(f"{json.dumps(record)}\n" for record in self), path, "utf-8")

    def to_csv(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write CSV to `path`, or return it. No cell can run as a spreadsheet's formula."""
        names = list(dict.fromkeys([*_FIRST, *(name for record in self for name in record)]))
        writer = csv.writer(text := io.StringIO())
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(record.get(name)) for name in names] for record in self)
        return _put(text.getvalue(), path, "utf-8-sig")  # Excel needs the mark to read UTF-8.

    def table(self, most: int | None = SHOWN_ROWS) -> str:
        rows, note = self._shown(most)
        widths = [max(len(row[n]) for row in [_COLUMNS, *rows]) for n in range(3)]
        lines = (
            "  ".join([*(text.ljust(n) for text, n in zip(row, widths, strict=False)), row[3]])
            for row in [_COLUMNS, *rows]
        )
        return "\n".join(filter(None, [*(lines if rows else ()), note]))

    def _shown(self, most: int | None) -> tuple[list[tuple[str, ...]], str]:
        last = self if most is None else self[-most:]
        note = (
            f"The last {len(last)} of {count(len(self), 'record')}."
            if len(last) < len(self)
            else ""
        )
        return [row_of(record) for record in last], note if self else "No records."

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.table())

    def _repr_html_(self) -> str:
        rows, note = self._shown(SHOWN_ROWS)

        def line(tag: str, row: Sequence[str]) -> str:
            cells = (f'<{tag} style="text-align:left">{escape(text)}</{tag}>' for text in row)
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', _COLUMNS)}</thead><tbody>{body}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table if rows else ""}{note}</div>'


def row_of(record: Record) -> tuple[str, ...]:
    if record["type"] == "delivery_failed":
        message = f"{record['event_type']} never reached {record['channel']}: {record['cause']}"
    else:
        message = message_for(records.event_of(record), None)
    when = f"{records.time_of(record).astimezone():%Y-%m-%d %H:%M:%S}"
    texts = ((record.get("agent") or "", 24), (record["type"], 40), (message, 160))
    return when, *(one_line(shorten(text, limit)) for text, limit in texts)


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    value = value.replace("\0", "\\x00")
    return f"'{value}" if _FORMULA.match(value) else value


def _put(text: str, path: str | PathLike[str] | None, encoding: str) -> str | None:
    if path is None:
        return text
    Path(path).expanduser().write_text(text, encoding=encoding, newline="")
    return None


@dataclass(frozen=True)
class Query:
    task: str | None = None
    tool: str | None = None
    types: frozenset[str] | None = None
    since: float | None = None
    until: float | None = None
    session: str | None = None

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
        task, tool, session = (arguments.optional(key, value) for key, value in texts.items())
        types = None if type is None else frozenset(_types(type))
        return cls(task, tool, types, _moment("since", since), _moment("until", until), session)

    def select(self, found: Iterable[Record], tasks: set[str]) -> Iterator[tuple[float, Record]]:
        """`tasks` gathers the ids of those that match, and of those inside them."""
        begun: set[str] = set()  # Each journal that a session has moved to opens with its start.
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
    if not isinstance(name, str):
        return False
    return name == glob or fnmatch.fnmatchcase(name.casefold(), glob.casefold())


def _types(value: object) -> Iterator[str]:
    known = {*type_names(), "delivery_failed"}
    for item in (name for each in as_list(value) for name in arguments.names(each)):
        if isinstance(item, type) and issubclass(item, AgentEvent):
            is_named = isinstance(item.type, str)
            yield from [item.type] if is_named else ["task_completed", "task_failed"]
            continue
        # Another process may have written a type of its own, so only a near miss is refused.
        hint = suggest(str(item), known)
        if not isinstance(item, str) or (item not in known and hint.startswith(" Did")):
            raise ConfigError(f"type: {item!r} is not an event type.{hint}")
        yield item


def _moment(key: str, value: Moment | None) -> float | None:
    """A time, or a duration that means so long ago. A bare date as `until` includes its day."""
    if isinstance(value, str) and re.match(r"\s*\d{4}-", value):
        text = re.sub(r"[Zz]$", "+00:00", value.strip())
        with suppress(ValueError):
            value = date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text)
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, (datetime.max if key == "until" else datetime.min).time())
    if value is None or isinstance(value, datetime):
        return None if value is None else value.timestamp()
    try:
        return time.time() - seconds(key, value)
    except ConfigError:
        raise ConfigError(
            f"{key}={value!r} is not a time. Give one such as '2026-03-01 14:00', or a duration "
            "such as '2h' for that long ago."
        ) from None


def search(
    homes: Iterable[Home],
    unwritten: Iterable[bytes],
    query: Query,
    limit: int | None = None,
    tasks: set[str] | None = None,
) -> History:
    """The last `limit` records that match, from these folders and from memory."""
    paths = {
        home.journal_of(session): None
        for home in homes
        for session in home.sessions()
        if query.session in (None, session)
    }
    sources = [*(_lines(path, query.since) for path in paths), unwritten]
    every = records.events_in(line for lines in sources for line in lines)
    found = query.select(every, set() if tasks is None else tasks)
    numbered = ((when, number, record) for number, (when, record) in enumerate(found))
    kept = numbered if limit is None else heapq.nlargest(limit, numbered)
    return History(record for _, _, record in sorted(kept))


def follow(home: Home, query: Query, limit: int) -> Iterator[Record]:
    """The last `limit` records that match, then each new one, for ever."""

    def new_lines() -> Iterator[bytes]:
        while True:
            yield from follower.lines()
            time.sleep(0.2)

    follower, tasks = Follower(home), set[str]()
    yield from (earlier := search([home], (), query, limit, tasks))
    shown = {record["id"] for record in earlier}
    for _, record in query.select(records.events_in(new_lines()), tasks):
        if record["id"] not in shown:
            yield record


def _lines(path: Path, since: float | None) -> Iterator[bytes]:
    try:
        if since is not None and path.stat().st_mtime < since - 60:  # Clocks differ over NFS.
            return
        with path.open("rb") as file:
            if records.is_header_of_ours(file.readline()):
                yield from file
            else:
                say(f"{path} is left out: a newer release wrote it. Upgrade agentnotify-nb.")
    except FileNotFoundError:
        return  # Pruned just now.
    except OSError as error:
        say(f"{path} is left out: it cannot be read ({cause_of(error)}).")
