"""Finding where two sequences differ, with a bounded amount of work.

`difflib` takes quadratic time or worse. Here items that occur once on each side are paired first
(patience diff), and what lies between them goes to Myers's algorithm, for as long as the budget
lasts. After that a stretch counts as replaced whole, which is true, though longer than need be.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

Items = Sequence[Hashable]

_SHORT = 400  # Items on both sides, up to which the shortest diff is quick to find.


class Change(NamedTuple):
    """`old[old_start:old_end]` becomes `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class Budget:
    """Steps of work. It is no clock, so the same texts always give the same diff."""

    def __init__(self, steps: int = 250_000) -> None:
        self.steps = steps

    def spend(self, steps: int) -> bool:
        self.steps -= steps
        return self.steps >= 0


def changes(old: Items, new: Items, budget: Budget) -> list[Change]:
    """In order. All that lies between them is the same on both sides."""
    whole = _trimmed(old, new, Change(0, len(old), 0, len(new)))
    is_short = whole.old_end - whole.old_start + whole.new_end - whole.new_start <= _SHORT
    found: list[Change] = []
    for gap in [whole] if is_short else _between_unique_items(old, new, whole):
        found += _within(old, new, gap, budget)
    return found


def _same_run(old: Items, x: int, new: Items, y: int, most: int) -> int:
    """How many items are equal from `x` and `y` on. Slices are compared in C, so they grow."""
    length, step = 0, 1
    while step := min(step, most - length):
        if old[x + length : x + length + step] == new[y + length : y + length + step]:
            length, step = length + step, step * 2
        else:
            step //= 2
    return length


def _trimmed(old: Items, new: Items, change: Change) -> Change:
    x, x_end, y, y_end = change
    most = min(x_end - x, y_end - y)
    head = _same_run(old, x, new, y, most)
    tail = _same_run(old[x:x_end][::-1], 0, new[y:y_end][::-1], 0, most - head)
    return Change(x + head, x_end - tail, y + head, y_end - tail)


def _between_unique_items(old: Items, new: Items, whole: Change) -> Iterator[Change]:
    x, x_end, y, y_end = whole
    in_old, in_new = Counter(old[x:x_end]), Counter(new[y:y_end])
    places = dict(zip(new[y:y_end], range(y, y_end), strict=True))
    unique = {item for item in in_old.keys() & in_new.keys() if in_old[item] == in_new[item] == 1}
    pairs = [(at, places[old[at]]) for at in range(x, x_end) if old[at] in unique] if unique else []
    for old_at, new_at in (*_longest_in_order(pairs), (x_end, y_end)):
        if old[x:old_at] != new[y:new_at]:
            yield Change(x, old_at, y, new_at)
        x, y = old_at + 1, new_at + 1


def _longest_in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence whose second members increase."""
    tops: list[int] = []
    ranks = []
    for _, place in pairs:
        ranks.append(rank := bisect_left(tops, place))
        tops[rank : rank + 1] = [place]
    kept: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(tops) - len(kept) - 1:
            kept.append(pair)
    return kept[::-1]


def _within(old: Items, new: Items, gap: Change, budget: Budget) -> list[Change]:
    x, x_end, y, y_end = gap
    if set(old[x:x_end]).isdisjoint(new[y:y_end]):
        return [gap] if x < x_end or y < y_end else []
    x, x_end, y, y_end = gap = _trimmed(old, new, gap)
    if (found := _shortest(old[x:x_end], new[y:y_end], budget)) is None:
        return [gap] if x < x_end or y < y_end else []
    return [Change(x + a, x + b, y + c, y + d) for a, b, c, d in found]


def _shortest(old: Items, new: Items, budget: Budget) -> list[Change] | None:
    """Myers's greedy search (https://doi.org/10.1007/BF01840446). `None` if it takes too long."""
    n, m = len(old), len(new)
    rounds = [{1: 0}]  # After each number of edits, how far into `old` each diagonal has got.
    while budget.spend(len(rounds)):
        before, reached, edits = rounds[-1], {}, len(rounds) - 1
        for diagonal in range(-edits, edits + 1, 2):
            x = max(before.get(diagonal + 1, -1), before.get(diagonal - 1, -2) + 1)
            y = x - diagonal
            if x < n and y < m and old[x] == new[y]:
                run = _same_run(old, x, new, y, min(n - x, m - y))
                budget.spend(8 + run // 16)
                x, y = x + run, y + run
            if x >= n and y >= m:
                return _traced(rounds[1:], diagonal)
            reached[diagonal] = x
        rounds.append(reached)
    return None


def _traced(rounds: list[dict[int, int]], diagonal: int) -> list[Change]:
    """Follows the edits back from the end, joining those that touch."""
    found: list[Change] = []
    for reached in reversed(rounds):
        is_insertion = reached.get(diagonal + 1, -1) >= reached.get(diagonal - 1, -2) + 1
        diagonal += 1 if is_insertion else -1
        x = reached[diagonal]
        y = x - diagonal
        ends = (x, y + 1) if is_insertion else (x + 1, y)
        if found and (found[-1].old_start, found[-1].new_start) == ends:
            ends = found[-1].old_end, found.pop().new_end
        found.append(Change(x, ends[0], y, ends[1]))
    return found[::-1]
