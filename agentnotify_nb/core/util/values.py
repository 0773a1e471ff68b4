"""Looking inside the user's values without running their `repr` or `==`."""

import dataclasses
import datetime
import decimal
import fractions
import json
import pathlib
import types
import uuid
from abc import ABCMeta
from collections import UserList, UserString, deque
from collections.abc import Collection, ItemsView, KeysView, Mapping, ValuesView
from contextlib import suppress
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

import msgspec

_URLS = {"URL", "Url", "MultiHostUrl", "_BaseUrl", "_BaseMultiHostUrl", "NameEmail"}
_URL_LIBRARIES = {"httpx", "httpx2", "pydantic", "pydantic_core", "yarl"}


class _Url(metaclass=ABCMeta):  # noqa: B024
    """Matches the URL and email types of other libraries without importing them."""

    @classmethod
    def __subclasshook__(cls, kind: type) -> bool:
        return any(
            base.__name__ in _URLS and base.__module__.partition(".")[0] in _URL_LIBRARIES
            for base in kind.__mro__
        )


_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_NUMBERS = (decimal.Decimal, fractions.Fraction, complex)
_ADDRESSES = (IPv4Address, IPv6Address, IPv4Network, IPv6Network)
# Small types whose `str` shows their whole value.
WELL_KNOWN = (*_TIMES, *_NUMBERS, pathlib.PurePath, uuid.UUID, range, UserString, *_ADDRESSES, _Url)


class _Unset:
    def __repr__(self) -> str:
        return "..."  # As a signature shows it.


UNSET: Any = _Unset()  # For a value that was not given, where `None` can be.


def parts_of(value: Any) -> Mapping[Any, Any] | Collection[Any] | None:
    """The members of a container, dataclass or model, or `None` for anything else."""
    if isinstance(value, dict | list | tuple | set | frozenset | deque | Mapping):
        return value
    if isinstance(value, UserList | KeysView | ValuesView | ItemsView):
        return list(value)
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if is_model(value):  # Not by `iter`, which a model may define to mean something else.
        fields = {name: getattr(value, name, None) for name in field_names(kind)}
        return {**fields, **(getattr(value, "__pydantic_extra__", None) or {})}
    return vars(value) if isinstance(value, types.SimpleNamespace) else None


def is_record(value: Any) -> bool:
    """Whether this is an instance of a dataclass, a msgspec struct or a pydantic model."""
    kind = type(value)
    return dataclasses.is_dataclass(kind) or issubclass(kind, msgspec.Struct) or is_model(value)


def is_immutable(value: Any) -> bool:
    """Whether this is a single value, which can be replaced but not changed."""
    return value is None or isinstance(value, (str, bytes, int, float, Enum, *WELL_KNOWN))


def is_model(value: Any) -> bool:
    """Whether this is an instance of a pydantic model, version 1 or 2."""
    kind = type(value)
    is_like = hasattr(kind, "__pydantic_fields__") or hasattr(kind, "__fields_set__")
    return is_like and not dataclasses.is_dataclass(kind)


def field_names(model: Any) -> dict[str, str]:
    """Maps each field of a pydantic model, version 1 or 2, to its input name (its alias)."""
    fields = model.model_fields if hasattr(model, "model_fields") else model.__fields__
    return {name: _input_name(field) or name for name, field in fields.items()}


def _input_name(field: Any) -> str | None:
    alias = getattr(field, "validation_alias", None) or field.alias
    choices = getattr(alias, "choices", [alias])
    return next((name for name in choices if isinstance(name, str)), None)


def parse_json(text: Any) -> Any:
    """Parse JSON text. Any other value, or invalid JSON, is returned unchanged."""
    try:
        return json.loads(text or "{}") if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return text


def result_text(value: Any) -> str:
    """A value as a model reads it: text as it is, data as JSON, anything else as printed."""
    if isinstance(value, str):
        return value
    with suppress(TypeError, ValueError, RecursionError):
        is_data = value is None or isinstance(value, int | float) or parts_of(value) is not None
        if is_data:
            return json.dumps(value, ensure_ascii=False, default=_as_data)
    return str(value)


def _as_data(value: Any) -> Any:
    if (parts := parts_of(value)) is None:
        return str(value)
    return dict(parts) if isinstance(parts, Mapping) else list(parts)
