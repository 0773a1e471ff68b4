"""Parsing option values (durations, flags, numbers, text, URLs, lists) and formatting durations."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from .errors import ConfigError
from .util.text import shorten

Duration: TypeAlias = float | timedelta | str

_SPELLINGS = {
    0.001: "ms",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
}
_UNITS = {unit: size for size, units in _SPELLINGS.items() for unit in units.split()}
_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")
_AMOUNT = r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+|$)\s*"


def seconds(key: str, value: object) -> float:
    """A duration, given as seconds, a `timedelta` or text such as "1h 30m"."""
    total = math.nan
    if isinstance(value, timedelta):
        total = value.total_seconds()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        total = float(value) if abs(value) < 1e300 else math.inf
    elif isinstance(value, str) and re.fullmatch(f"(?:{_AMOUNT})+", text := value.strip().lower()):
        amounts = re.findall(_AMOUNT, text)
        bare = 1 if len(amounts) == 1 else math.nan  # "1h30" could mean minutes or seconds.
        total = sum(float(n) * (_UNITS.get(u, math.nan) if u else bare) for n, u in amounts)
    if not 0 < total < math.inf:
        raise ConfigError(
            f"{key}={shorten(_written(value, repr), 60)} is not a duration above zero. Give "
            "seconds, a timedelta or text such as '90s' or '5m'; None means no limit."
        )
    return total


def _written(value: object, write: Callable[[object], str] = str) -> str:
    """Python refuses to write an integer of thousands of digits, or a very deep list."""
    try:
        return write(value)
    except (ValueError, RecursionError):
        return "..."


def duration(seconds: float) -> str:
    """`12 ms`, `3.4 s`, `5 min 6 s`."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def flag(key: str, value: object) -> bool:
    if isinstance(value, str | int) and (word := _written(value).strip().lower()) in _TRUE + _FALSE:
        return word in _TRUE
    raise ConfigError(f"{key} takes true or false.")


def whole(key: str, value: object, least: int, most: int) -> int:
    match = re.fullmatch(r"\+?([0-9]{1,9})(?:\.0{1,2})?", _written(value).strip())
    if match is None or not least <= int(match[1]) <= most:
        raise ConfigError(f"{key} takes a whole number from {least} to {most}.")
    return int(match[1])


def pause(key: str, value: object) -> float:
    """A duration that may be zero."""
    is_zero = re.fullmatch(r"0(\.0*)? ?s?", _written(value).strip())
    return 0.0 if is_zero else seconds(key, value)


def text(key: str, value: object, *, strip: bool = True) -> str:
    """One line of text. Without `strip`, as for a password, only outer line breaks are removed."""
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise ConfigError(f"{key} takes text, not {type(value).__name__}.")
    value = value.strip(None if strip else "\r\n")
    if not value or re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]", value):
        raise ConfigError(f"{key} takes one line of text that is not empty.")
    return value


def optional(key: str, value: object, *, strip: bool = True) -> str | None:
    return None if value is None or value == "" else text(key, value, strip=strip)


def url(key: str, value: object) -> str:
    address = text(key, value)
    try:
        parts = urlsplit(address)
        is_complete = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_complete = False
    if not is_complete or re.search(r"\s", address):
        raise ConfigError(f"{key} takes a whole URL with no spaces, such as https://example.com/x.")
    return address


def names(value: Any) -> list[Any]:
    """A list, one item, or names with commas between them."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [item.strip() if isinstance(item, str) else item for item in as_list(value)]


def as_list(value: Any) -> list[Any]:
    """`value` as a list, since an option that takes a list also takes a single item."""
    single = isinstance(value, str | bytes | Mapping | type) or not isinstance(value, Iterable)
    return [value] if single else list(value)
