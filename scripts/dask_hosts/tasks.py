"""What runs on the workers. Each notes what it really did in its host's own folder."""

import itertools
import time
from pathlib import Path

from distributed import get_worker

import agentnotify_nb as an


def note(file: str, line: str) -> None:
    with Path(file).open("a") as opened:
        print(line, file=opened)


@an.guard(ask=False, on_deny="return")
def ship(order: int) -> str:
    note("shipped", str(order))
    return "shipped"


def try_to_ship(order: int) -> str:
    note("results", f"{order} {(result := ship(order))}")
    return result


def count(name: str) -> None:
    """Emit 20 numbered events a second, until there is a file called `name`."""
    with an.task(name):
        for number in itertools.count():
            began = time.perf_counter()
            an.emit(f"{name} {get_worker().name} {number}")
            note(f"{name}.seconds", str(time.perf_counter() - began))
            if Path(name).exists():
                break
            time.sleep(0.05)
    note("counted", name)
