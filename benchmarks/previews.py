"""How long a prompt waits for its views."""

import difflib
import random
import threading
import time
from collections.abc import Iterator
from functools import partial

from tests.support.views import Shown

from .cases import Figures
from .results import Result, in_turn

MEGABYTE = 1_000_000
SMALL = 2000  # difflib takes minutes on a megabyte of like lines.


def _report(size: int, seed: int) -> list[str]:
    chance = random.Random(seed)
    return [f"Region {n} sold {chance.randrange(10**6)} units in May" for n in range(size // 38)]


def _edited(lines: list[str]) -> list[str]:
    step = len(lines) // 30
    return [line if at % step else f"{line}, or so" for at, line in enumerate(lines)]


def _pairs(size: int) -> dict[str, tuple[str, str]]:
    report, alike = _report(size, 0), random.Random(0).choices(["yes", "no"], k=size * 2 // 7)
    return {
        "similar": ("\n".join(report), "\n".join(_edited(report))),
        "wholly different": ("\n".join(report), "\n".join(_report(size, 1))),
        "one long line": (" ".join(report), " ".join(_edited(report))),
        "many like lines": ("\n".join(alike), "\n".join(_edited(alike))),
    }


def _timed(call: Shown, *, until_whole: bool = True) -> Figures:
    """Milliseconds to the first reply and to the last."""
    began = time.perf_counter()
    reply = call.views.get(None, may_read_files=True)
    first = time.perf_counter() - began
    while until_whole and reply["isPending"]:
        reply = call.views.get(None, may_read_files=True)
    return {"first": first * 1000, "whole": (time.perf_counter() - began) * 1000}


def _ours(old: str, new: str) -> Figures:
    return _timed(Shown("edit_file", {"old_text": old, "new_text": new}))


def _difflib(old: str, new: str) -> Figures:
    began = time.perf_counter()
    difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False).get_opcodes()
    return {"whole": (time.perf_counter() - began) * 1000}


def previews() -> Iterator[Result]:
    for name, pair in _pairs(MEGABYTE).items():
        (ours,) = in_turn(3, partial(_ours, *pair))
        title = f"First reply for a diff of 1 MB, {name}"
        yield Result(title, "one second", ours["first"], 1000, "ms", most=0.5)
        yield Result("The same until its diff is whole", "one second", ours["whole"], 1000, "ms", 1)
    pair = _pairs(SMALL)["many like lines"]
    ours, theirs = in_turn(3, partial(_ours, *pair), partial(_difflib, *pair))
    yield Result("A diff of 2 kB of like lines", "difflib", ours["whole"], theirs["whole"], "ms", 1)
    release = threading.Event()
    hung = partial(Shown, "run_sql", {"sql": "vacuum"}, preview=lambda event: release.wait())
    (ours,) = in_turn(3, lambda: _timed(hung(), until_whole=False))
    release.set()
    yield Result("First reply when a preview hangs", "one second", ours["first"], 1000, "ms", 0.5)
