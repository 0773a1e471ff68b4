"""`long_cells`: a cell that runs for that long becomes a task, with no change to its code."""

import itertools
import re
import threading
from datetime import datetime, timezone

from msgspec.structs import replace

from ..errors import RunStopped, describe
from ..events import AgentStart
from ..origin import process_origin, source_and_host
from ..redaction.secrets import Masker
from ..util.steps import run_sync
from ..util.text import one_line, shorten
from .alarms import STALL_MONITOR
from .run import Run, SessionProtocol
from .usage import ActiveTime

_TITLE_LENGTH = 60
_SEARCHED_LENGTH = 10_000
_IMPORTS = re.compile(r"^[ \t]*(?:import|from[ \t]+\S+[ \t]+import)\b(?:[ \t]*\([^)]*\))?.*", re.M)
# Cell magics, an editor's cell markers and options, decorators, and lines with no word.
_SAYS_NOTHING = re.compile(r"(?:#\s*)?%%.*|#\|.*|@.*|\W*")


class LongCells:
    """A front end calls `begin` as each cell begins, and `end` on the result. Neither raises."""

    def __init__(self, session: SessionProtocol) -> None:
        self.session = session
        self.limit: float | None = None
        self.running: dict[TimedCell, None] = {}

    def set_limit(self, seconds: float | None) -> None:
        """It applies to the cells that are running too, such as the one that sets it."""
        self.limit = seconds
        for cell in list(self.running):
            cell.set_timer()

    def begin(self, source: str, number: int | None = None) -> "TimedCell":
        """`number` is the one that the host shows beside the cell."""
        cell = TimedCell(self, source, number)
        self.running[cell] = None
        cell.set_timer()
        return cell


class TimedCell:
    """Its start is reported once it has become long, so that a kill leaves a run to report."""

    def __init__(self, cells: LongCells, source: str, number: int | None) -> None:
        self._cells, self._source, self._number = cells, source, number
        self._time, self._lock = ActiveTime(), threading.RLock()
        self._began = datetime.now(timezone.utc)
        self._run: _CellRun | None = None

    def set_timer(self) -> None:
        if (limit := self._cells.limit) is not None:
            STALL_MONITOR.add(self._time, limit, self._start_if_long)

    def _start_if_long(self) -> None:
        with self._lock:
            cells, limit = self._cells, self._cells.limit
            is_long = limit is not None and self._time.seconds >= limit
            if is_long and self._run is None and self in cells.running:
                name = title_of(self._source, self._number)
                self._run = _CellRun(cells.session, name, self._time, self._began)
                self._run.start()

    def end(self, error: BaseException | None) -> None:
        STALL_MONITOR.remove(self._time)
        try:
            with self._lock:
                self._start_if_long()  # C code that holds the GIL keeps the timer from firing.
                self._cells.running.pop(self, None)
                run, self._run = self._run, None
            if run is not None:
                run_sync(run.close(None, error))
        except (Exception, RunStopped) as fault:
            self._cells.session.warn(f"A hook failed on a long cell ({describe(fault)}).")


class _CellRun(Run):
    """It encloses no other run, so an agent in the cell is reported and stopped as ever."""

    is_shown = False

    def __init__(
        self, session: SessionProtocol, name: str, time: ActiveTime, began: datetime
    ) -> None:
        where = source_and_host(process_origin())
        super().__init__(session, "task", name=name, description=where, within=(None, None))
        self.time.began, self._began = time.began, began

    def start(self) -> None:
        """Not `open`, which would set a stall alarm on a cell that reports nothing."""
        run_sync(self.report(self._start_event()))

    def _start_event(self) -> AgentStart:
        return replace(super()._start_event(), timestamp=self._began)


def title_of(source: str, number: int | None) -> str:
    """`Cell 7: model.fit(x, y)`, from the first comment or line of code that is not an import."""
    masked = Masker().mask(source, _SEARCHED_LENGTH)
    lines = itertools.chain(_IMPORTS.sub("", masked).splitlines(), masked.splitlines())
    telling = (line for line in map(str.strip, lines) if not _SAYS_NOTHING.fullmatch(line))
    text = shorten(one_line(next(telling, "").strip("# ")), _TITLE_LENGTH)
    label = "Cell" if number is None else f"Cell {number}"
    return f"{label}: {text}" if text else label
