"""Records as CSV or JSON Lines, a line at a time."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from ..records import Record

ENCODINGS = {"jsonl": "utf-8", "csv": "utf-8-sig"}  # Excel needs a BOM to read UTF-8.
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


class _Echo:
    """With this as its file, a CSV writer's `writerow` returns the line."""

    def write(self, line: str) -> str:
        return line


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (f"{json.dumps(record)}\n" for record in records)


def csv_lines(records: Iterable[Record], names: list[str]) -> Iterator[str]:
    """No cell can run as a spreadsheet's formula."""
    writer = csv.writer(_Echo())
    yield writer.writerow(map(_cell, names))
    for record in records:
        yield writer.writerow([_cell(record.get(name)) for name in names])


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    value = value.replace("\0", "\\x00")
    return f"'{value}" if _FORMULA.match(value) else value


def write_lines(lines: Iterable[str], path: str | PathLike[str], form: str) -> None:
    with Path(path).expanduser().open("w", encoding=ENCODINGS[form], newline="") as file:
        file.writelines(lines)
