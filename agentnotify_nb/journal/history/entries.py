"""Decodes a journal's lines for reading back, and leaves out those that are damaged."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from .. import records
from ..records import Record

Entry = tuple[float, Record]  # A record, after its time in seconds.
_DAMAGED = (KeyError, ValueError, OverflowError, OSError, RecursionError)
_DEEPEST = 100  # Far deeper than a record is written, and far from the limit on recursion.


class _Timed(msgspec.Struct):
    timestamp: datetime


_decode_times = msgspec.json.Decoder(_Timed).decode_lines


def entries_in(lines: Iterable[bytes]) -> Iterator[Entry]:
    """Each has a type and a time. Its other fields may hold anything: see `well_typed`."""
    for line in lines:
        try:
            record = records.parse(line)
            if record is None or not isinstance(record["type"], str):
                continue
            when = records.time_of(record).timestamp()
        except _DAMAGED:
            continue
        if line.count(b"[") + line.count(b"{") <= _DEEPEST or not _is_too_deep(record):
            yield when, record


def records_in(lines: Iterable[bytes]) -> Iterator[Record]:
    return (record for _, record in entries_in(lines))


def times_in(block: bytes) -> list[float]:
    """Of each record in some whole lines. If none is damaged, this is far quicker than the rest."""
    try:
        return [each.timestamp.timestamp() for each in _decode_times(block)]
    except (msgspec.DecodeError, *_DAMAGED):
        return [when for when, _ in entries_in(block.split(b"\n"))]


def _is_too_deep(record: Record) -> bool:
    level: list[Any] = [record]
    for _ in range(_DEEPEST):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for each in members for item in each if isinstance(item, dict | list)]
        if not level:
            return False
    return True
