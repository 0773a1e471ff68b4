"""Makes a record fit its event's fields, for the code that shows or adds up records.

A journal may have been edited, and nothing checks the types in an event that a user emits.
"""

import functools
import json
import operator
from collections.abc import Iterator
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec

from ...core.events import BUILTIN_EVENTS, AgentEnd, AgentEvent, Level
from ..records import Record

_LARGEST = 10**15
_IN_RANGE = msgspec.Meta(ge=-_LARGEST, le=_LARGEST)
_MOST_FIELDS = 1_000  # Making an event's class takes time by the square of this.
_CLASSES: dict[object, type[AgentEvent]] = {
    **{cls.type: cls for cls in BUILTIN_EVENTS - {AgentEnd}},
    **dict.fromkeys(("task_completed", "task_failed"), AgentEnd),
}
_FAILURE_FIELDS = ("event_type", "channel", "cause")


class _Shape(NamedTuple):
    types: dict[str, Any]
    whole: type[msgspec.Struct]  # Checks all of `types` in one call.
    required: dict[str, str]  # Each is text.


def well_typed(record: Record) -> Record:
    """A copy. As much of a wrong value is kept as its field's type can hold."""
    kind = record["type"]
    shape = _shape(_CLASSES.get(kind, AgentEvent), is_failure=kind == "delivery_failed")
    own = [name for name in record if name not in shape.types and _can_be_field(name)]
    fields = {name: record[name] for name in (*shape.types, *own[:_MOST_FIELDS]) if name in record}
    if not _fits(fields, shape.whole):
        fields = dict(_mended(fields, shape.types))
    return shape.required | fields


def _can_be_field(name: str) -> bool:
    is_special = name.startswith("__") or name in ("state", "format_notification")
    return name.isidentifier() and not is_special


def _mended(fields: Record, types: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if _fits(value, wanted := types.get(name, Any)):
            yield name, value
        elif value is not None and _fits("", wanted):
            yield name, json.dumps(value, ensure_ascii=False, default=str)
        elif isinstance(value, list) and _fits([], wanted):
            yield name, [each for each in value if _fits([each], wanted)]
        elif value is not None and _fits({name: value}, wanted):
            yield name, {name: value}


def _fits(value: object, wanted: Any) -> bool:
    with suppress(msgspec.ValidationError):
        msgspec.convert(value, wanted)
        return True
    return False


@functools.cache
def _shape(cls: type[AgentEvent], *, is_failure: bool) -> _Shape:
    fields = [each for each in msgspec.structs.fields(cls) if each.name != "state"]
    types = {each.name: _as_stored(each.type) for each in fields}
    required = _FAILURE_FIELDS if is_failure else [each.name for each in fields if each.required]
    types |= {"timestamp": Any, "_class": str, "_end_routes": list[str]}
    types.setdefault("task_name", str | None)  # The panel reads this of any event.
    if "cell" in types:
        types["cell"] = tuple[int, int] | None
    whole = msgspec.defstruct(cls.__name__, [(name, each, None) for name, each in types.items()])
    return _Shape(types, whole, dict.fromkeys(required, ""))


def _as_stored(annotation: Any) -> Any:
    """An error is stored as text, and a later release may add to any `Literal` but `Level`."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation is BaseException or (origin is Literal and annotation != Level):
        return str
    if annotation in (int, float):
        return Annotated[annotation, _IN_RANGE]
    if origin in (Union, UnionType):
        return functools.reduce(operator.or_, map(_as_stored, parts))
    return origin[tuple(map(_as_stored, parts))] if origin else annotation
