"""Query results: lists of dicts that display as tables and export to CSV or JSON Lines."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.events import AgentEvent, signature
from ...core.outcomes import run_status
from ...core.parsing import duration
from ...core.policy.budgets import dollars
from ...core.policy.prices import cost_of
from ...core.util.text import count, one_line, shorten
from ...formatting import message_for
from .. import records
from ..records import Record, time_of
from .deciding_rule import deciding_rule

if TYPE_CHECKING:
    from ...conversation.transcript import Transcript

ShowPast = Callable[[Iterable[AgentEvent]], bool]

SHOWN_ROWS = 50
_RUN_KEYS = (
    *("timestamp", "task_name", "task_description", "status", "duration_seconds", "steps"),
    *("tokens", "cost", "denials", "edits", "task_id"),
)
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


class Table(list[Record]):
    _noun = "record"
    _columns: tuple[str, ...] = ()
    _first: tuple[str, ...] = ()  # The keys of the first CSV columns.

    def _row(self, record: Record) -> tuple[str, ...]:
        raise NotImplementedError

    def _keys(self) -> Iterator[str]:
        return (name for record in self for name in record)

    def to_jsonl(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write JSON Lines to `path`, or return them."""
        return _put("".join(f"{json.dumps(record)}\n" for record in self), path, "utf-8")

    def to_csv(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write CSV to `path`, or return it. No cell can run as a spreadsheet's formula."""
        names = list(dict.fromkeys([*self._first, *self._keys()]))
        writer = csv.writer(text := io.StringIO())
        writer.writerow(map(_cell, names))
        writer.writerows([_cell(record.get(name)) for name in names] for record in self)
        return _put(text.getvalue(), path, "utf-8-sig")  # Excel needs a BOM to read UTF-8.

    def table(self, most: int | None = SHOWN_ROWS) -> str:
        rows, note = self._shown(most)
        widths = [max(map(len, column)) for column in zip(self._columns, *rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in [self._columns, *rows])
        return "\n".join(filter(None, [*(lines if rows else ()), note]))

    def _shown(self, most: int | None) -> tuple[list[tuple[str, ...]], str]:
        last = self if most is None else self[-most:]
        note = "" if self else f"No {self._noun}s."
        if len(last) < len(self):
            note = f"The last {len(last)} of {count(len(self), self._noun)}."
        return list(map(self._row, last)), note

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.table())

    def _repr_html_(self) -> str:
        rows, note = self._shown(SHOWN_ROWS)

        def line(tag: str, row: Sequence[str]) -> str:
            cells = (f'<{tag} style="text-align:left">{escape(text)}</{tag}>' for text in row)
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', self._columns)}</thead><tbody>{body}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table if rows else ""}{note}</div>'


class History(Table):
    """Journal records, oldest first: a plain list of dicts that shows as a table."""

    _columns = ("time", "agent", "type", "message")
    _first = ("timestamp", "type", "agent", "task_name", "tool_name", "status", "outcome")

    def __init__(self, records: Iterable[Record] = (), _show: ShowPast | None = None) -> None:
        super().__init__(records)
        self._show = _show

    def _row(self, record: Record) -> tuple[str, ...]:
        return row_of(record)

    def _keys(self) -> Iterator[str]:
        """A call's `rule` comes last, so that it moves no other column."""
        for record in self:
            yield from (key for key in record if (record["type"], key) != ("tool_ended", "rule"))
        yield from ("rule" for record in self if "rule" in record)

    def timeline(self) -> None:
        """Show these events as the panel does. With no notebook, print them."""
        if not (self and self._show is not None and self._show(self._events())):
            print(self.table(None))

    def transcript(self) -> "Transcript":
        """The conversation in these records. A notebook displays it, and `str` gives the text."""
        from ...conversation.transcript import Transcript

        return Transcript(self._events())

    def _events(self) -> Iterator[AgentEvent]:
        return (records.event_of(r) for r in self if r["type"] != "delivery_failed")

    def runs(self) -> "Runs":
        """A row for each run that ends among these records, sub-agents counted in."""
        return Runs(_run_records(self))

    def what_if(self, **rules: Any) -> "WhatIf":
        """The calls that end among these records, under these rules alone. No tool or hook runs.

        The rules are `block`, `ask`, `allow` and `otherwise`. Each dict has `tool_name`,
        `arguments`, `was`, `now` and `rule`. `now` is "unknown" if it depends on a value that was
        masked or cut, or if a predicate raises.
        """
        from .what_if import evaluate_calls

        return WhatIf(evaluate_calls(self, rules))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class WhatIf(Table):
    """Past calls, each with the verdict that it had and the one that it would have now."""

    _noun = "call"
    _columns = ("was", "now", "call", "rule")
    _first = ("tool_name", "arguments", "was", "now", "rule")

    def _row(self, record: Record) -> tuple[str, ...]:
        texts = signature(record["tool_name"], record["arguments"]), record["rule"]
        return record["was"], record["now"], *(one_line(shorten(text, 100)) for text in texts)

    def _shown(self, most: int | None) -> tuple[list[tuple[str, ...]], str]:
        if not self:
            return [], "No calls. A call counts if its tool_ended record is in the history."
        places = sorted(range(len(self)), key=lambda at: self[at]["was"] != self[at]["now"])
        shown = sorted(places if most is None else places[-most:])
        note = f" Showing {len(shown)}: the latest that differ, then the latest of the others."
        counts = self._counts() + (note if len(shown) < len(self) else "")
        return [self._row(self[at]) for at in shown], counts

    def _counts(self) -> str:
        was, now = (Counter(record[key] for record in self) for key in ("was", "now"))
        parts = [f"{kind} {now[kind]:,} (was {was[kind]:,})" for kind in ("allow", "ask", "block")]
        unknown = f", unknown {now['unknown']:,}" if now["unknown"] else ""
        changed = sum(record["now"] not in (record["was"], "unknown") for record in self)
        return f"{count(len(self), 'call')}, {changed:,} changed. Now: {', '.join(parts)}{unknown}."

    def __str__(self) -> str:
        return self.table()


class Runs(Table):
    """Runs side by side. Unknown tokens or cost are `None`."""

    _noun = "run"
    _totals = ("time", "steps", "tokens", "cost", "denials", "edits")
    _columns = ("ended", "run", "status", *_totals, "id")

    def _row(self, record: Record) -> tuple[str, ...]:
        unknown = "unknown" if record["steps"] else ""
        return (
            _when(record),
            one_line(shorten(record["task_name"], 40)),
            run_status(record["status"], record.get("waiting")),
            duration(record["duration_seconds"]),
            str(record["steps"]),
            unknown if record["tokens"] is None else f"{record['tokens']:,}",
            unknown if record["cost"] is None else dollars(record["cost"]),
            *(str(record[key]) for key in ("denials", "edits", "task_id")),
        )


def _when(record: Record) -> str:
    return f"{records.time_of(record).astimezone():%Y-%m-%d %H:%M:%S}"


def row_of(record: Record) -> tuple[str, ...]:
    why = None
    if record["type"] == "delivery_failed":
        message = f"{record['event_type']} never reached {record['channel']}: {record['cause']}"
    else:
        event = records.event_of(record)
        message, why = message_for(event, None), deciding_rule(event)
    message = shorten(message, 160) + (f"; {why}" if why else "")
    texts = ((record.get("agent") or "", 24), (record["type"], 40), (message, 300))
    return _when(record), *(one_line(shorten(text, limit)) for text, limit in texts)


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


def _run_records(records: Sequence[Record]) -> Iterator[Record]:
    """One row per ended run. Runs without a cost budget have no cost yet, so are priced here."""
    runs = {r["task_id"]: r for r in records if r["type"].startswith("task_") and "task_name" in r}
    costs: dict[str, list[float | None]] = defaultdict(list)
    for call in (record for record in records if record["type"] == "generation_ended"):
        cost = _cost(call)
        for run in _lineage(runs, call["task_id"]):
            costs[run["task_id"]].append(cost)
    for task_id, run in sorted(runs.items(), key=lambda pair: time_of(pair[1])):
        around = _lineage(runs, run["parent_task_id"])
        if "status" in run and not any(each["agent"] == each["task_name"] for each in around):
            known = [cost for cost in costs[task_id] if cost is not None]
            priced = sum(known) if len(known) == run["steps"] > 0 else None
            cost = priced if run.get("cost") is None else run["cost"]
            yield {**{key: run.get(key) for key in _RUN_KEYS}, "cost": cost, **_if_waiting(run)}


def _if_waiting(run: Record) -> Record:
    return {"waiting": True} if run.get("waiting") else {}


def _lineage(runs: dict[str, Record], task_id: str | None) -> Iterator[Record]:
    for _ in runs:  # Bounded, as user-defined events could form a cycle of parents.
        if task_id not in runs:
            return
        yield (run := runs[task_id])
        task_id = run["parent_task_id"]


def _cost(call: Record) -> float | None:
    used = call["input_tokens"], call["output_tokens"]
    if call["error"] is not None and None in used:
        return 0.0
    if (recorded := call.get("cost")) is not None:
        return float(recorded)
    return cost_of(call["model"], used, time_of(call), cached=call.get("cached_tokens"))
