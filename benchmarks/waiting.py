"""What thousands of prompts cost to open, to leave waiting and to end."""

import asyncio
import contextlib
import gc
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator

import agentnotify_nb as an
from agentnotify_nb.inbox import files
from agentnotify_nb.session import current
from tests.support import until

from .cases import Figures
from .results import Result, in_turn

FEW, MANY = 500, 5_000
IDLE_SECONDS = 5
ENDINGS = {"cancel": "Cancelling", "stop": "Stopping", "approve": "Approving"}


@an.guard(unattended="wait", on_deny="return")
async def tool(number: int) -> None: ...


@an.guard(unattended="wait", ask_timeout=1, on_deny="return")
async def impatient_tool(number: int) -> None: ...


@an.guard(unattended="wait", on_deny="return")
def sync_tool(number: int) -> None: ...


async def _run(number: int, ending: str) -> None:
    with contextlib.suppress(an.RunStopped):
        async with an.task("run"):
            await (impatient_tool if ending == "timeout" else tool)(number)


def _wait_for_files(count: int) -> None:
    folder: files.SessionFolder = current().prompt_server.folder()[0]
    until(lambda: len(folder.tickets()) == count, timeout=600)


def _idle() -> float:
    """The whole process's CPU, as a percentage of one core."""
    began = time.process_time()
    time.sleep(IDLE_SECONDS)
    return (time.process_time() - began) / IDLE_SECONDS * 100


async def _tasks(count: int, ending: str) -> Figures:
    began = time.thread_time()
    tasks = [asyncio.create_task(_run(number, ending)) for number in range(count)]
    await asyncio.sleep(0)  # Each task runs as far as its prompt.
    figures = {"open": time.thread_time() - began}
    if ending != "timeout":
        await asyncio.to_thread(_wait_for_files, count)
    if ending == "idle":
        return {"idle": await asyncio.to_thread(_idle)}
    gc.collect()  # Else the full collection that is due for the opening may fall here.
    began = time.thread_time()
    if ending == "cancel":
        for task in tasks:
            task.cancel()
    elif ending != "timeout":
        for interrupt in an.pending():
            getattr(interrupt, ending)()
    await asyncio.gather(*tasks, return_exceptions=True)
    return {**figures, "end": time.thread_time() - began}


def _threads(count: int) -> Figures:
    for number in range(count):
        threading.Thread(target=sync_tool, args=(number,), daemon=True).start()
    _wait_for_files(count)
    return {"idle": _idle()}


def _in_new_process(count: int, ending: str) -> Figures:
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [sys.executable, "-m", __name__, str(count), ending],
            env={**os.environ, "AGENTNOTIFY_HOME": home},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    return json.loads(done.stdout)


def waiting() -> Iterator[Result]:
    for ending, verb in {**ENDINGS, "timeout": "Timing out"}.items():
        many, few = in_turn(
            3,
            lambda ending=ending: _in_new_process(MANY, ending),
            lambda ending=ending: _in_new_process(FEW, ending),
        )
        if ending == "cancel":
            name = f"Opening {MANY:,} runs, each with a prompt"
            yield Result(name, str(FEW), many["open"], few["open"], "s", most=15)
        name = f"{verb} {MANY:,} waiting runs"
        yield Result(name, str(FEW), many["end"], few["end"], "s", most=15)
    for ending, where in {"idle": "in asyncio tasks", "threads": "on threads"}.items():
        idle = _in_new_process(MANY, ending)["idle"]
        yield Result(f"{MANY:,} prompts waiting {where}", "one core", idle, 100, "%", most=0.02)


if __name__ == "__main__":
    size, kind = int(sys.argv[1]), sys.argv[2]
    measured = _threads(size) if kind == "threads" else asyncio.run(_tasks(size, kind))
    print(json.dumps(measured), flush=True)
    os._exit(0)  # The prompts that still wait need not be withdrawn.
