"""The routes that list runs and show one. Journals are read on threads, off the event loop."""

import asyncio
import functools
from typing import Any

import msgspec
from tornado import web

from ...core.util.text import shorten
from ...journal.history.run_index import RunIndex
from ...journal.history.summary import MOST_RUNS
from ...journal.records import Record
from ..run_view import PageQuery, RunView
from .base import Api, journal_homes, require

_USUAL_RUNS = 30
_LINE_LIMIT = 200
_LONG_KEYS = ("task_name", "task_description", "error", "last_decision")
_index = RunIndex()
_run_view = functools.lru_cache(maxsize=4)(RunView)


class Runs(Api):
    _track_activity = False

    @web.authenticated
    async def get(self) -> None:
        await require(self, "read")
        self.reply(await asyncio.to_thread(_runs))


def _runs() -> list[Record]:
    return _index.latest(journal_homes(), _USUAL_RUNS, only_tasks=True).runs[:_USUAL_RUNS]


class History(Api):
    _track_activity = False

    @web.authenticated
    async def get(self) -> None:
        await require(self, "read")
        limit = self.get_query_argument("limit", str(_USUAL_RUNS))
        if not (limit.isdecimal() and len(limit) < 9 and 0 < int(limit) <= MOST_RUNS):
            return self.refuse(f"limit is a number from 1 to {MOST_RUNS}.")
        return self.reply(await asyncio.to_thread(_history, int(limit)))


def _history(limit: int) -> dict[str, Any]:
    """What is still running comes first, so that later runs do not push it off the list."""
    runs, is_partial = _index.latest(journal_homes(), limit + 1)
    runs.sort(key=lambda run: run["status"] != "running")
    shown = list(map(_shortened, runs[:limit]))
    return {"runs": shown, "hasMore": limit < min(len(runs), MOST_RUNS), "isPartial": is_partial}


def _shortened(run: Record) -> Record:
    return run | {key: shorten(str(run[key]), _LINE_LIMIT) for key in _LONG_KEYS if run.get(key)}


class OneRun(Api):
    _track_activity = False

    @web.authenticated
    async def get(self, session: str) -> None:
        await require(self, "read")
        try:
            query = msgspec.json.decode(self.get_query_argument("view", "{}"), type=PageQuery)
        except (msgspec.DecodeError, RecursionError) as error:
            return self.refuse(f"view is not what the inbox's page sends ({error}). Leave it out.")
        run = _run_view(session, self.get_query_argument("run", None) or None)
        view = await asyncio.to_thread(lambda: run.view(journal_homes(), query))
        if view is None:
            return self.refuse("No journal has that run. Old journals are removed.", 404)
        return self.reply(view)
