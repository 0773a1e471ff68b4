"""The measures that need no kernel."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tests.support import ROOT
from tests.support.receivers import Receiver

from .cases import Figures
from .masking.texts import ORDINARY
from .policies import CALLS
from .results import Result, in_turn

RELEASED = "66314ed"


def case(*words: object) -> Figures:
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "benchmarks.cases", *map(str, words)]
        env = {**os.environ, "AGENTNOTIFY_HOME": home}
        done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    figures: Figures = json.loads(done.stdout)
    return figures


@contextmanager
def receiver(delay: float) -> Iterator[Receiver]:
    with Receiver() as server:
        server.reply = lambda request: (delay and time.sleep(delay)) or (200, {}, "ok")
        yield server


def emit() -> Iterator[Result]:
    with receiver(0.05) as server:
        ours, theirs = in_turn(5, lambda: case("emit", server.url), lambda: case("loguru"))
    yield Result.of("Caller's CPU per emit", "loguru to a file", ours, theirs, "caller", most=0.7)


def gate() -> Iterator[Result]:
    spans = (functools.partial(case, "span", where) for where in ("memory", "file"))
    ours, batched, written = in_turn(5, lambda: case("gate"), *spans)
    name = "Caller's CPU added to an allowed call"
    yield Result.of(name, "an OpenTelemetry span, batched", ours, batched, "caller", most=1.5)
    yield Result.of("The same", "a span written to a file", ours, written, "caller", most=0.5)


def conditions() -> Iterator[Result]:
    turns = (functools.partial(case, "conditions", style) for style in ("conditions", "globs"))
    ours, theirs = in_turn(5, *turns)
    for key, name in [
        ("caller", "An allowed call under 20 rules with conditions"),
        *((tool, f"The same, only its calls of `{tool}`") for tool in CALLS),
    ]:
        yield Result(name, "under 20 globs", ours[key], theirs[key], "µs", most=2)


def masking() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as released:
        archive = ["git", "archive", RELEASED, "agentnotify_nb"]
        files = subprocess.run(archive, cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", released], input=files, check=True)
        ours, theirs = in_turn(3, lambda: case("masking", ROOT), lambda: case("masking", released))
    for kind in ORDINARY:
        name = f"Masking a megabyte of {kind}"
        yield Result(name, "release 0.1.0", ours[kind], theirs[kind], "ms", most=1)
    large, small = (case("hostile", size)["mean"] for size in (80_000, 20_000))
    yield Result("The same of hostile text, at 80 kB", "at 20 kB", large, small, "ms", most=1.2)


def large() -> Iterator[Result]:
    kinds = ("code", "JSON records", "JSON records as dicts")
    turns = (functools.partial(case, "large_prompt", kind) for kind in ("prose", *kinds))
    prose, *others = in_turn(3, *turns)
    for kind, ours in zip(kinds, others, strict=True):
        name = f"A prompt for 1 MB of {kind}"
        yield Result(name, "1 MB of prose", ours["process"], prose["process"], "ms", most=10)


def webhook() -> Iterator[Result]:
    for name, delay, size, times, least in [
        ("Webhook events per second", 0, 1, (2000, 500), 2),
        ("The same in batches, 50 ms receiver", 0.05, 100, (5000, 30), 50),
    ]:
        with receiver(delay) as server:

            def ordered(times: int = times[0], size: int = size) -> Figures:
                server.accepted.clear()
                figures = case("webhook", server.url, times, size)
                assert server.notices()[-times:] == [f"Step {n}" for n in range(times)]
                return figures

            ours, theirs = in_turn(5, ordered, lambda n=times[1]: case("apprise", server.url, n))
        for figures in (ours, theirs):
            figures["rate"] = 1e6 / figures["wall"]
        yield Result.of(name, "Apprise json://", ours, theirs, "rate", least=least, unit="/s")


def backlog() -> Iterator[Result]:
    with Receiver(is_up=False) as server:
        found = case("backlog", server.url)
    for what, name, most, unit in [
        ("memory", "Memory after 1,000,000 events, receiver down", 1.1, "MB"),
        ("time", "Process CPU per event at 1,000,000", 1.2, "µs"),
    ]:
        yield Result(
            name, "at 100,000", found[f"{what} 1000000"], found[f"{what} 100000"], unit, most
        )
