"""The measures in a real kernel. A client speaks for the page, so the panel is on."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.kernel import Client
from tests.support.model_server import ModelServer

from .cases import Figures
from .results import Result, in_turn

GUARDED = "%load_ext agentnotify_nb\nimport agentnotify_nb as an\n"
WIDGET = """
import anywidget
class Empty(anywidget.AnyWidget): _esm = "export default {}"
display(Empty())
"""
BUTTON = """
import ipywidgets
b = ipywidgets.Button()
b.on_click(lambda _: globals().update(resumed=time.time()))
"""


@contextmanager
def kernel(setup: str = "") -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder:
        client = Client(Path(folder))
        try:
            assert "Error" not in (said := client.run(f"import time\n{setup}")), said
            yield client
        finally:
            client.close()


def spent(client: Client, code: str) -> Figures:
    """Milliseconds. It is read in the cells around, so all of the panel's drawing counts."""
    client.run("began = time.process_time(), time.perf_counter()")
    assert "Error" not in (said := client.run(code)), said
    now = client.run("print(time.process_time() - began[0], time.perf_counter() - began[1])")
    return dict(zip(("process", "wall"), (float(n) * 1000 for n in now.split()), strict=True))


def step() -> Iterator[Result]:
    model = ModelServer()
    agent = f"from tests.support.agents import Strands\nagent = Strands({model.url!r}).agent\n"

    def run(client: Client) -> Figures:
        model.play(*([("read_file", {"path": str(number)})] for number in range(49)))
        figures = spent(client, "agent.messages.clear(); agent('go');")
        assert model.told()[-1] == "contents of 48"
        return {"process": figures["process"] / 50}

    with (
        kernel(f"{agent}{GUARDED}an.watch(agent, ask='delete_*');") as watched,
        kernel(agent) as plain,
    ):
        run(watched), run(plain)
        ours, theirs = in_turn(9, lambda: run(watched), lambda: run(plain))
    name = "Process CPU per step of a Strands run"
    yield Result(name, "unwatched", ours["process"], theirs["process"], "ms", most=1.05)


def click() -> Iterator[Result]:
    def delay(client: Client, sent: float) -> Figures:
        return {"wall": (float(client.run("print(resumed)")) - sent) * 1000}

    def ours() -> Figures:
        cell = busy.start("resumed = now()")
        (card,) = busy.wait_for_cards(1)
        time.sleep(0.15)  # A person's click finds the kernel at rest.
        sent = time.time()
        busy.click(card)
        busy.finish(cell)
        return delay(busy, sent)

    def theirs() -> Figures:
        time.sleep(0.15)
        sent = time.time()
        idle.say(comm, {"event": "click"})
        return delay(idle, sent)

    with kernel(f"{GUARDED}now = an.guard(lambda: time.time())") as busy, kernel(BUTTON) as idle:
        comm = idle.run("print(b.model_id)")
        first, second = in_turn(41, ours, theirs)
    peer = "an ipywidgets click, idle kernel"
    yield Result(
        "Click to resume in a busy cell", peer, first["wall"], second["wall"], "ms", most=1.5
    )


def load() -> Iterator[Result]:
    def first(code: str) -> Figures:
        with kernel() as client:
            return spent(client, code)

    call = f"{GUARDED}an.guard(lambda: None, ask=False)()"
    ours, theirs = in_turn(7, lambda: first(call), lambda: first(WIDGET))
    name, peer = "%load_ext and the first guarded call", "importing anywidget, showing one"
    yield Result.of(name, peer, ours, theirs, "wall", most=2, unit="ms")


def runs() -> Iterator[Result]:
    def sweep(size: int) -> Figures:
        code = f"for n in range({size}): run_agent(n + 1, None, 10**9)"
        return {"process": spent(client, code)["process"] / size}

    watching = "import strands\nfrom tests.cluster.sweep import run_agent\nmake = strands.Agent\n"
    with kernel(
        f"{GUARDED}{watching}strands.Agent = lambda **given: an.watch(make(**given))"
    ) as client:
        sweep(20)
        many, few = in_turn(1, lambda: sweep(1000), lambda: sweep(100))
    name = "Process CPU per run at 1,000 runs"
    yield Result(name, "at 100", many["process"], few["process"], "ms", most=1.2)


def rest() -> Iterator[Result]:
    with kernel(f"{GUARDED}import threading\ntool = an.guard(lambda: None)") as client:
        cell = client.start("tool()")
        client.answer()
        client.finish(cell)
        for name in ("An idle session", "A waiting prompt"):
            if name == "A waiting prompt":
                client.run("threading.Thread(target=tool, daemon=True).start()")
                client.wait_for_cards(1)
            time.sleep(2)
            figures = spent(client, "time.sleep(10)")
            yield Result(name, "one core", figures["process"], figures["wall"], "ms", most=0.01)
