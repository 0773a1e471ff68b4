"""Budgets, which limit what a run uses before a person is asked, and the prices of model calls."""

import fnmatch
import functools
import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.util import find_spec
from typing import Any

from ..errors import ConfigError, suggest
from ..parsing import Duration, duration, seconds
from ..util.text import count

Prices = tuple[tuple[str, float, float], ...]  # Model glob, dollars per million tokens in and out.

KINDS = ("tokens", "cost", "tool_calls", "seconds")
_BEDROCK = re.compile(r"(?:[a-z]{2,6}\.)?(?:amazon|anthropic|meta|mistral)\.")


def checked_prices(given: object) -> Prices:
    try:
        assert isinstance(given, Mapping)
        prices = tuple((str(m).lower(), float(i), float(o)) for m, (i, o) in given.items())
        if all(0 <= number < math.inf for _, *pair in prices for number in pair):
            return prices
    except (AssertionError, TypeError, ValueError):
        pass
    raise ConfigError(
        'prices takes dollars for a million input and output tokens, as in {"model*": [2.5, 10]}.'
    )


@functools.cache
def has_library() -> bool:
    return find_spec("genai_prices") is not None


def cost_of(
    model: str | None, used: tuple[int | None, int | None], when: datetime, own: Prices = ()
) -> float | None:
    """A call's cost, or `None` if a price or count is unknown. Cached input is at full price."""
    tokens_in, tokens_out = used
    if tokens_in is None or tokens_out is None:
        return None
    for glob, price_in, price_out in own:
        if fnmatch.fnmatchcase((model or "").lower(), glob):
            return (tokens_in * price_in + tokens_out * price_out) / 1_000_000
    if not (model and has_library()):
        return None
    from genai_prices import Usage, calc_price

    provider, name = ("aws", model) if _BEDROCK.match(model) else (None, model)
    if provider is None and (named := re.fullmatch(r"([\w-]+)[/:](.+)", model)):
        provider, name = named.groups()
    try:
        usage = Usage(input_tokens=tokens_in, output_tokens=tokens_out)
        price = calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)
    except Exception:
        return None
    return float(price.total_price)


def dollars(cost: float) -> str:
    decimals = 2 if cost >= 0.1 or not cost else 1 - math.floor(math.log10(cost))
    return f"${cost:,.{decimals}f}"


class Budget:
    """Limits for each run, its sub-agents included. At a limit, a person allows more or stops.

    `cost` is in US dollars, and `seconds` leaves out waits for a person. `prices` maps a glob on a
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
    except (TypeError, ValueError):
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
