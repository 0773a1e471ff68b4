"""How much a run may use before a person is asked for more."""

import math
from collections.abc import Mapping
from typing import Any

from .durations import Duration, duration
from .durations import seconds as parse_seconds
from .errors import ConfigError, suggest
from .prices import Prices, checked_prices, dollars
from .text import count

KINDS = ("tokens", "cost", "tool_calls", "seconds")


class Budget:
    """Limits for each run, its sub-agents included. At one, a prompt offers as much again or Stop.

    `cost` is in US dollars, and `seconds` leaves out a person's time. `prices` maps a glob on a
    model's name to the dollars for a million input and a million output tokens.
    """

    def __init__(
        self,
        *,
        tokens: int | None = None,
        cost: float | None = None,
        tool_calls: int | None = None,
        seconds: Duration | None = None,
        prices: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        given = {"tokens": tokens, "cost": cost, "tool_calls": tool_calls, "seconds": seconds}
        self._limits = {kind: _limit(kind, v) for kind, v in given.items() if v is not None}
        self._prices: Prices = checked_prices({} if prices is None else prices)
        if not (self._limits or self._prices):
            raise ConfigError(f"A Budget needs at least one of: {', '.join(KINDS)}.")

    def __repr__(self) -> str:
        return f"Budget({', '.join(f'{kind}={n:.12g}' for kind, n in self._limits.items())})"


def _limit(kind: str, value: Any) -> float:
    if kind == "seconds":
        return parse_seconds("A Budget's seconds", value)
    try:
        number = float(value.strip().removeprefix("$") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        number = math.nan
    is_fit = 0 < number < math.inf and (kind == "cost" or number.is_integer())
    if not is_fit or isinstance(value, bool):
        wanted = "an amount such as 0.50" if kind == "cost" else "a whole number such as 5000"
        raise ConfigError(f"A Budget's {kind} takes {wanted}, above zero, not {value!r}.")
    return number


def budget_of(key: str, value: object) -> Budget:
    """The option: a `Budget`, or its arguments as a config file has them."""
    if isinstance(value, Budget):
        return value
    if not isinstance(value, Mapping):
        raise ConfigError(f"{key} takes a Budget, as in Budget(tokens=50_000).")
    for name in value.keys() - {*KINDS, "prices"}:
        raise ConfigError(f"{key} has no key {name!r}.{suggest(str(name), [*KINDS, 'prices'])}")
    return Budget(**value)


def amount(kind: str, number: float) -> str:
    """`300 tokens`, `$0.50`."""
    if kind == "cost":
        return dollars(number)
    return (
        duration(number) if kind == "seconds" else count(int(number), kind[:-1].replace("_", " "))
    )
