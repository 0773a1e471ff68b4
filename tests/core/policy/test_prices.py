"""Cached tokens at their own prices."""

from datetime import datetime, timezone

import pytest

import agentnotify_nb as an
from agentnotify_nb.core.policy.prices import checked_prices, cost_of

WHEN = datetime(2026, 1, 1, tzinfo=timezone.utc)
MILLION = 1_000_000


@pytest.mark.py311
@pytest.mark.parametrize(
    ("model", "cached", "dollars"),
    [
        ("gpt-4o", None, 0.25),
        ("gpt-4o", {"read": 100_000}, 0.125),
        ("claude-haiku-4-5", {"read": 100_000}, 0.01),
        ("claude-haiku-4-5", {"write": 100_000}, 0.125),
        ("claude-haiku-4-5", {"write": 100_000, "write_1h": 100_000}, 0.2),
    ],
)
def test_the_library_has_the_providers_prices(model, cached, dollars):
    assert cost_of(model, (100_000, 0), WHEN, cached=cached) == pytest.approx(dollars)


@pytest.mark.parametrize(("numbers", "dollars"), [((10, 50), 30), ((10, 50, 1, 12), 23)])
def test_your_own_prices_may_have_two_more_numbers(numbers, dollars):
    own, cached = checked_prices({"*": numbers}), {"read": MILLION, "write": MILLION}
    assert cost_of("mine", (3 * MILLION, 0), WHEN, own, cached) == dollars


def test_three_numbers_are_refused():
    with pytest.raises(an.ConfigError, match="Two more numbers"):
        an.Budget(cost=1, prices={"*": (10, 50, 1)})
