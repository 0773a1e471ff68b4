"""Query results: lists of dicts that display as tables and export to CSV or JSON Lines."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from html import escape
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any

from ...core.events import AgentEvent, signature
from ...core.outcomes import run_status
from ...core.parsing import duration
from ...core.policy.budgets import dollars
from ...core.util.text import count, one_line, shorten
from ...formatting import message_for
from .. import records
from ..records import Record
from . import exports
from .deciding_rule import deciding_rule
from .field_types import well_typed
from .run_totals import run_totals

if TYPE_CHECKING:
    from ...conversation.transcript import Transcript

ShowPast = Callable[[Iterable[AgentEvent]], bool]

SHOWN_ROWS = 50


class Table(list[Record]):
    _noun = "record"
    _columns: tuple[str, ...] = ()
    _first: tuple[str, ...] = ()  # The keys of the first CSV columns.

    def _row(self, record: Record) -> tuple[str, ...]:
        raise NotImplementedError

    @staticmethod
    def _keys(records: Iterable[Record]) -> Iterator[str]:
        return (name for record in records for name in record)

    @classmethod
    def _lines(cls, records: Iterable[Record], form: str) -> Iterator[str]:
        if form == "jsonl":
            return exports.json_lines(records)
        names = dict.fromkeys(chain(cls._first, cls._keys(records)))
        return exports.csv_lines(records, list(names))

    def _export(self, form: str, path: str | PathLike[str] | None) -> str | None:
        text = "".join(self._lines(self, form))  # First, so that an error leaves the file as it is.
        if path is None:
            return text
        exports.write_lines([text], path, form)
        return None

    def to_jsonl(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write JSON Lines to `path`, or return them."""
        return self._export("jsonl", path)

    def to_csv(self, path: str | PathLike[str] | None = None) -> str | None:
        """Write CSV to `path`, or return it. No cell can run as a spreadsheet's formula."""
        return self._export("csv", path)

    def table(self, most: int | None = SHOWN_ROWS) -> str:
        rows, note = self._shown(most)
        widths = [max(map(len, column)) for column in zip(self._columns, *rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in [self._columns, *rows])
        return "\n".join(filter(None, [*(lines if rows else ()), note]))

    def _shown(self, most: int | None) -> tuple[list[tuple[str, ...]], str]:
        last = self if most is None else self[-most:]
        return list(map(self._row, last)), self._note(len(last), len(self))

    def _note(self, shown: int, total: int) -> str:
        if shown < total:
            return f"The last {shown} of {count(total, self._noun)}."
        return "" if total else f"No {self._noun}s."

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

    @staticmethod
    def _keys(records: Iterable[Record]) -> Iterator[str]:
        """A call's `rule` comes last, so that it moves no other column."""
        has_rule = False
        for record in records:
            has_rule = has_rule or "rule" in record
            yield from (key for key in record if key != "rule" or record["type"] != "tool_ended")
        if has_rule:
            yield "rule"

    def timeline(self) -> None:
        """Show these events as the panel does. With no notebook, print them."""
        if not (self and self._show is not None and self._show(self._events())):
            print(self.table(None))

    def transcript(self) -> "Transcript":
        """The conversation in these records. A notebook displays it, and `str` gives the text."""
        from ...conversation.transcript import Transcript

        return Transcript(self._events())

    def _events(self) -> Iterator[AgentEvent]:
        return (records.event_of(well_typed(r)) for r in self if r["type"] != "delivery_failed")

    def runs(self) -> "Runs":
        """A row for each run that ends among these records, sub-agents counted in."""
        return Runs(run_totals(self))

    def what_if(self, **rules: Any) -> "WhatIf":
        """The calls that end among these records, under these rules alone. No tool or hook runs.

        The rules are `block`, `ask`, `allow` and `otherwise`. Each dict has `tool_name`,
        `arguments`, `was`, `now` and `rule`. `now` is "unknown" if it depends on a value that was
        masked or cut, or if a predicate raises.
        """
        from .what_if.evaluate import evaluate_calls

        return WhatIf(evaluate_calls(map(well_typed, self), rules))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class LastScreen(History):
    """The last records of a history, of which the others were counted or not even read."""

    def __init__(self, records: Iterable[Record] = (), total: int | None = None) -> None:
        super().__init__(records)
        self._total = total

    def _shown(self, most: int | None) -> tuple[list[tuple[str, ...]], str]:
        rows, _ = super()._shown(most)
        if self._total is None:
            return rows, f"The last {count(len(rows), self._noun)}. For earlier ones, add --limit."
        return rows, self._note(len(rows), self._total)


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
    when = records.time_of(record)
    with suppress(OverflowError, OSError, ValueError):  # Local time has a smaller range.
        when = when.astimezone()
    return f"{when:%Y-%m-%d %H:%M:%S}"


def row_of(record: Record) -> tuple[str, ...]:
    record, why = well_typed(record), None
    if record["type"] == "delivery_failed":
        message = f"{record['event_type']} never reached {record['channel']}: {record['cause']}"
    else:
        event = records.event_of(record)
        message, why = message_for(event, None), deciding_rule(event)
    message = shorten(message, 160) + (f"; {why}" if why else "")
    texts = ((record.get("agent") or "", 24), (record["type"], 40), (message, 300))
    return _when(record), *(one_line(shorten(text, limit)) for text, limit in texts)


def lines_of(kind: type[Table], records: Iterable[Record], form: str) -> Iterator[str]:
    """What a table of that kind would export. For CSV, `records` is read twice."""
    return kind._lines(records, form)  # noqa: SLF001
