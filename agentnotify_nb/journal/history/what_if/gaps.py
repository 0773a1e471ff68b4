"""The gaps in a recorded value: what was masked, cut, or replaced by a description of it.

These are the marks that core/redaction/copies.py writes.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ....core.redaction.secrets import MASK

MORE_KEYS = "…"  # The key that stands for a dict's members beyond the limit.

_GAP = re.compile(rf"{re.escape(MASK)}|… \([\d,]+ more characters\)\Z")
_STAND_IN = re.compile(r"<(?:[\d,]+ bytes|\w+(?: of [\d,]+| of shape \([\d, ]*\))?)>|… [\d,]+ more")
_READ_ALL = (
    *("items", "values", "copy", "pop", "popitem", "setdefault", "__or__", "__ror__"),
    *("__eq__", "__ne__", "__repr__", "__reduce_ex__"),
)


def has_gap(value: Any) -> bool:
    if isinstance(value, str):
        return MASK in value or (value[-1:] in ")>e" and known_start(value) != value)
    if isinstance(value, dict):
        return lacks_keys(value) or any(map(has_gap, value.values()))
    return isinstance(value, list) and any(map(has_gap, value))


def lacks_keys(value: dict[str, Any]) -> bool:
    return any(key == MORE_KEYS or has_gap(key) for key in value)


def known_start(value: Any) -> str:
    """A text up to its first gap. Empty for any other value."""
    if not isinstance(value, str) or _STAND_IN.fullmatch(value):
        return ""
    return _GAP.split(value, maxsplit=1)[0]


def filled(value: Any, filler: str) -> Any:
    """A copy with that text in each gap."""
    if isinstance(value, str):
        return filler if _STAND_IN.fullmatch(value) else _GAP.sub(filler, value)
    if isinstance(value, dict):
        known = {key: item for key, item in value.items() if key != MORE_KEYS}
        return {filled(key, filler): filled(item, filler) for key, item in known.items()}
    return [filled(item, filler) for item in value] if isinstance(value, list) else value


class TrackedDict(dict[str, Any]):
    """A recorded dict for a predicate. It calls `on_gap` when a part with a gap is read."""

    def __init__(self, value: dict[str, Any], on_gap: Callable[[], object]) -> None:
        super().__init__(value)
        self._on_gap, self._lacks_keys = on_gap, lacks_keys(value)

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if has_gap(value):
            if isinstance(value, dict):
                return TrackedDict(value, self._on_gap)
            self._on_gap()
        return value

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __contains__(self, key: object) -> bool:
        if not (is_in := super().__contains__(key)):
            self._read_keys()
        return is_in

    def __missing__(self, key: str) -> Any:
        self._read_keys()
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:  # With this, `dict(...)` and `**` use `__getitem__`.
        self._read_keys()
        return super().__iter__()

    def __len__(self) -> int:
        self._read_keys()
        return super().__len__()

    def keys(self) -> Any:
        self._read_keys()
        return super().keys()

    def _read_keys(self) -> None:
        if self._lacks_keys:
            self._on_gap()


def _reading_all(name: str) -> Callable[..., Any]:
    def method(self: TrackedDict, *args: Any) -> Any:
        self._on_gap()
        return getattr(dict, name)(self, *args)

    return method


for _name in _READ_ALL:
    setattr(TrackedDict, _name, _reading_all(_name))
