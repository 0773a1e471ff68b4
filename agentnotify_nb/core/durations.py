"""Lengths of time, as people write them and as they read them."""

import math
import re
from datetime import timedelta
from typing import TypeAlias

from .errors import ConfigError

Duration: TypeAlias = float | timedelta | str

_UNITS = {
    unit: size
    for size, units in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
    }.items()
    for unit in units.split()
}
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
        total = sum(
            float(n) * (_UNITS.get(unit, math.nan) if unit else bare) for n, unit in amounts
        )
    if not 0 < total < math.inf:
        raise ConfigError(
            f"{key}={value!r} is not a duration above zero. Give seconds, a timedelta or text "
            "such as '90s' or '5m'; None means no limit."
        )
    return total


def duration(seconds: float) -> str:
    """`12 ms`, `3.4 s`, `5 min 6 s`."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
