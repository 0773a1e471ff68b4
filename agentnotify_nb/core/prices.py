"""What a model call cost: by the user's own prices, else by genai-prices' bundled data."""

import fnmatch
import functools
import math
import re
from collections.abc import Mapping
from datetime import datetime
from importlib.util import find_spec

from .errors import ConfigError

Prices = tuple[tuple[str, float, float], ...]  # A glob, then dollars for a million in and out.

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
    """`None` if the price or a count is unknown. Cached input is charged as any other."""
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
    return (
        f"${cost:,.2f}"
        if cost >= 0.1 or not cost
        else f"${cost:.{1 - math.floor(math.log10(cost))}f}"
    )
