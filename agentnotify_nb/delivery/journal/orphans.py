"""Taking over what dead sessions have left."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from . import presence, records
from .files import JournalFile
from .home import DAY, SESSION, Home, claim, names_in
from .losses import missing_ends
from .outbox import Bookmark, Stretch

_PRESENCE = rf"({SESSION})(?:\.({SESSION}))?\.json"  # The session, and who is closing it.
_BOOKMARK = rf"([\w-]+)\.({SESSION})\.({SESSION})\.json"  # The route, the journal, the sender.


def bookmark_path(home: Home, key: str, journal: str, sender: str) -> Path:
    return home.outbox / f"{key}.{journal}.{sender}.json"


def close_dead_sessions(home: Home, me: str) -> None:
    """Write the ends that they lack. The rename makes this process their journal's one writer."""
    for match in names_in(home.live, _PRESENCE):
        session, closer = match[1], match[2]
        if session == me or (closer != me and presence.is_alive(home, closer or session)):
            continue
        mine = home.live / f"{session}.{me}.json"
        if claim(home.live / match[0], mine):
            with suppress(OSError):  # On a full disk, the claim stays, for a later try.
                _write_ends(home.journal_of(session), mine.stat().st_mtime)
                mine.unlink()


def _write_ends(path: Path, last_seen: float) -> None:
    file = _open(path)
    if file is not None:
        found = records.events_in(line for _, line in file.lines(0, file.size))
        for end, routing in missing_ends(found, datetime.fromtimestamp(last_seen, timezone.utc)):
            file.append(records.line_for(end, routing))


def _open(path: Path) -> JournalFile | None:
    try:
        file = JournalFile(path)
    except FileNotFoundError:
        return None
    _, first = next(file.lines(0, file.size), (0, b""))
    return file if records.is_header_of_ours(first) else None


def adopt(
    home: Home, me: str, wants: Callable[[str], bool], expired: Callable[[int], None]
) -> list[Stretch]:
    """Claim what dead sessions owe the routes that this one `wants`, oldest first."""
    found: list[tuple[float, list[Stretch]]] = []
    closing = {m[1] for m in names_in(home.live, _PRESENCE) if m[2] not in (None, me)}
    for match in names_in(home.outbox, _BOOKMARK):
        key, journal, sender = match.groups()
        if sender == me or not wants(key) or journal in closing:
            continue
        if presence.path_of(home, journal).exists() or presence.is_alive(home, sender):
            continue
        with suppress(OSError):
            path, mine = home.journal_of(journal), bookmark_path(home, key, journal, me)
            if not path.exists():
                (home.outbox / match[0]).unlink()
            elif (
                (file := _open(path)) and not mine.exists() and claim(home.outbox / match[0], mine)
            ):
                bookmark = Bookmark.load(mine, key, file)
                found.append(_unsent(bookmark, expired))
                bookmark.save()
    return [stretch for _, each in sorted(found, key=lambda pair: pair[0]) for stretch in each]


def owed(home: Home) -> Counter[str]:
    """By kind of channel, how many events wait for a process to adopt them. Changes nothing."""
    found: Counter[str] = Counter()
    for match in names_in(home.outbox, _BOOKMARK):
        key, journal, sender = match.groups()
        with suppress(OSError):
            if not presence.is_alive(home, sender) and (file := _open(home.journal_of(journal))):
                _, stretches = _unsent(Bookmark.load(home.outbox / match[0], key, file), int)
                found[key.partition("-")[0]] += sum(stretch.count for stretch in stretches)
    return +found


def _unsent(bookmark: Bookmark, expired: Callable[[int], object]) -> tuple[float, list[Stretch]]:
    """When the first of them was written, and where they lie."""
    stretches: list[Stretch] = []
    began, too_old = 0.0, 0
    bookmark.last = bookmark.offset
    for start, end, record in _candidates(bookmark):
        bookmark.last = max(bookmark.last, end)
        written = records.time_of(record).timestamp()
        if not stretches and written < time.time() - DAY:
            too_old += 1
            bookmark.offset = bookmark.last
            bookmark.aside.pop(start, None)
        elif stretches and stretches[-1].start >= bookmark.offset:
            stretches[-1].end, stretches[-1].count = end, stretches[-1].count + 1
        else:
            began = began or written
            stretches.append(Stretch(bookmark, start, end, 1))
    if too_old:
        expired(too_old)
    return began, stretches


def _candidates(bookmark: Bookmark) -> Iterator[tuple[int, int, records.Record]]:
    size, offset = bookmark.file.size, bookmark.offset
    for position in sorted(bookmark.aside):
        if position < offset and (first := next(bookmark.records(position, size), None)):
            yield first
    yield from bookmark.records(offset, size)
