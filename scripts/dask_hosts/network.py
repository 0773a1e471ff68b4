"""Hosts as network namespaces, joined by a bridge that has a namespace of its own."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

NEEDS = "This needs Linux, root with the right to make network namespaces, and iproute2."

# A range that is reserved for examples. No route leads out of the bridge.
ADDRESSES = {
    host: f"192.0.2.{number}"
    for number, host in enumerate(("scheduler", "worker1", "worker2", "notebook"), 1)
}


class Network:
    """`name` begins the name of each of its namespaces."""

    def __init__(self, name: str) -> None:
        self.name = name

    def command_on(self, host: str) -> list[str]:
        return ["ip", "netns", "exec", f"{self.name}-{host}"]

    @contextmanager
    def created(self) -> Iterator[None]:
        if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("ip"):
            sys.exit(NEEDS)
        with ExitStack() as stack:
            for host in ("bridge", *ADDRESSES):
                _ip(f"netns add {self.name}-{host}")
                stack.callback(self._remove, host)
            self._on("bridge", "link add name bridge0 up type bridge")
            for host, address in ADDRESSES.items():
                peer = f"peer name eth0 netns {self.name}-{host}"
                self._on("bridge", f"link add name {host} up master bridge0 type veth {peer}")
                self._on(host, f"address add {address}/24 dev eth0")
                self._on(host, "link set dev eth0 up")
                self._on(host, "link set dev lo up")
            yield

    @contextmanager
    def partitioned(self, host: str) -> Iterator[None]:
        """The host's own interface stays up, so its packets vanish with no error."""
        self._on("bridge", f"link set dev {host} nomaster")
        try:
            yield
        finally:
            self._on("bridge", f"link set dev {host} master bridge0")

    def _on(self, host: str, command: str) -> None:
        _ip(f"-netns {self.name}-{host} {command}")

    def _remove(self, host: str) -> None:
        """Whatever runs in the namespace was started by this script."""
        for pid in _ip(f"netns pids {self.name}-{host}").split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        _ip(f"netns delete {self.name}-{host}")


def _ip(command: str) -> str:
    done = subprocess.run(["ip", *command.split()], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`ip {command}` failed: {done.stderr.strip()}\n{NEEDS}")
    return done.stdout
