"""Budgets, which limit what a run uses before a person is asked."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import ConfigError, suggest
from ..parsing import Duration, duration, seconds
from ..util.text import count
from .prices import Prices, checked_prices

KINDS = ("tokens", "cost", "tool_calls", "seconds")


def dollars(cost: float) -> str:
    decimals = 2 if cost >= 0.1 or not cost else 1 - math.floor(math.log10(cost))
    return f"${cost:,.{decimals}f}"


class Budget:
    """Limits for each run, its sub-agents included. At a limit, a person allows more or stops.

    `cost` is in US dollars, and `seconds` leaves out waits for a person. `prices` maps a glob on a
    model's name to the dollars for a million input and a million output tokens, and optionally
    for a million that are read from a cache and a million that are written to it.
    """

    def __init__(
        self,
        *,
        tokens: int | None = None,
        cost: float | None = None,
        tool_calls: int | None = None,
        seconds: Duration | None = None,
        prices: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        given = {"tokens": tokens, "cost": cost, "tool_calls": tool_calls, "seconds": seconds}
        self._limits = {kind: _limit(kind, v) for kind, v in given.items() if v is not None}
        self._prices: Prices = checked_prices({} if prices is None else prices)
        if not (self._limits or self._prices):
            raise ConfigError(f"A Budget needs at least one of: {', '.join(KINDS)}.")

    def __repr__(self) -> str:
        return f"Budget({', '.join(f'{kind}={n:.12g}' for kind, n in self._limits.items())})"


def limits_of(budget: Budget) -> dict[str, float]:
    return budget._limits


def prices_in(budgets: Sequence[Budget]) -> Prices | None:
    """The budgets' own prices, or `None` if none of them needs a call's cost."""
    own = tuple(price for budget in budgets for price in budget._prices)
    return own if own or any("cost" in budget._limits for budget in budgets) else None


def _limit(kind: str, value: Any) -> float:
    if kind == "seconds":
        return seconds("A Budget's seconds", value)
    try:
        number = float(value.strip().removeprefix("$") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    is_valid = 0 < number < math.inf and (kind == "cost" or number.is_integer())
    if not is_valid or isinstance(value, bool):
        wanted = "an amount such as 0.50" if kind == "cost" else "a whole number such as 5000"
        raise ConfigError(f"A Budget's {kind} takes {wanted}, above zero, not {value!r}.")
    return number


def budget_of(key: str, value: object) -> Budget:
    """Parse the `budget` option: a `Budget`, or a mapping of its arguments from a config file."""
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
    noun = kind[:-1].replace("_", " ")
    return duration(number) if kind == "seconds" else count(int(number), noun)
