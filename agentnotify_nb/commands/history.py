"""Show past events, or export them."""

import argparse
import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ..core import parsing
from ..core.errors import ConfigError, cause_of
from ..core.util.text import count
from ..diagnostics import warn
from ..journal.history import exports, tables
from ..journal.history.answers import conflicts, is_answer, latest_answers
from ..journal.history.field_types import well_typed
from ..journal.history.query import Query, Sources, follow
from ..journal.history.run_totals import NEEDED_TYPES, run_totals
from ..journal.paths import Home
from ..journal.records import Record
from .context import CommandError, Context, home_of

if TYPE_CHECKING:
    from ..journal.history.sorted_records import SortedRecords

_LINES_PER_WRITE = 200
_TASK_ID = re.compile(r"task_[0-9a-f]{16}")
_SUFFIXES = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", help="a task's id, or a glob on its name; the runs inside it are included")
    add("--tool", help="a glob on the tool's name")
    add("--type", nargs="+", action="extend", help="event types, such as task_failed")
    add("--since", metavar="TIME", help="such as 2h or '2026-03-01 14:00'")
    add("--until", metavar="TIME")
    add("--session", metavar="ID")
    add("--limit", metavar="N", help="only the last N; a table shows 50 by default")
    view = partial(parser.add_mutually_exclusive_group().add_argument, action="store_true")
    view("-f", "--follow", help="go on showing new events, until Ctrl-C")
    view("--runs", help="compare runs, a row for each")
    view("--timeline", help="in a notebook, as the panel; by default the last run")
    view("--transcript", help="the conversation; by default that of the last run")
    view("--answers", help="for replay(); by default this kernel's, or the last session's")
    add("--format", choices=["table", "jsonl", "csv"])
    for name, flags in (("jsonl", ("--jsonl", "--json")), ("csv", ("--csv",))):
        add(*flags, dest="format", action="store_const", const=name, help=f"--format {name}")
    add("-o", "--output", type=Path, metavar="FILE", help="a .jsonl or .csv file to write")
    add("--journal", type=Path, metavar="FOLDER", help="if the journal is kept elsewhere")


def run(args: argparse.Namespace, context: Context) -> bool:
    query = Query.of(args.task, args.tool, args.type, args.since, args.until, args.session)
    limit = None if args.limit is None else parsing.whole("--limit", args.limit, 1, 10**9 - 1)
    form = args.format or (_SUFFIXES.get(args.output.suffix.lower()) if args.output else "table")
    if form is None or (form == "table" and args.output):
        raise CommandError("--output takes a .jsonl or .csv file; for another name, add --format.")
    if args.journal is not None and not args.journal.expanduser().is_dir():
        raise CommandError(f"There is no folder {args.journal}.")
    if args.transcript and form != "table":
        raise CommandError("--transcript prints text. Leave out --format and --output.")
    if args.follow:
        if args.output or form == "csv":
            raise CommandError("--follow prints a table or, with --jsonl, JSON Lines.")
        return _follow(query, limit or 10, form, args.journal, context)

    if context.session is not None and args.journal is None:
        outbox = context.session.dispatcher.outbox
        outbox.restore_deleted()
        sources = Sources.of(outbox.journals)
    else:
        sources = Sources([_home(args.journal, context)])
    if args.timeline or args.transcript:
        found = sources.latest(_last_run(sources) if query == Query() else query, limit).records
        past = tables.History(
            found, context.session.frontend.show_past if context.session else None
        )
        if args.timeline:
            past.timeline()
        else:
            _show(past.transcript(), context)
    elif args.answers:
        own = context.session.id if context.session and args.journal is None else None
        _export(tables.Table, _answers(sources, query, limit, own), "jsonl", args.output, context)
    elif form == "table":
        table = _runs(sources, query, limit) if args.runs else _screen(sources, query, limit)
        if context.display is not None and (limit or 0) <= tables.SHOWN_ROWS:
            context.display(table)
        else:
            context.write(f"{table.table(limit or tables.SHOWN_ROWS)}\n")
    elif args.runs:
        _export(tables.Runs, _runs(sources, query, limit), form, args.output, context)
    elif limit is not None:
        _export(tables.History, sources.latest(query, limit).records, form, args.output, context)
    else:
        with _sorted(sources, query) as every:
            _export(tables.History, every, form, args.output, context)
    return True


