"""Work for a cell or its workers that a test holds up and lets go on, by making files."""

import time
import uuid
from pathlib import Path

import agentnotify_nb as an

from . import ROOT, python_path, until


def setup_cell(folder):
    """Code that gives a kernel this module, and `go`, a folder for the test's files."""
    return (
        f"import os, sys, pathlib; sys.path.insert(0, {str(ROOT)!r})\n"
        f"os.environ['PYTHONPATH'] = {python_path(ROOT)!r}\n"
        "from tests.support.steered import *\n"
        f"go = pathlib.Path({str(folder)!r})"
    )


def wait_for(path):
    while not Path(path).exists():
        time.sleep(0.02)


@an.guard(ask=False, on_deny="return")
def look(what):
    return f"saw {what}"


@an.guard(ask=False)
def slow(path):
    Path(f"{path}.{uuid.uuid4().hex}.slow").touch()
    wait_for(path)


def until_in_slow(folder, number):
    """A run counts as running before its call is through the gate, where a Pause or Stop holds it."""
    until(lambda: len(list(folder.glob("*.slow"))) == number)


@an.guard(ask=False)
def broken():
    raise KeyError("lost")


def busy(name, path, *, repeats=False, seconds=0.05):
    """A run that makes calls until there is a file. It returns the notes that it was given.

    For a browser, give more `seconds` between calls: on busy cores it cannot draw them all.
    """
    said, number = [], 0
    with an.task(name):
        while not Path(path).exists():
            number += not repeats
            said.append(look(number))
            time.sleep(seconds)
    return [text for text in said if not text.startswith("saw")]


def numbered(number, path):
    """Every tenth fails before its run begins. The rest wait inside their runs."""
    if number % 10 == 0:
        raise ValueError("no such document")
    with an.task("doc"):
        slow(str(path))
        look(number)


def agent_with(url, *tools, name="tidy"):
    from .agents import Strands

    kit = Strands(url)
    return an.watch(kit.build(list(tools), name=name))


def run_reader(url, prompt):
    def read(path: str) -> str:
        """Read a file."""
        return "text"

    return str(agent_with(url, read)(prompt)).strip()
