"""Looking inside the user's values without running their `repr` or `==`."""

import dataclasses
import datetime
import decimal
import fractions
import hashlib
import pathlib
import pickle
import types
import uuid
from collections import deque
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import msgspec

# Small types whose `str` says all there is to them.
WELL_KNOWN = (
    datetime.date,
    datetime.time,
    datetime.timedelta,
    decimal.Decimal,
    fractions.Fraction,
    pathlib.PurePath,
    uuid.UUID,
    complex,
    range,
)


def parts_of(value: Any) -> Mapping[Any, Any] | Collection[Any] | None:
    """The members of a container, dataclass or model, or `None` for anything else."""
    if isinstance(value, dict | list | tuple | set | frozenset | deque | Mapping):
        return value
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if hasattr(kind, "__pydantic_fields__") or hasattr(kind, "__fields_set__"):
        return dict(iter(value))
    return vars(value) if isinstance(value, types.SimpleNamespace) else None


def fingerprint(value: Any, _within: tuple[int, ...] = ()) -> Hashable:
    """A frozen stand-in for the whole of a value: equal only while type and content are."""
    kind: Any = type(value)
    if value is None or kind in (str, bytes, int, bool):
        return kind, value
    if kind is float:
        return kind, value.hex()
    if id(value) in _within:
        return _within.index(id(value))
    parts = parts_of(value)
    if parts is None:
        return kind, _digest(value)
    within = (*_within, id(value))
    members = parts.items() if isinstance(parts, Mapping) else parts
    prints = (fingerprint(member, within) for member in members)
    return kind, frozenset(prints) if isinstance(value, set | frozenset) else tuple(prints)


class _Hasher(pickle.Pickler):
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        super().__init__(types.SimpleNamespace(write=self.hash.update), protocol=4)

    def persistent_id(self, obj: Any) -> int | None:
        # Classes and functions made inside a function cannot be pickled by name.
        return id(obj) if isinstance(obj, type | types.FunctionType | types.ModuleType) else None


def _digest(value: Any) -> Hashable:
    hasher = _Hasher()
    try:
        hasher.dump(value.tobytes() if isinstance(value, memoryview) else value)
    except Exception:
        return id(value)  # A connection or a lock has no content to compare, only an identity.
    return hasher.hash.digest()
