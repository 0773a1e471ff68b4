"""What a model call costs, by the user's own prices or by those of genai-prices."""

import fnmatch
import functools
import math
import re
from collections.abc import Mapping
from datetime import datetime
from importlib.util import find_spec
from typing import NamedTuple

from ..errors import ConfigError

_BEDROCK = re.compile(r"(?:[a-z]{2,6}\.)?(?:amazon|anthropic|meta|mistral)\.")


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


Prices = tuple[tuple[str, Price], ...]  # By a glob on the model's name.


def checked_prices(given: object) -> Prices:
    try:
        assert isinstance(given, Mapping)
        prices = tuple((str(glob).lower(), _price(*numbers)) for glob, numbers in given.items())
        if all(0 <= number < math.inf for _, price in prices for number in price):
            return prices
    except (AssertionError, TypeError, ValueError, OverflowError):
        pass
    raise ConfigError(
        'prices takes dollars for a million input and output tokens, as in {"model*": [2.5, 10]}. '
        "Two more numbers are for cache reads and writes."
    )


def _price(input: float, output: float, *cache: float) -> Price:
    return Price(*map(float, (input, output, *(cache or (input, input)))))


@functools.cache
def has_library() -> bool:
    return find_spec("genai_prices") is not None


def cost_of(
    model: str | None,
    used: tuple[int | None, int | None],
    when: datetime,
    own: Prices = (),
    cached: Mapping[str, int] | None = None,
) -> float | None:
    """`None` if a price or count is unknown. `cached` is as in `GenerationEnd.cached_tokens`."""
    tokens_in, tokens_out = used
    if tokens_in is None or tokens_out is None:
        return None
    cached = cached or {}
    for glob, price in own:
        if fnmatch.fnmatchcase((model or "").lower(), glob):
            read, write = cached.get("read", 0), cached.get("write", 0)
            counts = (max(0, tokens_in - read - write), tokens_out, read, write)
            return sum(n * each for n, each in zip(counts, price, strict=True)) / 1_000_000
    if not (model and has_library()):
        return None
    from genai_prices import Usage, calc_price

    provider, name = ("aws", model) if _BEDROCK.match(model) else (None, model)
    if provider is None and (named := re.fullmatch(r"([\w-]+)[/:](.+)", model)):
        provider, name = named.groups()
    try:
        in_cache = {f"cache_{kind}_tokens": number for kind, number in cached.items()}
        usage = Usage(input_tokens=tokens_in, output_tokens=tokens_out, **in_cache)
        total = calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)
    except Exception:
        return None
    return float(total.total_price)
