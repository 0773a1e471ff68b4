"""Detects a sweep (many runs in one cell), and counts its runs by state."""

from collections import Counter
from typing import Any

from .rows import Row

MANY = 8
STATES = ("waiting", "failed", "running", "done")  # In the order in which they are listed.
_LEVELS = 3
_KEPT = 20_000


def state_of(run: Row) -> str:
    if run.is_open:
        return "waiting" if run.prompts_inside else "running"
    return "done" if run.event.type == "task_completed" else "failed"


class Sweep:
    """The runs at the outermost depth that has at least `MANY`. Sub-agents' runs never count."""

    def __init__(self) -> None:
        self._levels: list[list[Row]] = [[] for _ in range(_LEVELS)]
        self._dropped: list[Counter[str]] = [Counter() for _ in range(_LEVELS)]

    def add(self, run: Row) -> None:
        if run.depth >= _LEVELS or any(outer.is_agent for outer in run.ancestors()):
            return
        level = self._levels[run.depth]
        level.append(run)
        if len(level) > _KEPT * 1.1:
            old, kept = level[:-_KEPT], level[-_KEPT:]
            self._dropped[run.depth].update(state_of(row) for row in old if not row.is_open)
            self._levels[run.depth] = [*(row for row in old if row.is_open), *kept][-_KEPT:]

    @property
    def _level(self) -> int | None:
        return next((n for n, runs in enumerate(self._levels) if len(runs) >= MANY), None)

    @property
    def runs(self) -> list[Row]:
        return [] if (level := self._level) is None else list(self._levels[level])

    def view(self, pending_runs: int) -> dict[str, Any] | None:
        if (level := self._level) is None:
            return None
        counts = self._dropped[level] + Counter(map(state_of, self.runs))
        return {
            **{state: counts[state] for state in STATES},
            "total": counts.total() + pending_runs,
        }