def _screen(sources: Sources, query: Query, limit: int | None) -> tables.History:
    found, total = sources.latest(query, limit or tables.SHOWN_ROWS)
    return tables.History(found) if limit else tables.LastScreen(found, total)


@contextmanager
def _sorted(sources: Sources, query: Query) -> Iterator["SortedRecords"]:
    import sqlite3

    from ..journal.history.sorted_records import SortedRecords

    try:
        with closing(SortedRecords()) as every:
            every.extend(sources.matching(query))
            yield every
    except sqlite3.Error as error:
        raise CommandError(
            f"The records cannot be sorted in a temporary file ({error}). Set TMPDIR to a folder "
            "with room for them, or ask for fewer with --since."
        ) from None


def _export(
    kind: type[tables.Table],
    found: "list[Record] | SortedRecords",
    form: str,
    path: Path | None,
    context: Context,
) -> None:
    lines = tables.lines_of(kind, found, form)
    if path is None:
        while text := "".join(islice(lines, _LINES_PER_WRITE)):
            context.write(text)
        return
    try:
        exports.write_lines(lines, path, form)
    except OSError as error:
        raise CommandError(f"{path} cannot be written ({cause_of(error)}).") from None
    context.line(f"Wrote {count(len(found), 'record')} to {path}.")


def _show(view: Any, context: Context) -> None:
    if context.display is not None:
        context.display(view)
    else:
        context.write(f"{view}\n")


def _last_run(sources: Sources) -> Query:
    for limit in (1, 1000):  # The last run to start is usually an outermost one.
        found = sources.latest(Query(types=frozenset(["task_started"])), limit).records
        starts = list(map(well_typed, found))
        outermost = [start for start in starts if start.get("parent_task_id") is None]
        if outermost or not starts:
            break
    last = (outermost or starts or [{}])[-1]
    return Query(task=last.get("task_id"), session=last.get("session_id"))


def _runs(sources: Sources, query: Query, limit: int | None) -> tables.Runs:
    query = replace(query, types=query.types or NEEDED_TYPES, adds_lost_ends=True)
    with _sorted(sources, query) as every:
        return tables.Runs(deque(run_totals(every), maxlen=limit))


def _answers(sources: Sources, query: Query, limit: int | None, own: str | None) -> list[Record]:
    """Unless the query names others, a kernel exports its `own` session, and a shell the last."""
    found = sources.latest(replace(query, types=frozenset(["intervention_resolved"])), None).records
    answers = ({"session_id": None, **well_typed(record)} for record in found)
    matching = given = list(filter(is_answer, answers))
    is_named = query.session is not None or _TASK_ID.fullmatch(query.task or "")
    if own is not None and not is_named:
        given = [record for record in matching if record["session_id"] == own]
    elif query == Query():
        given = [
            record for record in matching if record["session_id"] == matching[-1]["session_id"]
        ]
    if not matching:
        warn("The journal has no answers, or none that match.")
    elif not given:
        other = (
            f" For another's, add --session. The last to have some is {matching[-1]['session_id']}."
        )
        warn("This kernel has no answers, or none that match.", other)
    given = given[-(limit or 0) :]
    for conflict in conflicts(given):
        warn(conflict)
    return latest_answers(given)


def _follow(query: Query, limit: int, form: str, folder: Path | None, context: Context) -> bool:
    home = _home(folder, context)
    if context.session is not None and folder is None:
        home = context.session.dispatcher.outbox.journal.home
    with suppress(KeyboardInterrupt):
        for record in follow(home, query, limit):
            when, agent, kind, message = tables.row_of(record)
            line = f"{when}  {agent:12}  {kind:21}  {message}"
            context.write(f"{json.dumps(record) if form == 'jsonl' else line}\n")
    return True


def _home(folder: Path | None, context: Context) -> Home:
    if folder is not None:
        return Home(folder)
    try:
        return home_of(context.settings()) or Home()
    except ConfigError as error:
        warn(f"{error} Reading the journal in its usual place.")
        return Home()
