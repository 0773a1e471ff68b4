"""Converts events to journal lines and back."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from ..core import events
from ..core.events import BUILTIN_EVENTS, AgentEvent
from ..core.origin import ORIGIN_KEYS, process_origin
from ..core.redaction.secrets import Masker
from ..core.util.text import encodable

VERSION = 1
Record = dict[str, Any]

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(dict).decode
_BUILTINS: dict[str, type[AgentEvent]] = {
    kind: cls
    for cls in BUILTIN_EVENTS - {AgentEvent}
    for kind in (("task_completed", "task_failed") if cls is events.AgentEnd else (cls.type,))
}
# How the lines of the most frequent events start. These are encoded with no dict in between.
_STARTS: dict[type[AgentEvent], bytes] = {
    cls: b'{"type":"%b",' % cls.type.encode()
    for cls in (events.Notice, events.ToolStart, events.ToolEnd)
}
_STAND_IN = "_is_stand_in"  # Marks a class that was generated from a record.
_BOOKKEEPING = frozenset(
    {"_routes", "_end_routes", "_repeat", "_class", "_moved", "_lost", "_approved"}
)
_users_classes: dict[str, type[AgentEvent]] = {}


class Routing(NamedTuple):
    """What a later process needs, besides the event, to send it."""

    routes: Mapping[str, str | None] = {}  # By route: custom text, or `None` for the default.
    end_routes: tuple[str, ...] = ()  # Routes to notify if this start event never gets its end.
    repeat: bool = False  # Written again only to be sent; history leaves it out.
    moved: bool = False  # A repeated end, of a start that this journal had before the session left.
    lost: bool = False  # A session's end that another process wrote, having found it dead.


def masked_origin() -> dict[str, str | None]:
    """This process's, as a journal's header has it."""
    mask = Masker().mask
    return {key: text and encodable(mask(text)) for key, text in process_origin().items()}


def header(session: str) -> bytes:
    origin = masked_origin()
    record = {"type": "journal", "version": VERSION, "session_id": session, "origin": origin}
    return _encode(record) + b"\n"


def origin_in(header: bytes) -> dict[str, str | None]:
    """Where a journal's process was. All is `None` if the header does not say."""
    given = (parse(header) or {}).get("origin")
    known = given if isinstance(given, dict) else {}
    return {key: text if isinstance(text := known.get(key), str) else None for key in ORIGIN_KEYS}


def is_supported_header(line: bytes) -> bool:
    """False only if the header has a newer format version than this release reads."""
    version = (parse(line) or {}).get("version")
    return not isinstance(version, int) or version <= VERSION


def line_for(event: AgentEvent, routing: Routing) -> bytes:
    """Encode an event, which must already be redacted."""
    kind = type(event)
    start = _STARTS.get(kind)
    if start and not (event.state or routing.end_routes or routing.repeat or routing.lost):
        # The first such text is the field, since JSON escapes the quotes in those before it.
        fields = _encode(event).replace(b',"state":{}', b"", 1)[1:-1]
        if not routing.routes:
            return b"".join((start, fields, b"}\n"))
        return b"".join((start, fields, b',"_routes":', _encode(routing.routes), b"}\n"))
    record = {"type": event.type, **asdict(event)}
    del record["state"]
    if routing.routes:
        record["_routes"] = routing.routes
        if kind not in BUILTIN_EVENTS and _STAND_IN not in vars(kind):
            record["_class"] = name = f"{kind.__module__}.{kind.__qualname__}"
            _users_classes[name] = kind
    if routing.end_routes:
        record["_end_routes"] = routing.end_routes
    if routing.repeat:
        record["_repeat"] = True
        if routing.moved:
            record["_moved"] = True
    elif routing.lost:
        record["_lost"] = True
    return _encode(record) + b"\n"


def failure_line(event: AgentEvent, channel: str, cause: str) -> bytes:
    record = {
        "type": "delivery_failed",
        "id": events.new_id("evt"),
        "timestamp": datetime.now(timezone.utc),
        "agent": event.agent,
        "session_id": event.session_id,
        "task_id": event.task_id,
        "event_id": event.id,
        "event_type": event.type,
        "channel": channel,
        "cause": cause,
    }
    return _encode(record) + b"\n"


def parse(line: bytes) -> Record | None:
    """`None` for a line that is damaged, as by a kill or a full disk."""
    try:
        return _decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def events_in(lines: Iterable[bytes]) -> Iterator[Record]:
    return (record for line in lines if (record := parse(line)) and "timestamp" in record)


def time_of(record: Record) -> datetime:
    return msgspec.convert(record["timestamp"], datetime).astimezone(timezone.utc)


def fields_in(record: Record) -> Record:
    return {name: value for name, value in record.items() if name not in _BOOKKEEPING}


def event_of(record: Record) -> AgentEvent:
    """Rebuild an event. If this process lacks its class, one is generated from the fields."""
    fields = {**fields_in(record), "timestamp": time_of(record)}
    kind = fields.pop("type")
    cls = _users_classes.get(record.get("_class", "")) or _BUILTINS.get(kind) or _defined(kind)
    if cls is not AgentEvent:
        with suppress(TypeError, ValueError):  # The class has changed, or rejects a masked value.
            return cls(**fields)
    return _stand_in(kind, tuple(fields))(**fields)


def _defined(kind: str, base: type[AgentEvent] = AgentEvent) -> type[AgentEvent]:
    """The user's class for a type of event, if this process has one; else the base."""
    for cls in reversed(base.__subclasses__()):
        if cls.type == kind and _STAND_IN not in vars(cls):
            return cls
        if (found := _defined(kind, cls)) is not AgentEvent:
            return found
    return AgentEvent


@functools.lru_cache(maxsize=256)
def _stand_in(kind: str, names: tuple[str, ...]) -> type[AgentEvent]:
    base = _BUILTINS.get(kind, AgentEvent)
    own = dict.fromkeys((name for name in names if name not in base.__struct_fields__), Any)
    make: Any = type(base)
    namespace = {"type": kind, _STAND_IN: True, "__annotations__": own}
    made: type[AgentEvent] = make(base.__name__, (base,), namespace)
    return made
