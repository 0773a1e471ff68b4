"""Numbering the runs that share a name."""

import itertools
from collections.abc import Iterator

_MAX_NAMES = 50_000


class RunNumbers:
    """Takes no lock, so that a forked child cannot inherit one that is held."""

    def __init__(self) -> None:
        self._counters: dict[str, Iterator[int]] = {}

    def take(self, name: str) -> int:
        """1 for the first run of this name, then 2, and so on."""
        if len(counters := self._counters) > _MAX_NAMES:
            counters = self._counters = dict(list(counters.items())[-_MAX_NAMES // 2 :])
        return next(counters.setdefault(name, itertools.count(1)))


OUTSIDE_CELLS = RunNumbers()
