"""The scheduler, the workers and the kernel, and what can be seen of each from outside.

This runs on the notebook's host, so that a partition never parts the page from its kernel.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.support import ROOT, python_path
from tests.support.kernel import Client

from .network import ADDRESSES, Network

_SCHEDULER = f"tcp://{ADDRESSES['scheduler']}:8786"
_WATCH = f"""
%load_ext agentnotify_nb
import distributed, json
import agentnotify_nb as an
from scripts.dask_hosts import tasks
from tests.cluster.sweep import run_agent

client = distributed.Client(address := {_SCHEDULER!r})
client.wait_for_workers(2)
an.watch(client, ask="ship", block="ship(order > 900)")
futures = []

def submit(worker, *call):  # It returns no future, as `Out` would keep that.
    futures.append(client.submit(*call, workers=[worker], allow_other_workers=True, pure=False))
"""


class Hosts:
    def __init__(self, network: Network, folder: Path) -> None:
        self.network, self.folder = network, folder
        for host in ADDRESSES:
            (folder / host).mkdir()
        self._start("scheduler", "scheduler", "--dashboard-address", "127.0.0.1:0")
        self.start_worker("worker1")
        self.start_worker("worker2")
        os.environ["AGENTNOTIFY_HOME"] = str(folder / "notebook" / "state")
        self.page = Client(folder / "notebook")
        if "Error" in (said := self.page.run(_WATCH)):
            raise RuntimeError(said)

    def start_worker(self, host: str) -> subprocess.Popen[bytes]:
        # With no nanny, a worker is not a child process, and its links are only Dask's.
        return self._start(host, "worker", _SCHEDULER, "--name", host, "--nthreads=4", "--no-nanny")

    def _start(self, host: str, *arguments: str) -> subprocess.Popen[bytes]:
        folder = self.folder / host
        env = {**os.environ, "AGENTNOTIFY_HOME": str(folder / "state"), "TMPDIR": str(folder)}
        env["PYTHONPATH"] = python_path(ROOT)
        dask = [sys.executable, "-m", "dask", *arguments, "--no-dashboard"]
        command = [*self.network.command_on(host), *dask, "--host", ADDRESSES[host]]
        with (folder / "log").open("a") as log:
            return subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)

    def value(self, expression: str) -> Any:
        said = self.page.run(f"print('\\n=', json.dumps({expression}))")
        values = [line[2:] for line in said.splitlines() if line.startswith("= ")]
        if not values:
            raise RuntimeError(said)
        return json.loads(values[0])

    def lines(self, host: str, file: str) -> list[str]:
        path = self.folder / host / file
        return path.read_text().splitlines() if path.exists() else []

    def history(self, host: str) -> list[dict[str, Any]]:
        """The host's own journal, in the order in which it was written."""
        files = sorted((self.folder / host / "state" / "journal").glob("**/*.jsonl"))
        whole_lines = (line for file in files for line in file.read_bytes().split(b"\n")[:-1])
        return [json.loads(line) for line in whole_lines]

    def warnings(self, host: str) -> list[str]:
        lines = self.lines(host, "log")
        if host == "notebook":
            streams = (
                each["content"] for each in self.page.messages if each["msg_type"] == "stream"
            )
            lines = "".join(each["text"] for each in streams).splitlines()
        return [line for line in lines if line.startswith("agentnotify: ")]

    def shipped(self) -> list[int]:
        lines = (line for host in ADDRESSES for line in self.lines(host, "shipped"))
        return sorted(int(line.split()[0]) for line in lines)
