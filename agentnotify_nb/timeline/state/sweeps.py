"""Detects a sweep (many runs in one cell), and counts its runs by state."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...core.runs.jobs import Batch
from ...core.util.text import count
from ..rows import Row
from .states import TONES, state_of

MANY = 8
_LEVELS = 3
_KEPT = 20_000
_OPEN = ("running", "waiting", "paused")
_ENDED = ("finished", "stopped", "failed")


class _Level:
    """The runs at one depth. The counts are exact, though old runs' rows are dropped."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.open: set[Row] = set()
        self.ended: Counter[str] = Counter()

    def add(self, run: Row) -> None:
        self.rows.append(run)
        self.open.add(run)
        if len(self.rows) > _KEPT * 1.1 + len(self.open):
            old, kept = self.rows[:-_KEPT], self.rows[-_KEPT:]
            self.rows = [*(row for row in old if row.is_open), *kept]


class Sweep:
    """The runs at the outermost depth that has at least `MANY`. Sub-agents' runs never count."""

    def __init__(self) -> None:
        self.batches: Sequence[Batch] = ()  # The cell's jobs, which may foretell a sweep.
        self._levels = [_Level() for _ in range(_LEVELS)]

    def add(self, run: Row) -> None:
        if run.depth < _LEVELS and not any(outer.is_agent for outer in run.ancestors()):
            self._levels[run.depth].add(run)

    def end(self, run: Row) -> None:
        if run.depth < _LEVELS and run in (level := self._levels[run.depth]).open:
            level.open.remove(run)
            level.ended[state_of(run)] += 1

    @property
    def _level(self) -> _Level | None:
        foretold = {batch.depth for batch in self.batches if batch.submitted >= MANY}
        levels = enumerate(self._levels)
        return next((it for depth, it in levels if len(it.rows) >= MANY or depth in foretold), None)

    @property
    def runs(self) -> list[Row]:
        return [] if (level := self._level) is None else list(level.rows)

    @property
    def has_jobs_to_start(self) -> bool:
        return any(b.without_run[None] and b.submitted >= MANY for b in self.batches)

    @property
    def failed_jobs(self) -> int:
        """Those that failed before their run began, and so have no row."""
        return sum(batch.without_run["failed"] for batch in self.batches)

    def view(self, *, is_past: bool) -> dict[str, Any] | None:
        if (level := self._level) is None:
            return None
        counts = Counter(map(state_of, level.open)) + level.ended
        tallies = [(counts[state], state, TONES[state]) for state in (*_OPEN, *_ENDED)]
        if is_past:
            unfinished = len(level.open) + level.ended["waiting"]
            tallies[: len(_OPEN)] = [(unfinished, "unfinished", "warning")]
        cancelled = sum(batch.without_run["cancelled"] for batch in self.batches)
        jobs = [
            (self.failed_jobs, "failed before starting", "error"),
            (cancelled, "cancelled", "warning"),
        ]
        tallies += [tally for tally in jobs if tally[0]]
        return {
            **self._progress(counts.total()),
            "counts": [
                {"text": f"{n:,} {words}", "tone": tone if n else ""} for n, words, tone in tallies
            ],
            "summary": [f"{n:,} {words}" for n, words, _ in tallies if n],
        }

    def _progress(self, runs: int) -> dict[str, Any]:
        """How many runs are to come is never known. How many jobs are, sometimes."""
        batches = [batch for batch in self.batches if batch.submitted >= MANY]
        if not batches or not all(batch.has_total for batch in batches):
            return {"title": count(runs, "run"), "progress": None}
        ended, total = sum(b.ended for b in batches), sum(b.submitted for b in batches)
        return {"title": f"{ended:,} of {count(total, 'job')} ended", "progress": [ended, total]}
