"""What the last few records cost on a large journal, beside one a tenth of its size."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from agentnotify_nb import ToolEnd, ToolStart
from agentnotify_nb.core.events import SessionStart, new_id
from agentnotify_nb.journal import records
from agentnotify_nb.journal.paths import Home

from .cases import Figures
from .results import Result, in_turn

# Each prints its seconds and peak memory. A child's `ru_maxrss` would include its parent's.
MEASURED = """
import sys, time
{before}
began = time.perf_counter()
{work}
seconds = time.perf_counter() - began
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, peak.split()[1], file=sys.stderr)
"""
SCRIPTS = {
    "`history(limit=10)`": MEASURED.format(
        before="import agentnotify_nb as an; an.history(session='none')",
        work="assert len(an.history(limit=10)) == 10",
    ),
    "`agentnotify history`": MEASURED.format(
        before="", work="from agentnotify_nb.cli import main; assert main(['history']) == 0"
    ),
}
_SECONDS_BETWEEN_CALLS = 1


def _fill(root: Path, megabytes: int, files: int) -> None:
    """Sessions of tool calls, one after another, each changed when its last call ended."""
    (home := Home(root)).make()
    now = time.time() - 10 * 86_400
    for session in (new_id("sess") for _ in range(files)):
        with (path := home.journal_of(session)).open("wb") as file:
            when = datetime.fromtimestamp(now, timezone.utc)
            start = SessionStart(session_id=session, timestamp=when)
            file.write(records.header(session) + records.line_for(start, records.Routing()))
            while file.tell() < megabytes * 1e6 / files:
                now += _SECONDS_BETWEEN_CALLS
                call = {"session_id": session, "tool_name": "read", "arguments": {"path": "a.txt"}}
                call["timestamp"] = datetime.fromtimestamp(now, timezone.utc)
                for event in (ToolStart(**call), ToolEnd(**call, output="some text " * 40)):
                    file.write(records.line_for(event, records.Routing()))
        os.utime(path, (now, now))


def _run(script: str, root: Path) -> Figures:
    env = {**os.environ, "AGENTNOTIFY_HOME": str(root)}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, check=True)
    seconds, kilobytes = map(float, done.stderr.split())
    return {"ms": seconds * 1000, "MB": kilobytes / 1000}


def history() -> Iterator[Result]:
    for layout, files in (("in files of 1 MB", (400, 40)), ("in one file", (1, 1))):
        with tempfile.TemporaryDirectory() as folder:
            roots = Path(folder, "large"), Path(folder, "small")
            for root, megabytes, count in zip(roots, (400, 40), files, strict=True):
                _fill(root, megabytes, count)
            for name, script in SCRIPTS.items():
                large, small = in_turn(7, *(partial(_run, script, root) for root in roots))
                for what, unit in (("Time", "ms"), ("Peak memory", "MB")):
                    title = f"{what} of {name}, on 400 MB {layout}"
                    yield Result(title, "on 40 MB", large[unit], small[unit], unit, most=1.5)
