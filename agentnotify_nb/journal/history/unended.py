"""Shows what a killed process left unended as lost, before any later session has recorded that."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timezone

from .. import liveness, records
from ..paths import Home
from ..recovery import OpenSpans


def with_lost_ends(home: Home, session: str, lines: Iterable[bytes]) -> Iterator[bytes]:
    """A journal's lines, then the ends that recovery will write to it. No file is changed."""
    if (last_seen := _died_at(home, session)) is None:
        yield from lines
        return
    spans = OpenSpans()
    for line in lines:
        yield line
        for record in records.events_in([line]):
            spans.add(record)
    yield from (records.line_for(end, records.Routing()) for end, _ in spans.ends(last_seen))


def _died_at(home: Home, session: str) -> datetime | None:
    """`None` if the session is running, ended by itself, or has been recovered."""
    try:
        last_seen = liveness.path_of(home, session).stat().st_mtime
    except OSError:
        return None
    is_alive = liveness.is_alive(home, session)
    return None if is_alive else datetime.fromtimestamp(last_seen, timezone.utc)
