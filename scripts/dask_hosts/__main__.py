"""Run a Dask scheduler, two workers and a notebook on separate hosts, and partition them.

Each host is a network namespace with its own state folder. The machine's own interfaces and routes
are not touched, and all that is made is removed. It takes about four minutes, and exits with 1 if a
check fails.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from .network import NEEDS, Network


def on_the_notebooks_host(network: Network, folder: Path) -> int:
    from .hosts import Hosts
    from .scenarios import Scenarios

    scenarios = Scenarios(hosts := Hosts(network, folder))
    try:
        scenarios.run()
    finally:
        hosts.page.close()
        for host in ("notebook", "worker1", "worker2"):
            print(f"\nWarnings on {host}:", *hosts.warnings(host) or ["none"], sep="\n  ")
    print(f"\nFailed checks: {scenarios.failures}")
    return int(scenarios.failures > 0)


def main() -> int:
    parser = argparse.ArgumentParser("python -m scripts.dask_hosts", None, __doc__, NEEDS)
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    if inside := parser.parse_args().inside:
        return on_the_notebooks_host(Network(inside[0]), Path(inside[1]))
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # So that it cleans up.
    network = Network(f"agentnotify-{os.getpid()}")
    with tempfile.TemporaryDirectory() as folder, network.created():
        again = [sys.executable, "-m", __package__, "--inside", network.name, folder]
        env = {**os.environ, "TMPDIR": folder}
        return subprocess.run([*network.command_on("notebook"), *again], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
