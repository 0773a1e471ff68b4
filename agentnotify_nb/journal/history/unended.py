"""Shows what a killed process left unended as lost, before any later session has recorded that."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timezone

from .. import liveness, records
from ..paths import Home
from ..recovery import ENDS, STARTS, OpenSpans
from .entries import Entry, entries_in
from .field_types import well_typed


def with_lost_ends(home: Home, session: str, entries: Iterable[Entry]) -> Iterator[Entry]:
    """A journal's records, then the ends that recovery will write to it. No file is changed."""
    if (last_seen := _died_at(home, session)) is None:
        yield from entries
        return
    spans = OpenSpans()
    for when, record in entries:
        yield when, record
        is_span = record["type"] in STARTS or record["type"] in ENDS
        spans.add(well_typed(record) if is_span else record)
    ends = (records.line_for(end, records.Routing()) for end, _ in spans.ends(last_seen))
    yield from entries_in(ends)


def _died_at(home: Home, session: str) -> datetime | None:
    """`None` if the session is running, ended by itself, or has been recovered."""
    try:
        last_seen = liveness.path_of(home, session).stat().st_mtime
    except OSError:
        return None
    is_alive = liveness.is_alive(home, session)
    return None if is_alive else datetime.fromtimestamp(last_seen, timezone.utc)
