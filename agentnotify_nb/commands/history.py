"""Show past events, or export them."""

import argparse
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..core import parsing
from ..core.errors import ConfigError, cause_of
from ..core.util.text import count
from ..diagnostics import warn
from ..journal.history import tables
from ..journal.history.answers import conflicts, is_answer, latest_answers
from ..journal.history.query import Query, follow, search_journals
from ..journal.paths import Home
from .context import CommandError, Context, home_of

_Search = Callable[[Query, int | None], tables.History]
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

    def search(query: Query, limit: int | None) -> tables.History:
        if context.session is not None and args.journal is None:
            return context.session.history(query, limit)
        found = search_journals([_home(args.journal, context)], (), query, limit)
        show = context.session.frontend.show_past if context.session else None
        return tables.History(found, show)

    found: tables.Table
    if args.timeline:
        search(_last_run(search) if query == Query() else query, limit).timeline()
        return True
    if args.transcript:
        past = search(_last_run(search) if query == Query() else query, limit)
        _show(past.transcript(), context)
        return True
    if args.answers:
        own = context.session.id if context.session and args.journal is None else None
        found, form = _answers(search, query, limit, own), "jsonl"
    elif args.runs:
        found = tables.Runs(_runs(search, query)[-(limit or 0) :])
    else:
        found = search(query, limit)
    export = found.to_csv if form == "csv" else found.to_jsonl
    if args.output:
        try:
            export(args.output)
        except OSError as error:
            raise CommandError(f"{args.output} cannot be written ({cause_of(error)}).") from None
        context.line(f"Wrote {count(len(found), 'record')} to {args.output}.")
    elif form != "table":
        context.write(export() or "")
    elif context.display is not None and (limit or 0) <= tables.SHOWN_ROWS:
        context.display(found)
    else:
        context.write(f"{found.table(limit or tables.SHOWN_ROWS)}\n")
    return True


def _show(view: Any, context: Context) -> None:
    if context.display is not None:
        context.display(view)
    else:
        context.write(f"{view}\n")


def _last_run(search: _Search) -> Query:
    starts = search(Query(types=frozenset(["task_started"])), 1000)
    outermost = [start for start in starts if start["parent_task_id"] is None] or starts
    last = outermost[-1] if outermost else {}
    return Query(task=last.get("task_id"), session=last.get("session_id"))


def _runs(search: _Search, query: Query) -> tables.Runs:
    needed = {"task_started", "task_completed", "task_failed", "generation_ended"}
    types = query.types or frozenset(needed)
    return search(replace(query, types=types, adds_lost_ends=True), None).runs()


def _answers(search: _Search, query: Query, limit: int | None, own: str | None) -> tables.Table:
    """Unless the query names others, a kernel exports its `own` session, and a shell the last."""
    found = search(replace(query, types=frozenset(["intervention_resolved"])), None)
    matching = given = list(filter(is_answer, found))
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
    return tables.Table(latest_answers(given))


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
