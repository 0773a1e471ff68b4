"""What is tried, in order. Dask keeps its default timeouts, so a long partition takes a minute."""

import re
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from .hosts import Hosts

_SHORT_SECONDS = 8  # Dask gives a connection up after 30.
_PATIENCE = 180
_SLOWEST_EMIT = 1.0  # Seconds. One that waited for the network would last as long as the partition.


class Scenarios:
    def __init__(self, hosts: Hosts) -> None:
        self.hosts, self.page, self.network = hosts, hosts.page, hosts.network
        self.failures = 0
        self._approved: list[int] = []

    def run(self) -> None:
        for scenario in (
            self.no_partition,
            self.short_partition_of_a_worker,
            self.short_partition_of_the_notebook,
            self.long_partition_of_the_notebook,
            self.long_partition_of_a_worker,
            self.lasting_partition_of_the_notebook,
        ):
            print(f"\n{scenario.__name__.replace('_', ' ').capitalize()}")
            self.page.run("futures.clear()")  # Else Dask runs a lost worker's old tasks again.
            scenario()
            shipped = self.hosts.shipped()
            self._check(
                f"Each yes ran once, and nothing else: {shipped}", shipped == self._approved
            )

    def no_partition(self) -> None:
        for worker, first in (("worker1", 10), ("worker2", 20)):
            self._count(worker, worker)
            self.page.run(f"submit({worker!r}, run_agent, 990, 'shipped')")
            said = self.hosts.value("futures[-1].result()")
            self._check(f"A rule blocks an agent on {worker}", "policy blocked" in said)
            answers = [{}, {"edits": [["order", str(first + 5)]]}, {"action": "deny"}]
            for order, answer in enumerate(answers, first):
                cell = self.page.start(
                    f"submit({worker!r}, run_agent, {order}, 'shipped', 1); futures[-1].result()"
                )
                self.page.answer(**answer)
                self.page.finish(cell)
                self.page.until(lambda: not self.page.cards)
            self._approved += [first, first + 5]
            self._check("Approve, Edit and Deny hold", self.hosts.shipped() == self._approved)
            self._all_arrive(worker, worker)
        self._check(
            "Workers write no journal", not any(map(self.hosts.history, ("worker1", "worker2")))
        )

    def short_partition_of_a_worker(self) -> None:
        self._short_partition("worker1", 30)

    def short_partition_of_the_notebook(self) -> None:
        self._short_partition("notebook", 40)

    def _short_partition(self, host: str, order: int) -> None:
        self._count("worker1", name := f"short-{host}")
        card = self._ask("worker1", order)
        with self.network.partitioned(host):
            self.page.click(card)
            time.sleep(_SHORT_SECONDS)
            self._check("The yes has not got through yet", order not in self.hosts.shipped())
        self._approved.append(order)
        self._wait("It does after the healing", lambda: order in self.hosts.shipped())
        self._all_arrive("worker1", name)

    def long_partition_of_the_notebook(self) -> None:
        """Dask drops the client, which connects again. Only one of the workers has a prompt."""
        self._count("worker1", "asking")
        self._count("worker2", "quiet")
        card = self._ask("worker1", 50)
        with self.network.partitioned("notebook"):
            self._wait("The open prompt is denied", lambda: self._was_denied("worker1", 50))
            self._wait("The client is dropped", lambda: self._status() == "connecting")
            self._wait("The card is withdrawn", lambda: not self.page.cards)
            self.page.click(card)  # Too late.
            time.sleep(3)
        self._wait("The client connects again", lambda: self._status() == "running")
        self._all_arrive("worker1", "asking")
        self._all_arrive("worker2", "quiet")
        self._asks_again("worker1", 51)
        self._asks_again("worker2", 52)

    def long_partition_of_a_worker(self) -> None:
        """Dask closes the worker, and gives its tasks to the other."""
        self._count("worker1", "cut-off")
        (self.hosts.folder / "worker2" / "cut-off").touch()
        first = self._ask("worker1", 60)
        with self.network.partitioned("worker1"):
            self.page.click(first)  # This yes never arrives.
            self._wait("The task asks again on the other worker", lambda: self.page.cards)
            self._wait("The first call is denied", lambda: self._was_denied("worker1", 60))
            self._check("Nothing ran on the first yes", 60 not in self.hosts.shipped())
            self._lost_are_reported("worker1", "cut-off")
            self._approve(60)
        ends = (
            each for each in self.hosts.history("notebook") if each.get("task_name") == "cut-off"
        )
        self._check("Its run ends as lost", any(each.get("status") == "lost" for each in ends))
        self._wait(
            "The notebook is warned", lambda: self._warning("notebook", "lost the Dask worker")
        )
        self.hosts.start_worker("worker1")
        self.page.run("client.wait_for_workers(2)")
        self._asks_again("worker1", 61)

    def lasting_partition_of_the_notebook(self) -> None:
        """The client gives up and closes."""
        self._count("worker2", "abandoned")
        self._ask("worker2", 70)
        with self.network.partitioned("notebook"):
            self._wait("The open prompt is denied", lambda: self._was_denied("worker2", 70))
            self._wait("Its card is withdrawn", lambda: not self.page.cards)
            self._wait("The notebook is warned", lambda: self._warning("notebook", "scheduler"))
            self._lost_are_reported("worker2", "abandoned")
        self.page.run("client = distributed.Client(address)\nan.watch(client, ask='ship')")
        self._asks_again("worker2", 71)

    def _check(self, what: str, holds: object) -> None:
        self.failures += not holds
        print(f"  {'ok  ' if holds else 'FAIL'} {what}", flush=True)

    def _wait(self, what: str, condition: Callable[[], object]) -> object:
        began = time.monotonic()
        found = self.page.until(lambda: condition() or time.monotonic() > began + _PATIENCE, 600)
        waited = time.monotonic() - began
        self._check(f"{what} ({waited:.0f} s)", holds := waited < _PATIENCE)
        return holds and found

    def _status(self) -> str:
        time.sleep(0.5)
        return self.hosts.value("client.status")

    def _warning(self, host: str, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, "\n".join(self.hosts.warnings(host)))

    def _ask(self, worker: str, order: int) -> dict[str, Any]:
        self.page.run(f"submit({worker!r}, tasks.try_to_ship, {order})")
        return self.page.wait_for_cards(1)[0]

    def _approve(self, order: int) -> None:
        self.page.answer()
        self._approved.append(order)
        self._wait("A new yes runs it", lambda: order in self.hosts.shipped())

    def _asks_again(self, worker: str, order: int) -> None:
        self.page.run(f"submit({worker!r}, tasks.try_to_ship, {order})")
        if self._wait(f"A new call on {worker} asks", lambda: self.page.cards):
            self._approve(order)

    def _was_denied(self, worker: str, order: int) -> bool:
        results = self.hosts.lines(worker, "results")
        return any(line.startswith(f"{order} ") and "nobody can" in line for line in results)

    def _count(self, worker: str, name: str) -> None:
        self.page.run(f"submit({worker!r}, tasks.count, {name!r})")
        self.page.until(lambda: self._numbers("notebook", name, worker))

    def _numbers(self, host: str, name: str, worker: str) -> list[int]:
        """Which of the worker's numbered events are in a host's journal."""
        texts = (each.get("text", "") for each in self.hosts.history(host))
        return [int(text.split()[-1]) for text in texts if text.startswith(f"{name} {worker} ")]

    def _stop_counting(self, worker: str, name: str) -> int:
        """Returns how many events were emitted."""
        (self.hosts.folder / worker / name).touch()
        self.page.until(lambda: name in self.hosts.lines(worker, "counted"))
        seconds = [float(line) for line in self.hosts.lines(worker, f"{name}.seconds")]
        took = f"{median(seconds) * 1000:.2f} ms, and at most {max(seconds) * 1000:.0f} ms"
        self._check(f"An emit on {worker} took {took}", max(seconds) < _SLOWEST_EMIT)
        return len(seconds)

    def _all_arrive(self, worker: str, name: str) -> None:
        emitted = self._stop_counting(worker, name)
        self._wait(
            "The last arrives", lambda: emitted - 1 in self._numbers("notebook", name, worker)
        )
        arrived = self._numbers("notebook", name, worker)
        what = f"{len(arrived)} of {emitted} events arrived, once each and in order"
        self._check(what, arrived == list(range(emitted)))

    def _lost_are_reported(self, worker: str, name: str) -> None:
        pattern = r"([\d,]+) events? may not have reached"
        self._wait("The worker reports a loss", lambda: self._warning(worker, pattern))
        found = self._warning(worker, pattern)
        reported = int(found[1].replace(",", "")) if found else 0
        emitted = self._stop_counting(worker, name)
        arrived, kept = (len(self._numbers(host, name, worker)) for host in ("notebook", worker))
        what = f"Of {emitted} events, {arrived} arrived and {kept} are in the worker's journal"
        self._check(f"{what}; it reported {reported}", arrived + kept + reported >= emitted)
