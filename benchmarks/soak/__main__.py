"""Keep one kernel at work. Fail if it grows, or if an event is neither delivered nor reported."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import agentnotify_nb as an
from tests.support.kernel import Client
from tests.support.model_server import ModelServer

from . import accounts, growth
from .flapping import FlappingReceiver
from .rounds import SETUP, play_round, value_of

_ROUND_SECONDS = 2.0
_FEWEST_ROUNDS = 5


def soak(minutes: float) -> Iterator[str]:
    """Yields what went wrong."""
    with (
        tempfile.TemporaryDirectory() as folder,
        FlappingReceiver() as process,
        FlappingReceiver() as agents,
        closing(ModelServer()) as model,
        closing(Client(Path(folder))) as client,
    ):
        setup = SETUP.format(model=model.url, agents=agents.url, process=process.url)
        print("The kernel imports", client.run(setup), flush=True)
        samples: list[growth.Sample] = []
        end = time.monotonic() + minutes * 60
        while (began := time.monotonic()) < end or len(samples) < _FEWEST_ROUNDS:
            yield from play_round(client, model)
            samples.append(latest := growth.sample(client))
            if len(samples) % 30 == 0:
                figures = (f"{name} {figure:.4g}" for name, figure in latest.items())
                print(f"Round {len(samples)}", *figures, sep="; ", flush=True)
            time.sleep(max(0, began + _ROUND_SECONDS - time.monotonic()))

        rounds = len(samples)
        print(f"\n{rounds} rounds, each with a new agent, 2 new backends, 5 prompts and a kill.")
        process.is_flapping = agents.is_flapping = False
        said = value_of(client, client.start("print('=', an.flush(50), work.Counting.ends)"))
        if said != f"True {rounds}":
            yield f"`flush` and the own backends' count of runs gave {said}, not True {rounds}."
        failures = list(an.history(type="delivery_failed"))
        events = [each for each in an.history() if each["type"] != "delivery_failed"]
        yield from accounts.check_history(events, rounds)
        yield from accounts.check_receiver("The process's channel", process, events, failures)
        events = [each for each in events if each.get("agent") == "tidy"]
        yield from accounts.check_receiver("The agents' channels", agents, events, failures)
        yield from growth.judge(samples)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    about = "default: 30. A shorter run ends its warm-up too early to judge growth by."
    parser.add_argument("minutes", nargs="?", type=float, default=30, help=about)
    faults = list(soak(parser.parse_args().minutes))
    print("", *faults or ["Nothing grew, and every event is accounted for."], sep="\n")
    sys.exit(bool(faults))
